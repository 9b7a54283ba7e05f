"""What is done to the monitor and its machine, one disruption at a time."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path
from random import Random

import psutil

from soak.harness import Harness
from soak.record import FRESH_FOR, Outage
from tests.support.running import suspended
from tests.support.waiting import until
from yourturn.system import files

Disruption = Callable[[], Awaitable[None]]
_JUMPS = (90, 3600)  # Seconds. One leaves a lease fresh, and one does not.
_ROOTS = (".claude", ".codex")


def link_roots(home: Path) -> None:
    """Makes each agent's folder a link to a new place, and moves there what it held."""
    for link in (home / name for name in _ROOTS):
        target = Path(tempfile.mkdtemp(dir=home, prefix="disk-"))
        if link.exists():
            link.resolve().replace(target)
        (draft := home / "draft").symlink_to(target)
        draft.replace(link)


class Disruptions:
    def __init__(self, harness: Harness, random: Random) -> None:
        self._harness, self._random = harness, random

    def shuffled(self, *, kills: bool) -> list[tuple[str, Disruption]]:
        """Each kind once, shuffled."""
        shuffled: dict[str, Disruption] = {
            "suspensions": self._suspend,
            "restarts of dunst": self._restart_dunst,
            "overflows of the inotify queue": self._overflow,
            "full disks": self._fill_disk,
            "clocks set forward": lambda: self._jump(+1),
            "clocks set back": lambda: self._jump(-1),
            "unreadable folders": self._forbid_folders,
            "links given a new target": self._move_folders,
            "mounts over a folder": self._mount,
            "FIFOs in place of files": self._plant_fifos,
        }
        if kills:  # A ledger that begins anew would hide growth too.
            shuffled["deletions of the state folder"] = self._delete_state
            shuffled["kills of the monitor"] = self._kill
            shuffled["kills on a full disk"] = self._kill_on_a_full_disk
            shuffled["kills while dunst hangs"] = self._kill_while_dunst_hangs
        return self._random.sample(list(shuffled.items()), len(shuffled))

    async def _kill(self) -> None:
        with self._outage():
            self._harness.kill()
            await self._pause()
            await self._harness.start()

    async def _kill_on_a_full_disk(self) -> None:
        async with self._full_disk():
            await self._kill()

    async def _kill_while_dunst_hangs(self) -> None:
        """It then shows what the monitor asked for, and nobody learns the id."""
        (dunst,) = (child for child in psutil.Process().children() if child.name() == "dunst")
        with self._outage():
            with suspended(dunst.pid):
                await self._pause()
                self._harness.kill()
            await self._pause()
            await self._harness.start()

    async def _suspend(self) -> None:
        with self._outage(), suspended(self._harness.monitor.pid):
            await self._pause(6.0 if self._random.random() < 0.2 else 1.0)

    async def _restart_dunst(self) -> None:
        with self._outage():
            await asyncio.to_thread(self._harness.desktop.stop_server)
            self._harness.wipes.append(time.time())
            await self._pause()
            await asyncio.to_thread(self._harness.desktop.start_server)

    async def _overflow(self) -> None:
        monitor = self._harness.monitor
        with self._outage(), suspended(monitor.pid):
            await asyncio.to_thread(_flood, self._harness.home / ".codex/sessions")
            await self._pause()  # What the agents write now raises no event.
        await asyncio.to_thread(until, lambda: "overflowed" in monitor.stderr, "an overflow")

    async def _fill_disk(self) -> None:
        async with self._full_disk():
            await self._pause()

    async def _jump(self, direction: int) -> None:
        seconds = direction * self._random.choice(_JUMPS)
        with contextlib.ExitStack() as stack:
            if self._random.random() < 0.5:  # As when a machine wakes.
                stack.enter_context(self._outage())
                stack.enter_context(suspended(self._harness.monitor.pid))
            if seconds > FRESH_FOR:
                self._harness.record.clock_jumps.append(time.time())
            self._harness.clock.jump(seconds)
            await self._pause()

    async def _forbid_folders(self) -> None:
        def allow(mode: int) -> None:
            with suspended(self._harness.monitor.pid):  # So that both change at once.
                for name in _ROOTS:
                    (self._harness.home / name).chmod(mode)

        with self._outage():
            allow(0)
            await self._pause(3.0)
            allow(0o700)

    async def _move_folders(self) -> None:
        with self._outage(), suspended(self._harness.monitor.pid):
            link_roots(self._harness.home)

    async def _mount(self) -> None:
        folder = self._harness.home / self._random.choice((".claude/projects", ".codex/sessions"))
        subprocess.run(["mount", "--bind", folder, folder], check=True)
        try:
            await self._pause()
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)

    async def _plant_fifos(self) -> None:
        harness = self._harness
        index, backup = harness.home / ".codex/session_index.jsonl", harness.home / "index"
        fifo_path = (
            harness.home / ".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-fifo.jsonl"
        )
        index.rename(backup)
        for path in (index, fifo_path, harness.paths.settings):
            os.mkfifo(draft := harness.home / "draft")
            draft.replace(path)
        await self._pause()
        backup.replace(index)
        fifo_path.unlink()
        harness.write_settings()

    async def _delete_state(self) -> None:
        harness = self._harness
        with self._outage(), suspended(harness.monitor.pid):
            shutil.rmtree(harness.paths.state, ignore_errors=True)
        await asyncio.to_thread(until, harness.paths.snapshot.exists, "the state folder again")
        # What `unmute` sends. It would wait with `time.sleep`, which fails under libfaketime.
        unmute = {"kind": "Mute", "duration": 0, "sent": harness.clock()}
        files.write(
            command_file := harness.paths.inbox / "unmute.json", json.dumps(unmute).encode()
        )
        await asyncio.to_thread(until, lambda: not command_file.exists(), "the command taken")
        second = await asyncio.to_thread(harness.command, "run")
        assert "already running" in second.stderr, f"a second monitor said:\n{second.stderr}"

    @contextlib.asynccontextmanager
    async def _full_disk(self) -> AsyncIterator[None]:
        filler = self._harness.paths.state.with_name("filler")

        async def keep_full() -> None:
            while True:  # Room that the monitor frees is taken too.
                _fill(filler)
                await asyncio.sleep(0.05)

        task = asyncio.create_task(keep_full())
        try:
            await asyncio.sleep(1)
            yield
        finally:
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task
            filler.unlink()

    @contextlib.contextmanager
    def _outage(self) -> Iterator[None]:
        self._harness.record.outages.append(outage := Outage(time.time()))
        yield
        outage.end = time.time()

    async def _pause(self, longest: float = 1.0) -> None:
        await asyncio.sleep(self._random.uniform(0.1, longest))


def _flood(folder: Path) -> None:
    limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    # Two files, as the kernel merges like events that follow each other.
    with (folder / "a").open("wb", buffering=0) as a, (folder / "b").open("wb", buffering=0) as b:
        for _ in range(limit // 2 + 50):
            a.write(b".")
            b.write(b".")


def _fill(path: Path) -> None:
    try:
        with path.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**18))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
