"""The whole need of a session on a host."""

import json
import re
import sys

import pytest

from tests.hosts.test_feed import HELLO, follow
from tests.support import tmux as tmuxes
from tests.support.programs import require
from tests.support.running import COMMAND, environment, paths, yourturn
from yourturn.model import MAX_WHOLE_LENGTH, Need, Session, WholeNeed
from yourturn.settings import Host
from yourturn.sources.hosts import whole, wire, writer
from yourturn.terms import NeedKind, State

NEED = Need(NeedKind.APPROVAL, "turn", 0, "request", "make")
SESSION = Session("claude", "a", "/code/shop", State.WAITING, 0, 0, NEED)


@pytest.fixture
def box(home, tmp_path):
    follow(home, "env", f"HOME={tmp_path / 'box'}", *COMMAND, "feed")
    return tmp_path / "box"


def show(home):
    return json.loads(yourturn(home, "show", "--json").stdout)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no env")
class TestThroughAFeed:
    def test_a_long_answer_arrives_whole_and_is_stored_nowhere(
        self, home, box, working, start, listed
    ):
        agent = working(box)
        start(agent)
        answer = (
            'A "line"\x1b[2J of 購物車\\\n' * 9000 + "Hidden in the middle.\n" + "More.\n" * 500
        )
        agent.finish(answer)
        listed(agent, need="finished")
        shown = show(home)
        assert (shown["host"], shown["prompt"], shown["cut"]) == (
            "box",
            "Fix the cart total",
            False,
        )
        assert shown["text"].strip() == answer.strip()
        stored = [path for each in (home, box) for path in paths(each).state.rglob("*")]
        assert not any(b"Hidden in" in path.read_bytes() for path in stored if path.is_file())

    def test_the_hosts_own_settings_can_hide_it(self, home, box, working, start, listed):
        paths(box).settings.parent.mkdir(parents=True)
        paths(box).settings.write_text("[alerts]\npreview = false")
        (agent := working(box)).ask_approval("./secret.sh")
        start(agent)
        assert (show(home)["text"], show(home)["prompt"]) == ("", "")

    def test_a_host_out_of_reach_leaves_the_preview_and_the_reason(self, home, box, working, start):
        (agent := working(box)).ask_approval("./deploy.sh")
        start(agent)
        said = yourturn(home, "show", PATH="").stdout
        assert ("./deploy.sh" in said, "box could not be asked" in said) == (True, True)


def answered_with(*lines, need=NEED):
    hello, answer = HELLO.splitlines(keepends=True)
    listed = writer.wire_session(Session("claude", "a", "/", State.WAITING, 0, 0, need), 0, began=0)
    said = hello + wire.encode(listed, *lines).decode() + answer
    script = "import sys; print(sys.argv[1], flush=True); sys.stdin.read()"
    return whole.read(Host("box", command=(sys.executable, "-c", script, said)), SESSION)


def test_a_host_that_is_too_old_is_named():
    assert "too old" in answered_with()


def test_a_later_request_is_never_shown_in_its_place():
    later = Need(NeedKind.APPROVAL, "turn", 0, "another request")
    said = answered_with(wire.Part('{"kind": "approval", "text": "rm"}'), need=later)
    assert said == "It no longer waits with this on box."


@pytest.mark.parametrize("text", ["{", "[" * 5000, '{"kind": "approval", "text": 5}'])
def test_nonsense_is_not_shown(text):
    assert "not valid" in answered_with(wire.Part(text))


def test_the_longest_whole_need_fits_the_lines_of_a_feed():
    longest = WholeNeed(NEED.kind, "\x00" * MAX_WHOLE_LENGTH, prompt="\ud800😀" * 9000)
    parts = writer.parts(longest)
    assert max(len(wire.encode(part)) for part in parts) <= wire.MAX_LINE_BYTES
    assert sum(len(part.text) for part in parts) <= wire.MAX_SHOWN_LENGTH


@pytest.fixture
def tmux(home, network, stack):
    require(**tmuxes.PROGRAMS)
    return stack.enter_context(tmuxes.Tmux(environment(home)))


def test_a_host_that_is_lost_leaves_the_preview_and_the_reason_until_it_is_back(
    home, build, tmux, working, start, listed
):
    steps = "make check && " * 20
    (agent := working(build.home)).ask_approval(command := f"{steps}\nmake amends\n{steps}git push")
    start(agent)
    dashboard = tmux.open(COMMAND, home)
    dashboard.wait_for(r"│ +make amends *$(.*\n)+.*│ +Fix the cart total")

    build.stop()
    listed(agent, state="unknown", need=None, preview="")
    dashboard.wait_for(r"│ +Last known: needs approval(.*\n)+.*│.*out of reach(.*\n)+.*│.*push")
    shown = json.loads(yourturn(home, "show", "shop", "--json").stdout)
    assert (shown["need"], "build is out of reach" in shown["reason"]) == ("approval", True)
    assert re.fullmatch(r"make check .* … .* git push", shown["text"])
    assert show(home) == shown

    build.start()
    dashboard.wait_for(r"│ +make amends *$")
    assert show(home)["text"] == command
