"""What Windows does otherwise with files, pipes and sockets, played on any system."""

import asyncio
import ctypes
import io
import os
import socket
import subprocess
import sys
import time
from math import inf
from types import SimpleNamespace

import pytest

from tests.support.running import paths
from yourturn import cli
from yourturn.leases.values import Memory
from yourturn.monitor.folder import StateFolder
from yourturn.monitor.tick import Tick
from yourturn.notices import Notices
from yourturn.sources.codex_daemon import connection
from yourturn.state import snapshot
from yourturn.system import files, winsock


@pytest.fixture
def reader(monkeypatch):
    """While it has a file open, that can be neither replaced nor deleted."""
    reader = SimpleNamespace(holds_for=0)

    def guarded(call):
        def change(*names, **options):
            if reader.holds_for and not os.fspath(names[-1]).endswith(".tmp"):
                reader.holds_for -= 1
                raise PermissionError(13, "Access is denied", names[0], 5, names[-1])
            return call(*names, **options)

        return change

    monkeypatch.setattr(os, "replace", guarded(os.replace))
    monkeypatch.setattr(os, "unlink", guarded(os.unlink))
    monkeypatch.setattr(files, "_RETRY_DELAYS", (0, 0, 0))
    return reader


def test_a_write_outwaits_a_reader(tmp_path, reader):
    reader.holds_for = 3
    files.write(tmp_path / "a", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"new")]


def test_a_list_that_a_reader_held_is_written_once_it_lets_go(home, reader):
    messages, own = [], paths(home)
    with StateFolder(own, Notices(messages.append)) as folder:
        reader.holds_for = inf
        outcome = SimpleNamespace(memory=Memory())
        folder.publish(Tick(outcome, snapshot.Snapshot(), set(), {}, is_ready=True))
        assert folder.deadline < time.time() + 1
        reader.holds_for = 0
        folder.keep(folder.deadline)
        assert snapshot.read(own.snapshot).snapshot == snapshot.Snapshot()
        assert (folder.deadline, messages) == (inf, [])


def test_a_pipe_gets_utf_8_and_not_the_local_code_page(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(cli, "sys", SimpleNamespace(platform="win32", stdout=pipe, stderr=None))
    monkeypatch.setattr(cli, "_dispatch", lambda argv: pipe.write("✓ 購物車"))
    cli.main([])
    assert pipe.buffer.getvalue().decode() == "✓ 購物車"


def test_ctrl_c_is_left_to_the_monitor_that_dev_py_started():
    code = """if True:
        import signal, types, dev
        dev.os = types.SimpleNamespace(name="nt")
        dev.subprocess.call = lambda command: signal.raise_signal(signal.SIGINT) or 7
        dev.become("yourturn")
    """
    checkout = os.path.join(os.path.dirname(__file__), "..", "..")
    ended = subprocess.run([sys.executable, "-B", "-c", code], cwd=checkout, capture_output=True)
    assert (ended.returncode, ended.stderr) == (7, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's address is laid out as Windows's")
def test_codexs_daemon_is_heard_without_pythons_unix_sockets(home, monkeypatch):
    from tests.codex_daemon.daemon import Daemon
    from tests.codex_daemon.messages import WAITING

    def connect(handle, address):
        if ctypes.CDLL(None).connect(handle, address, len(address)):
            raise ConnectionRefusedError

    monkeypatch.setattr(winsock, "_connect", connect)
    monkeypatch.setattr(connection, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(connection, "socket", SimpleNamespace(socket=socket.socket))
    monkeypatch.setattr(asyncio.SelectorEventLoop, "create_unix_connection", None)
    root, received = str(home / ".codex"), []
    with Daemon(home / ".codex") as daemon:
        daemon.threads["abc"] = WAITING
        daemon.start()
        asyncio.run(connection.listen(connection.open_socket(root), received.append))
        daemon.kill()
        assert (list(received[0].waiting), connection.open_socket(root)) == (["abc"], None)
    with pytest.raises(OSError, match="too long"):
        winsock.connect("x" * 108)
