"""VS Code and its family, through the companion extension in `jump/vsix`: the exact terminal.

Each window describes itself in a file. The file's content is only compared with processes and
titles, and never becomes part of a command.
"""

import contextlib
import json
import re
import time
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct

from yourturn.jump.plan import Precision
from yourturn.jump.system import LookupFailedError, ProcessInfo, System, WindowHint
from yourturn.jump.terminals import Place, helper_step
from yourturn.model import Process
from yourturn.paths import Paths
from yourturn.structs import replace
from yourturn.system import files
from yourturn.terms import Liveness
from yourturn.text import plain

# No API says that a terminal has the keyboard (microsoft/vscode#117980), but the title can.
TITLE_ENDING = "${appName}${separator}${focusedView}"
# Matches what the editor or a browser may append to a title.
_SUFFIX = r"( \[[^]]*\])*( \W (Chromium|Google Chrome|Mozilla Firefox|Brave|Vivaldi))?$"
_ANSWER_TIMEOUT = 2.0  # Seconds.
_MAX_FILE_BYTES = 2**16


class Window(Struct, frozen=True):
    """An editor window, as the extension describes it."""

    version: str
    written_at: float
    app: str
    language: str
    in_browser: bool
    remote: str  # The remote on which the shells run, such as ssh-remote+build, or empty.
    workspace: str
    title_format: str
    focused: bool
    shells: tuple[int, ...]  # The pid of each terminal's first process.
    active: int | None  # The pid of the terminal that has the keyboard, or had it last.
    # True if the editor area's front tab is a terminal with the active one's name.
    active_is_tab: bool

    @property
    def name(self) -> str:
        return plain(self.app, 40).replace("Visual Studio Code", "VS Code")

    @property
    def ssh_host(self) -> str:
        """The Remote-SSH host. A name with capitals, a user or a port is hex-encoded JSON."""
        kind, _, host = self.remote.partition("+")
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            host = str(json.loads(bytes.fromhex(host))["hostName"])
        return host.rpartition("@")[2].lower() if kind == "ssh-remote" else ""

    @property
    def is_english(self) -> bool:
        return self.language.partition("-")[0] == "en"

    @property
    def title_names_view(self) -> bool:
        return self.title_format.strip().endswith(TITLE_ENDING)


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    # A terminal that was started from one of the editor's has another tty.
    own = {proc.pid, *(each.pid for each in proc.ancestors if each.tty == proc.tty)}
    found = [
        (window, pid, shell)
        for pid, window in open_windows(system)
        for shell in window.shells
        if ((pid, shell) == (proc.pid, proc.remote_shell) if window.remote else shell in own)
    ]
    if not found:
        return []
    window, pid, shell = found[0]
    # An unanswered request means that the extension hangs, so its file may be out of date.
    is_unanswered = _request(pid).exists()
    place = Place(
        window.name,
        Precision.PANE,
        (helper_step("vscode", pid, shell),),
        focused=window.focused and window.active == shell and not is_unanswered,
        window=_hint(window),
        shares_window=True,
        keyboard_title=_keyboard_title(window),
        one_window=window.focused,  # Raising the app raises its focused window.
    )
    return [place]


def remote_terminal(hosts: Collection[str], shell: str, system: System) -> ProcessInfo | None:
    """Returns the extension host of the Remote-SSH window that has `shell` on one of `hosts`."""
    for pid, window in open_windows(system):
        own = [each for each in window.shells if str(each) == shell]
        if own and window.ssh_host and window.ssh_host in hosts:
            proc = system.process_info(pid)
            return proc and replace(proc, remote_shell=own[0])
    return None


def open_windows(system: System) -> list[tuple[int, Window]]:
    """Returns each open window with the pid of its extension host.

    Each pid is checked, since a crash leaves its file behind and pids are reused. The newest comes
    first, since a reloaded window's earlier extension host may still be running.
    """
    found = []
    for path in Paths.of_user().editors.glob("*.json"):
        try:
            pid = int(path.stem)
            window = msgspec.json.decode(files.read(path, _MAX_FILE_BYTES), type=Window)
        except (OSError, ValueError, RecursionError, msgspec.DecodeError):
            continue
        process = Process(pid, started_by=max(window.written_at, 1.0))
        if pid > 0 and system.liveness(process) is Liveness.ALIVE:
            found.append((pid, window))
    return sorted(found, key=lambda each: -each[1].written_at)


def show(system: System, pid: str, shell: str) -> bool:
    """Asks the extension to show a terminal, and waits until it has taken the request.

    A timeout is not an error, so that the window is still raised.
    """
    request, deadline = _request(int(pid)), time.monotonic() + _ANSWER_TIMEOUT
    try:
        files.write(request, shell.encode())
    except OSError as error:
        raise LookupFailedError(f"the editor could not be asked: {error.strerror}") from None
    while request.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return True


def _request(pid: int) -> Path:
    return Paths.of_user().editors / f"{pid}.show"


def _hint(window: Window) -> WindowHint:
    pattern = WindowHint.of(window.workspace).pattern
    if window.in_browser:  # Every app's windows are searched, so the name alone is too vague.
        pattern += rf".*{re.escape(window.app)}"
    return WindowHint(pattern, window.focused, window.workspace, window.in_browser)


def _keyboard_title(window: Window) -> str:
    """Returns a pattern that the window's title matches while a terminal has the keyboard.

    A terminal in the panel puts the view "Terminal" in the title. One in the editor area puts none.
    """
    if not (window.title_names_view and window.is_english):
        return ""
    view = r"(\W+Terminal)?" if window.active_is_tab else r"\W+Terminal"
    return re.escape(window.app) + view + _SUFFIX
