"""What every test in this folder can and cannot see."""

import os
import socket
from pathlib import Path

import psutil

from tests.live import install, seal


def test_the_only_network_is_loopback():
    assert [name for name, card in psutil.net_if_stats().items() if card.isup] == ["lo"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()


def test_the_only_other_process_is_the_seal():
    assert psutil.pids() == [1, os.getpid()]


def test_the_home_is_empty_and_the_environment_is_clean(home):
    assert list(home.iterdir()) == []
    inherited = set(psutil.Process().environ()) - {"LC_CTYPE"}  # Python adds it in the C locale.
    assert inherited == {"HOME", "PATH", "LANG", install.SWITCH, seal.MARK}


def test_homes_and_socket_folders_are_covered_by_the_seals_own():
    # A later mount on the same folder covers an earlier one.
    mounts = {mount.mountpoint: mount.device for mount in psutil.disk_partitions(all=True)}
    for folder in ("/tmp", "/run", "/home"):
        assert mounts[str(Path(folder).resolve())] == seal.MOUNT_NAME
