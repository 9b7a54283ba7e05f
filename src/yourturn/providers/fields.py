"""Turns what is left of a request into fields, so that one that is new to us is still shown."""

import json
from collections.abc import Collection

from yourturn.offers import Field
from yourturn.providers.records import Record


def others(record: Record, but: Collection[str]) -> list[Field]:
    return [
        Field(name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in record.items()
        if name not in but and value is not None
    ]
