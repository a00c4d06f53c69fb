"""Validation of parsed TOML and JSON against a dataclass, with pydantic."""

import json
from functools import cache
from typing import Any, Literal

from inkread.errors import InkreadError

MAX_DISPLAYED_VALUE_LENGTH = 60


def validate_table(
    schema: type, table: object, origin: str, remedy: str, extra: Literal["forbid", "ignore"]
) -> None:
    """Raise InkreadError, naming `origin` and the first invalid key, unless `table` fits `schema`.

    Validation is strict: `true` is not an integer, and "3" is not a number.
    """
    from pydantic import ValidationError

    try:
        # Strict mode accepts a mapping for a dataclass only in JSON input.
        _build_adapter(schema).validate_json(
            json.dumps(table, default=str), strict=True, extra=extra
        )
    except ValidationError as error:
        raise InkreadError(f"{origin}: {_format_error(error.errors()[0])}. {remedy}") from error


@cache
def _build_adapter(schema: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(schema)


def _format_error(error: Any) -> str:
    # The location of an error in a union also has the member's type; indices are shown from 1.
    key = ".".join(
        str(part + 1) if isinstance(part, int) else part
        for part in error["loc"]
        if part not in ("int", "list[int]")
    )
    if error["type"] == "missing":
        return f"the key {key!r} is missing"
    if error["type"] == "unexpected_keyword_argument":
        return f"unknown key {key!r}"
    value = json.dumps(error["input"], default=str)[:MAX_DISPLAYED_VALUE_LENGTH]
    subject = repr(key) if key else "the content"
    return f"{subject} {error['msg'].replace('Input should', 'must')}, got {value}"
