"""Renders a need's full text with Rich. An agent's text is shown in full, and is never active."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.segment import Segment
from rich.style import Style
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from yourturn.model import WholeNeed
from yourturn.styled import ACCENT, GREY, WARNING
from yourturn.terms import NeedKind
from yourturn.text import visible_lines
from yourturn.wording import whole as wording

# These colours can be read on a light terminal as on a dark one, unlike Rich's own.
_DIFF_STYLES = {"+": "color(34)", "-": "color(167)", "@": ACCENT}
_THEME = Theme(
    {
        **{f"markdown.h{level}": "bold" for level in range(1, 7)},
        **{
            f"markdown.{name}": GREY
            for name in ("item.bullet", "item.number", "hr", "table.border")
        },
        "markdown.table.header": "bold",
        "markdown.list": "none",
        "markdown.block_quote": "italic",
        "markdown.code": ACCENT,
    }
)
_MAX_LINE_LENGTH = 4000  # Longer lines are wrapped in pieces of this many characters.
_TAB, _HANGING_INDENT = 4, 2  # Cells of the terminal, as on the island.
_MAX_DEPTH = 16  # Levels of nesting. A list and its item count as two.
_INDENT, _MIN_COLUMN = 4, 10  # Cells of the terminal, for each level and each column of a table.


def render(whole: WholeNeed) -> RenderableType:
    """Returns the page without a heading. Notes come first, as they say how to read the rest."""
    parts: list[RenderableType] = [Text(note, WARNING) for note in wording.notes(whole)]
    if text := visible_lines(whole.text).rstrip("\n"):
        is_markdown = whole.is_markdown and wording.is_renderable(text)
        is_code = whole.kind is NeedKind.APPROVAL and not whole.is_markdown
        parts.append(_Markdown(text) if is_markdown else _Verbatim(text, is_code=is_code))
    if whole.diff:
        diff = visible_lines(whole.diff).removesuffix("\n")
        parts.append(_Verbatim(diff, is_code=True, is_diff=True))
    if whole.prompt:
        parts.append(_section(wording.PROMPT, visible_lines(whole.prompt).rstrip("\n")))
    if whole.files:
        parts.append(_section(wording.FILES, wording.files(whole)))
    return Group(*[each for part in parts for each in (Text(), part)][1:])


class _Verbatim:
    """Plain text that is yielded line by line, since Rich wraps a whole `Text` before it yields."""

    def __init__(self, text: str, *, is_code: bool = False, is_diff: bool = False) -> None:
        self._text, self._styles = text, _DIFF_STYLES if is_diff else {}
        self._hang = _HANGING_INDENT * is_code

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self._text.split("\n"):
            style = Style.parse(self._styles.get(line[:1], "none"))
            for start in range(0, len(line) or 1, _MAX_LINE_LENGTH):
                piece = line[start : start + _MAX_LINE_LENGTH].expandtabs(_TAB)
                for part in self._wrapped(piece, console, options.max_width):
                    yield from (Segment(part, style), Segment.line())

    def _wrapped(self, line: str, console: Console, width: int) -> Iterator[str]:
        """Wraps a line at its own indent. Code is indented further, to mark the continuation."""
        if cell_len(line) <= width:
            yield line
            return
        sign = line[:1] in self._styles
        indent = min(len(line) - len(line[sign:].lstrip(" ")), width // 3)
        hang = min(indent + self._hang, width // 2)
        first, *rest = Text(line[indent:]).wrap(console, width - hang, overflow="fold")
        yield line[:indent] + first.plain
        yield from (" " * hang + each.plain for each in rest)


def _section(title: str, text: str) -> Group:
    return Group(Text(title, f"bold {GREY}"), _Verbatim(text))


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text  # Rich would centre it, and some releases draw a box around it.


class _Code(CodeBlock):
    """A code block without highlighting: a lexer can be slow, and its colours suit one theme."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = self.text.plain.rstrip("\n")
        yield Padding.indent(_Verbatim(code, is_code=True, is_diff=self.lexer_name == "diff"), 2)


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [self.header.row] if self.header and self.header.row else []
        if rows and options.max_width < _MIN_COLUMN * len(rows[0].cells):
            for row in (*rows, *(self.body.rows if self.body else ())):
                yield _Verbatim(" | ".join(cell.content.plain for cell in row.cells))
            return
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"  # By default, the end of a long word is dropped.
            yield table


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.markup, self.parsed = text, _parser().parse(text)
        for token in self.parsed:
            if token.children:
                token.children = list(_sanitized(token.children))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Falls back to plain text if nesting is deep, as Rich drops text beyond the width."""
        depth = max((token.level for token in self.parsed), default=0)
        if depth > _MAX_DEPTH or options.max_width < _INDENT * (depth + 1):
            yield _Verbatim(self.markup)
            return
        # The theme is dropped before yielding, so that it does not apply to the caller's output.
        with console.use_theme(_THEME):
            rendered = list(super().__rich_console__(console, options))
        yield from rendered


def _sanitized(inline: list[Token]) -> Iterator[Token]:
    for token in inline:
        if token.type == "softbreak":  # Agents' own interfaces keep these line breaks.
            token.type = "hardbreak"
        token.content = visible_lines(token.content)  # An entity can stand for any character.
        yield token


@functools.cache
def _parser() -> MarkdownIt:
    """Returns a parser that leaves links, images and HTML as they were written."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["link", "image", "autolink", "reference"])
