"""What a measurement is given: a scratch home with its history, live sessions and a desktop."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import cards, history, live
from benchmarks.observer import Observer, observing
from tests.support.desktop import Desktop
from tests.support.fake_agents import Claude, Codex

REFERENCE_SIZE = 20_000  # Transcripts. The targets are set for this many.
DELAY = 0.1  # Seconds. The monitor's `delay`, short so that hundreds of turns fit in a minute.
# Every monitor has these 50. Each pattern is tried on every project, and none silences a session.
_RULES = (
    'project = "scratch-{0}-*"\nenabled = false',
    'project = "~/work/client-{0}/*"\npreview = false',
    'project = ["*-demo-{0}", "/srv/*/job-{0}"]\nmin_turn = "30s"',
    'project = "*/vendor-{0}"\nprovider = ["claude", "codex"]\nsound = false',
    'project = "*"\nhost = "*"\nphone = false',
)
RULES = "".join(f"[[rules]]\n{rule.format(number)}\n" for number in range(10) for rule in _RULES)


@dataclass(frozen=True)
class Effort:
    rounds: int = 7
    turns: int = 200
    idle: int = 30  # Seconds.


@dataclass(frozen=True)
class Bench:
    """A measurement leaves it as it found it: every agent working, and no card up."""

    size: int
    effort: Effort
    scratch: Path  # For files that the monitor must not see.
    home: Path
    agents: list[Claude | Codex]
    huge: Claude  # Also among `agents`.
    observer: Observer
    desktop: Desktop | None

    @property
    def env(self) -> dict[str, str]:
        return self.desktop.env if self.desktop else {}


def configure(home: Path) -> None:
    settings = home / ".config" / "yourturn" / "config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(f'[alerts]\ndelay = {DELAY}\nsurface = "notifications"\n{RULES}')


@contextlib.contextmanager
def scratch_home() -> Iterator[Path]:
    """It holds only the settings. Its parent is for files that the monitor must not see."""
    with tempfile.TemporaryDirectory(prefix="yourturn-benchmark-") as scratch:
        configure(home := Path(scratch, "home"))
        yield home


@contextlib.contextmanager
def prepared(size: int, effort: Effort) -> Iterator[Bench]:
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        home = enter(scratch_home())
        scratch = home.parent
        history.build(home, size)
        huge = enter(live.huge(home))
        agents = [huge, *enter(live.ordinary(home))]
        observer = enter(observing(scratch / "observed"))
        desktop = None if cards.absent_programs() else enter(Desktop(scratch / "desktop"))
        yield Bench(size, effort, scratch, home, agents, huge, observer, desktop)
