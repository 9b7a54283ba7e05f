"""The terminals that are attached to a multiplexer which does not name them."""

import re
from collections.abc import Sequence

from yourturn.jump.system import System

# A row of `ss`: a socket's number, its peer's, and a process that holds it.
_SOCKET = re.compile(r" (\d+) +\* (\d+) +users:\(\(.*?,pid=(\d+)")


def in_terminals(program: str, system: System) -> list[int]:
    return [pid for pid in system.running(program) if system.tty(pid)]


def connected(pids: Sequence[int], server: int, system: System) -> list[int]:
    """Those that hold the other end of one of the server's sockets."""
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
    """Each line is a field: `p` a process, `d` a socket's address, and `n` its path or its peer."""
    argv = ("lsof", "-a", "-U", "-p", ",".join(map(str, pids)), "-Fpdn")
    listing = system.run(argv, system.timeout).output  # It fails if one of them has just ended.
    sockets, fields = [], {"p": "0", "d": ""}
    for line in listing.splitlines():
        fields[line[:1]] = line[1:]
        if line.startswith("n"):
            sockets.append((fields["d"], fields["n"].removeprefix("->"), int(fields["p"])))
    return sockets
