"""Terminal.app: the exact tab."""

from yourturn.jump.system import Seat, System
from yourturn.jump.terminals import Place, applescript

_BUNDLE = "com.apple.Terminal"
_SCRIPT = applescript.script(
    _BUNDLE,
    loops=["w in windows", "found in tabs of w"],
    select=["set selected of found to true", "set frontmost of w to true"],
    current="selected tab of front window",
)


def find(seat: Seat, project: str, system: System) -> list[Place]:
    return applescript.find_tab("Terminal", _BUNDLE, _SCRIPT, seat, system)
