"""Finds the local terminal whose ssh, mosh, WSL or editor client opened a login on a host.

A match is certain only if the TCP ports agree and the connection carries a single login, or if a
marker variable was passed along. Any other match is a guess. Data from the host is only compared,
and is never run.
"""

import getopt
import re
from collections.abc import Sequence
from typing import NamedTuple

from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import vscode_extension
from yourturn.model import Login
from yourturn.terms import Transport

# The marker variable of each transport. It differs between local terminals, and is passed on to the
# host.
MARKS = {
    Transport.SSH: "LC_YOURTURN",  # Most clients and servers pass on all that begin with LC_.
    Transport.MOSH: "LC_YOURTURN",
    Transport.WSL: "WT_SESSION",  # Windows Terminal passes it into WSL.
}
_PROGRAMS = {Transport.SSH: "ssh", Transport.MOSH: "mosh-client", Transport.WSL: "wsl"}
_SSH_OPTIONS = "1246AaB:b:Cc:D:E:e:F:fGgI:i:J:KkL:l:Mm:NnO:o:P:p:Q:qR:S:sTtVvW:w:XxYy"
_WITHOUT_TERMINAL = {"-f", "-G", "-N", "-n", "-O", "-s", "-T", "-W"}
# A login follows its client's start within this long: sshd's LoginGraceTime.
_MAX_LOGIN_SECONDS = 120.0
_CLOCK_TOLERANCE = 1.0  # Seconds by which a login may seem older than its client.
_GUESS = "only its age points to this terminal; `yourturn setup host` says how to make sure"


class Match(NamedTuple):
    client: ProcessInfo
    caveat: str = ""


def find(login: Login, destination: str, system: System) -> Match | None:
    """Finds the login's client. `destination` is the host's `ssh` setting, which may be empty."""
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
        # A client with a listening socket shares its connection through ControlMaster, so its ports
        # do not identify one login.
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
    """Returns the names by which an editor may know the host."""
    alias = re.sub(r"^(ssh://)?(.*@)?|:\d+$", "", destination)
    return {alias.lower(), configuration(destination, system).get("hostname", "").lower()}


def _clients(transport: Transport, system: System) -> list[ProcessInfo]:
    """Returns the transport's clients that run in a terminal which a person may be looking at."""
    running = system.running(_PROGRAMS[transport])  # This includes the monitor's own, one per host.
    in_terminals = (pid for pid in running if system.platform == "win32" or system.tty(pid))
    procs = {
        proc.pid: proc
        for proc in filter(None, map(system.process_info, in_terminals))
        if not system.is_suspended(proc.pid)
        if _ssh_target(proc.argv) or transport is not Transport.SSH
        if not any("yourturn feed" in word for word in proc.argv)  # Skip the monitor's own client.
    }
    # Windows has a launcher wsl.exe, which starts the real one.
    return [proc for proc in procs.values() if not any(a.pid in procs for a in proc.ancestors[:1])]


def _ssh_target(argv: Sequence[str]) -> tuple[str, str] | None:
    """Returns the destination and port of an ssh command, or None if it asks for no terminal."""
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
    """Returns whether the client connects directly to `destination`.

    A marker variable survives several hops, and a host in between may be showing something else.
    """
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
    """Returns the options that the person's ssh would use for `destination`, without connecting."""
    # An odd name is refused, since `Match exec` in ssh's settings would pass it to a shell.
    if not re.fullmatch(r"\w[\w.@:/-]*", destination):
        return {}
    lines = system.run(("ssh", "-G", "--", destination), system.timeout).output.splitlines()
    return {name: value for name, _, value in (line.partition(" ") for line in lines)}
