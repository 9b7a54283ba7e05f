"""`yourturn doctor --try`. Its report is in plain columns, which survive being pasted."""

from __future__ import annotations

import json
import sys
import textwrap
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from typing import NoReturn

from yourturn.doctor import machine
from yourturn.doctor.trial import run
from yourturn.doctor.trial_steps import Step, StepStatus
from yourturn.paths import Paths
from yourturn.settings.fallback import load_with_fallback

_WIDTH = 80
_COLUMN = 13


def trial(arguments: Namespace) -> NoReturn:
    result = run(load_with_fallback(Paths.of_user().settings).settings)
    facts, notices = machine.describe(), list(map(machine.shareable, result.notices))
    steps = [step._replace(message=machine.shareable(step.message)) for step in result.steps]
    ok = result.is_complete and all(step.verdict is not StepStatus.FAILED for step in steps)
    if arguments.json:
        listed = [step._asdict() for step in steps]
        print(json.dumps({"ok": ok, "machine": facts, "steps": listed, "notices": notices}))
    else:
        print(*_lines(facts, steps, notices), sep="\n")
    sys.exit(0 if ok else 1)


def _lines(
    facts: Mapping[str, str], steps: Sequence[Step], notices: Sequence[str]
) -> Iterator[str]:
    yield ""
    yield from (_row(value, name) for name, value in facts.items() if value)
    yield ""
    yield from (_row(step.message, step.step, step.verdict) for step in steps)
    yield from (_row(notice, "notice") for notice in notices)
    yield ""
    count = sum(step.verdict is StepStatus.CONFIRMED for step in steps)
    yield f"Confirmed {count} of {len(steps)} steps. You can paste this report into a bug tracker."


def _row(text: str, *columns: str) -> str:
    lead = "".join(column.ljust(_COLUMN) for column in columns)
    room = _WIDTH - len(lead)
    lines = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
    return lead + f"\n{' ' * len(lead)}".join(lines)
