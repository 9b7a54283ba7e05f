"""Programs that give their child a terminal of its own, inside the person's."""

import re

from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import Place, has_own_terminal, through, tty_owners
from yourturn.model import Ancestor

# Each of these shows its child and nothing else. Kiro CLI, which was Amazon Q and before that Fig,
# puts every shell inside a process such as `zsh (kiro-cli-term)` (kirodotdev/Kiro#7577).
_WRAPPERS = re.compile(
    r"sudo|su|doas|script|asciinema|ttyrec|rlwrap|luit|sshpass|expect|poetry|pipenv"
    r"|\S+ \((kiro-cli|qterm|cwterm|figterm).*"
)


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    owner = next(iter(tty_owners(proc)), None)
    if not (proc.tty and owner and owner.tty):
        return []
    # On macOS a process is named after its file, and only its first argument has Kiro's name.
    is_wrapper = any(map(_WRAPPERS.fullmatch, (owner.name, *owner.argv[:1])))
    return [through(owner.name, owner.pid)] if is_wrapper else []


def outside(proc: ProcessInfo, system: System) -> ProcessInfo:
    """Returns the outermost wrapper around a process, or the process itself if it has none."""
    while (found := find(proc, "", system)) and (
        outer := system.process_info(found[0].client or 0)
    ):
        proc = outer
    return proc


def around(proc: ProcessInfo, system: System) -> Ancestor | None:
    """Returns the program, such as Vim, that provides `proc`'s terminal from inside another."""
    if not proc.tty or has_own_terminal(proc):
        return None
    owner = next((each for each in tty_owners(proc) if each.tty), None)
    return (
        owner if owner and not (system.platform == "darwin" and system.bundle(owner.exe)) else None
    )
