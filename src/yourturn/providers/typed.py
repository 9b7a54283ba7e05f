"""`logs.json`, in which Gemini CLI and Qwen Code list all that was typed in a project."""

from collections.abc import Iterable

from yourturn.providers import records as read
from yourturn.providers.contract import Aside, Typed
from yourturn.providers.conversation import Conversation, M
from yourturn.providers.records import Record
from yourturn.structs import replace

_LEAVING = (["/quit"], ["/exit"], ["/clear"], ["/new"])
_MOST_LINES = 200


def parse(text: str, session: str, known: Aside) -> Aside:
    if not text.startswith("["):
        text = "[" + text[text.find("\n  {") :]  # Only its end was read.
    entries = read.parts(read.loads(text), "value")
    return known._replace(typed=tuple(map(_line, entries[-_MOST_LINES:])))


def _line(entry: Record) -> Typed:
    leaves = read.string(entry, "message").split(maxsplit=1)[:1] in _LEAVING
    return Typed(read.timestamp(entry), read.string(entry, "sessionId"), leaves)


def after(talk: Conversation[M], lines: Iterable[Typed], terminal: str) -> Conversation[M]:
    """Most commands leave no other trace."""
    since = [line for line in lines if line.terminal == terminal and line.at >= talk.active_at]
    if since and since[-1].at > talk.active_at:
        talk = talk.commanded(since[-1].at)
    return replace(talk, closed=any(line.leaves for line in since))
