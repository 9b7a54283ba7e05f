"""The real command, in a child process that sees only a scratch home."""

import contextlib
import io
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest import mock

import psutil

from tests.support.waiting import until
from yourturn import cli
from yourturn.paths import Paths

COMMAND = [sys.executable, "-m", "yourturn"]
IN_PROCESS = set()  # The commands that `--quick` calls instead of starting them.
TIMEOUT = 60  # seconds
# Options for `setpriv`, under which root cannot read what a file's mode forbids.
NO_OVERRIDE = [f"--{caps}=-dac_override,-dac_read_search" for caps in ("bounding-set", "inh-caps")]


def environment(home, **extra):
    """Inherits only PATH, so that nothing reaches the developer's own agents, bus or display."""
    path = os.pathsep.join([str(Path(__file__).with_name("bin")), os.environ["PATH"]])
    clean = {"HOME": home, "PATH": path, "LANG": "C.UTF-8"}
    if sys.platform == "win32":
        clean |= {
            **{name: os.environ[name] for name in ("SYSTEMROOT", "TEMP")},
            "USERPROFILE": home,
            "WIN_PD_OVERRIDE_LOCAL_APPDATA": Path(home, "AppData", "Local"),  # For platformdirs.
            "PYTHONIOENCODING": "utf-8",
        }
    return {name: str(value) for name, value in (clean | extra).items()}


def paths(home):
    """Where the command keeps its own files, given `environment(home)`."""
    settings, state = {
        "win32": [".yourturn"] * 2,
        "darwin": ["Library/Application Support/yourturn"] * 2,
    }.get(sys.platform, [".config/yourturn", ".local/state/yourturn"])
    return Paths(Path(home, settings, "config.toml"), Path(home, state))


def yourturn(home, *args, **extra_env):
    """Runs a command to completion, whatever its exit code."""
    args = list(map(str, args))
    if IN_PROCESS.intersection(args[:1]) and not extra_env:
        return _call(args, environment(home))
    return subprocess.run(
        [*COMMAND, *args],
        env=environment(home, **extra_env),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT,
    )


def _call(args, env):
    with (
        mock.patch.dict(os.environ, env, clear=True),
        contextlib.redirect_stdout(io.StringIO()) as stdout,
        contextlib.redirect_stderr(io.StringIO()) as stderr,
    ):
        try:
            code = cli.main(args)
        except SystemExit as ended:
            code = ended.code
    return subprocess.CompletedProcess(args, code, stdout.getvalue(), stderr.getvalue())


class Running:
    """`yourturn run --json`, from its `ready` event on.

    Each of `events` is stamped `seen`, the `time.time()` of its arrival. Anything else on
    standard output fails the test.
    """

    def __init__(self, home, *, prefix=(), **extra_env):
        self.events = []
        self._prefix = prefix
        self._home = home
        self._env = environment(home, **extra_env)
        self._errors = []
        self._unparsed_lines = []

    def __enter__(self):
        self._start()
        try:
            self.wait_for("ready")
        except BaseException:
            self.kill()
            raise
        return self

    def _start(self):
        self._process = subprocess.Popen(
            [*self._prefix, *COMMAND, "run", "--json"],
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        self.pid = self._process.pid
        self._readers = [
            _follow(self._process.stdout, self._parse),
            _follow(self._process.stderr, self._errors.append),
        ]

    def __exit__(self, failure, *_):
        self.stop()
        assert failure or not self._unparsed_lines, (
            f"not events, yet on standard output: {self._unparsed_lines}"
        )

    @property
    def stderr(self):
        return "".join(self._errors)

    @property
    def has_ended(self):
        return self._process.poll() is not None

    def named(self, event, **fields):
        """The events so far that have this name and these fields."""
        wanted = {"event": event, **fields}.items()
        return [seen for seen in self.events if wanted <= seen.items()]

    def wait_for(self, event, count=1, **fields):
        """Returns the `count`th such event since the start."""

        def wanted():
            return f"{event} {fields} (number {count})\n{self.report()}"

        def arrived():
            ended = not any(reader.is_alive() for reader in self._readers)
            found = self.named(event, **fields)[count - 1 :]
            assert found or not ended, f"the monitor ended before {wanted()}"
            return found

        return until(arrived, wanted)[0]

    def report(self):
        """All that it printed, for a failure's message."""
        return "\n".join([*map(json.dumps, self.events), *self._unparsed_lines, self.stderr])

    def kill(self):
        self._process.kill()
        return self._finish()

    def stop(self):
        """Sends SIGTERM and returns the exit code. By then `events` and `stderr` are complete."""
        if sys.platform == "win32" and self._process.poll() is None:
            yourturn(self._home, "stop")  # Its only signal for a process is fatal.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(TIMEOUT)
        self._process.terminate()
        try:
            return self._finish()
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"the monitor ignored SIGTERM\n{self.report()}") from None

    def _finish(self):
        code = self._process.wait(TIMEOUT)
        for reader in self._readers:
            reader.join(TIMEOUT)
        return code

    def _parse(self, line):
        try:
            self.events.append({**json.loads(line), "seen": time.time()})
        except (ValueError, TypeError):
            self._unparsed_lines.append(line)


class Starting(Running):
    """The same, from before it is ready."""

    def __enter__(self):
        self._start()
        return self


def islands_of(monitor_pid):
    """The monitor's other children, such as a sound player, may end while they are looked at."""
    children = psutil.Process(monitor_pid).children()

    def is_island(child):
        with contextlib.suppress(psutil.NoSuchProcess):
            return "yourturn.island" in child.cmdline()

    return list(filter(is_island, children))


@contextlib.contextmanager
def suspended(pid):
    """As by Ctrl-Z, or a closed lid."""
    (process := psutil.Process(pid)).suspend()
    try:
        until(lambda: process.status() == psutil.STATUS_STOPPED, "the process suspended")
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()


def _follow(stream, take):
    def read():
        with stream:
            for line in stream:
                take(line)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    return thread
