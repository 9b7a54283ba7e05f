"""Synthesises the two chimes, which sound like the struck bars of a small marimba."""

import io
import math
import wave
from array import array
from typing import NamedTuple

RATE = 22_050  # Samples a second: ample for these pitches, and quick to work out.
_LEAD = 0.04  # Seconds of silence, which a waking sound card may swallow.
_ATTACK, _RELEASE = 0.006, 0.08  # Seconds. An abrupt start or end would click.
_PARTIALS = ((1, 1.0), (2, 0.22), (4, 0.06))  # Multiples of the pitch, and their strengths.


class Tune(NamedTuple):
    name: str
    strikes: tuple[tuple[float, float], ...]  # When, in seconds, and the pitch, in hertz.
    decay: float  # Seconds in which a strike fades to about a third.
    length: float
    peak: float  # The peak level, as a fraction of full scale.


# The tunes differ in direction, number of notes, pace and register, so that telling them apart
# needs no ear for pitch.
FINISHED = Tune("finished", ((0.0, 783.99), (0.16, 523.25)), decay=0.16, length=0.85, peak=0.35)
BLOCKING = Tune(
    "blocking", ((0.0, 880.0), (0.11, 880.0), (0.22, 1318.51)), decay=0.08, length=0.65, peak=0.45
)


def render(tune: Tune) -> bytes:
    """Returns the tune as a mono, 16-bit PCM WAV file, which every player can play."""
    times = (number / RATE - _LEAD for number in range(round(tune.length * RATE)))
    levels = array("d", (_level(tune, time) for time in times))
    gain = tune.peak * (2**15 - 1) / max(map(abs, levels))
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, RATE, len(levels), "NONE", ""))
        sound.writeframes(array("h", (round(x * gain) for x in levels)))
    return file.getvalue()


def _level(tune: Tune, time: float) -> float:
    bars = sum(_bar(pitch, time - at, tune.decay) for at, pitch in tune.strikes if time > at)
    return bars * _ramp((tune.length - _LEAD - time) / _RELEASE)


def _bar(pitch: float, age: float, decay: float) -> float:
    return _ramp(age / _ATTACK) * sum(
        strength * math.exp(-age * multiple / decay) * math.sin(math.tau * pitch * multiple * age)
        for multiple, strength in _PARTIALS
    )


def _ramp(progress: float) -> float:
    return 1.0 if progress >= 1 else math.sin(progress * math.pi / 2) ** 2
