"""The island's process off screen, which any system can run."""

import subprocess
import sys

import pytest

from tests.island.child import TIMEOUT, Child, command, require_qt
from tests.island.scenes import burst
from tests.support.running import environment
from yourturn.island import protocol
from yourturn.island.protocol import Painted, Ready


@pytest.fixture
def island(home):
    require_qt()
    (home / "place.json").write_bytes(b"\xff{damaged")
    with Child(home, QT_QPA_PLATFORM="offscreen") as child:
        yield child


def test_each_interruption_is_reported_once_though_it_looks_the_same(island):
    island.show(burst("api"))
    island.wait_for(Painted("card"))
    island.show(burst("api"))
    island.show(burst("api", interruptions=2))
    island.wait_for(Painted("card"), 2)
    assert island.stop() == 0
    assert island.requests == [Ready(), Painted("card"), Painted("card")]
    assert island.received == 3


def test_lines_that_are_not_scenes_are_reported_and_passed_over(island):
    island.write(b'\xff\n[]\n{"cards": [{"id": "x", "interruptions": 1, "members": []}]}\n')
    island.show(burst("api"))
    island.wait_for(Painted("card"))
    assert island.stderr.count("not a scene") == 3


def test_it_ends_when_nobody_reads_its_requests(home):
    require_qt()
    env = environment(home, QT_QPA_PLATFORM="offscreen")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command(home), env=env, **pipes) as process:
        assert protocol.decode_request(process.stdout.readline()) == Ready()
        process.stdout.close()
        process.stdin.write(protocol.encode(burst("api")))
        process.stdin.flush()
        assert process.wait(TIMEOUT) == 0


SLOW_READER = """
import threading, time
from yourturn.island import __main__ as island

listen = island.Pipes.listen
def listen_and_linger(pipes):
    pipes.closed.connect(lambda: time.sleep(0.3), island.Qt.ConnectionType.DirectConnection)
    return listen(pipes)
island.Pipes.listen = listen_and_linger
print(island.main(), threading.active_count())
"""


def test_no_thread_is_inside_qt_when_the_interpreter_exits(home):
    """Python would end that thread in the middle of a call, and the island would crash."""
    require_qt()
    script = [sys.executable, "-c", SLOW_READER, "--place", str(home / "place.json")]
    env = environment(home, QT_QPA_PLATFORM="offscreen")
    assert subprocess.check_output(script, env=env, input=b"").split()[-2:] == [b"0", b"1"]


@pytest.mark.skipif(sys.platform in ("darwin", "win32"), reason="they always have a display")
def test_without_a_display_it_says_so_instead_of_aborting(home):
    ended = subprocess.run(command(home), env=environment(home), input=b"", capture_output=True)
    assert (ended.returncode, ended.stdout) == (1, b"")
    assert b"DISPLAY is not set" in ended.stderr


def test_the_protocol_and_the_layout_load_without_qt(home):
    code = "import sys, yourturn.island.layout; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], env=environment(home)).returncode == 0
