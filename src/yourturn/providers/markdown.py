"""Makes one line of prose from the Markdown that a model wrote."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING

from yourturn.text import summarize

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_LENGTH = 400  # Characters of prose.
_END = 800  # Characters kept of each end of a long text, which is all that is ever parsed.
_GAP = "\n\n…\n\n"
_OMITTED = (" …", "")  # The marker for omitted code, as a pair of words and final punctuation.
_FENCE = re.compile(r"^[ \t]*+(```++|~~~++)[^`\n]*+$", re.MULTILINE)
_LINK = re.compile(r"!?\[[^][\n]{0,300}+\]\([^)\n]{0,500}+\)")
_ONLY_WORDS = re.compile(r"[^\W\d_][^\n\r\\`*_\[<&~]*")
_STOPS = tuple(".!?:;…。\uff01\uff1f\uff1a")


def excerpt(text: str) -> str:
    """Returns both ends of a long text, still as Markdown. A second call changes nothing."""
    if len(text := text.strip()) <= 2 * _END + 100:
        return text
    end = text.rfind("\n", _END // 2, _END)
    end = end if end > 0 else _link_around(text, _END)[0]
    start = text.find("\n", -_END, -_END // 2) + 1 or _link_around(text, len(text) - _END)[1]
    # Code that is open at either cut must not swallow the words beyond it.
    head, tail = text[:end], text[start:]
    closing = f"\n{fence}" if (fence := _open_fence(head)) else ""
    opening = f"{fence}\n" if (fence := _open_fence(text[:start])) else ""
    return head + closing + _GAP + opening + tail


def _link_around(text: str, cut: int) -> tuple[int, int]:
    """Returns the span of the link that contains `cut`, so that no link is cut in half."""
    links = _LINK.finditer(text, max(0, cut - _END), cut + _END)
    return next((link.span() for link in links if link.start() < cut < link.end()), (cut, cut))


def _open_fence(text: str) -> str:
    opened = ""
    for fence in _FENCE.findall(text):
        opened = "" if opened and fence.startswith(opened) else opened or fence[:20]
    return opened


@functools.lru_cache(maxsize=256)
def prose(markdown: str) -> str:
    """Returns the text as one line.

    An ellipsis stands for code and tables, unless they are all there is.
    """
    if not markdown or _ONLY_WORDS.fullmatch(markdown):
        return summarize(markdown, MAX_LENGTH)
    tokens, pieces, fallbacks = _parser().parse(markdown), list[str](), list[str]()
    for before, token in zip([*tokens[:1], *tokens], tokens, strict=False):
        if token.type in ("fence", "code_block") or before.type in ("th_open", "td_open"):
            fallbacks.append(token.content)
            pieces += [] if pieces[-2:] == [*_OMITTED] else _OMITTED
        elif token.type == "inline" and (words := _words(token).strip()):
            stop = ":" if before.type == "heading_open" else ";" if before.hidden else "."
            if pieces and pieces[-1] == ";" and stop != ";":
                pieces[-1] = "."  # The list is over.
            pieces += [f" {words}", "" if words.rstrip("\"'”)").endswith(_STOPS) else stop]
    words = "" if pieces == [*_OMITTED] else "".join(pieces[:-1])
    return summarize(words or " ".join(fallbacks) or markdown, MAX_LENGTH)


def _words(token: Token) -> str:
    if token.children:
        return "".join(map(_words, token.children))
    if token.type.endswith("break"):
        return " "
    # A double underscore is kept, since it is taken for a name like `__init__.py` and not for bold.
    return "__" if token.markup == "__" else token.content


@functools.cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt  # The import is slow, and many answers are plain words.

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # None is followed.
    return parser
