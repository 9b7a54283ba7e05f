"""Other machines, each a scratch home behind a real sshd on loopback.

ssh and sshd take the home folder from the passwd file, so every file of theirs is named here.
"""

import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil

from tests.support.running import COMMAND, environment, paths
from tests.support.waiting import until

SSHD = shutil.which("sshd") or "/usr/sbin/sshd"
# For `require(**PROGRAMS)`.
PROGRAMS = {"ssh": "openssh-client", "ssh_keygen": "openssh-client", SSHD: "openssh-server"}

_SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey {keys}/host
AuthorizedKeysFile {keys}/user.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
PrintMotd no
PrintLastLog no
AcceptEnv LC_*
SetEnv HOME={home} ZDOTDIR={home} PATH=/usr/bin:/bin SHELL=/bin/bash LANG=C.UTF-8
"""
_CLIENT = """\
Host *
HostName 127.0.0.1
HostKeyAlias test
User {user}
IdentityFile {keys}/user
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {keys}/known_hosts
GlobalKnownHostsFile /dev/null
UpdateHostKeys no
SendEnv LC_*
"""


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def make_key(path):
    path.unlink(missing_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


class Network(contextlib.ExitStack):
    """`env` has the PATH of an `ssh` that knows these machines and can reach no other."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.machines = Path(folder), []
        self.keys = self.folder / "keys"
        self.keys.mkdir(parents=True)
        make_key(self.keys / "user")
        self.known_hosts = self.keys / "known_hosts"
        self.known_hosts.write_text(f"test {make_key(self.keys / 'host')}")
        self._config = self.folder / "ssh_config"
        user = psutil.Process().username()  # Not $USER, which may name no account.
        self._config.write_text(_CLIENT.format(user=user, keys=self.keys))
        command = shlex.join([shutil.which("ssh"), "-F", str(self._config)])
        self.ssh = script(self.folder / "bin" / "ssh", f'exec {command} "$@"')
        self.env = {"PATH": f"{self.ssh.parent}{os.pathsep}{environment(folder)['PATH']}"}
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # As its service would have.

    def prefer(self, option):
        """As if it were the first line of ~/.ssh/config."""
        self._config.write_text(f"{option}\n{self._config.read_text()}")

    def add(self, name):
        machine = Machine(name, self.folder / name, self.keys)
        self.callback(machine.close)
        machine.start()
        self.machines.append(machine)
        self._config.write_text(f"Host {name}\nPort {machine.port}\n{self._config.read_text()}")
        return machine

    def route(self, name, connection):
        """Shares or relays the connections to a machine. "plain" does neither."""
        if connection == "ControlMaster":
            folder = self.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))  # A short path.
            self.prefer(f"ControlMaster auto\nControlPath {folder}/%p")
        elif connection == "ProxyJump":
            self.machines.remove(self.add("gate"))
            self.prefer(f"Host {name}\nProxyJump gate")

    def log_in(self, tmux, name, marked=False):
        """Returns a terminal here, once the shell on the machine takes commands."""
        mark = "export LC_YOURTURN=$$; " if marked else ""
        terminal = tmux.open(["sh", "-c", f"{mark}{self.ssh} {name}; exit"], self.folder)
        terminal.wait_for(r"[#$]$")
        return terminal

    def configure(self, home, alerts="delay = 0.2", more=""):
        """Writes settings that name every machine so far."""
        hosts = "".join(f'[[hosts]]\nname = "{m.name}"\nssh = "{m.name}"\n' for m in self.machines)
        path = paths(home).settings
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'[alerts]\nsurface = "notifications"\n{alerts}\n{more}\n{hosts}')


class Machine:
    def __init__(self, name, folder, keys):
        self.name, self.home = name, folder / "home"
        self.program = self.home / ".local" / "bin" / "yourturn"  # Which is not on its PATH.
        self.install()
        # Bound but not listening, it refuses callers and keeps anyone else from taking the port.
        self._holder = socket.socket()
        self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._holder.bind(("127.0.0.1", 0))
        self.port = self._holder.getsockname()[1]
        self.config, self._log = folder / "sshd_config", folder / "sshd.log"
        self.config.write_text(_SERVER.format(port=self.port, keys=keys, home=self.home))
        self._server = None

    def install(self, *wrapper):
        script(self.program, f'exec {shlex.join([*wrapper, *COMMAND])} "$@"')

    def start(self):
        with self._log.open("wb") as log:
            self._server = subprocess.Popen(
                [SSHD, "-D", "-e", "-f", self.config], env={}, stdin=subprocess.DEVNULL, stderr=log
            )
        until(lambda: "Server listening" in self._log.read_text(), self._log.read_text)

    def processes(self):
        """The server's children and theirs."""
        return psutil.Process(self._server.pid).children(recursive=True)

    def freeze(self):
        """Its connections stay open and go silent, as when a cable is pulled."""
        for process in self.processes():
            process.suspend()

    def stop(self):
        if self._server:
            psutil.Process(self._server.pid).suspend()  # So that it accepts nobody meanwhile.
            for process in self.processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self._server.kill()
            self._server.wait()
            self._server = None

    def close(self):
        self.stop()
        self._holder.close()
