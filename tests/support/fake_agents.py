"""Pretend agents that write what the real ones do, each with a real process behind it."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

# Holds the lock on the file that it is given, if any, and ends with its standard input.
_FAKE_PROCESS = """
import sys
if sys.argv[1:]:
    file = open(sys.argv[1], "a")
    if sys.platform == "win32":
        import msvcrt; msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl; fcntl.flock(file, fcntl.LOCK_EX)
print(flush=True)
sys.stdin.read()
"""


def fake_process(*lock):
    command = [sys.executable, "-S", "-I", "-c", _FAKE_PROCESS, *map(str, lock)]
    if not lock and sys.platform == "linux":
        command = ["cat"]  # Thousands are started, and this takes a tenth of the time.
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )
    if lock:
        process.stdout.readline()
    return process


def end(process):
    process.kill()
    process.communicate()


def start_ticks(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.read_text().rpartition(")")[2].split()[19] if stat.exists() else ""


def by_boot(pid):
    """How Qwen Code tells a process from any other."""
    if not (ticks := start_ticks(pid)):
        return {"procStart": None, "pidNs": None}
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return {"procStart": f"{boot}:{ticks}", "pidNs": os.stat("/proc/self/ns/pid").st_ino}


def open_database(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
    return database


def iso(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


class Agent:
    def __init__(self, home, project, clock, session):
        self.id = session or str(uuid.uuid4())
        self.project = str(Path(home, "code", project))
        self.clock = clock
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def write(self, data):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("ab") as file:
            file.write(data)
        self.date(self.transcript)

    def append(self, *records):
        self.write("".join(json.dumps(record) + "\n" for record in records).encode())

    def date(self, path):
        if self.clock is not time.time:
            os.utime(path, (self.clock(), self.clock()))

    def close(self):
        """Kills the process, and so leaves its files behind."""
        if self.process and self.process.returncode is None:
            end(self.process)

    def exit(self):
        self.close()  # First, as Windows deletes no file that is open.
        self.claim.unlink(missing_ok=True)


class Claude(Agent):
    def __init__(
        self,
        home,
        project="shop",
        *,
        title="Cart total",
        root=".claude",
        registry=True,
        entrypoint="cli",
        clock=time.time,
        session=None,
    ):
        super().__init__(home, project, clock, session)
        self.title, self.entrypoint = title, entrypoint
        folder = re.sub(r"[^A-Za-z0-9]", "-", self.project)
        self.transcript = Path(home, root, "projects", folder, f"{self.id}.jsonl")
        self.entry, self.calls = {}, []
        if registry:
            self.process = fake_process()
            self.claim = Path(home, root, "sessions", f"{self.process.pid}.json")
            self.claim.parent.mkdir(parents=True, exist_ok=True)
            self.adopt(self.process.pid)

    def adopt(self, pid):
        """Registers the session as that of the process `pid`."""
        self.claim.unlink(missing_ok=True)
        self.claim = self.claim.with_name(f"{pid}.json")
        self.register(
            "idle",
            pid=pid,
            procStart=start_ticks(pid),
            startedAt=int(self.clock() * 1000),
            sessionId=self.id,
            cwd=self.project,
            entrypoint=self.entrypoint,
            version="2.1.358",
        )

    def register(self, status, waiting_for=None, **fields):
        if self.process:
            now = int(self.clock() * 1000)
            self.entry |= {"status": status, "waitingFor": waiting_for, "statusUpdatedAt": now}
            self.entry |= fields
            self.claim.write_text(json.dumps(self.entry))
            self.date(self.claim)

    def record(self, kind, **fields):
        return {
            "type": kind,
            "uuid": str(uuid.uuid4()),
            "timestamp": iso(self.clock()),
            "isSidechain": False,
            "sessionId": self.id,
            "cwd": self.project,
            "entrypoint": self.entrypoint,
            "version": "2.1.358",
            **fields,
        }

    def message(self, stop_reason, *blocks, **fields):
        message = {"id": f"msg_{uuid.uuid4().hex}", "content": blocks, "stop_reason": stop_reason}
        return self.record("assistant", message=message, **fields)

    def prompt(self, text="Fix the cart total"):
        self.register("busy", promptedAt=int(self.clock() * 1000))
        self.append(
            self.record("user", message={"content": text}, origin={"kind": "human"}),
            {"type": "ai-title", "aiTitle": self.title, "sessionId": self.id},
        )

    def ending(self, text="The total is rounded once now."):
        answer = self.message("end_turn", {"type": "text", "text": text})
        closing = self.record("system", subtype="turn_duration")
        return [answer, closing] if self.entrypoint == "cli" else [answer]

    def finish(self, *text):
        self.append(*self.ending(*text))
        self.register("idle")

    def call(self, tool, **arguments):
        self.calls.append(f"toolu_{uuid.uuid4().hex}")
        block = {"type": "tool_use", "id": self.calls[-1], "name": tool, "input": arguments}
        self.append(self.message("tool_use", block))

    def result(self, **outcome):
        block = {"type": "tool_result", "tool_use_id": self.calls.pop(), "content": "ok"}
        self.append(self.record("user", message={"content": [block]}, toolUseResult=outcome))

    def ask_approval(self, command="./deploy.sh"):
        self.call("Bash", command=command)
        self.register("waiting", "permission prompt")

    def approve(self):
        self.append({"type": "call-started", "toolUseId": self.calls[-1]})
        self.register("busy")

    def fail(self, text="API Error: 500", **fields):
        block = {"type": "text", "text": text}
        self.append(self.message("stop_sequence", block, isApiErrorMessage=True, **fields))
        self.register("idle")


class Codex(Agent):
    def __init__(
        self,
        home,
        project="shop",
        *,
        title="Cart total",
        root=".codex",
        lock=True,
        day="2026/01/02",
        clock=time.time,
        session=None,
        **meta,
    ):
        super().__init__(home, project, clock, session)
        name = f"rollout-{day.replace('/', '-')}T03-04-05-{self.id}.jsonl"
        self.transcript = Path(home, root, "sessions", day, name)
        self.index = Path(home, root, "session_index.jsonl")
        self.claim = Path(home, root, "thread-writer-locks", f"{self.id}.lock")
        self.title, self.turn = title, None
        self.meta = {"id": self.id, "cwd": self.project, "timestamp": iso(clock())}
        self.meta |= {"cli_version": "0.177.3" if lock else "0.130.0", "source": "cli", **meta}
        if lock:
            self.load()

    def load(self):
        self.claim.parent.mkdir(parents=True, exist_ok=True)
        self.process = fake_process(self.claim)
        self.date(self.claim)

    def record(self, kind, payload):
        return {"timestamp": iso(self.clock()), "type": kind, "payload": payload}

    def event(self, name, **fields):
        return self.record("event_msg", {"type": name, "turn_id": self.turn, **fields})

    def rename(self, title):
        with self.index.open("a") as file:
            file.write(json.dumps({"id": self.id, "thread_name": title}) + "\n")

    def prompt(self, text="Fix the cart total"):
        if not self.transcript.exists():
            self.append(self.record("session_meta", self.meta))
            self.rename(self.title)
        self.turn = str(uuid.uuid4())
        item = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
        self.append(self.event("task_started"), self.event("item_completed", item=item))

    def ending(self, text="The total is rounded once now."):
        return [self.event("task_complete", last_agent_message=text)]

    def finish(self, *text):
        self.append(*self.ending(*text))


class OpenCode:
    """One session, in a database with the columns that the monitor reads."""

    SCHEMA = """
        CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, title, version,
            permission, time_created, time_updated, time_archived, revert);
        CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created,
            time_updated, data);
        CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, time_updated, data);
        CREATE INDEX IF NOT EXISTS by_session ON message (session_id, time_created, id);
        CREATE INDEX IF NOT EXISTS by_message ON part (message_id, id);
        CREATE TABLE IF NOT EXISTS credential (value);
    """

    def __init__(self, home, clock=time.time, parent=None, permission=None):
        self.id, self.clock, self._count = f"ses_{uuid.uuid4().hex}", clock, 0
        self.path = Path(home, ".local/share/opencode/opencode.db")
        self.database = open_database(self.path)
        self.database.executescript(self.SCHEMA)
        described = ("/code/shop", "New session - today", "1.19.5", permission)
        self._put("session", self.id, parent, *described, self.now, self.now, None, None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.database.close()

    @property
    def now(self):
        return int(self.clock() * 1000)

    def prompt(self, text="Fix the cart"):
        self._prompt = self._next_id()
        self._put("message", self._prompt, self.id, self.now, self.now, '{"role": "user"}')
        part = json.dumps({"type": "text", "text": text})
        self._put("part", self._next_id(), self._prompt, self.now, part)
        self.database.execute("UPDATE session SET time_updated=? WHERE id=?", (self.now, self.id))

    def step(self, *parts, by_model=True):
        self._step = self._next_id(), self.now, self._prompt
        self._save_step({})
        for part in [{"type": "step-start"}] * by_model + list(parts):
            self._put("part", self._next_id(), self._step[0], self.now, json.dumps(part))

    def complete(self, finish="stop", **more):
        self._save_step({"time": {"completed": self.now}, "finish": finish} | more)

    def finish(self, text="Fixed."):
        self.step({"type": "text", "text": text})
        self.complete()

    def command(self, status="running"):
        state = {"status": status, "input": {"command": "make"}, "time": {"start": self.now}}
        return {"type": "tool", "tool": "bash", "state": state}

    def _save_step(self, more):
        name, created, prompt = self._step
        data = {"role": "assistant", "parentID": prompt, "time": {"created": created}} | more
        self._put("message", name, self.id, created, self.now, json.dumps(data))

    def _next_id(self):
        self._count += 1
        return f"{self.id}_{self._count:06}"

    def _put(self, table, *row):
        self.database.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", row)
