"""The checks of `yourturn doctor`. They change none of the person's files."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct, field


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"  # A limit, or something that is merely not set up.
    PROBLEM = "problem"


class Finding(Struct, frozen=True):
    topic: str
    level: Level
    message: str
    cure: str = ""
    facts: Mapping[str, object] = field(default_factory=dict)
