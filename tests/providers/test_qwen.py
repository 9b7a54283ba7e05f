"""What Qwen Code's files mean, beyond what the tapes show."""

import hashlib
import json
import os
import sys
import uuid

import pytest

from tests.support.fake_agents import Agent, by_boot, fake_process, iso
from yourturn.scan.profile import Root
from yourturn.terms import Liveness

TOKEN = "5ecre7" * 8


class Qwen(Agent):
    def __init__(self, world, projects=".qwen/projects"):
        super().__init__(world.home, "shop", lambda: world.now, None)
        self.transcript = world.home / projects / "-shop/chats" / f"{self.id}.jsonl"
        self.sessions = world.home / ".qwen/sessions"
        self.record("user", message={"parts": [{"text": "Fix the cart"}]})

    def register(self, **changes):
        self.transcript.with_suffix(".runtime.json").write_text(
            json.dumps({"work_dir": self.project})
        )
        self.process = self.process or fake_process()
        entry = {"pid": self.process.pid, "sessionId": self.id, "ipcToken": TOKEN}
        self.sessions.mkdir(parents=True, exist_ok=True)
        self.claim = self.sessions / f"{self.process.pid}.json"
        self.claim.write_text(json.dumps(entry | by_boot(self.process.pid) | changes))
        return self

    def record(self, kind, **fields):
        head = {"uuid": str(uuid.uuid4()), "timestamp": iso(self.clock()), "type": kind}
        self.append(head | {"cwd": self.project, "version": "0.24.4"} | fields)

    def say(self, *parts, **more):
        message = {"parts": parts or [{"text": "Hm", "thought": True}, {"text": "Fixed."}]}
        self.record("assistant", message=message, usageMetadata={"totalTokenCount": 1}, **more)

    def fail(self, status, message="No", **more):
        event = {"event.name": "qwen-code.api_error", "prompt_id": f"{self.id}########0"}
        event |= {"status_code": status, "error_message": message} | more
        self.record("system", subtype="ui_telemetry", systemPayload={"uiEvent": event})


@pytest.fixture
def qwen(world):
    agent = world.enter_context(Qwen(world).register())
    world.wait(1)
    return agent


def test_a_card_has_the_title_version_and_answer_and_goes_with_a_kill(world, qwen):
    qwen.say()
    qwen.record("system", subtype="custom_title", systemPayload={"customTitle": "Cart"})
    world.wait()
    [member] = world.shown
    assert (member.session.title, member.session.version) == ("Cart", "0.24.4")
    assert (member.need.preview, member.session.liveness) == ("Fixed.", "alive")
    qwen.close()
    world.wait(2)
    assert world.shown == []


@pytest.mark.parametrize(
    ("status", "message", "more"),
    [
        (429, "Slow down", {}),
        (None, "Connection error", {}),
        (400, "This model's maximum context length is 8192 tokens", {}),
        (400, "prompt is too long: 9000 tokens > 8192 maximum", {}),
        (400, "Range of input length should be [1, 8192]", {}),
        (400, "No", {"subagent_name": "memory"}),
        (400, "No", {"prompt_id": "side-query:title"}),
    ],
)
def test_a_failure_that_the_turn_may_outlive_is_silent(world, qwen, status, message, more):
    qwen.fail(status, message, **more)
    world.wait(60)
    assert (world.alerts, world.rows[0]["state"]) == ([], "working")


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "name: string too long"),
        (400, "Image too large"),
        (402, "You have run out of tokens"),
        (402, "Prompt tokens limit exceeded: 20000 > 1000"),
    ],
)
def test_an_error_that_only_sounds_like_a_full_context_alerts(world, qwen, status, message):
    qwen.fail(status, message)
    world.wait()
    assert world.alerts == ["error"]


@pytest.mark.parametrize(
    ("failures", "status", "message"),
    [(1, None, "No API key"), (7, 500, "Oops"), (2, 400, "prompt is too long")],
)
def test_a_failure_that_it_will_not_try_again_alerts(world, qwen, failures, status, message):
    for _ in range(failures):
        assert world.alerts == []
        qwen.fail(status, message)
        world.wait(30)
    assert world.alerts == ["error"]


@pytest.mark.parametrize("last", [(500, "Oops"), (400, "prompt is too long")])
def test_rate_limits_use_up_no_attempt_of_another_kind(world, qwen, last):
    for failure in (*[(429, "Slow down")] * 7, last):
        qwen.fail(*failure)
        world.wait(30)
    assert world.alerts == []


def test_a_rate_limit_is_an_error_once_the_retries_have_stopped(world, qwen):
    for _ in range(9):
        qwen.fail(429)
        world.wait(300)
    assert world.alerts == []
    world.wait(80)
    assert world.alerts == ["error"]


def test_a_slash_command_answers(world, qwen):
    qwen.say()
    world.wait()
    qwen.record("system", subtype="slash_command")
    world.wait()
    assert (world.alerts, world.shown, world.rows[0]["state"]) == (["finished"], [], "idle")


def test_a_shell_command_answers_though_only_the_projects_log_has_it(world, qwen):
    project = os.path.normcase(qwen.project)  # Qwen Code lowers it on Windows.
    log = world.home / ".qwen/tmp" / hashlib.sha256(project.encode()).hexdigest() / "logs.json"
    log.parent.mkdir(parents=True)
    qwen.say()
    for session, cards in (("another", 1), (qwen.id, 0)):
        world.wait()
        line = {"sessionId": session, "message": "git diff", "timestamp": iso(world.now)}
        log.write_text(json.dumps([line]))
        qwen.date(log)
        world.wait()
        assert len(world.shown) == cards


def test_a_timers_turns_sound_once(world, qwen):
    for tick in range(3):
        qwen.record("user", subtype="cron", provenance="system")
        world.wait(6)
        qwen.say({"text": f"Tick {tick}"})
        world.wait(60)
    assert (world.alerts, world.shown[0].need.preview) == (["finished"], "Tick 2")


def test_a_turn_that_a_background_agent_will_wake_is_not_finished(world, qwen):
    result = {"callId": "c1", "status": "success", "resultDisplay": {"status": "background"}}
    qwen.record("tool_result", toolCallResult=result)
    qwen.say({"text": "Delegated."})
    world.wait(30)
    assert world.alerts == []
    news = {"parts": [{"text": "<tool-use-id>c1</tool-use-id>"}]}
    qwen.record("user", subtype="notification", provenance="system", message=news)
    qwen.say()
    world.wait()
    assert world.alerts == ["finished"]


def test_a_plan_is_an_approval(world, qwen):
    qwen.say({"functionCall": {"id": "c", "name": "exit_plan_mode", "args": {"plan": "Round"}}})
    world.wait()
    assert (world.alerts, world.shown[0].need.preview) == (["approval"], "Round")


def test_a_copied_answer_is_silent(world, qwen):
    qwen.say(forkedFrom={"sessionId": "other"})
    world.wait(10)
    assert (world.alerts, world.rows[0]["state"]) == ([], "idle")


@pytest.mark.parametrize("hosted", [False, True])
@pytest.mark.parametrize("headless", [False, True])
def test_a_headless_run_is_opt_in(world, headless, hosted):
    world.start(headless=headless)
    qwen = world.enter_context(Qwen(world))
    if hosted:
        qwen.register(kind="headless").transcript.with_suffix(".runtime.json").unlink()
    qwen.say()
    world.wait()
    assert world.alerts == ["finished"] * headless


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has pid namespaces")
def test_a_containers_entry_leaves_the_transcript_to_decide(world, qwen):
    qwen.register(pidNs=1).close()
    qwen.say()
    world.wait()
    assert world.shown[0].session.liveness is Liveness.UNKNOWN


def test_moved_transcripts_still_have_their_registry(world):
    world.roots.append(Root("qwen", str(world.home / ".qwen"), str(world.home / "moved")))
    world.start()
    world.enter_context(Qwen(world, "moved").register()).say()
    world.wait()
    assert world.shown[0].session.liveness is Liveness.ALIVE


def test_the_token_is_kept_nowhere_even_when_its_entry_is_refused(world, qwen):
    qwen.say()
    world.wait()
    qwen.register(sessionId=[TOKEN])
    world.wait()
    profile = next(p for p in world.tracker.scanner.profiles.values() if p.skipped)
    kept = [profile.skipped, profile.sessions, vars(profile.claims), world.events, world.messages]
    assert TOKEN not in repr(kept)


def test_a_changed_type_is_counted_and_ends_no_turn(world, qwen):
    qwen.say({"text": "Running it."}, {"functionCall": "run_shell_command"})
    world.wait(10)
    assert (world.alerts, world.skipped) == ([], 1)


@pytest.mark.parametrize(("terminal", "state"), [(None, "idle"), ("another", "working")])
def test_a_prompt_that_leaves_the_list_was_cancelled_before_the_first_byte(world, terminal, state):
    qwen = world.enter_context(Qwen(world).register())
    project = qwen.project.lower() if os.name == "nt" else qwen.project
    name = hashlib.sha256(project.encode()).hexdigest()
    (log := world.home / f".qwen/tmp/{name}/logs.json").parent.mkdir(parents=True)
    line = {"sessionId": terminal or qwen.id, "message": "Fix", "timestamp": iso(world.now)}
    log.write_text(json.dumps([line]))
    world.wait()
    log.write_text("[]")
    world.wait(12)
    assert (world.alerts, world.rows[0]["state"]) == ([], state)


def test_a_proposed_goal_is_an_approval_that_names_it_until_it_is_accepted(world, qwen):
    call = {"id": "goal", "name": "propose_goal", "args": {"objective": "No test fails"}}
    qwen.say({"functionCall": call})
    world.wait()
    [member] = world.shown
    assert (member.need.kind, member.need.preview) == ("approval", "Goal: No test fails")
    qwen.record("tool_result", toolCallResult={"callId": "goal", "status": "success"})
    world.wait()
    assert (world.shown, world.rows[0]["state"]) == ([], "working")


def test_a_prompt_typed_during_a_turn_does_not_begin_another(world):
    qwen = world.enter_context(Qwen(world)).register()
    world.wait(30)
    qwen.record("user", subtype="mid_turn_user_message", message={"parts": [{"text": "And tax"}]})
    world.wait(10)
    qwen.say()
    world.wait(10)
    assert [round(member.need.took) for member in world.shown] == [40]
