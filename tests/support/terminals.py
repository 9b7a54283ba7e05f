"""Stand-ins for agents in terminals: real processes, with an agent's name, on real ptys."""

import fcntl
import os
import pty
import shutil
import signal
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.waiting import until
from yourturn.system import pids

# It writes as many bytes as it is told, and ignores the end of its terminal if asked to.
_AGENT = (
    '[ "$DEAF" ] && trap "" HUP; echo $$; while read n; do printf "%${n}s" >/dev/null; echo; done'
)


class Terminal:
    """A shell on a pty, which outlives the agent that it starts."""

    def __init__(
        self, home, name, folder, *arguments, deaf=False, tty=True, above="", program="sh"
    ):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self._master, slave = pty.openpty()
        self.tty = os.ttyname(slave)
        agent = [_called(home, name, program), "-c", _AGENT, name, *arguments]
        self._shell = subprocess.Popen(
            [
                _called(home, above or "sh"),
                "-c",
                'while "$@"; read again; do :; done',
                "sh",
                *agent,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=slave,
            cwd=folder,
            env={"DEAF": "1" if deaf else ""},
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0)) if tty else None,
        )
        os.close(slave)
        self.shell = self._shell.pid
        self._await_agent()

    def _await_agent(self):
        self.pid = int(self._shell.stdout.readline())
        self._agent = psutil.Process(self.pid)

    def start_again(self):
        self._shell.stdin.write(b"\n")
        self._shell.stdin.flush()
        self._await_agent()
        return self.pid

    def work(self, size=5000):
        self._shell.stdin.write(b"%d\n" % size)
        self._shell.stdin.flush()
        self._shell.stdout.readline()

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            self._agent.send_signal(signal.SIGKILL)
        until(lambda: not pids.start_ticks(self.pid))

    def hang_up(self):
        """Closes the terminal, as closing its pane does."""
        if self._master is not None:
            os.close(self._master)
            self._master = None
            self._shell.kill()
            self._shell.wait()
            until(lambda: not pids.start_ticks(self.pid) or not pids.tty(self.pid))

    def close(self):
        self.kill()
        self.hang_up()
        self._shell.stdin.close()
        self._shell.stdout.close()


def _called(home, name, program="sh"):
    """On Linux a process is named after the link that started it."""
    (link := home / "bin" / program / name).parent.mkdir(parents=True, exist_ok=True)
    if not link.exists():
        link.symlink_to(shutil.which(program))
    return str(link)
