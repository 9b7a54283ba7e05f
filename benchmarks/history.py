"""A synthetic history: months of sessions that have ended. The same size gives the same shape."""

import random
import time
import uuid
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path

from tests.support.fake_agents import Claude, Codex

RECENT = 12 * 3600  # Seconds for which the monitor lists an ended session, and so must read it.
_SPAN = 180 * 24 * 3600
_MARGIN = 3600  # Keeps every session on its own side of RECENT throughout a run.
_RECENT_PROJECTS = 4
_SEED = 1

Clock = Callable[[], float]


def roots(home: Path) -> list[Path]:
    return [home / ".claude" / "projects", home / ".codex" / "sessions"]


def build(home: Path, size: int, *, written: int = 0, all_recent: bool = False) -> None:
    """`written` is the size of the history that is there already."""
    for agent in islice(_sessions(home, all_recent), written, size):
        agent.prompt()
        agent.finish()


class _Subagent(Claude):
    def __init__(self, home: Path, parent: Claude, name: str) -> None:
        project = Path(parent.project).name
        super().__init__(home, project, registry=False, clock=parent.clock, session=parent.id)
        self.transcript = parent.transcript.with_suffix("") / "subagents" / f"agent-{name}.jsonl"

    def record(self, kind: str, **fields: object) -> dict[str, object]:
        return super().record(kind, isSidechain=True, **fields)

    def ending(self, *text: str) -> list[dict[str, object]]:
        return super().ending(*text)[:1]  # Only its parent writes `turn_duration`.


def _sessions(home: Path, all_recent: bool) -> Iterator[Claude | Codex]:
    """Ten to a project: seven of Claude Code, then three subagents or three of Codex, in turn."""
    chance, now = random.Random(_SEED), time.time()

    def new_id() -> str:
        return str(uuid.UUID(int=chance.getrandbits(128), version=4))

    def stopped_clock(*, recent: bool) -> Clock:
        ages = (_MARGIN, RECENT - _MARGIN) if recent else (RECENT + _MARGIN, _SPAN)
        moment = now - chance.uniform(*ages)
        return lambda: moment

    for number in count():
        project, recent = f"project-{number}", all_recent or number < _RECENT_PROJECTS
        for _ in range(7):
            clock = stopped_clock(recent=recent)
            yield (parent := Claude(home, project, registry=False, clock=clock, session=new_id()))
        for _ in range(3):
            if number % 2 and not all_recent:  # A subagent is no session of its own.
                yield _Subagent(home, parent, new_id()[:8])
            else:
                clock = stopped_clock(recent=recent)
                day = time.strftime("%Y/%m/%d", time.gmtime(clock()))
                yield Codex(home, project, lock=False, day=day, clock=clock, session=new_id())
