"""Makes text from agents and users safe to show anywhere, and short enough to fit."""

import re
import unicodedata
from collections.abc import Iterable

# Controls can drive a terminal, direction overrides can disguise a command, and lone surrogates
# cannot be encoded.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# These are direction marks and zero-width characters, except the two joiners, which emoji and some
# scripts need.
_UNSEEN = "[\u061c\u200b\u200e\u200f\u2028\u2029\u2060\ufeff\U000e0000-\U000e007f]"
_UNSAFE_IN_LINES = re.compile(f"(?![\t\n])(?:{_UNSAFE.pattern}|{_UNSEEN})")
_CONTROL_PICTURES = 0x2400
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?…][\"'”)]? |[。\uff01\uff1f]")
_QUESTION_END = re.compile(r"\?[\"'”)]?(?= |$)|[\uff1f\u061f]")
_GAP = " … "
_COMMAND_END = 2000  # Only this many characters at each end of a long command are used.
_MIN_OPENING = 8  # A shorter opening before a closing question is left out.
_MAX_AFTER_QUESTION = 160  # Characters that may follow a closing question, such as its choices.


def plain(text: str, limit: int = 200) -> str:
    """Returns one line of at most `limit` characters, with what is unsafe made visible."""
    line = " ".join((text := text.strip())[: 8 * limit].split())
    if len(line) > limit or len(text) > 8 * limit:
        line = line[: limit - 1].rstrip() + "…"
    return visible(line)


def visible(text: str) -> str:
    """Replaces unsafe characters with visible ones, and keeps every space for copying."""
    return _UNSAFE.sub(_picture, text)


def visible_lines(text: str) -> str:
    """Like `visible`, but keeps line breaks and tabs. Windows's line ends become line feeds."""
    return _UNSAFE_IN_LINES.sub(_picture, text.replace("\r\n", "\n"))


def without_invisibles(text: str) -> str:
    """Replaces each invisible character with its code, for a request that is to be approved."""
    if text.isascii():
        return text
    return "".join(f"<U+{ord(c):04X}>" if unicodedata.category(c) == "Cf" else c for c in text)


def command(text: str) -> str:
    """Like `abridged_command`, but marks line breaks, so that two commands do not read as one."""
    if len(text := text.strip()) > 2 * _COMMAND_END:
        text = text[:_COMMAND_END] + _GAP + text[-_COMMAND_END:]
    lines = (line for line in re.split(r"[\r\n]", text) if line.strip())
    return abridged_command(" ⏎ ".join(lines))


def abridged_command(text: str, limit: int = 200) -> str:
    """Like `plain`, but the cut is made in the middle, as a command often ends in what matters."""
    line = " ".join(text.split())
    if len(line) > limit:
        kept = max(0, limit - len(_GAP))
        head, tail = line[: kept // 2], line[len(line) - (kept + 1) // 2 :]
        line = (head.rstrip(" …") + _GAP + tail.lstrip(" …")).strip()
    return visible(line)


def summarize(text: str, limit: int) -> str:
    """Like `plain`, for prose: if it closes with a question, the cut is made before that."""
    line = visible(" ".join(text.split()))
    asked = [m.end() for m in _QUESTION_END.finditer(line, max(0, len(line) - _MAX_AFTER_QUESTION))]
    if len(line) <= limit or not asked or asked[-1] < limit:
        return plain(line, limit)
    start = max((m.end() for m in _SENTENCE_END.finditer(line, 0, asked[-1] - 1)), default=0)
    question = line[start : asked[-1]] + " …" * (asked[-1] < len(line))
    if len(question) > limit - 2:
        return abridged(question, limit)
    room = limit - len(question) - 2
    opening = line[: room + 1].rpartition(" ")[0] or line[:room] if room >= _MIN_OPENING else ""
    return f"{opening.rstrip(' .,;:…')}… {question}"


def abridged(name: str, limit: int, others: Iterable[str] = ()) -> str:
    """Cuts out the middle of a long name, or its start if it would then read like another."""

    def ends(text: str) -> str:
        kept = (limit - 1) // 2
        return (
            text if len(text) <= limit else f"{text[:kept]}…{text[len(text) + kept + 1 - limit :]}"
        )

    short = ends(name)
    if short == name or not (alike := [o for o in others if o != name and ends(o) == short]):
        return short
    differs_at = next(
        n for n in range(len(name) + 1) if all(o[: n + 1] != name[: n + 1] for o in alike)
    )
    start = max(0, differs_at - limit // 3)
    return plain("…" * bool(start) + name[start:], limit)


def is_name(title: str, prompt: str) -> bool:
    """Whether there is a title, and it is more than that prompt or the start of it."""
    start = title.rstrip(" .…")
    return bool(start) and not prompt.startswith(start)


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else "\ufffd"
