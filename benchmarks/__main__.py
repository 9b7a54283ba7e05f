"""Measures the monitor over synthetic histories in a scratch home. Takes about 13 minutes."""

import argparse
import signal
import sys

from benchmarks import machine, report, suite
from benchmarks.bench import REFERENCE_SIZE, Effort


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add, usual = parser.add_argument, Effort()
    sizes = [2_000, REFERENCE_SIZE]
    names = ", ".join(suite.NAMES)
    add("names", nargs="*", default="all", metavar="NAME", help=f"what to measure: {names}")
    add("--sizes", type=positive, nargs="+", default=sizes, metavar="N", help="transcripts")
    add("--rounds", type=positive, default=usual.rounds, metavar="N", help="starts to time")
    add("--turns", type=positive, default=usual.turns, metavar="N", help="turns to time")
    add("--idle", type=positive, default=usual.idle, metavar="SECONDS", help="time left idle")
    add("--json", action="store_true", help="print JSON instead of the table")
    add("--check", action="store_true", help="exit 1 if a target is missed")
    arguments = parser.parse_args()
    if sys.platform != "linux":
        parser.error("it reads /proc, so it runs on Linux only")
    if arguments.names == "all":
        arguments.names = suite.NAMES
    if unknown := [name for name in arguments.names if name not in suite.NAMES]:
        parser.error(f"there is no measurement {unknown[0]!r}. Choose from {names}")
    if arguments.check and REFERENCE_SIZE not in arguments.sizes:
        parser.error(f"--check needs {REFERENCE_SIZE} among --sizes")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # An exit unwinds the stack, and so cleans up.
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    effort = Effort(arguments.rounds, arguments.turns, arguments.idle)
    described = machine.describe()
    try:
        results = list(suite.run(arguments.names, arguments.sizes, effort))
    except (AssertionError, OSError) as error:
        print(f"The benchmark could not finish: {error}", file=sys.stderr)
        return 2
    except EOFError:  # Ctrl-C ends the private bus too, before we can hang up on it.
        print("The benchmark could not finish: its bus has gone.", file=sys.stderr)
        return 2
    print((report.as_json if arguments.json else report.as_table)(described, effort, results))
    missed = any(row.met is False for result in results for row in result.rows)
    return int(arguments.check and missed)


if __name__ == "__main__":
    sys.exit(main())
