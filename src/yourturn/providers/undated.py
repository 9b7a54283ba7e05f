"""Tells a turn that is happening from one that was copied, where only the file has a time."""

from math import inf, nextafter

from yourturn.providers.conversation import Conversation, M
from yourturn.providers.records import Written
from yourturn.structs import replace

# Seconds for which a prompt might wait to be written with its answer.
_MAX_UNWRITTEN_SECONDS = 3600.0
_MAX_COPY_SECONDS = 0.2  # A file is copied within this time, and no turn is over so soon.


def prompted(old: Conversation[M], written: Written, typed_at: float, text: str) -> Conversation[M]:
    """Folds a prompt. If it is old or copied, an ending that is read with it is history too.

    An ending that is written later still alerts.
    """
    is_copy = written.again or (written.with_file and bool(old.active_at))
    is_old = 0 < typed_at < written.at - _MAX_UNWRITTEN_SECONDS
    new = old.prompted(written.at, text)
    # Nothing says that this prompt is recent, so only an ending that arrives later alerts.
    if written.with_file and not typed_at:
        return replace(new, created_at=written.at + _MAX_COPY_SECONDS)
    return replace(new, created_at=nextafter(written.at, inf) if is_copy or is_old else 0.0)
