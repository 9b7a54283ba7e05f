"""What Copilot CLI's files mean, beyond what the tapes show."""

import json
import os
import time
import uuid

import pytest

from tests.support.fake_agents import Agent, fake_process, iso
from yourturn.terms import Liveness


class Copilot(Agent):
    def __init__(self, world):
        super().__init__(world.home, "shop", lambda: world.now, None)
        self.transcript = world.home / ".copilot/session-state" / self.id / "events.jsonl"
        self.event("session.start", copilotVersion="1.0.102", context={"cwd": self.project})
        self.process = fake_process()
        self.claim = self.transcript.with_name(f"inuse.{self.process.pid}.lock")
        self.claim.touch()

    def event(self, name, agent=None, **data):
        head = {"type": name, "id": str(uuid.uuid4()), "timestamp": iso(self.clock())}
        self.append(head | {"data": data} | ({"agentId": agent} if agent else {}))

    def prompt(self):
        self.event("user.message", content="Fix the cart")
        self.event("assistant.turn_start")

    def finish(self, text="Fixed.", agent=None):
        self.event("assistant.turn_start", agent)
        self.event("assistant.message", agent, content=text, toolRequests=[])
        self.event("assistant.turn_end", agent)

    def flag(self, working):
        state = {self.id: {"working": working, "refreshedAt": iso(self.clock())}}
        (path := self.transcript.parents[2] / "open-sessions-state.json").write_text(
            json.dumps(state)
        )
        self.date(path)


@pytest.fixture
def copilot(world):
    agent = world.enter_context(Copilot(world))
    agent.prompt()
    world.wait(1)
    return agent


def test_a_card_has_the_project_answer_version_and_process(world, copilot):
    copilot.finish()
    world.wait()
    [member] = world.shown
    session = member.session
    assert (session.project, session.title) == (copilot.project, "Fix the cart")
    assert (member.need.preview, session.version) == ("Fixed.", "1.0.102")
    assert session.process.pid == copilot.process.pid


@pytest.mark.parametrize(
    "yaml",
    [
        "name: It's: one",
        "name: 'It''s: one'",
        'name: "It\'s:\\tone"',
        "name: |-\n  It's:\n\n  one",
        "\ufeffname: It's:\r\n  one\r",
    ],
)
def test_the_title_is_read_however_yaml_spells_it(world, copilot, yaml):
    copilot.transcript.with_name("workspace.yaml").write_bytes(f"{yaml}\nx: 1\n".encode())
    copilot.finish()
    world.wait()
    assert world.shown[0].session.title == "It's: one"


def test_a_kill_withdraws_the_card(world, copilot):
    copilot.finish()
    world.wait()
    copilot.close()
    world.wait(2)
    assert (world.alerts, world.shown) == (["finished"], [])


def test_a_pid_never_seen_alive_leaves_the_transcript_to_decide(world):
    agent = world.enter_context(Copilot(world))
    os.utime(agent.claim, (time.time() - 60,) * 2)  # Older than the process that has its pid here.
    agent.prompt()
    agent.finish()
    world.wait()
    [member] = world.shown
    assert (member.session.liveness, member.session.process) == (Liveness.UNKNOWN, None)


def test_a_prompt_taken_back_does_not_announce_the_turn_before_it(world, copilot):
    copilot.finish()
    before = copilot.transcript.read_bytes()
    world.wait(1)
    copilot.prompt()
    world.wait(1)
    copilot.transcript.write_bytes(before)
    world.wait(10)
    assert world.alerts == []
    copilot.prompt()
    copilot.finish()
    world.wait()
    assert world.alerts == ["finished"]


@pytest.mark.parametrize("is_recorded", [True, False], ids=["seen", "never seen"])
def test_a_prompt_taken_back_ends_the_work_though_the_flag_stays_up(world, copilot, is_recorded):
    copilot.finish()
    before = copilot.transcript.read_bytes()
    world.wait()
    copilot.flag(True)
    if is_recorded:
        copilot.prompt()
    world.wait(1)
    assert (world.shown, world.rows[0]["state"]) == ([], "working")
    copilot.transcript.write_bytes(before)
    world.wait()
    assert world.rows[0]["state"] == "idle"
    world.start()
    world.wait(3600)
    assert (world.alerts, world.shown) == (["finished"], [])
    copilot.prompt()
    copilot.finish()
    world.wait()
    assert world.alerts == ["finished"] * 2


def test_a_prompt_that_is_recorded_late_does_not_bring_the_old_card_back(world, copilot):
    copilot.finish()
    world.wait()
    copilot.flag(True)
    world.wait(10)
    assert world.shown == []
    copilot.prompt()
    world.wait(1)
    assert world.rows[0]["state"] == "working"
    copilot.finish("Fixed again.")
    copilot.flag(False)
    world.wait()
    assert (len(world.alerts), world.shown[0].need.preview) == (2, "Fixed again.")


def test_an_answer_waits_while_copilot_says_that_it_works(world, copilot):
    copilot.flag(True)
    copilot.finish()
    world.wait(10)
    assert world.alerts == []
    copilot.flag(False)
    world.wait()
    assert world.alerts == ["finished"]


def test_a_shell_left_running_holds_the_flag_but_not_the_card(world, copilot):
    copilot.flag(True)
    copilot.event("tool.execution_start", toolName="bash", toolCallId="c")
    copilot.event("tool.execution_complete", toolCallId="c", success=True)
    copilot.finish()
    world.wait()
    assert world.shown[0].need.background


def test_a_flag_held_since_an_earlier_turn_says_nothing(world, copilot):
    copilot.flag(True)
    world.wait(30)
    copilot.prompt()
    copilot.finish()
    world.wait()
    assert world.alerts == ["finished"]


def test_a_background_agent_holds_the_end_back_and_its_approval_needs_the_person(world, copilot):
    copilot.event("subagent.started", "child")
    copilot.finish("Delegated.")
    world.wait(10)
    assert world.alerts == []
    request = {"kind": "write", "fileName": "cart.py"}
    copilot.event("permission.requested", "child", requestId="r", permissionRequest=request)
    world.wait()
    assert (world.shown[0].session.id, world.shown[0].need.preview) == (copilot.id, "cart.py")
    copilot.event("permission.completed", "child", requestId="r")
    copilot.finish("Child's answer", "child")
    copilot.finish("All done.")
    world.wait(6)
    assert (world.alerts, world.shown[0].need.preview) == (["approval", "finished"], "All done.")


def test_an_approval_that_a_hook_gives_needs_nobody(world, copilot):
    copilot.event("permission.requested", requestId="r", resolvedByHook=True)
    world.wait(10)
    assert (world.alerts, world.rows[0]["state"]) == ([], "working")


def test_autopilot_ends_with_its_summary(world, copilot):
    copilot.event("assistant.message", content="", toolRequests=[{"name": "task_complete"}])
    copilot.event("session.task_complete", summary="Cart fixed")
    copilot.event("assistant.turn_end")
    world.wait()
    assert world.shown[0].need.preview == "Cart fixed"


def test_a_changed_type_is_counted_and_ends_no_turn(world, copilot):
    copilot.event("assistant.message", content="Running it.", toolRequests={"c": {}})
    copilot.event("assistant.turn_end")
    world.wait(10)
    assert (world.alerts, world.skipped) == ([], 1)


@pytest.mark.parametrize(
    ("name", "data", "answers"),
    [
        ("tool.user_requested", {}, True),
        ("session.compaction_start", {"trigger": "manual"}, True),
        ("session.compaction_start", {}, True),
        ("session.model_change", {"source": "model_picker"}, True),
        ("session.compaction_start", {"trigger": "threshold"}, False),
        ("session.compaction_complete", {}, False),
        ("session.model_change", {"source": "automatic"}, False),
    ],
)
def test_the_persons_commands_answer_and_its_own_do_not(world, copilot, name, data, answers):
    copilot.finish()
    world.wait(6)
    copilot.event(name, **data)
    world.wait()
    assert (len(world.shown), world.rows[0]["state"]) == (
        (0, "idle") if answers else (1, "waiting")
    )


def test_a_schedules_turns_sound_once(world, copilot):
    for tick in range(3):
        copilot.flag(True)
        world.wait(1)
        copilot.event("user.message", content="Look", source="schedule-1")
        world.wait(6)
        copilot.finish(f"Tick {tick}")
        copilot.flag(False)
        world.wait(60)
    assert (world.alerts, world.shown[0].need.preview) == (["finished"], "Tick 2")


def test_a_subagent_that_falls_silent_is_not_awaited_for_ever(world, copilot):
    copilot.event("subagent.started", "a1")
    copilot.finish()
    world.wait(890)
    assert world.alerts == []
    world.wait(30)
    assert world.alerts == ["finished"]


def test_a_prompt_typed_during_a_turn_does_not_begin_another(world, copilot):
    world.wait(30)
    copilot.event("user.message", content="And the tax", delivery="steering")
    world.wait(10)
    copilot.finish()
    world.wait()
    assert [round(member.need.took) for member in world.shown] == [41]
