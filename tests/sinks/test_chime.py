"""The chime, through the real aplay into a file. The other players are scripts."""

import asyncio
import shutil
import sys
import wave

import psutil
import pytest

from tests.support.programs import require
from tests.support.waiting import until
from yourturn.notices import Notices
from yourturn.sinks.desktop import chime, tones

linux = pytest.mark.skipif(sys.platform != "linux", reason="ALSA is Linux's")
WAV_HEADER = 44  # Bytes.


class Speaker:
    """The only players on PATH, and a chime that uses them."""

    def __init__(self, folder):
        self.folder, self.messages = folder, []
        self.chime = chime.Chime(folder / "sounds", Notices(self.messages.append))

    def install(self, name, script):
        (self.folder / name).write_text(f"#!/bin/sh\ncd '{self.folder}'\n{script}\n")
        (self.folder / name).chmod(0o755)

    def play(self, *, blocking=False, own_file=None):
        async def to_the_end():
            promised = self.chime.play(blocking=blocking, own_file=own_file)
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
            return promised

        (self.folder / "heard").write_bytes(b"")
        return asyncio.run(to_the_end())

    def played(self, tune):
        return (self.folder / "heard").read_bytes().startswith(tones.render(tune)[WAV_HEADER:])


@pytest.fixture
def speaker(tmp_path, monkeypatch):
    require(aplay="alsa-utils")
    (tmp_path / "aplay").symlink_to(shutil.which("aplay"))
    (tmp_path / "alsa.conf").write_text(
        f'pcm.default {{ type file; slave.pcm {{ type null }}; file "{tmp_path}/heard" }}'
    )
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
    monkeypatch.setenv("PATH", str(tmp_path))
    return Speaker(tmp_path)


@linux
def test_each_need_has_its_chime(speaker):
    assert speaker.play()
    assert speaker.played(tones.FINISHED)
    assert speaker.play(blocking=True)
    assert speaker.played(tones.BLOCKING)
    assert speaker.messages == []


@linux
def test_a_damaged_chime_is_made_again(speaker):
    speaker.play()
    (speaker.folder / "sounds" / "finished.wav").write_bytes(b"RIFF")
    speaker.play()
    assert speaker.played(tones.FINISHED)


@linux
def test_an_own_file_is_played_whatever_its_name(speaker):
    own = speaker.folder / "-my $(sound).wav"
    with wave.open(str(own), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(b"mine" * 2000)
    speaker.play(own_file=own)
    assert (speaker.folder / "heard").read_bytes().startswith(b"mine" * 2000)
    assert speaker.messages == []


@linux
@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: None,
        lambda path: path.mkdir(),
        lambda path: path.write_bytes(b"ID3" + bytes(999)),
        lambda path: path.write_bytes(b"RIFF\xff\0\0\0WAVEfmt \x10\0\0\0" + b"\x55" * 99),
    ],
    ids=["missing", "a folder", "not WAV", "damaged"],
)
def test_an_unplayable_own_file_gives_one_notice_and_the_built_in_chime(speaker, spoil):
    spoil(own := speaker.folder / "own.wav")
    for _ in range(2):
        assert speaker.play(own_file=own)
        assert speaker.played(tones.FINISHED)
    (message,) = speaker.messages
    assert str(own) in message


@linux
def test_players_that_fail_or_hang_are_passed_over_and_not_waited_for_again(speaker, monkeypatch):
    monkeypatch.setattr(chime, "_TIMEOUT", 2.0)
    speaker.install("pw-play", "echo $$ >> pids; exec /bin/sleep 600")
    speaker.install("paplay", "exit 1")
    for _ in range(2):
        speaker.play()
        assert speaker.played(tones.FINISHED)
    (pid,) = (speaker.folder / "pids").read_text().split()
    assert not psutil.pid_exists(int(pid))


@linux
def test_with_no_player_it_says_no(speaker):
    (speaker.folder / "aplay").unlink()
    assert not speaker.play()


@linux
def test_while_no_player_works_it_says_no_and_keeps_trying(speaker):
    (speaker.folder / "aplay").unlink()
    speaker.install("paplay", "echo Connection refused >&2; exit 1")
    assert [speaker.play(), speaker.play()] == [True, False]
    (messages,) = speaker.messages
    assert messages.startswith("Cannot play a sound: no player works (Connection refused). Check")
    speaker.install("paplay", "exit 0")
    assert [speaker.play(), speaker.play()] == [False, True]


@linux
def test_closing_ends_the_player(speaker):
    speaker.install("pw-play", "echo $$ > pid; exec /bin/sleep 600")
    pid = speaker.folder / "pid"

    async def close_midway():
        speaker.chime.play(blocking=False, own_file=None)
        await asyncio.to_thread(until, lambda: pid.exists() and pid.read_text())
        await speaker.chime.close()

    asyncio.run(close_midway())
    assert not psutil.pid_exists(int(pid.read_text()))


@pytest.mark.skipif(sys.platform == "linux", reason="Linux's players are tested above")
def test_the_system_has_a_player_and_it_refuses_a_missing_file(tmp_path):
    (player,) = chime.players(sys.platform)
    assert shutil.which(player.command[0])
    ending = asyncio.run(
        chime.programs.run_async([*player.command, str(tmp_path / "none.wav")], 60)
    )
    assert ending.code == 1
    assert (
        "Failed to play sound" if sys.platform == "win32" else "Error"
    ) in ending.output + ending.errors
