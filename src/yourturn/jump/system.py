"""Every query that planning makes of the machine. Tests replace `System` with a fake."""

import asyncio
import contextlib
import glob
import os
import re
import shutil
import sys
from collections.abc import Coroutine, Iterator, Mapping, Sequence
from typing import Any

import psutil
from msgspec import Struct, field

from yourturn.model import Ancestor, Process
from yourturn.providers.program import is_called
from yourturn.system import bundles, bus, containers, files, kwin, pids, processes, programs
from yourturn.terms import Liveness

_REFUSAL = re.compile(r"denied|not permitted|not allowed|is disabled", re.IGNORECASE)
_NOT_THERE = re.compile(r"\.(ServiceUnknown|NameHasNoOwner|Unknown\w+)$")


class LookupFailedError(Exception):
    """A terminal, window or pane could not be looked up. The message says why."""


class MissingError(LookupFailedError):
    def __init__(self, program: str) -> None:
        super().__init__(f"{program} is not installed, or not on the PATH")


class WindowHint(Struct, frozen=True):
    """Clues that help to pick a window, from the terminal or editor inside it."""

    pattern: str = ""  # A regular expression that matches part of the window's title.
    focused: bool | None = None  # Whether the app says that the window has the focus.
    workspace: str = ""  # The name of the workspace that an editor has open in the window.
    in_browser: bool = False  # True if a browser owns the window, and not an ancestor process.
    other_tab: str = ""  # Why another session may be in front in the window.

    @classmethod
    def of(cls, caption: str) -> "WindowHint":
        return cls(caption and rf"(?<!\S){re.escape(caption)}(?!\S)")


class ProcessInfo(Struct, frozen=True):
    """A process, and the clues to where a person sees it."""

    pid: int
    tty: str = ""
    environ: Mapping[str, str] = field(default_factory=dict)
    ancestors: tuple[Ancestor, ...] = ()  # Nearest first.
    argv: tuple[str, ...] = ()
    cwd: str = ""
    started_at: float = 0.0
    in_container: bool = False
    native_pane: str = ""  # For a client of `tmux -CC`, the id of the pane whose tab is wanted.
    remote_shell: int = 0  # For an editor, the remote pid of the terminal that is wanted.
    window: WindowHint = WindowHint()


def name_of(argv: Sequence[str]) -> str:
    return os.path.basename(next(word for word in argv if not re.match(r"env$|\w+=", word)))


class System:
    platform: str = sys.platform
    environ: Mapping[str, str] = os.environ
    timeout = 6.0  # Seconds for any one query.
    is_interactive = True  # True if a person asked for the return, so a dialog may be shown.
    pid = os.getpid()
    by_key = False  # True if the return came from a command or a key, and not from a click.
    token: str = ""  # The activation token that came with a click, if any.

    @property
    def home(self) -> str:
        return os.path.expanduser("~")

    @property
    def shell(self) -> str:
        """The person's shell. A desktop login may leave SHELL unset."""
        if sys.platform == "win32" or self.environ.get("SHELL"):
            return self.environ.get("SHELL", "")
        import pwd

        with contextlib.suppress(KeyError):
            return pwd.getpwuid(os.getuid()).pw_shell
        return ""

    def process_names(self) -> list[str]:
        """Returns the names of the person's own processes, newest first."""
        user, own = psutil.Process().username(), []
        for each in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError, SystemError):
                if each.username() == user and not containers.container_of(each.pid):
                    own.append((each.create_time(), each.name()))
        return [name for _, name in sorted(own, reverse=True)]

    def which(self, program: str) -> str | None:
        return shutil.which(program)

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def same_place(self, one: str, other: str) -> bool:
        return os.path.realpath(one) == os.path.realpath(other)

    def read(self, path: str) -> str:
        with contextlib.suppress(OSError):
            return files.read(path).decode("utf-8-sig", errors="replace")
        return ""

    def bundle(self, exe: str) -> bundles.Bundle | None:
        return bundles.of(exe)

    def run(self, argv: tuple[str, ...], timeout: float) -> programs.Completed:
        return programs.run(argv, timeout)

    def ask(self, *argv: str) -> str:
        """Returns a program's output, or nothing if it exits with an error.

        Raises `LookupFailedError` if the program is missing, times out or is denied access.
        """
        ending = self.run(argv, self.timeout)
        if ending.code == programs.NOT_STARTED and not self.which(argv[0]):
            raise MissingError(argv[0])
        if ending.code is None:
            raise LookupFailedError(f"{name_of(argv)} did not answer in time")
        if ending.code and _REFUSAL.search(ending.errors):
            raise LookupFailedError(f"{name_of(argv)} refused: {ending.errors.strip()}")
        return ending.output if ending.code == 0 else ""

    def call(self, who: str, method: bus.Method, signature: str = "", *body: Any) -> Any:
        """Calls a method on the session bus, and returns the first value of the reply.

        An empty reply gives True, and a missing service, object or method gives None.
        """

        async def call(address: str) -> Any:
            return [*(await bus.at(address).call(method, signature, body)).body, True][0]

        address = bus.session()
        return _answer(who, call(address), self.timeout) if address else None

    def in_kwin(self, script: str) -> Any:
        address = bus.session()
        return _answer("KWin", kwin.run(address, script), self.timeout) if address else None

    def open_files(self, pid: int) -> list[str]:
        """Returns the paths of a process's open files, devices and deleted files. Linux only."""
        found = []
        for link in glob.glob(f"/proc/{pid}/fd/*"):
            with contextlib.suppress(OSError):
                found.append(os.readlink(link))
        return found

    def socket(self, pid: int) -> str:
        """Returns the path of the Unix socket on which a process listens."""
        with contextlib.suppress(psutil.Error, OSError):
            sockets = psutil.Process(pid).net_connections("unix")
            return next((str(each.laddr) for each in sockets if each.laddr), "")
        return ""

    def ports(self, pid: int) -> Iterator[tuple[int, int]]:
        """Yields the local and the remote port of each of a process's TCP connections."""
        for kind in ("tcp4", "tcp6"):  # Linux takes about 10 ms to list each kind.
            with contextlib.suppress(psutil.Error, OSError):
                connections = psutil.Process(pid).net_connections(kind)
                yield from ((x.laddr[1], x.raddr[1]) for x in connections if x.laddr and x.raddr)

    def tabs(self, pid: int) -> int:
        """How many terminals a process holds, or 0 if that is not known."""
        facts = "".join(map(self.read, glob.glob(f"/proc/{pid}/fdinfo/*")))
        return len(set(re.findall(r"^tty-index:\s*(\d+)", facts, re.MULTILINE)))

    def liveness(self, process: Process) -> Liveness:
        return processes.liveness(process)

    def is_running(self, pid: int) -> bool:
        return processes.liveness(Process(pid)) is Liveness.ALIVE

    def is_suspended(self, pid: int) -> bool:
        return pids.is_suspended(pid)

    def tty(self, pid: int) -> str:
        return processes.tty(pid)

    def inner_pid(self, pid: int) -> int:
        return containers.inner_pid(pid)

    def process_info(self, pid: int) -> ProcessInfo | None:
        if not (details := processes.details(pid)):
            return None
        own, *ancestors = details.lineage
        if details.container:
            # A container's data is not trusted. So the process gets no variables and no folder, and
            # its ancestors inside the container get no names.
            around = tuple(
                each
                if containers.container_of(each.pid) == ""
                else Ancestor(each.pid, "", each.tty)
                for each in ancestors
            )
            return ProcessInfo(
                pid, own.tty, {}, around, own.argv, "", details.started_at, in_container=True
            )
        environ: dict[str, str] = {}
        # A wrapper may have emptied its environment; the terminal's own shell still has it.
        beside = [each for each in ancestors if own.tty and each.tty == own.tty]
        for each in (*beside[-1:], own):
            environ |= processes.environment(each.pid)
        return ProcessInfo(
            pid, own.tty, environ, (*ancestors,), own.argv, details.cwd, details.started_at
        )

    def children(self, pid: int) -> list[int]:
        with contextlib.suppress(psutil.Error, OSError):
            return [child.pid for child in psutil.Process(pid).children()]
        return []

    def running(self, program: str) -> Iterator[int]:
        """Yields the pids of `program`, which may be a binary, a script or an npm package.

        Processes in containers are left out, since they can claim any name.
        """
        for pid, names in processes.names().items():
            if any(is_called(name, program) for name in names) and not containers.container_of(pid):
                yield pid


def _answer(who: str, question: Coroutine[Any, Any, Any], timeout: float) -> Any:
    try:
        return asyncio.run(asyncio.wait_for(question, timeout))
    except TimeoutError:
        raise LookupFailedError(f"{who} did not answer in time") from None
    except (bus.BusError, OSError) as error:
        if _NOT_THERE.search(str(error)):
            return None
        verb = "refused" if _REFUSAL.search(str(error)) else "could not be asked"
        raise LookupFailedError(f"{who} {verb}: {error}") from None


class CachedSystem(System):
    """A `System` that caches its queries, for looking up many sessions at once."""

    timeout = 2.0  # Seconds. This is shorter, since an alert may be waiting for the result.
    is_interactive = False

    def __init__(self) -> None:
        self._procs: dict[int, ProcessInfo | None] = {}
        self._running: dict[str, list[int]] = {}
        self._results: dict[tuple[str, ...], programs.Completed] = {}
        self._answers: dict[str, Any] = {}
        self._names: list[str] | None = None

    def process_names(self) -> list[str]:
        if self._names is None:
            self._names = super().process_names()
        return self._names

    def run(self, argv: tuple[str, ...], timeout: float) -> programs.Completed:
        if argv not in self._results:
            self._results[argv] = super().run(argv, timeout)
        return self._results[argv]

    def in_kwin(self, script: str) -> Any:
        if script not in self._answers:
            self._answers[script] = super().in_kwin(script)
        return self._answers[script]

    def process_info(self, pid: int) -> ProcessInfo | None:
        if pid not in self._procs:
            self._procs[pid] = super().process_info(pid)
        return self._procs[pid]

    def running(self, program: str) -> Iterator[int]:
        if program not in self._running:
            self._running[program] = list(super().running(program))
        return iter(self._running[program])
