"""Plays one chime for an interruption, through whichever player the system has."""

import asyncio
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from yourturn.notices import Notices
from yourturn.sinks.desktop import tones
from yourturn.system import files, programs
from yourturn.system.threads import in_thread
from yourturn.terms import Notice, Severity, Topic
from yourturn.text import plain

_TIMEOUT = 4.0  # Seconds for a built-in chime. A player that takes longer is stuck.
_CUSTOM_SOUND_TIMEOUT = 8.0  # Seconds, after which the person's own sound is cut off.
# This runs in a child process, since winsound cannot both report a failure and be timed out.
_WINSOUND = "import sys, winsound as w; w.PlaySound(sys.argv[1], w.SND_FILENAME | w.SND_NODEFAULT)"


class Player(NamedTuple):
    command: tuple[str, ...]  # The file's path follows.
    wav_only: bool = False


def players(platform: str) -> list[Player]:
    if platform == "win32":
        return [Player((sys.executable, "-I", "-S", "-c", _WINSOUND), wav_only=True)]
    if platform == "darwin":
        return [Player(("/usr/bin/afplay",))]
    # aplay treats an unknown format as raw samples, and plays them as loud noise.
    return [Player(("pw-play",)), Player(("paplay",)), Player(("aplay", "-q"), wav_only=True)]


class Chime:
    def __init__(self, folder: Path, notices: Notices) -> None:
        self._folder, self._notices = folder.absolute(), notices
        self._players = players(sys.platform)
        self._next: tuple[tones.Tune, Path | None] | None = None
        self._task: asyncio.Task[None] | None = None
        self._rendered: dict[tones.Tune, bytes] = {}
        self._failing = False
        self.player = ""  # The last player that worked.

    def play(self, *, blocking: bool, own_file: Path | None) -> bool:
        """Queues a chime. Returns False if there is no player, or none worked the last time."""
        if not self._installed():
            return False
        self._next = (tones.BLOCKING if blocking else tones.FINISHED, own_file)
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._notices.supervise("Chiming", self._play_in_turn))
        return not self._failing

    def forget(self) -> None:
        """Clears the sound notices, since new settings may no longer name the file that failed."""
        for notice in self._notices.current:
            if notice.topic is Topic.SOUND:
                self._notices.clear(notice.topic, notice.subject)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    def _installed(self) -> list[Player]:
        return [player for player in self._players if shutil.which(player.command[0])]

    async def _play_in_turn(self) -> None:
        while self._next:
            (tune, own_file), self._next = self._next, None
            own_fault = await self._play_own(own_file.absolute()) if own_file else None
            fault = await self._play_built_in(tune) if own_fault or not own_file else None
            self._failing = fault is not None
            if fault:  # The built-in chime failed, so the person's file is not to blame.
                cure = "Check the audio device, or set [alerts] sound = false."
                cause = f"Cannot play a sound: {fault}."
                self._notices.post(Notice(Topic.SOUND, Severity.INFO, cause, cure))
                continue
            self._notices.clear(Topic.SOUND)
            if own_fault:
                cause = f"Cannot play {own_file}: {own_fault}. Using the built-in chime."
                cure = "Name another file in the settings."
                self._notices.post(Notice(Topic.SOUND, Severity.INFO, cause, cure, str(own_file)))
            elif own_file:
                self._notices.clear(Topic.SOUND, str(own_file))

    async def _play_own(self, path: Path) -> str | None:
        """Plays the person's own file. Returns what went wrong, or None."""
        try:
            is_wav = await in_thread(lambda: _is_wav(path))
        except OSError as error:
            return error.strerror or str(error)
        for player in self._installed():
            if is_wav or not player.wav_only:
                ending = await programs.run_async(
                    [*player.command, str(path)], _CUSTOM_SOUND_TIMEOUT
                )
                if ending.code in (0, None):
                    return None
        return "no player here understands it (they all play PCM WAV)"

    async def _play_built_in(self, tune: tones.Tune) -> str | None:
        """Plays a built-in chime. Returns what went wrong, or None."""
        try:
            path = await in_thread(lambda: self._write(tune))
        except OSError as error:
            return f"{self._folder} cannot be written ({error.strerror})"
        last_error = ""
        for player in self._installed():
            ending = await programs.run_async([*player.command, str(path)], _TIMEOUT)
            if ending.code == 0:
                # Try this player first from now on.
                self._players.sort(key=lambda other: other != player)
                self.player = player.command[0]
                return None
            last_error = plain((ending.output + ending.errors).strip().rpartition("\n")[2], 100)
        return f"no player works ({last_error or 'no answer'})"

    def _write(self, tune: tones.Tune) -> Path:
        """Writes the tune's file if it is missing, damaged or from another release."""
        path = self._folder / f"{tune.name}.wav"
        if tune not in self._rendered:
            self._rendered[tune] = tones.render(tune)
        if not path.is_file() or files.read(path) != self._rendered[tune]:
            self._folder.mkdir(parents=True, exist_ok=True)
            files.write(path, self._rendered[tune])
        return path


def _is_wav(path: Path) -> bool:
    with files.open_regular(path) as file:
        header = file.read(12)
    return (header[:4], header[8:]) == (b"RIFF", b"WAVE")
