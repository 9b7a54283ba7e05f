"""Stands in for a live test, and runs the real one in a sealed pytest of its own."""

import subprocess
import sys

import pytest

from tests.live import install, seal
from tests.support import desktop, tmux
from tests.support.programs import missing, require

# Seconds. Less than the outer run allows, so that the inner one can report where it hung.
TIMEOUT = 220


class Relay(pytest.Item):
    """It has no fixtures, so nothing of the test runs outside the seal."""

    @classmethod
    def replacing(cls, test):
        relay = cls.from_parent(test.parent, name=test.name)
        for mark in test.own_markers:
            if mark.name != "xfail":  # The inner run has already applied it.
                relay.own_markers.append(mark)
        return relay

    def setup(self):
        if reason := seal.why_unavailable():
            missing(reason)
        require(node="nodejs", **desktop.PROGRAMS, **tmux.PROGRAMS)
        if not install.is_ready():
            switch = f"{install.SWITCH}=latest " if install.releases() == "latest" else ""
            missing(f"needs the agent CLIs: {switch}python -m tests.live.install")

    def runtest(self):
        test = f"{self.path}::{self.nodeid.partition('::')[2]}"
        options = ["-q", "--tb=short", "-p", "no:cacheprovider", f"--timeout={TIMEOUT}"]
        done = seal.run(
            [sys.executable, "-m", "pytest", *options, test],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            pytest.fail(f"failed inside the seal\n{done.stdout}", pytrace=False)
        if "skipped" in done.stdout.splitlines()[-1]:
            missing(done.stdout)

    def repr_failure(self, excinfo, style=None):
        if excinfo.errisinstance(pytest.fail.Exception):
            return excinfo.value.msg
        return super().repr_failure(excinfo, style)

    def reportinfo(self):
        return self.path, 0, self.name
