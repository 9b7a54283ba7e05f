"""iTerm2: the exact pane."""

from yourturn.jump.system import Seat, System
from yourturn.jump.terminals import Place, applescript

_BUNDLE = "com.googlecode.iterm2"
_SCRIPT = applescript.script(
    _BUNDLE,
    loops=["w in windows", "t in tabs of w", "found in sessions of t"],
    select=["select found", "select t", "select w"],
    current="current session of current window",
)


def find(seat: Seat, project: str, system: System) -> list[Place]:
    return applescript.find_tab("iTerm2", _BUNDLE, _SCRIPT, seat, system)
