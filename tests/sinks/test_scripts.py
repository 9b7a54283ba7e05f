"""A script that misbehaves costs a bounded amount, and is named."""

import asyncio
import sys

import psutil
import pytest

from tests.support.waiting import until
from yourturn.notices import Notices
from yourturn.settings import Script, Settings
from yourturn.sinks import Wanted, scripts

START_A_CHILD = """
import subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
open(sys.argv[1], "w").write(str(child.pid))
"""


def messages_of(code, path, **options):
    return notices_of((sys.executable, "-c", code, str(path)), **options)


def notices_of(argv, *, events=1, then=lambda: True):
    """The notices that a script earns."""

    async def run():
        messages = []
        sink = scripts.ScriptSink(Notices(messages.append))
        script = Script(7, run=argv)
        sink.show(Wanted(Settings(scripts=(script,))))
        for _ in range(events):
            sink.ready()
        await asyncio.to_thread(until, lambda: messages and then())
        await sink.close()
        return messages

    return asyncio.run(run())


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_that_floods_for_ever_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(scripts, "TIMEOUT", 0.3)
    before = set(psutil.Process().children())
    (notice,) = messages_of("while True: print('x' * 9999)", tmp_path)
    assert notice.startswith("[[scripts]] entry 7 (python")
    assert ") was stopped after 0.3 s. " in notice
    assert set(psutil.Process().children()) <= before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups")
def test_what_one_leaves_behind_is_ended(tmp_path):
    messages_of(START_A_CHILD + "sys.exit(1)", pid := tmp_path / "pid")
    until(lambda: has_ended(int(pid.read_text())))


def test_a_backlog_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(scripts, "BACKLOG", 2)
    runs, code = tmp_path / "runs", "import sys; open(sys.argv[1], 'a').write('x')"
    (notice,) = messages_of(code, runs, events=50, then=lambda: runs.read_text() == "xx")
    assert ("missed the oldest" in notice, runs.read_text()) == (True, "xx")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no #! lines or modes")
@pytest.mark.parametrize(
    ("text", "mode", "written", "cause"),
    [
        (b"#!/bin/sh\r\ntrue\r\n", 0o700, "lamp", "Windows line end"),
        (b"true\n", 0o700, "lamp", "needs a #! line"),
        (b"#!/bin/sh\n", 0o600, "lamp", "not an executable file"),
        (b"#!/bin/sh\n", 0o700, "lmap", "no such file"),
        (b"#!/bin/sh\n", 0o700, "lamp https://a.invalid/tk_secret", "quotes of its own"),
    ],
)
def test_one_that_cannot_start_is_told_of_with_the_cause(tmp_path, text, mode, written, cause):
    (tmp_path / "lamp").write_bytes(text)
    (tmp_path / "lamp").chmod(mode)
    (notice,) = notices_of((f"{tmp_path}/{written}",))
    assert (cause in notice, "tk_secret" in notice) == (True, False)


def test_a_script_that_is_added_above_another_does_not_end_its_run(tmp_path):
    started, allowed, ended = (tmp_path / name for name in ("started", "allowed", "ended"))
    code = (
        "import os, sys, time\nopen(sys.argv[1], 'w')\n"
        "while not os.path.exists(sys.argv[2]): time.sleep(0.01)\nopen(sys.argv[3], 'w')"
    )
    lamp = (sys.executable, "-c", code, *map(str, (started, allowed, ended)))

    async def run():
        sink = scripts.ScriptSink(Notices())
        sink.show(Wanted(Settings(scripts=(Script(1, run=lamp),))))
        sink.ready()
        await asyncio.to_thread(until, started.exists)
        sink.show(Wanted(Settings(scripts=(Script(1, run=("other",)), Script(2, run=lamp)))))
        await asyncio.sleep(0)
        allowed.touch()
        await asyncio.to_thread(until, ended.exists)
        await sink.close()

    asyncio.run(run())
