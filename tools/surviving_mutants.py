"""Compares the mutants that outlived `mutmut run` with those known to change nothing.

A mutant goes by its function and the lines that it changes, as its number shifts with every edit.
"""

import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

from mutmut.mutation.diff_apply import get_diff_for_mutant

EQUIVALENT = Path(__file__).parents[1] / "tests/leases/equivalent_mutants.toml"
_CAUGHT = ("killed", "timeout")


def described(name: str) -> str:
    module, _, mangled = name.rpartition(".")
    function = mangled.partition("__mutmut")[0].removeprefix("x_").rpartition("ǁ")[2]
    diff = get_diff_for_mutant(name, path=f"src/{module.replace('.', '/')}.py").splitlines()[2:]
    added = [line[1:].strip() for line in diff if line.startswith("+")]
    removed = [line.strip("- ") for line in diff if line.startswith("-")]
    return f"{function}: {' '.join(added or ['without', *removed])}"


def main() -> int:
    results = subprocess.check_output(
        [sys.executable, "-m", "mutmut", "results", "--all=true"], encoding="utf-8"
    )
    statuses = dict(line.strip().split(": ") for line in results.splitlines())
    surviving = Counter(
        described(name) for name, status in statuses.items() if status not in _CAUGHT
    )
    groups = tomllib.loads(EQUIVALENT.read_text(encoding="utf-8"))["equivalent"]
    listed = Counter(mutant for group in groups for mutant in group["mutants"])
    for mutant in (unexplained := surviving - listed).elements():
        print(f"Survived: {mutant}")
    for mutant in (listed - surviving).elements():
        print(f"Listed in {EQUIVALENT.name}, but no longer survives: {mutant}")
    print(
        f"{len(statuses)} mutants: {len(statuses) - surviving.total()} killed, "
        f"{surviving.total()} surviving, {unexplained.total()} of them not listed as equivalent"
    )
    return 1 if unexplained or not statuses else 0


if __name__ == "__main__":
    sys.exit(main())
