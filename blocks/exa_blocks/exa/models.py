"""What the Exa blocks give. Fields keep Exa's names, and any of them may be missing or null."""

import json
from typing import Annotated, Any

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    OnErrorOmit,
    model_validator,
)
from pydantic.alias_generators import to_camel


def without_nulls(data: Any) -> Any:
    if not isinstance(data, dict) or None not in data.values():
        return data
    return {name: value for name, value in data.items() if value is not None}


class ReplyPart(BaseModel):
    """A part of a reply. An unknown field is passed over. To `parse_list`, a null is missing."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )


class Citation(ReplyPart):
    """A page that an answer rests on."""

    id: str = Field("", validation_alias=AliasChoices("id", "url"))
    url: str = Field(min_length=1, validation_alias=AliasChoices("url", "id"))
    title: str | None = None
    author: str | None = None
    published_date: str | None = None
    text: str | None = None
    image: str | None = None
    favicon: str | None = None


def _as_text(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


class ExaResult(Citation):
    """A page, with the contents that were asked for."""

    summary: Annotated[str, BeforeValidator(_as_text)] | None = None
    structured: Any = Field(None, description="The summary as data, if it was given a schema.")
    highlights: list[OnErrorOmit[str]] = Field(default_factory=list)
    highlight_scores: list[OnErrorOmit[float]] = Field(default_factory=list)
    score: float | None = None
    subpages: list[OnErrorOmit[dict[str, Any]]] = Field(default_factory=list)
    extras: dict[str, Any] | None = Field(None, description="Such as `links` and `imageLinks`.")
    entities: list[OnErrorOmit[dict[str, Any]]] = Field(default_factory=list)

    @property
    def passage(self) -> str:
        """What best stands for the page: its highlights, else its summary, else its text."""
        return "\n".join(filter(str.strip, self.highlights)) or self.summary or self.text or ""


class ExaCost(ReplyPart):
    """What the reply cost when it was made, in dollars. The run's own bill is the exact one."""

    total: float
    search: Any = None
    contents: Any = None


class CrawlError(ReplyPart):
    tag: str = "CRAWL_UNKNOWN_ERROR"
    http_status_code: int | None = None

    _null_is_missing = model_validator(mode="before")(staticmethod(without_nulls))


class FetchStatus(ReplyPart):
    """How the fetch of one URL went."""

    id: str
    status: str = "success"
    source: str | None = None
    error: CrawlError | None = None
