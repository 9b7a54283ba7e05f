"""Starts programs, and ends each together with everything that it started.

Each program gets its own session. So it cannot prompt on the monitor's terminal or receive its
Ctrl-C, and it leads a process group that can be ended as a whole.
"""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any, Generic, NamedTuple, TypeVar, cast

NOT_STARTED = 127  # The exit code of a program that cannot be started, as in a shell.
STDIN, STDOUT, STDERR = range(3)
_MAX_OUTPUT_BYTES = 2**24
_SHUTDOWN_TIMEOUT = 0.5  # Seconds.
_T = TypeVar("_T")
_NEW_SESSION: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0),
}


class Completed(NamedTuple):
    code: int | None  # This is None if the program timed out.
    output: str = ""
    errors: str = ""


def run(
    argv: Sequence[str],
    timeout: float,
    *,
    given: bytes = b"",
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    stays: bool = False,
    console: bool = False,
) -> Completed:
    """Runs a program and blocks. At the timeout it is killed, unless `stays` is set.

    If it exits in time, the processes that it started keep running, as xclip needs. With `console`,
    on Windows, it gets a console window for its input and output.
    """
    try:
        with _streams(given) as streams:
            window = {"creationflags": getattr(subprocess, "CREATE_NEW_CONSOLE", 0)}
            options: dict[str, Any] = window if console else _NEW_SESSION | streams
            child = subprocess.Popen(argv, cwd=cwd, env=env, **options)
            # A thread waits, as `wait` with a timeout polls. It also reaps a program that stays.
            waiter = threading.Thread(target=child.wait, daemon=True)
            waiter.start()
            try:
                waiter.join(timeout)
            finally:
                if (code := child.returncode) is None and not stays:
                    _end(child.pid, force=True)
                    waiter.join(_SHUTDOWN_TIMEOUT)
            return _completed(code, streams)
    except (OSError, ValueError) as error:
        return Completed(NOT_STARTED, errors=str(error))


async def run_async(
    argv: Sequence[str], timeout: float, *, given: bytes = b"", confined: bool = False
) -> Completed:
    """Like `run`, but async. Cancelling it kills the program.

    With `confined`, the output is discarded and the processes that it started are killed too.
    """
    try:
        with _streams(given) as streams:
            options: dict[str, Any] = _NEW_SESSION | streams
            options |= dict.fromkeys(("stdout", "stderr") if confined else (), subprocess.DEVNULL)
            child = await asyncio.create_subprocess_exec(*argv, **options)
            try:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(timeout):
                        await child.wait()
            finally:
                # On Windows, an ended process's pid identifies no group and may have been reused.
                if (code := child.returncode) is None or (confined and sys.platform != "win32"):
                    _end(child.pid, force=True)
                    await child.wait()
            return _completed(code, streams)
    except (OSError, ValueError) as error:
        return Completed(NOT_STARTED, errors=str(error))


def detach(argv: Sequence[str], env: Mapping[str, str]) -> subprocess.Popen[str]:
    """Starts a program that outlives us and our terminal, and keeps no folder in use."""
    options: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        **_NEW_SESSION,
    }
    options |= {"stderr": subprocess.STDOUT, "env": env, "cwd": os.path.abspath(os.sep)}
    options |= {"encoding": "utf-8", "errors": "replace"}
    # ssh and editors kill their whole job object, so break away from it if that is allowed.
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_BREAKAWAY_FROM_JOB
        leaving: dict[str, Any] = {**options, "creationflags": flags}
        with contextlib.suppress(PermissionError):
            return subprocess.Popen(argv, **leaving)
    return subprocess.Popen(argv, **options)


class StartError(Exception):
    """Says why a `Child` could not be started."""


class Child(asyncio.SubprocessProtocol, Generic[_T]):
    """A program that we talk to through its pipes, until a subclass calls `finish`.

    `communicate` raises any exception from `on_output` or a timer, so that a supervisor sees it.
    """

    transport: asyncio.SubprocessTransport | None = None
    _outcome: asyncio.Future[_T] | None = None

    async def communicate(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> _T:
        """Runs the program until `finish`, then ends its group, even if the program has exited."""
        loop = asyncio.get_running_loop()
        self.transport, self._outcome, self._exited = None, loop.create_future(), asyncio.Event()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        try:
            try:
                await loop.subprocess_exec(lambda: self, *argv, env=env, **_NEW_SESSION)
            except (OSError, ValueError) as error:
                raise StartError(getattr(error, "strerror", None) or error) from None
            return await self._outcome
        finally:
            self._outcome.cancel()
            for timer in self._timers.values():
                timer.cancel()
            if self.transport:
                with contextlib.closing(self.transport):
                    try:
                        await self._stop(self.transport.get_pid(), force=False)
                    finally:
                        await self._stop(self.transport.get_pid(), force=True)

    @property
    def is_running(self) -> bool:
        return bool(self.transport and self._outcome and not self._outcome.done())

    def on_output(self, fd: int, data: bytes) -> None:
        raise NotImplementedError

    def write(self, data: bytes) -> None:
        pipe = self.transport and self.transport.get_pipe_transport(STDIN)
        if pipe and not pipe.is_closing():
            cast(asyncio.WriteTransport, pipe).write(data)

    def finish(self, outcome: _T) -> None:
        if self._outcome and not self._outcome.done():
            self._outcome.set_result(outcome)

    def after(self, name: str, seconds: float, act: Callable[[], None]) -> None:
        """Calls `act` after `seconds`, and cancels any earlier timer with that name."""
        self.cancel_timer(name)
        if self.is_running:
            self._timers[name] = asyncio.get_running_loop().call_later(seconds, self._do, act)

    def cancel_timer(self, name: str) -> None:
        if self.transport and (timer := self._timers.pop(name, None)):
            timer.cancel()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._do(lambda: self.on_output(fd, data))

    def process_exited(self) -> None:
        self._exited.set()

    def _do(self, act: Callable[[], None]) -> None:
        if self._outcome and not self._outcome.done():
            try:
                act()
            except Exception as error:
                if self._outcome.done():
                    raise
                self._outcome.set_exception(error)

    async def _stop(self, pid: int, *, force: bool) -> None:
        _end(pid, force=force)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SHUTDOWN_TIMEOUT):
                await self._exited.wait()


def _end(pid: int, *, force: bool) -> None:
    if sys.platform == "win32":
        import psutil

        with contextlib.suppress(psutil.Error):
            leader = psutil.Process(pid)
            for process in (*leader.children(recursive=True), leader):
                with contextlib.suppress(psutil.Error):
                    process.kill()
    else:
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL if force else signal.SIGTERM)


@contextlib.contextmanager
def _streams(given: bytes) -> Iterator[dict[str, IO[bytes]]]:
    """Yields temporary files as the streams, as the program's children could hold a pipe open."""
    with contextlib.ExitStack() as stack:
        names = ("stdin", "stdout", "stderr")
        streams: dict[str, IO[bytes]] = {
            name: stack.enter_context(tempfile.TemporaryFile()) for name in names
        }
        streams["stdin"].write(given)
        streams["stdin"].seek(0)
        yield streams


def _completed(code: int | None, streams: Mapping[str, IO[bytes]]) -> Completed:
    def text(name: str) -> str:
        streams[name].seek(0)
        return streams[name].read(_MAX_OUTPUT_BYTES).decode(errors="replace")

    return Completed(code, text("stdout"), text("stderr"))
