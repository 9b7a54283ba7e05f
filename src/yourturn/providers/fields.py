"""Turns the remaining parts of a request into fields, so that an unknown part is still shown."""

import json
from collections.abc import Collection

from yourturn.offers import Field
from yourturn.providers.records import Record

CONTENT = "Content, in place of any that the file has"


def others(record: Record, but: Collection[str]) -> list[Field]:
    """Returns the fields of an agent's own envelope, where null means "does not apply"."""
    return arguments({name: value for name, value in record.items() if value is not None}, but)


def arguments(record: Record, but: Collection[str]) -> list[Field]:
    """Returns a field for each of a tool's arguments. Nulls are kept, as they may matter."""
    return [
        Field(name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in record.items()
        if name not in but
    ]
