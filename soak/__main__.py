"""Runs the monitor against pretend agents and disruptions in a scratch home, and judges its
alerts."""

import argparse
import os
import shutil
import signal
import subprocess
import sys

from soak import clock, oracle, report
from soak.run import Plan, run

PROGRAMS = {
    "Xvfb": "xvfb",
    "dbus-daemon": "dbus",
    "dunst": "dunst",
    "flock": "util-linux",
    "mount": "mount",
    "setpriv": "util-linux",
    "setsid": "util-linux",
    "unshare": "util-linux",
}
_UNSHARE = ["unshare", "--map-root-user", "--mount"]


def why_unavailable() -> str | None:
    absent = {package for program, package in PROGRAMS.items() if not shutil.which(program)}
    if absent := absent | (set() if clock.library() else {"libfaketime"}):
        return f"needs Linux, and: apt-get install {' '.join(sorted(absent))}"
    if subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        return "needs user namespaces: sysctl kernel.apparmor_restrict_unprivileged_userns=0"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m soak",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--turns", type=int, default=20_000, metavar="N", help="at least")
    parser.add_argument("--sessions", type=int, default=200, metavar="N", help="at once")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="of every choice")
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.turns < 1 or arguments.sessions < 2:
        parser.error("it takes at least one turn and two sessions")
    if not arguments.unshared:
        if why := why_unavailable():
            parser.exit(2, f"The soak {why}\n")
        os.execvp("unshare", [*_UNSHARE, sys.executable, "-m", "soak", *sys.argv[1:], "--unshared"])
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))  # It cleans up.

    plan = Plan(arguments.turns, arguments.sessions, arguments.seed)
    try:
        result = run(plan)
    except KeyboardInterrupt:
        return 130
    violations = oracle.find_violations(result.record)
    passed = report.has_passed(plan, result, violations)
    print(*report.table(plan, result, violations), "", *report.faults(result, violations), sep="\n")
    print("Passed." if passed else "Failed.")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
