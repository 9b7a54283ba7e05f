"""Terminals on macOS that can be asked for a tty. The tty is an argument, never script text."""

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import Seat, System
from yourturn.jump.terminals import Place

# `visit` loops over every tab as `found`, and `select` brings that one to the front.
_SCRIPT = """\
on run {{wanted, verb}}
  tell application id "{bundle}"
    {visit}
      if tty of found is wanted then
        if verb is "select" then
          {select}
          activate
        end if
        if frontmost and tty of {current} is wanted then return "focused"
        return "found"
      end if
    {end}
  end tell
end run"""


def script(bundle: str, loops: list[str], select: list[str], current: str) -> str:
    return _SCRIPT.format(
        bundle=bundle,
        visit="\n    ".join(f"repeat with {loop}" for loop in loops),
        select="\n          ".join(select),
        current=current,
        end="\n    ".join(["end repeat"] * len(loops)),
    )


def find_tab(name: str, bundle: str, text: str, seat: Seat, system: System) -> list[Place]:
    # Asking an app that is not the terminal would start it.
    if system.platform != "darwin" or seat.environ.get("__CFBundleIdentifier") != bundle:
        return []
    osascript = ("osascript", "-e", text, seat.tty)
    if not seat.tty or not (answer := system.ask(*osascript, "look").strip()):
        return []  # Not there, or Automation is not allowed.
    step = run(*osascript, "select")
    return [Place(name, Precision.PANE, (step,), answer == "focused", no_other_tab=True)]
