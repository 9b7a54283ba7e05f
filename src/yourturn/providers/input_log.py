"""`logs.json`, in which Gemini CLI and Qwen Code list all that was typed in a project."""

from collections.abc import Iterable
from typing import NamedTuple

from yourturn.providers import records as read
from yourturn.providers.contract import Contents
from yourturn.providers.conversation import Conversation, M
from yourturn.providers.records import Record
from yourturn.structs import replace

_LEAVING = (["/quit"], ["/exit"], ["/clear"], ["/new"])
_MAX_LINES = 200


class InputLine(NamedTuple):
    """A line that a person entered."""

    at: float
    terminal: str
    leaves: bool  # True if it closes the session that the terminal shows.


class Lines(NamedTuple):
    latest: tuple[InputLine, ...]  # Oldest first.
    is_whole: bool  # True if no earlier line is missing.
    removed: InputLine | None = None  # The last line, if the agent has since taken it out again.

    def would_have(self, moment: float) -> bool:
        """Whether a line typed at `moment` would be among `latest`."""
        return self.latest[0].at < moment if self.latest else self.is_whole


def parse(contents: Contents, previous: Lines | None) -> Lines:
    text = contents.text
    if contents.is_cut:  # One long paste can fill all that was read.
        _, found, rest = text.partition("\n  {")
        text = f"[{found}{rest}" if found else "[]"
    entries = read.parts(read.loads(text), "value")
    latest = tuple(map(_line, entries[-_MAX_LINES:]))
    last = previous.latest[-1] if previous and previous.latest else None
    is_removed = (
        last and all(line.at < last.at for line in latest) and (latest or not contents.is_cut)
    )
    return Lines(latest, not contents.is_cut, last if is_removed else None)


def _line(entry: Record) -> InputLine:
    leaves = read.string(entry, "message").split(maxsplit=1)[:1] in _LEAVING
    return InputLine(read.timestamp(entry), read.string(entry, "sessionId"), leaves)


def after(digest: Conversation[M], lines: Iterable[InputLine], terminal: str) -> Conversation[M]:
    """Applies the commands typed since the last record, most of which leave no other trace."""
    since = [line for line in lines if line.terminal == terminal and line.at >= digest.active_at]
    if since and since[-1].at > digest.active_at:
        digest = digest.commanded(since[-1].at)
    return replace(digest, closed=any(line.leaves for line in since))
