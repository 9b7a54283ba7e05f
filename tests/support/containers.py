"""Real containers, made by bubblewrap. Inside, the project and the home have other paths."""

import fcntl
import os
import pty
import shutil
import subprocess
import termios
from pathlib import Path

import psutil

from tests.support.programs import require
from tests.support.waiting import until
from yourturn.system import containers, pids

WORKSPACE, HOME = "/workspace", "/home/node"


def sandbox(project, shared, *options, folder=WORKSPACE):
    """What comes before a command. `shared` are paths in our home, to be put in its home."""
    require(bwrap="bubblewrap")
    system = [("--ro-bind-try", top, top) for top in ("/usr", "/etc", "/lib", "/lib64", "/bin")]
    groups = [
        *system,
        ("--unshare-pid", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"),
        ("--tmpfs", "/tmp", "--tmpfs", HOME, "--setenv", "HOME", HOME),
        *(("--bind", path, f"{HOME}/{path.name}") for path in shared),
        ("--bind", project, folder) if project else ("--dir", folder),
        ("--chdir", folder, *options),
    ]
    return ["bwrap", *(str(word) for group in groups for word in group)]


class Contained:
    """A stand-in that has an agent's name and pid 2, in a container on one of our terminals."""

    def __init__(self, name, project, shared, *options, folder=WORKSPACE, command=()):
        for path in filter(None, (project, *shared)):
            Path(path).mkdir(parents=True, exist_ok=True)
        self._master, slave = pty.openpty()
        self.tty = os.ttyname(slave)
        link = ("--symlink", os.path.realpath(shutil.which("sh")), f"/opt/{name}")
        command = command or (
            f"/opt/{name}",
            "-c",
            'while read n; do printf "%${n}s"; done >/dev/null',
        )
        self.outside = subprocess.Popen(
            [*sandbox(project, shared, *link, *options, folder=folder), *command],
            stdin=slave,
            stdout=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        below = psutil.Process(self.outside.pid).children
        self.pid = until(lambda: [p.pid for p in below(recursive=True) if p.name() == name])[0]
        self.inner_pid, self.ticks = containers.inner_pid(self.pid), pids.start_ticks(self.pid)
        self.namespace = containers.pid_namespace(self.pid)

    def work(self, size=50_000):
        process = psutil.Process(self.pid)
        before = process.io_counters().write_chars
        os.write(self._master, b"%d\n" % size)
        until(lambda: process.io_counters().write_chars >= before + size)

    def close(self):
        if self._master is not None:
            self.outside.kill()
            self.outside.wait()
            os.close(self._master)
            self._master = None
            until(lambda: not pids.start_ticks(self.pid))
