"""The floor for watching: a process with a watchdog observer and nothing else."""

import contextlib
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tests.support.running import TIMEOUT, environment

NAME = "a bare watchdog observer"

_PROGRAM = """
import sys, time
from watchdog.events import FileModifiedEvent, FileSystemEventHandler
from watchdog.observers import Observer

class Handler(FileSystemEventHandler):
    def on_modified(self, event):
        print(time.time(), flush=True)

observer = Observer()
observer.schedule(Handler(), sys.argv[1], recursive=True, event_filter=[FileModifiedEvent])
observer.start()
print(time.time(), flush=True)
sys.stdin.read()
"""


@dataclass(frozen=True)
class Observer:
    pid: int
    file: Path
    reports: IO[bytes]

    def time_an_append(self) -> float:
        began = time.time()
        with self.file.open("ab") as file:
            file.write(b"{}\n")
        return self.next_report() - began

    def next_report(self) -> float:
        ready = select.select([self.reports], [], [], TIMEOUT)[0]
        if not ready or not (line := self.reports.readline()):
            raise OSError(f"{NAME} reported nothing")
        return float(line)


@contextlib.contextmanager
def observing(folder: Path) -> Iterator[Observer]:
    folder.mkdir()
    file = folder / "appended.jsonl"
    file.touch()
    with subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, str(folder)],
        env=environment(folder),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout
        observer = Observer(process.pid, file, process.stdout)
        observer.next_report()  # It is watching.
        yield observer
