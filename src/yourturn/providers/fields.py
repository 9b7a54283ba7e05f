"""Turns what is left of a request into fields, so that one that is new to us is still shown."""

import json
from collections.abc import Collection

from yourturn.offers import Field
from yourturn.providers.records import Record

CONTENT = "Content, in place of any that the file has"


def others(record: Record, but: Collection[str]) -> list[Field]:
    """In an agent's own envelope, a null stands for a field that does not apply."""
    return arguments({name: value for name, value in record.items() if value is not None}, but)


def arguments(record: Record, but: Collection[str]) -> list[Field]:
    """To a tool, a null may mean as much as any other value."""
    return [
        Field(name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in record.items()
        if name not in but
    ]
