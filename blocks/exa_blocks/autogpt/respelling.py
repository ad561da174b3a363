"""The settings of an Exa node of ours, as its twin or the stock block takes them."""

from collections.abc import Iterator
from typing import Any

from block_runtime import UsageError
from block_runtime.plugin import RowStep
from exa_blocks.autogpt import stock
from exa_blocks.exa.provider import VIEWS
from exa_blocks.exa.settings import ContentSettings

_STOCK_OPTIONS = {
    "text": {"max_characters", "include_html_tags"},
    "highlights": {"query", "num_sentences", "highlights_per_url"},
    "summary": {"query"},
    "extras": {"links", "image_links"},
}
_STOCK_CHOICES = {
    "type": ("auto", "fast", "keyword", "neural"),
    "category": (
        *("company", "financial report", "github", "linkedin profile", "news", "pdf"),
        *("personal site", "research paper", "tweet"),
    ),
}


def linked_pins(step: RowStep) -> set[str]:
    return {str(link.sink[0]) for link in step.links}


def for_twin(step: RowStep) -> dict[str, Any]:
    """Our twin takes what our block takes, in the spelling of its schema."""
    settings, is_reader = _validated(step), step.block.name == "exa.contents"
    views = settings if is_reader else settings.get("contents") or {}
    if is_reader:
        if any(len(link.sink) == 1 and link.sink[0] in VIEWS for link in step.links):
            raise UsageError("set which of text, highlights and summary to read, and link none.")
        views.setdefault("text", all(views.get(view, False) is False for view in VIEWS))
        for view in VIEWS:
            if view not in linked_pins(step) and stock.is_unset(view, views.get(view)):
                views[view] = True
    elif "context" in step.wanted and all(views.get(view, False) is False for view in VIEWS):
        settings["contents"] = {**views, "highlights": True}  # as linking `context` does here
    return settings


def _validated(step: RowStep) -> dict[str, Any]:
    """The constants as the block reads them: `a.com, b.com` is a list, and a day is a time."""
    model, result = step.block.Input, {}
    for name, value in step.constants.items():
        pin = next(p for p in model.model_fields if _plain(p) == _plain(name))
        draft = model.model_construct()
        try:
            model.__pydantic_validator__.validate_assignment(draft, pin, value)
        except ValueError:  # a link fills a part of it
            result[pin] = value
        else:
            result |= draft.model_dump(
                mode="json", include={pin}, exclude_unset=True, exclude_none=True
            )
    return result


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def for_stock(step: RowStep) -> dict[str, Any]:
    """Raises `UsageError` if the stock block would lose any of them."""
    settings, name = for_twin(step), step.block.name
    lost = [f"gives no '{pin}'" for pin in stock.DEAD_OUTPUTS.get(name, ()) if pin in step.wanted]
    for pin, choices in _STOCK_CHOICES.items():
        if pin in linked_pins(step):
            lost.append(f"takes only some values of '{pin}'")
        elif settings.get(pin, choices[0]) not in choices:
            lost.append(f"has no {pin} '{settings[pin]}'")
    if name == "exa.contents":
        lost += _text_of_reader(settings, linked_pins(step))
        lost += _respelled(settings, [link.sink for link in step.links], is_reader=True)
    else:
        sinks = [link.sink[1:] for link in step.links if link.sink[0] == "contents"]
        lost += _respelled(settings.get("contents", {}), sinks, is_reader=False)
    if lost:
        raise UsageError(f"the stock block {', and '.join(lost)}. {stock.DROP_IN}")
    return settings


def _text_of_reader(settings: dict[str, Any], linked: set[str]) -> list[str]:
    """Stock Contents asks for HTML tags with `text`, and for plain text if nothing is asked for."""
    if settings["text"] == {"include_html_tags": True}:
        settings["text"] = True
    elif "text" not in linked and settings["text"] in (True, {}):
        if any(settings.get(pin) or pin in linked for pin in ("highlights", "summary", "extras")):
            return ["gives text only with HTML tags, if anything else is read too"]
        settings["text"] = False
    return []


def _respelled(
    contents: dict[str, Any], sinks: list[tuple[str | int, ...]], is_reader: bool
) -> Iterator[str]:
    """Respell content settings in place, and tell of each that would be lost."""
    if () in sinks:
        yield "may drop what is linked to 'contents'"
    linked = {sink[0] for sink in sinks if sink}
    for name in ContentSettings.model_fields:
        value = contents.get(name)
        if name not in linked and not value and value != {} and name != "max_age_hours":
            if name != "text":
                contents.pop(name, None)
            continue
        if name not in VIEWS and not is_reader and (name in linked or value is not None):
            yield f"drops '{name}'"
        elif name in _STOCK_OPTIONS:
            given = {key for key, v in value.items() if v} if isinstance(value, dict) else set()
            given |= {str(sink[1]) for sink in sinks if len(sink) > 1 and sink[0] == name}
            known = set() if is_reader and name == "text" else _STOCK_OPTIONS[name]
            yield from (f"drops '{name}.{option}'" for option in sorted(given - known))
            if (name,) in sinks:
                yield f"may drop what is linked to '{name}'"
            elif name == "text":
                options = value if isinstance(value, dict) else {}
                contents[name] = {"discriminator": "advanced", **options} if given else True
            elif is_reader and not given:
                yield f"drops '{name}' without a query"
            elif value is True:
                contents[name] = {}
