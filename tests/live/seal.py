"""Runs a command where a real agent can reach nothing of the developer's.

Inside there is no network but loopback, no other process, a clean environment and a scratch HOME.
The folders that hold homes and sockets are empty, but for the code and programs that tests run.
Whatever the command started ends with it. To look around: `python -m tests.live.seal bash`.
"""

import ctypes
import functools
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.live import install

MARK = "YOURTURN_TEST_SEALED"
FIRST_PROCESS = "import sys; from tests.live import seal; sys.exit(seal.enter(sys.argv[1:]))"
HIDDEN = ["/tmp", "/var/tmp", "/run", "/home", "/root"]
MOUNT_NAME = "sealed"

# From <sys/mount.h> and <net/if.h>.
MS_BIND, MS_REC = 0x1000, 0x4000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def is_inside():
    return MARK in os.environ


@functools.cache
def why_unavailable():
    """Why this machine cannot seal a command, and the cure; or None."""
    if sys.platform != "linux":
        return "needs Linux namespaces: run it on Linux"
    if not shutil.which("unshare"):
        return "needs unshare: apt-get install util-linux"
    probe = subprocess.run([*_unshare(), "true"], capture_output=True, text=True)
    if probe.returncode == 0:
        return None
    return (
        f"needs namespaces ({probe.stderr.strip()}): run as root, in a container with "
        "--privileged, or on Ubuntu with sysctl kernel.apparmor_restrict_unprivileged_userns=0"
    )


def run(command, **options):
    """Like `subprocess.run`, from the checkout's root."""
    env = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), install.SWITCH: install.releases()}
    env |= {name: os.environ[name] for name in ["YOURTURN_SCREENSHOTS"] if name in os.environ}
    sealed = [*_unshare(), sys.executable, "-c", FIRST_PROCESS, *command]
    return subprocess.run(sealed, env=env, cwd=install.CHECKOUT, **options)


def enter(command):
    """The work of process 1 in the new namespaces. Returns the command's exit code."""
    assert os.getpid() == 1, "outside new namespaces, this would hide the machine's real folders"
    _hide_folders()
    _raise_loopback()
    # Not under /tmp, where Codex declines to put its helper programs.
    home = tempfile.mkdtemp(prefix="dev-", dir="/home")
    env = {**os.environ, "HOME": home, "LANG": "C.UTF-8", MARK: "1"}
    child = os.posix_spawnp(command[0], command, env)
    while True:
        pid, status = os.wait()  # Orphans too, or a killed agent would linger as a zombie.
        if pid == child:
            return os.waitstatus_to_exitcode(status)


def _unshare():
    user = ["--user", "--map-root-user"] if os.geteuid() else []
    return ["unshare", *user, "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


def _needed_folders():
    folders = [install.CHECKOUT, install.folder(), sys.prefix, sys.base_prefix, *sys.path]
    if node := shutil.which("node"):  # Version managers keep it in the home.
        folders += [Path(node).parent, Path(node).resolve().parents[1]]
    link = Path(sys.executable)
    while link.is_symlink():
        link = link.parent / link.readlink()
        folders.append(link.parent)
    spellings = (os.path.abspath, os.path.realpath)
    return {Path(spell(f)) for f in folders for spell in spellings if os.path.isdir(f)}


def _hide_folders():
    hidden = {Path(f).resolve() for f in [*HIDDEN, Path.home()] if os.path.isdir(f)}
    hidden -= {Path("/"), install.CHECKOUT}  # Build machines use either as HOME.
    # An open folder can still be mounted after its path is covered.
    kept = {
        folder: os.open(folder, os.O_PATH)
        for folder in _needed_folders() - hidden
        if hidden.intersection(folder.parents)
    }
    for folder in sorted(hidden):
        if folder.exists():
            _mount(MOUNT_NAME, folder, "tmpfs", 0)
    for folder, handle in sorted(kept.items()):
        if not kept.keys() & folder.parents:
            folder.mkdir(parents=True, exist_ok=True)
            _mount(f"/proc/self/fd/{handle}", folder, "", MS_BIND | MS_REC)
        os.close(handle)
    os.chdir(install.CHECKOUT)


def _mount(source, target, kind, flags):
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(*map(os.fsencode, (source, target, kind)), ctypes.c_ulong(flags), None):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(target))


def _raise_loopback():
    import fcntl  # Windows has none, and must still be able to collect the tests.

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


if __name__ == "__main__":
    sys.exit(why_unavailable() or run(sys.argv[1:]).returncode)
