"""Copilot CLI, Kimi Code and Cline CLI in terminals: which is a session's, and when it is left."""

import hashlib
import json
import os
import time

import pytest

from tests.providers.test_copilot import Copilot
from tests.scan.test_binding import Terminal, cards, terminal
from tests.support.world import World
from tests.support.writing import append, iso, rewrite

__all__ = ["terminal"]


@pytest.fixture(params=["events", "polling"])
def world(request, home):
    """Its clock is a minute ahead, so that every process began well before any prompt."""
    agents, polling = ["copilot", "kimi", "cline"], request.param == "polling"
    with World(home, agents, now=time.time() + 60, polling=polling) as world:
        yield world


class CopilotIn(Copilot):
    """A session that a terminal has just opened."""

    def __init__(self, world, own):
        self.id, self.clock = f"session-{world.now}".replace(".", "-"), lambda: world.now
        self.world, self.project = world, str(world.home / "code/shop")
        self.transcript = world.home / ".copilot/session-state" / self.id / "events.jsonl"
        self.claim = rewrite(world, self.transcript.with_name(f"inuse.{own.pid}.lock"), 0, wait=0)
        path = world.home / ".copilot/open-sessions-state.json"
        known = json.loads(path.read_text()) if path.exists() else {}
        rewrite(world, path, known | {self.id: {"working": False}}, wait=1)

    def write(self, data):
        super().write(data)
        if not self.world.polling:
            self.world.hint(self.transcript)

    def begin(self):
        self.event("session.start", copilotVersion="1.0.102", context={"cwd": self.project})
        self.prompt()
        self.world.wait(4)
        return self

    def ask(self):
        self.begin().event("permission.requested", requestId="r")
        self.world.wait(4)
        return self

    def turn(self, own=None):
        self.begin().finish()
        self.world.wait(4)
        return self


class Kimi:
    def __init__(self, world, own=None, mode="manual"):
        self.world, self.id = world, f"session_{world.now}"
        self.project = str(world.home / "code/shop")
        self.folder = world.home / ".kimi-code/sessions/wd_shop" / self.id
        rewrite(world, self.folder / "state.json", {"cwd": self.project}, wait=0)
        self.record("permission.set_mode", mode=mode)

    @classmethod
    def typed(cls, world, text, folder="shop"):
        name = hashlib.md5(str(world.home / "code" / folder).encode()).hexdigest()
        path = world.home / f".kimi-code/user-history/{name}.jsonl"
        append(world, path, {"content": "Fix the cart"}, {"content": text}, wait=0)

    def record(self, name, wait=1, **fields):
        record = {"type": name, "time": int(self.world.now * 1000), **fields}
        append(self.world, self.folder / "agents/main/wire.jsonl", record, wait=wait)
        return self

    def begin(self):
        return self.record("turn.prompt", wait=4, origin={"kind": "user"}, input="Fix the cart")

    def ask(self):
        return self.begin().record("interaction.request", wait=4, id="r", kind="approval")

    def turn(self, own):
        self.begin()
        own.work()
        return self.record("turn.ended", wait=4, reason="completed")


class Cline:
    """A session in a hub. No title is given, as in a terminal where none can be read."""

    def __init__(self, world, own, hub, *, interactive=True):
        self.world, self.id = world, f"{int(world.now * 1000)}_abcde"
        self.data, self.messages = world.home / ".cline/data", []
        project = str(world.home / "code/shop")
        self.state = {"pid": hub.pid, "cwd": project, "interactive": interactive}
        self.start(own)

    def hub(self, command, own):
        lines = [
            {"ts": iso(self.world.now), "message": message, "command": command}
            | {"clientId": f"core-{own.pid}", "sessionId": self.id}
            for message in ("command.start", "command.end")
        ]
        self.log("hub-daemon.log", "".join(f"[hub] {json.dumps(line)}\n" for line in lines))

    def log(self, name, text):
        (path := self.data / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(text)
        os.utime(path, (self.world.now,) * 2)

    def start(self, own):
        self.hub("session.create", own)
        line = {"time": iso(self.world.now), "pid": own.pid, "event": "session.started"}
        self.log("cline.log", json.dumps(line | {"properties": {"sessionId": self.id}}) + "\n")
        self.world.wait(1)

    def say(self, role, content, status):
        now, path = self.world.now, self.data / "sessions" / self.id / f"{self.id}.json"
        self.messages.append(
            {"id": str(now), "role": role, "content": content, "ts": int(now * 1000)}
        )
        rewrite(self.world, path.with_suffix(".messages.json"), {"messages": self.messages}, wait=0)
        rewrite(self.world, path, self.state | {"status": status})
        return self

    def begin(self):
        return self.say("user", "Fix the cart", "running")

    def ask(self):
        call = {"type": "tool_use", "id": "c", "name": "run_commands"}
        return self.begin().say("assistant", [call], "pending")

    def turn(self, own=None):
        return self.begin().say("assistant", "Fixed.", "idle")


@pytest.fixture
def hub(terminal):
    return terminal("cline", "--cline-hub-daemon", tty=False)


@pytest.fixture(params=["copilot", "kimi-code", "cline"])
def start(request, world, terminal):
    """Opens a terminal and a session in it."""
    hub = request.getfixturevalue("hub") if request.param == "cline" else None

    def start():
        own = terminal(request.param)
        if hub:
            return own, Cline(world, own, hub)
        return own, {"copilot": CopilotIn, "kimi-code": Kimi}[request.param](world, own)

    return start


@pytest.mark.parametrize("leave", [Terminal.kill, Terminal.hang_up])
def test_of_two_in_one_folder_a_card_goes_with_its_own_terminal(world, start, leave):
    (one, first), (other, second) = start(), start()
    first.turn(one)
    second.turn(other)
    assert cards(world) == {first.id, second.id}
    leave(one)
    assert cards(world) == {second.id}


@pytest.mark.parametrize("start", ["copilot", "kimi-code"], indirect=True)
@pytest.mark.parametrize("leave", [Terminal.kill, Terminal.hang_up])
def test_a_dialog_goes_with_its_terminal(world, start, leave):
    own, session = start()
    assert session.ask().id in cards(world)
    leave(own)
    world.wait(2)
    assert "approval" not in [member.need.kind for member in world.shown]


def test_copilots_new_session_answers_the_one_in_its_own_process_alone(world, terminal):
    one, other = terminal("copilot"), terminal("copilot")
    first, second = CopilotIn(world, one).turn(), CopilotIn(world, other).turn()
    assert cards(world) == {first.id, second.id}
    CopilotIn(world, one)
    assert cards(world) == {second.id}


@pytest.mark.parametrize(("after", "needs"), [(1, ["error"]), (10, [])], ids=["unwritten", "Esc"])
def test_copilots_flag_makes_a_kill_a_crash_only_until_its_prompt_is_due(
    world, terminal, after, needs
):
    own = terminal("copilot")
    copilot = CopilotIn(world, own).turn()
    raised = {copilot.id: {"working": True, "refreshedAt": iso(world.now)}}
    rewrite(world, world.home / ".copilot/open-sessions-state.json", raised, wait=after)
    own.kill()
    world.notice_exits()
    world.wait(10)
    assert [member.need.kind for member in world.shown] == needs


def test_copilots_new_session_counts_though_no_monitor_ran(world, terminal):
    own = terminal("copilot")
    assert CopilotIn(world, own).turn().id in cards(world)
    world.stop()
    world.polling = True  # There is nobody to tell of an event.
    CopilotIn(world, own)
    world.start()
    assert cards(world) == set()


def test_copilots_new_session_leaves_a_dialog_and_a_later_ending_their_cards(world, terminal):
    own = terminal("copilot")
    asking, working = CopilotIn(world, own).ask(), CopilotIn(world, own).begin()
    CopilotIn(world, own)
    working.finish()
    world.wait(4)
    assert cards(world) == {asking.id, working.id}


def test_a_copilot_server_holds_many_sessions_at_once(world, terminal):
    server = terminal("copilot", "--acp")
    first, second = CopilotIn(world, server).turn(), CopilotIn(world, server).turn()
    assert cards(world) == {first.id, second.id}


@pytest.mark.parametrize("command", ["/new", "/clear"])
def test_kimis_new_session_answers_the_only_terminal_in_its_folder(world, terminal, command):
    own = terminal("kimi-code")
    terminal("kimi-code", folder="blog")
    assert Kimi(world).turn(own).id in cards(world)
    Kimi.typed(world, command)
    Kimi(world)
    assert cards(world) == set()
    world.start()
    assert (cards(world), world.rows[0]["state"]) == (set(), "idle")


def test_with_two_kimis_in_one_folder_the_card_stays_even_once_the_other_has_gone(world, terminal):
    own, other = terminal("kimi-code"), terminal("kimi-code")
    first = Kimi(world).turn(own)
    Kimi.typed(world, "/new")
    second = Kimi(world)
    other.kill()
    second.record("llm.tools_snapshot")
    assert cards(world) == {first.id}
    world.wait(10)
    world.start()
    assert cards(world) == {first.id}


@pytest.mark.parametrize(("text", "folder"), [("/new idea", "shop"), ("/new", "blog")])
def test_a_kimi_session_that_nobody_opened_by_typing_answers_nothing(world, terminal, text, folder):
    first = Kimi(world).turn(terminal("kimi-code"))
    Kimi.typed(world, text, folder)
    Kimi(world)
    assert cards(world) == {first.id}


def test_kimis_new_session_leaves_a_dialog_its_card(world, terminal):
    terminal("kimi-code")
    first = Kimi(world).ask()
    Kimi.typed(world, "/new")
    Kimi(world)
    assert cards(world) == {first.id}


def test_clines_log_names_the_terminal_though_two_turns_ran_at_once(world, terminal, hub):
    one, other = terminal("cline"), terminal("cline")
    first, second = Cline(world, one, hub).begin(), Cline(world, other, hub).begin()
    for each in (first, second):
        each.say("assistant", "Fixed.", "idle")
    assert {member.session.process.pid for member in world.shown} == {one.pid, other.pid}
    one.kill()
    assert cards(world) == {second.id}


def test_without_a_hub_clines_two_records_of_a_pid_are_one_process(world, terminal):
    own = terminal("cline")
    Cline(world, own, own).turn()
    assert world.shown[0].session.process.pid == own.pid


def test_clines_clear_answers_its_own_session_and_no_other_in_the_hub(world, terminal, hub):
    one, other = terminal("cline"), terminal("cline")
    first, second = Cline(world, one, hub).turn(), Cline(world, other, hub).turn()
    first.hub("session.detach", one)
    second.hub("session.detach", one)  # That terminal only looked at it.
    world.wait(1)
    assert cards(world) == {second.id}
    first.start(one)
    assert (cards(world), {row["state"] for row in world.rows}) == (
        {second.id},
        {"idle", "waiting"},
    )


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_detach_is_a_leaving_unless_cline_starts_again_at_once(world, terminal, hub, comes_back):
    own, other = terminal("cline"), terminal("cline")
    first, second = Cline(world, own, hub).turn(), Cline(world, other, hub).begin()
    first.hub("session.detach", own)
    # The neighbour's write has the log read between the two.
    path = second.data / "sessions" / second.id / f"{second.id}.json"
    rewrite(world, path, second.state | {"status": "running"}, wait=0.6)
    if comes_back:
        first.start(own)
    assert cards(world) == ({first.id} if comes_back else set())


def test_a_dialog_in_clines_hub_outlasts_its_terminal(world, terminal, hub):
    own = terminal("cline")
    session = Cline(world, own, hub).ask()
    session.hub("session.detach", own)
    own.kill()
    world.wait(5)
    assert cards(world) == {session.id}


def test_a_headless_cline_does_not_answer_itself_by_detaching(world, terminal, hub):
    world.start(headless=True)
    own = terminal("cline", "--json")
    session = Cline(world, own, hub, interactive=False).turn()
    session.hub("session.detach", own)
    world.wait(5)
    assert cards(world) == {session.id}


def test_a_resume_of_cline_answers_and_moves_the_session_to_its_terminal(world, terminal, hub):
    old, new = terminal("cline"), terminal("cline", folder="blog")
    session = Cline(world, old, hub).turn()
    session.start(new)
    assert cards(world) == set()
    old.kill()
    assert session.turn().id in cards(world)
    new.kill()
    assert cards(world) == set()


def test_clines_logs_may_be_huge_cut_or_rotated(world, terminal, hub):
    own = terminal("cline")
    session, names = Cline(world, own, hub).turn(), ("cline.log", "hub-daemon.log")
    odd = '{"event":"session.started","command":"session.detach","sessionId":7,"pid":"x"}\n'
    for name in names:
        (session.data / "logs" / name).unlink()
        session.log(name, "noise\n" * 200_000 + odd + odd[:40] + "\n")
    world.wait(3)
    assert (cards(world), world.shown[0].session.process.pid) == ({session.id}, own.pid)
    session.hub("session.detach", own)
    world.wait(1)
    assert cards(world) == set()
