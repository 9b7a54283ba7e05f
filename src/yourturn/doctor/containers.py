"""Finds agents in containers whose files cannot be watched."""

import os
from collections.abc import Iterator

from yourturn.doctor import Finding, Level
from yourturn.providers import PROVIDERS
from yourturn.providers.program import Role
from yourturn.scan.placements import known_as
from yourturn.scan.scanner import Scanner
from yourturn.system import containers, processes


def examine(scanner: Scanner) -> Iterator[Finding]:
    inside = {
        pid: names for pid, names in processes.names().items() if containers.container_of(pid)
    }
    for name, provider in PROVIDERS.items():
        program = known_as(provider)
        folders = [p.storage.path for p in scanner.profiles.values() if p.provider is provider]
        found = (processes.details(pid) for pid, names in inside.items() if program.is_among(names))
        seen = set()
        for details in filter(None, found):
            pid, argv = details.lineage[0].pid, details.lineage[0].argv
            if details.container in seen or program.role(argv) is not Role.INTERACTIVE:
                continue
            if any(containers.shares(pid, folder) for folder in folders):
                continue
            seen.add(details.container)
            where = f"{provider.label} runs in a container (pid {pid})"
            if details.is_own and details.cwd:
                message = f"{where} that does not share its folder, so it cannot alert from there."
                cure = _recipe(provider.root)
            else:
                message = f"{where} that cannot be inspected, so it may not alert from there."
                cure = f"Run it as you, with `--user $(id -u):$(id -g)`. {_recipe(provider.root)}"
            yield Finding(name, Level.NOTE, message, cure, {"pid": pid})


def _recipe(root: str) -> str:
    """Says how to share the folder. It may be pasted, so it has no text from the container."""
    ours, theirs = os.path.join("~", root), f"/home/node/{root}"
    return (
        f"Start it with `-v {ours}:{theirs}`, or in bubblewrap with `--bind {ours} {theirs}`, "
        "with its own home folder in place of /home/node. To keep your own settings out of it, "
        "share a new folder instead, and add that under [folders]."
    )
