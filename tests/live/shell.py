"""An interactive shell in a tmux pane, from which an agent is started as a person starts it."""

import contextlib
import os
import shlex
import signal
import time
from pathlib import Path

import psutil

from tests.support.tmux import Terminal
from tests.support.waiting import until

_PROMPT = "at-the-shell>"


class Shell(Terminal):
    """It runs one command as its foreground job, and outlives it."""

    def __init__(self, tmux, folder, command, variables):
        bash = ["bash", "--noprofile", "--norc"]
        super().__init__(tmux, tmux.open(bash, folder, PS1=f"{_PROMPT} ", **variables).pane)
        self.is_open = True
        self.wait_for(_PROMPT)
        # The command's own words are cleared, or they could be taken for the agent's screen.
        self.paste(f"clear; {shlex.join(map(str, command))}")
        self.press("Enter")
        self._started_at = time.monotonic()
        until(lambda: not self.shows(_PROMPT) and not self.has_exited(), self.screen)

    def has_exited(self):
        """Whether the command is over, so that the shell has its terminal back."""
        return self._foreground_group() == self.pid

    def age(self):
        """Seconds since the command was entered."""
        return time.monotonic() - self._started_at

    def send_signal(self, number):
        """Signals the whole foreground job, and returns its processes."""
        group = self._foreground_group()
        assert group != self.pid, f"the command is over already:\n{self.screen()}"
        job = []
        for process in psutil.Process(self.pid).children(recursive=True):
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(process.pid) == group:
                    job.append(process)
        os.killpg(group, number)
        return job

    def kill_job(self):
        job = self.send_signal(signal.SIGKILL)
        until(lambda: not any(map(_is_alive, job)), f"the end of {job}")

    @contextlib.contextmanager
    def job_suspended(self):
        """As from Ctrl-Z to `fg`. The signal is one that no agent can catch."""
        self.send_signal(signal.SIGSTOP)
        self.wait_for_exit()
        yield
        self.press("C-u", "fg", "Enter")
        until(lambda: not self.has_exited(), self.screen)

    def close(self):
        if self.is_open:
            self.is_open = False
            self.tmux.run("kill-pane", "-t", self.pane)

    def describe(self):
        return f"{self._ask('pane_tty')} has the title {self._ask('pane_title')!r}"

    def _foreground_group(self):
        # tcgetpgrp answers only for the caller's own terminal. This is `tpgid` in proc(5).
        return int(Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[5])


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
