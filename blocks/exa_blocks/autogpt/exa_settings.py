"""The settings of one of our Exa nodes, in the form that its twin or the stock block takes.

The stock blocks lack some of our options. A *loss* is a phrase that names one, and completes the
sentence "The stock block ...".
"""

from collections.abc import Iterator
from typing import Any

from block_runtime import UsageError
from block_runtime.plugin import RowStep
from exa_blocks.autogpt import pins, stock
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
        "company",
        "financial report",
        "github",
        "linkedin profile",
        "news",
        "pdf",
        "personal site",
        "research paper",
        "tweet",
    ),
}


def linked_pins(step: RowStep) -> set[str]:
    return {str(link.sink[0]) for link in step.links}


def twin_settings(step: RowStep) -> dict[str, Any]:
    """The settings with which the twin asks Exa for the same as our node."""
    settings = _validated_constants(step)
    if step.block.name == "exa.contents":
        _spell_out_views(step, settings)
    elif "context" in step.wanted:
        contents = settings.get("contents") or {}
        if _has_no_view(contents):
            # Here, linking `context` asks for highlights by itself.
            settings["contents"] = {**contents, "highlights": True}
    return settings


def _has_no_view(contents: dict[str, Any]) -> bool:
    return all(contents.get(view, False) is False for view in VIEWS)


def _spell_out_views(step: RowStep, settings: dict[str, Any]) -> None:
    """Set the views of a Contents node so that AutoGPT's defaults do not change them."""
    if any(len(link.sink) == 1 and link.sink[0] in VIEWS for link in step.links):
        raise UsageError("set which of text, highlights and summary to read, and link none.")
    settings.setdefault("text", _has_no_view(settings))
    for view in VIEWS:
        if view not in linked_pins(step) and stock.is_unset(view, settings.get(view)):
            settings[view] = True


def _validated_constants(step: RowStep) -> dict[str, Any]:
    """The constants as the block reads them: `a.com, b.com` is a list, and a day is a time."""
    model, result = step.block.Input, {}
    for name, value in step.constants.items():
        pin = next(p for p in model.model_fields if _folded(p) == _folded(name))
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


def _folded(name: str) -> str:
    return name.replace("_", "").lower()


def stock_settings(step: RowStep) -> dict[str, Any]:
    """The settings for the stock block. Raises `UsageError` if it would lose any of ours."""
    settings, name = twin_settings(step), step.block.name
    losses = [
        f"gives no '{pin}'" for pin in stock.SILENT_OUTPUTS.get(name, ()) if pin in step.wanted
    ]
    for pin, choices in _STOCK_CHOICES.items():
        if pin in linked_pins(step):
            losses.append(f"takes only some values of '{pin}'")
        elif settings.get(pin, choices[0]) not in choices:
            losses.append(f"has no {pin} '{settings[pin]}'")
    if name == "exa.contents":
        losses += _adapt_contents_text(settings, linked_pins(step))
        losses += _adapt_contents(
            settings, [link.sink for link in step.links], is_contents_block=True
        )
    else:
        sinks = [link.sink[1:] for link in step.links if link.sink[0] == "contents"]
        losses += _adapt_contents(settings.get("contents", {}), sinks, is_contents_block=False)
    if losses:
        raise UsageError(f"the stock block {', and '.join(losses)}. {stock.DROP_IN_ADVICE}")
    return settings


def _adapt_contents_text(settings: dict[str, Any], linked: set[str]) -> list[str]:
    """Change `text` in place for the stock Contents block, and return any loss.

    That block asks for HTML tags if `text` is true, and for plain text if nothing is asked for.
    """
    if settings["text"] == {"include_html_tags": True}:
        settings["text"] = True
    elif "text" not in linked and settings["text"] in (True, {}):
        if any(settings.get(pin) or pin in linked for pin in ("highlights", "summary", "extras")):
            return ["gives text only with HTML tags, if anything else is read too"]
        settings["text"] = False
    return []


def _adapt_contents(
    contents: dict[str, Any], sinks: list[pins.Path], is_contents_block: bool
) -> Iterator[str]:
    """Change content settings in place to the stock block's form, and yield each loss.

    `sinks` has the paths within the settings that links fill.
    """
    if () in sinks:
        yield "may drop what is linked to 'contents'"
    for name in ContentSettings.model_fields:
        value = contents.get(name)
        linked = [sink[1:] for sink in sinks if sink[:1] == (name,)]
        if not linked and _is_off(name, value):
            if name != "text":  # the stock Contents block would take a missing `text` as true
                contents.pop(name, None)
        elif name not in VIEWS and not is_contents_block:
            if linked or value is not None:
                yield f"drops '{name}'"
        elif name in _STOCK_OPTIONS:
            yield from _adapt_options(contents, name, linked, is_contents_block)


def _is_off(name: str, value: Any) -> bool:
    """Whether a setting asks for nothing. `{}` asks for a view, and an age of 0 for a live read."""
    return not value and value != {} and name != "max_age_hours"


def _adapt_options(
    contents: dict[str, Any], name: str, linked: list[pins.Path], is_contents_block: bool
) -> Iterator[str]:
    """As `_adapt_contents`, for one setting that has options. `linked` has paths within it."""
    value = contents.get(name)
    options = value if isinstance(value, dict) else {}
    given = _given_options(options, linked)
    supported = set() if is_contents_block and name == "text" else _STOCK_OPTIONS[name]
    for option in sorted(given - supported):
        yield f"drops '{name}.{option}'"
    if () in linked:
        yield f"may drop what is linked to '{name}'"
    elif name == "text":
        contents[name] = {"discriminator": "advanced", **options} if given else True
    elif is_contents_block and not given:
        yield f"drops '{name}' without a query"
    elif value is True:
        contents[name] = {}


def _given_options(options: dict[str, Any], linked: list[pins.Path]) -> set[str]:
    """The options that are turned on, or linked."""
    turned_on = {option for option, value in options.items() if value}
    return turned_on | {str(path[0]) for path in linked if path}
