"""Finds the terminals that are attached to a multiplexer which cannot list them itself."""

import re
from collections.abc import Sequence

from yourturn.jump.system import System

# A row of `ss`: a socket's number, its peer's, and a process that holds it.
_SOCKET = re.compile(r" (\d+) +\* (\d+) +users:\(\(.*?,pid=(\d+)")


def in_terminals(program: str, system: System) -> list[int]:
    return [pid for pid in system.running(program) if system.tty(pid)]


def connected(pids: Sequence[int], server: int, system: System) -> list[int]:
    """Returns those of `pids` that hold the other end of one of the server's sockets."""
    if not pids:
        return []
    if system.platform == "darwin":
        sockets = _by_lsof([server, *pids], system)
    else:
        rows = _SOCKET.findall(system.ask("ss", "-xpH"))
        sockets = [(own, peer, int(pid)) for own, peer, pid in rows]
    served = {own for own, _, pid in sockets if pid == server}
    peers = {pid for _, peer, pid in sockets if peer in served}
    return [pid for pid in pids if pid in peers]


def _by_lsof(pids: Sequence[int], system: System) -> list[tuple[str, str, int]]:
    """Returns the address, the peer and the pid of each Unix socket of these processes.

    lsof prints one field per line: `p` is a pid, `d` an address, and `n` a path or a peer.
    """
    argv = ("lsof", "-a", "-U", "-p", ",".join(map(str, pids)), "-Fpdn")
    # The exit code is ignored, since lsof fails if one of the processes has just ended.
    listing = system.run(argv, system.timeout).output
    sockets, fields = [], {"p": "0", "d": ""}
    for line in listing.splitlines():
        fields[line[:1]] = line[1:]
        if line.startswith("n"):
            sockets.append((fields["d"], fields["n"].removeprefix("->"), int(fields["p"])))
    return sockets
