"""`yourturn events`. It reads the ledger's journal, so the monitor never waits for a follower."""

import json
import sys
import time
from argparse import Namespace

from yourturn import wording
from yourturn.cli.sessions import of_running_monitor
from yourturn.errors import UserError
from yourturn.leases.values import ready_event
from yourturn.state import ledger, snapshot
from yourturn.system import pids
from yourturn.terms import Topic
from yourturn.wording import explanation


def events(arguments: Namespace) -> None:
    paths = of_running_monitor()
    journal = ledger.JournalReader(paths.ledger)
    if not (published := snapshot.read(paths.snapshot)):
        raise UserError(f"the monitor cannot be followed, as it has not written {paths.snapshot}.")
    if notice := published.snapshot and published.snapshot.notice(Topic.LEDGER):
        raise UserError(f"the monitor's events are not being recorded. {notice.message}")
    pid, birth = published.pid, pids.birth(published.pid)
    ready = json.dumps(ready_event(time.time())) if arguments.json else "Following the monitor."
    print(ready, flush=True)
    is_running = True
    while is_running:
        journal.wait()
        # Check before reading, so that the last events of a monitor that has stopped are printed.
        is_running = bool(birth) and pids.birth(pid) == birth
        missed, entries = journal.read_new()
        if missed:
            print(f"yourturn: {missed} events were missed while nobody read.", file=sys.stderr)
        for entry in entries:
            printed = ledger.as_printed(entry)
            print(json.dumps(printed) if arguments.json else _line(entry), flush=True)
    print("yourturn: the monitor has stopped.", file=sys.stderr)


def _line(entry: explanation.Entry) -> str:
    (_, arose), (at, decision) = explanation.timeline([entry])
    place = wording.place(entry["project"], entry["host"])
    return f"{explanation.clock(at, time.time())}  {place}: {arose}; {decision}"
