"""A whole need as Rich draws it. Nothing that an agent wrote acts, and none of it is left out."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from yourturn.model import WholeNeed
from yourturn.text import visible, visible_lines
from yourturn.wording import whole as wording

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def render(whole: WholeNeed) -> RenderableType:
    """The page, without a heading. The notes come first, as they say how to read the rest."""
    parts: list[RenderableType] = [Text(note, "yellow") for note in wording.notes(whole)]
    if text := visible_lines(whole.text).rstrip("\n"):
        is_markdown = whole.is_markdown and wording.is_renderable(text)
        parts.append(_Markdown(text) if is_markdown else _verbatim(text))
    if whole.diff:
        parts.append(_diff(visible_lines(whole.diff).removesuffix("\n")))
    if whole.prompt:
        parts.append(_section(wording.PROMPT, visible_lines(whole.prompt).rstrip("\n")))
    if whole.files:
        parts.append(_section(wording.FILES, "\n".join(map(visible, whole.files))))
    return Group(*[each for part in parts for each in (Text(), part)][1:])


def _verbatim(text: str, style: str = "") -> Text:
    return Text(text, style, overflow="fold", no_wrap=False)


def _section(title: str, text: str) -> Group:
    return Group(Text(title, "bold dim"), _verbatim(text))


def _diff(diff: str) -> Group:
    return Group(*(_verbatim(line, _DIFF_STYLES.get(line[:1], "")) for line in diff.split("\n")))


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text  # Rich would centre it, and some releases draw a box around it.


class _Code(CodeBlock):
    """It is not highlighted: a lexer can take very long, and its colours suit only one theme."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = self.text.plain.rstrip("\n")
        yield Padding.indent(_diff(code) if self.lexer_name == "diff" else _verbatim(code), 2)


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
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
        self.parsed = _parser().parse(text)
        for token in self.parsed:
            if token.children:
                token.children = list(_inert(token.children))


def _inert(inline: list[Token]) -> Iterator[Token]:
    for token in inline:
        if token.type == "softbreak":  # Agents' own interfaces keep these line breaks.
            token.type = "hardbreak"
        token.content = visible_lines(token.content)  # An entity can stand for any character.
        yield token


@functools.cache
def _parser() -> MarkdownIt:
    """Links, images and HTML are not parsed, so they are shown as they were written."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["link", "image", "autolink", "reference"])
