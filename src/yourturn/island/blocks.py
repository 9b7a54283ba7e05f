"""A page's text as values: blocks of styled runs. No markup passes from here to Qt."""

import re
from collections.abc import Iterator
from enum import Enum, Flag, auto
from typing import NamedTuple

from yourturn.text import visible_lines

MAX_BLOCK_LENGTH = 2000  # Characters. Qt lays a block out in one go, while nothing else can happen.
# Qt's documents take these for the ends of frames, and for an embedded object.
_RESERVED = re.compile("[\ufdd0\ufdd1\ufffc]")


class Style(Enum):
    PROSE = auto()
    SECONDARY = auto()  # An option's description, or the person's own prompt.
    QUOTE = auto()
    TITLE = auto()
    HEADING = auto()
    LABEL = auto()  # Ours, above a part of the page.
    NOTE = auto()  # Ours, on what is missing.
    RULE = auto()
    COMMAND = auto()
    CODE = auto()  # Within prose.
    ADDED = auto()
    REMOVED = auto()
    CONTEXT = auto()
    HUNK = auto()
    FILE = auto()


class Span(Flag):
    NONE = 0
    BOLD = auto()
    ITALIC = auto()
    STRUCK = auto()
    CODE = auto()
    FAINT = auto()


class Run(NamedTuple):
    text: str
    span: Span = Span.NONE


class Block(NamedTuple):
    runs: tuple[Run, ...]
    style: Style
    gap: int = 0  # Pixels above it.
    depth: int = 0  # Of lists and quotations.
    marker: str = ""  # A list's bullet or number.
    continues: bool = False  # It is more of one very long line.


class Table(NamedTuple):
    rows: list[list[tuple[Run, ...]]]  # The first is its head.


def safe(text: str) -> str:
    return _RESERVED.sub("\ufffd", visible_lines(text))


def verbatim(text: str, style: Style, gap: int = 0, depth: int = 0) -> Iterator[Block]:
    for line in text.split("\n"):
        for number, piece in enumerate(_pieces(line)):
            yield Block((Run(safe(piece)),), style, gap, depth, continues=number > 0)
            gap = 0


def _pieces(line: str) -> Iterator[str]:
    """A very long line is divided after a space, if it has one near the limit."""
    start = 0
    while (limit := start + MAX_BLOCK_LENGTH) < len(line):
        end = line.rfind(" ", limit - MAX_BLOCK_LENGTH // 10, limit) + 1 or limit
        yield line[start:end]
        start = end
    yield line[start:]
