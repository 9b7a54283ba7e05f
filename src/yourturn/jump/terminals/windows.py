"""Windows: the tab of Windows Terminal, which is known only by its title, or any other window."""

import json
import re
import sys
from typing import Any

from yourturn.jump import win32
from yourturn.jump.plan import Precision, Step, run
from yourturn.jump.steps import POWERSHELL
from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import ListedWindow, Place, window_of

_HELPER = (sys.executable, "-I", "-S", win32.__file__)
_TERMINAL, _TERMINALS_KIND = "Windows Terminal", "CASCADIA_HOSTING_WINDOW_CLASS"
_MARKS = r"^\W+"  # Matches leading symbols, such as a spinner, which change over time.
# This selects a tab through UI Automation, since `wt focus-tab` takes only a number. The window and
# the title are passed in variables, never as script text.
SELECT_TAB = "; ".join(
    (
        "$ErrorActionPreference = 'Stop'",
        "Add-Type -AssemblyName UIAutomationClient, UIAutomationTypes",
        "$element = [Windows.Automation.AutomationElement]",
        "$isTab = [Windows.Automation.PropertyCondition]::new("
        "$element::ControlTypeProperty, [Windows.Automation.ControlType]::TabItem)",
        "$window = $element::FromHandle([IntPtr][long]$env:YOURTURN_WINDOW)",
        f"$wanted = $env:YOURTURN_TITLE -replace '{_MARKS}'",
        "$tabs = @($window.FindAll('Descendants', $isTab) | "
        f"Where-Object {{ ($_.Current.Name -replace '{_MARKS}') -ceq $wanted }})",
        "if ($tabs.Count -ne 1) { [Console]::Error.WriteLine('yourturn: its window was raised, but "
        "no one tab has its title. It may be renamed, or in a split'); exit 1 }",
        "$tabs[0].GetCurrentPattern([Windows.Automation.SelectionItemPattern]::Pattern).Select()",
    )
)


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if system.platform != "win32":
        return []
    try:
        facts = json.loads(system.ask(*_HELPER, "look", str(proc.pid)))
    except LookupFailedError:
        raise LookupFailedError("Windows did not list its windows in time") from None
    except ValueError:
        raise LookupFailedError("the windows could not be listed") from None
    if console := facts["console"]:
        shown = next((title for at, _, title in facts["windows"] if at == console["window"]), "")
        return [_place_of(console, shown, is_front=console["window"] == facts["foreground"])]
    # Explorer is an ancestor of most programs, so its windows say nothing about this one.
    shell = {a.pid for a in proc.ancestors if a.name.lower() == "explorer.exe"}
    windows = [
        ListedWindow(str(handle), pid, handle == facts["foreground"], _raising(handle), title)
        for handle, pid, title in reversed(facts["windows"])
        if pid not in shell
    ]
    return window_of(proc, windows)


def _place_of(console: dict[str, Any], shown: str, *, is_front: bool) -> Place:
    """Returns a console's place. `shown` is the window's title, which is the front pane's."""
    steps: tuple[Step, ...] = (_raising(console["window"]),)
    title = console["title"]
    if console["is_own"]:
        return Place("the console", Precision.WINDOW, steps, is_front, True, title=title)
    is_terminal = console["kind"] == _TERMINALS_KIND
    name = _TERMINAL if is_terminal else "its terminal"
    own, front, *others = (t and re.sub(_MARKS, "", t) for t in (title, shown, *console["others"]))
    if not (is_terminal and own and own not in others) or not (others or own == front):
        return Place(name, Precision.WINDOW, steps, is_front, other_tabs=bool(others))
    if own != front:
        variables = (("YOURTURN_WINDOW", str(console["window"])), ("YOURTURN_TITLE", title))
        steps += (Step("run", (*POWERSHELL, SELECT_TAB), env=variables),)
    # A pane whose title could not be read may have the same title as ours.
    is_known = None not in others and front in (own, *others)
    focused = is_front and (own == front if is_known else None)
    return Place(name, Precision.PANE, steps, focused, True, title=title, raises=True)


def _raising(window: int) -> Step:
    return run(*_HELPER, "raise", str(window))
