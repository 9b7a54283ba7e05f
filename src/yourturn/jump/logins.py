"""Finds the terminal here whose ssh, mosh, WSL or editor is the near end of a login on a host.

A match is certain only by the ports of a connection that carries one login, or by a variable that
was passed along. Anything else is a guess. What the host says is only ever compared.
"""

import getopt
import re
from collections.abc import Sequence
from typing import NamedTuple

from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import vscode_extension
from yourturn.model import Login
from yourturn.terms import Transport

# The variable that tells the terminals here apart, and that reaches the host.
MARKS = {
    Transport.SSH: "LC_YOURTURN",  # Most clients and servers pass on all that begin with LC_.
    Transport.MOSH: "LC_YOURTURN",
    Transport.WSL: "WT_SESSION",  # Windows Terminal passes it into WSL.
}
_PROGRAMS = {Transport.SSH: "ssh", Transport.MOSH: "mosh-client", Transport.WSL: "wsl"}
_SSH_OPTIONS = "1246AaB:b:Cc:D:E:e:F:fGgI:i:J:KkL:l:Mm:NnO:o:P:p:Q:qR:S:sTtVvW:w:XxYy"
_WITHOUT_TERMINAL = {"-f", "-G", "-N", "-n", "-O", "-s", "-T", "-W"}
_MAX_LOGIN_SECONDS = 120.0  # Seconds from a client's start to its login: sshd's LoginGraceTime.
_CLOCK_TOLERANCE = 1.0  # Seconds by which a login may seem older than its client.
_GUESS = "only its age points to this terminal; `yourturn setup host` says how to make sure"


class Match(NamedTuple):
    client: ProcessInfo
    caveat: str = ""


def find(login: Login, destination: str, system: System) -> Match | None:
    """`destination` is the host's in the settings, or empty if a `command` reaches it."""
    if login.transport is Transport.EDITOR:
        editor = vscode_extension.remote_terminal(_names(destination, system), login.mark, system)
        return Match(editor) if editor else None
    clients = [
        client
        for client in _clients(login.transport, system)
        if client.started_at <= login.at + _CLOCK_TOLERANCE
    ]
    clients.sort(key=lambda client: abs(login.at - client.started_at))  # Asking for ports is slow.
    for client in clients:
        # A client that listens lends its connection to others, through ControlMaster.
        has_ports = login.ports and login.ports in system.ports(client.pid)
        if has_ports and not system.socket(client.pid):
            return Match(client)
    recent = [each for each in clients if login.at - each.started_at < _MAX_LOGIN_SECONDS]
    variable = MARKS[login.transport]
    marked = [each for each in recent if login.mark and each.environ.get(variable) == login.mark]
    if len(marked) == 1 and _goes_to(destination, marked[0], login.transport, system):
        return Match(marked[0])
    # A client that has a mark sends it, so a login with another mark is not that client's.
    unmarked = [each for each in recent if not (login.mark and variable in each.environ)]
    likely = marked or [
        each for each in unmarked if _goes_to(destination, each, login.transport, system)
    ]
    if not likely:
        return None
    older = [each for each in likely if each.started_at <= login.at]
    return Match(max(older or likely, key=lambda each: each.started_at), _GUESS)


def _names(destination: str, system: System) -> set[str]:
    """What an editor may call the host."""
    alias = re.sub(r"^(ssh://)?(.*@)?|:\d+$", "", destination)
    return {alias.lower(), configuration(destination, system).get("hostname", "").lower()}


def _clients(transport: Transport, system: System) -> list[ProcessInfo]:
    """Those that a person may be looking at."""
    running = system.running(_PROGRAMS[transport])  # The monitor has one for each host.
    in_terminals = (pid for pid in running if system.platform == "win32" or system.tty(pid))
    procs = {
        proc.pid: proc
        for proc in filter(None, map(system.process_info, in_terminals))
        if not system.is_suspended(proc.pid)
        if _ssh_target(proc.argv) or transport is not Transport.SSH
        if not any("yourturn feed" in word for word in proc.argv)  # This one is the monitor's own.
    }
    # Windows has a launcher wsl.exe, which starts the real one.
    return [proc for proc in procs.values() if not any(a.pid in procs for a in proc.ancestors[:1])]


def _ssh_target(argv: Sequence[str]) -> tuple[str, str] | None:
    """The destination and any port of an ssh that asks for a terminal."""
    try:
        before, (destination, *rest) = getopt.getopt(list(argv[1:]), _SSH_OPTIONS)
        after, command = getopt.getopt(rest, _SSH_OPTIONS)  # ssh takes options here too.
    except (getopt.GetoptError, ValueError):
        return None
    options = dict(before + after)
    if options.keys() & _WITHOUT_TERMINAL or (command and "-t" not in options):
        return None
    return destination, options.get("-p", "")


def _goes_to(destination: str, client: ProcessInfo, transport: Transport, system: System) -> bool:
    """A mark is passed on from hop to hop, and what lies between may be showing something else."""
    if transport is not Transport.SSH:
        return True
    if not (destination and (target := _ssh_target(client.argv))):
        return False
    if target == (destination, ""):
        return True
    ours, theirs = configuration(destination, system), configuration(target[0], system)
    port = target[1] or theirs.get("port")
    return bool(ours) and (ours.get("hostname"), ours.get("port")) == (theirs.get("hostname"), port)


def configuration(destination: str, system: System) -> dict[str, str]:
    """The options that the person's ssh would use for `destination`. It connects to nothing."""
    if not re.fullmatch(r"\w[\w.@:/-]*", destination):  # A `Match exec` would give it to a shell.
        return {}
    lines = system.run(("ssh", "-G", "--", destination), system.timeout).output.splitlines()
    return {name: value for name, _, value in (line.partition(" ") for line in lines)}
