"""What every section of rankgate.yml has in common."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from gate.errors import suggestion
from gate.model.written_float import WrittenFloat
from gate.safe_text import quoted, without_url_secrets


def as_written(value: object) -> object:
    if isinstance(value, WrittenFloat):
        return value.text
    return str(value) if isinstance(value, int) else value


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings by their dotted names."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def one_or_many(value: object) -> list[Any] | tuple[Any, ...]:
    return value if isinstance(value, list | tuple) else [value]


def _moment(written: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(written))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        raise ValueError("write a date such as 2026-12-01.") from None


Moment = Annotated[datetime, BeforeValidator(_moment)]
Text = Annotated[str, BeforeValidator(as_written), Field(min_length=1)]


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: set[str]) -> None:
        super().__init__(f"unknown key {quoted(without_url_secrets(key))}. {suggestion(key, known)}")
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    # The key that a plain value stands for: `corpus: a.jsonl` is `corpus: {path: a.jsonl}`.
    shorthand: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {cls.shorthand: given} if cls.shorthand else given
        for key in given:
            if key not in cls.model_fields:
                raise UnknownKeyError(key, set(cls.model_fields))
        return given
