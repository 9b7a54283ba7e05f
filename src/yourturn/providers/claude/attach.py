"""The terminals that show Claude Code's background sessions, as in 2.1.358.

`claude attach ID` shows one, and the left arrow turns that process into `claude agents`. That is
the agent view, which lists them all and opens any. A conversation that is moved to the background
leaves its first process in the same view, and that process's registry entry names the job.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from yourturn.providers.contract import Background, View
from yourturn.providers.records import NotUnderstoodError, Record, document


def job_id(record: Record, field: str) -> str:
    """Returns a job's id. It becomes a command's argument, so any other text is dropped."""
    value = record.get(field)
    return value if isinstance(value, str) and re.fullmatch(r"\w[\w-]*", value, re.ASCII) else ""


def _attach(job: str) -> tuple[str, ...]:
    return "claude", "attach", job


def _view(argv: Sequence[str], entry: str) -> View | None:
    # An interpreter and its script may come before the subcommand.
    if job := next((after for word, after in pairwise(argv[:4]) if word == "attach"), ""):
        return View(job)
    with suppress(NotUnderstoodError):
        if job := job_id(document(entry), "parkedJobId"):
            return View(job, is_overview=True)
    return View(is_overview=True) if "agents" in argv[:3] else None


BACKGROUND = Background(_attach, _view, "sessions/{pid}.json", overview_title=r"\bclaude agents$")
