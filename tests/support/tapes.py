"""Acts out a tape in a scratch home, and judges the alerts against its windows."""

import json
import os
import re
from math import inf
from pathlib import Path
from unittest import mock

import psutil

from tests.support.fake_agents import by_boot, end, fake_process, open_database, start_ticks
from yourturn.providers import PROVIDERS

TAPES = sorted((Path(__file__).parents[1] / "tapes").glob("*/*.jsonl"))
DELAY = 2.0
SKEW = 0.7  # Seconds by which the labelled screen and the files may differ.
_PID = re.compile(r'("(?:pid|process_id)": ?)(\d{1,9})')


def load(path):
    header, *steps = map(json.loads, path.read_text(encoding="utf-8").split("\n")[:-1])
    return header, steps


def agents_in(steps):
    """Those whose folders are written to."""
    paths = {step.get("path", "") for step in steps}
    return [
        name
        for name, provider in PROVIDERS.items()
        if any(path.startswith((provider.root, *provider.other_roots)) for path in paths)
    ]


class Actor:
    """Gives each recorded process and lock a live stand-in."""

    def __init__(self, home):
        self.home = home
        self.processes, self.lockers, self.databases = {}, {}, {}
        self.births = {}  # When each stand-in began, by the tape's clock.

    def clock_of_processes(self):
        """A patch under which no stand-in seems younger than the files that name it."""
        real = psutil.Process.create_time
        return mock.patch.object(
            psutil.Process, "create_time", lambda p: self.births.get(p.pid) or real(p)
        )

    def close(self):
        for process in (*self.processes.values(), *self.lockers.values()):
            if process.returncode is None:
                end(process)
        for database in self.databases.values():
            database.close()

    def act(self, step, now):
        """Returns the path that changed, if one did."""
        if step["op"] == "process":
            return self._process(step["pid"], step["alive"], now)
        if "path" not in step:
            return None
        path, data = self.home / step["path"], step.get("text", "")
        if step["op"] == "sql":
            return self._sql(path, step)
        if held := re.fullmatch(r"inuse\.(\d+)\.(\w+)", path.name):
            return self._pid_file(path, self.processes[int(held[1])].pid, held[2], step["op"])
        if re.search(r"/sessions/\d+\.json$", step["path"]) and data:
            data = self._entry(json.loads(data))
        elif isinstance(data, str) and not path.name.endswith(".jsonl"):
            data = _PID.sub(lambda named: named[1] + self._pid(named[2]), data)
        if step["op"] == "delete":
            self._unlock(path)
            path.unlink(missing_ok=True)
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        if path not in self.lockers:
            with path.open("ab" if step["op"] == "append" else "wb") as file:
                file.write(data if isinstance(data, bytes) else data.encode())
        if path.match("thread-writer-locks/*.lock") and path not in self.lockers:
            self.lockers[path] = fake_process(path)
        os.utime(path, (now, now))
        return path

    def _sql(self, path, step):
        if path not in self.databases:
            self.databases[path] = open_database(path)
        self.databases[path].execute(step["statement"], step["params"])
        return path.with_name(f"{path.name}-wal")

    def _pid_file(self, path, pid, suffix, op):
        """It keeps its real time, or the stand-in would seem to have reused the pid."""
        path = path.with_name(f"inuse.{pid}.{suffix}")
        path.unlink() if op == "delete" else path.touch()

    def _pid(self, recorded):
        return (
            str(self.processes[int(recorded)].pid) if int(recorded) in self.processes else recorded
        )

    def _process(self, pid, alive, now):
        if alive:
            self.processes[pid] = fake_process()
            self.births[self.processes[pid].pid] = now
            return
        end(self.processes[pid])
        if all(process.returncode is not None for process in self.processes.values()):
            for path in list(self.lockers):
                self._unlock(path)

    def _unlock(self, path):
        if path in self.lockers:
            end(self.lockers.pop(path))

    def _entry(self, entry):
        pid = self.processes[entry["pid"]].pid
        entry.pop("pidDomain", None)
        if not (ticks := start_ticks(pid)):
            entry.pop("startedAt")  # Where that tells a reused pid, the stand-in would be one.
        return json.dumps(
            entry | (by_boot(pid) if "pidNs" in entry else {"procStart": ticks}) | {"pid": pid}
        )


def faults(header, events, restarts=()):
    """What a person would have held against us. Each restart begins a pending delay again."""
    restarts = sorted(moment - header["epoch"] for moment in restarts)

    def armed_at(window):
        """The last start of its delay."""
        start = window["from"]
        for moment in restarts:
            start = moment if start <= moment <= start + DELAY + SKEW else start
        return start

    def had_time(window):
        return armed_at(window) == window["from"] or armed_at(window) + DELAY < (
            window["until"] or inf
        )

    timed = [(event["time"] - header["epoch"], event) for event in events]
    found, served = [], set()
    for t, alert in timed:
        if alert["event"] not in ("delivered", "folded"):
            continue
        windows = [w for w in header["expect"] if _explains(w, t, alert)]
        if not windows or id(windows[-1]) in served:
            found.append(f"{'repeated' if windows else 'false'} {alert['need']} at {t:.1f}")
            continue
        window = windows[-1]
        served.add(id(window))
        withdrawal = {"event": "withdrawn", "lease": alert["lease"]}.items()
        gone = min((at for at, event in timed if withdrawal <= event.items()), default=inf)
        checks = {
            "late": t > armed_at(window) + 2 * DELAY + 1,
            "dropped": gone < (window["until"] or inf) - SKEW,
            "stale": gone > (window["by"] or inf) + 2,
        }
        found += [f"{name} {alert['need']} of {t:.1f}" for name, failed in checks.items() if failed]
    unserved = [
        w for w in header["expect"] if w["required"] and had_time(w) and id(w) not in served
    ]
    return found + [f"missed {w['needs']} of {w['from']:.1f}" for w in unserved]


def _explains(window, t, alert):
    in_time = window["from"] + DELAY - SKEW <= t <= (window["by"] or inf) + SKEW
    return in_time and alert["session"] == window["session"] and alert["need"] in window["needs"]
