"""Turns Markdown into blocks. A link's address is written out, and HTML stays as it was typed."""

import functools
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node

from yourturn.island.blocks import Block, Run, Span, Style, Table, safe, verbatim
from yourturn.wording.whole import is_renderable

# Beyond these limits the source is shown instead, since a paragraph or a table is laid out in one
# go.
_MAX_PARAGRAPH_LENGTH = 4000  # Characters.
_MAX_COLUMNS, _MAX_CELLS = 10, 500
_MAX_NESTED = 20  # The parser drops anything that is nested deeper.
_GAP, _ITEM_GAP, _HEADING_GAP = 9, 3, 14
_SPANS = {"strong": Span.BOLD, "em": Span.ITALIC, "s": Span.STRUCK}


@functools.cache
def _parsers() -> tuple[MarkdownIt, MarkdownIt]:
    """Returns a parser for blocks, and one for inline text, which is parsed only when needed."""
    options = {"html": False, "maxNesting": _MAX_NESTED}
    # Link reference definitions are not parsed, since they would vanish from the page.
    outer, inner = (MarkdownIt("js-default", options).disable("reference") for _ in range(2))
    return outer.disable("inline"), inner


def blocks(source: str) -> Iterator[Block | Table]:
    tokens = _parsers()[0].parse(source) if is_renderable(source) else []
    if not tokens or max(token.level for token in tokens) >= _MAX_NESTED - 2:
        yield from verbatim(source, Style.PROSE)
        return
    lines = source.split("\n")
    for node in Node(tokens).children:
        yield from _block(node, lines, Style.PROSE, 0, _GAP)


def _block(
    node: Node, lines: Sequence[str], style: Style, depth: int, gap: int
) -> Iterator[Block | Table]:
    match node.type:
        case "heading":
            style = Style.TITLE if node.tag in ("h1", "h2") else Style.HEADING
            yield from _paragraph(node, style, depth, _HEADING_GAP)
        case "paragraph":
            yield from _paragraph(node, style, depth, gap)
        case "fence" | "code_block":
            yield from verbatim(node.content.removesuffix("\n"), Style.CODE, _GAP, depth)
        case "hr":
            yield Block((), Style.RULE, 0, depth)
        case "blockquote":
            for child in node.children:
                yield from _block(child, lines, Style.QUOTE, depth + 1, gap)
        case "table":
            yield from _table(node, lines, depth)
        case _:
            for item in node.children:
                yield from _item(item, lines, style, depth + 1, gap)
                gap = _ITEM_GAP


def _item(
    item: Node, lines: Sequence[str], style: Style, depth: int, gap: int
) -> Iterator[Block | Table]:
    """Yields a list item. It keeps the number as written, since the agent may refer to it."""
    marker = item.info + item.markup if item.info else "•"
    parts = (p for child in item.children for p in _block(child, lines, style, depth, _ITEM_GAP))
    first = next(parts, None)
    if isinstance(first, Block) and first.style is style and first.depth == depth:
        yield first._replace(marker=marker, gap=gap)
    else:
        yield Block((), style, gap, depth, marker)
        yield from filter(None, [first])
    yield from parts


def _paragraph(node: Node, style: Style, depth: int, gap: int) -> Iterator[Block]:
    source = node.children[0].content
    if len(source) > _MAX_PARAGRAPH_LENGTH:
        yield from verbatim(source, style, gap, depth)
    else:
        yield Block(_runs(source), style, gap, depth)


def _table(node: Node, lines: Sequence[str], depth: int) -> Iterator[Block | Table]:
    rows = [row.children for part in node.children for row in part.children]
    written = lines[slice(*node.map or (0, 0))]
    source, columns = "\n".join(written), len(rows[0])
    is_small = columns <= _MAX_COLUMNS and len(rows) * columns <= _MAX_CELLS
    # The parser drops a row's extra cells, so such a table is shown as source.
    is_whole = all(line.replace("\\|", "").strip(" >|").count("|") < columns for line in written)
    if is_small and is_whole and len(source) <= 2 * _MAX_PARAGRAPH_LENGTH:
        yield Table([[_runs(cell.children[0].content) for cell in row] for row in rows])
    else:
        yield from verbatim(source, Style.CODE, _GAP, depth)


def _runs(source: str) -> tuple[Run, ...]:
    (inline,) = _parsers()[1].parseInline(source)
    runs: list[Run] = []
    spans, address = [Span.NONE], ""
    for token in inline.children or ():
        if token.tag in _SPANS:
            spans = [*spans, spans[-1] | _SPANS[token.tag]] if token.nesting > 0 else spans[:-1]
        elif token.type == "link_open":
            address = "" if token.markup == "autolink" else _address(token, "href")
        elif token.type == "link_close":
            runs.append(Run(address, Span.FAINT))
        elif token.type == "image":
            runs.append(Run(f"[image: {safe(token.content)}]{_address(token, 'src')}", Span.FAINT))
        elif token.type in ("softbreak", "hardbreak"):  # Agents' interfaces keep both.
            runs.append(Run("\n"))
        else:  # An entity can stand for any character, so the text is made safe only now.
            code = Span.CODE if token.type == "code_inline" else Span.NONE
            runs.append(Run(safe(token.content), spans[-1] | code))
    return tuple(run for run in runs if run.text)


def _address(token: Token, attribute: str) -> str:
    said = (str(token.attrs.get(name, "")) for name in (attribute, "title"))
    return safe(f" ({' '.join(filter(None, said))})")
