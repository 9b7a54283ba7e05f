"""A page's text as plain values: blocks of styled runs. No markup is ever passed to Qt."""

import re
from collections.abc import Iterator
from enum import Enum, Flag, auto
from typing import NamedTuple

from yourturn.text import visible_lines

MAX_BLOCK_LENGTH = 2000  # Characters. The window is frozen while Qt lays out one block.
# Qt's documents reserve these characters for the edges of frames and for embedded objects.
_RESERVED = re.compile("[\ufdd0\ufdd1\ufffc]")
# This invisible character prevents a line break. `safe` replaces any that an agent wrote.
WORD_JOINER = "\u2060"


class Style(Enum):
    PROSE = auto()
    SECONDARY = auto()  # An option's description, or the person's own prompt.
    QUOTE = auto()
    TITLE = auto()
    HEADING = auto()
    LABEL = auto()  # Our own label above a part of the page.
    NOTE = auto()  # Our own warning, such as that something is missing.
    RULE = auto()
    COMMAND = auto()
    CODE = auto()  # A code block within prose.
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
    gap: int = 0  # Pixels of space above the block.
    depth: int = 0  # The nesting level in lists and quotations.
    marker: str = ""  # A list's bullet or number.
    continues: bool = False  # True if the block continues a very long line.


class Table(NamedTuple):
    rows: list[list[tuple[Run, ...]]]  # The first row is the header.


def safe(text: str) -> str:
    return _RESERVED.sub("\ufffd", visible_lines(text))


def verbatim(text: str, style: Style, gap: int = 0, depth: int = 0) -> Iterator[Block]:
    for line in text.split("\n"):
        for number, piece in enumerate(_pieces(line)):
            yield Block((Run(safe(piece)),), style, gap, depth, continues=number > 0)
            gap = 0


def _pieces(line: str) -> Iterator[str]:
    """Splits a very long line, after a space if there is one near the limit."""
    start = 0
    while (limit := start + MAX_BLOCK_LENGTH) < len(line):
        end = line.rfind(" ", limit - MAX_BLOCK_LENGTH // 10, limit) + 1 or limit
        yield line[start:end]
        start = end
    yield line[start:]
