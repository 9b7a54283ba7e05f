"""What pi's files mean, beyond what the tapes show."""

import uuid

import pytest

from tests.support.fake_agents import Agent, iso


class Pi(Agent):
    def __init__(self, world):
        super().__init__(world.home, "shop", lambda: world.now, None)
        name = f"--shop--/2027-01-15T08-00-00-000Z_{self.id}.jsonl"
        self.transcript = world.home / ".pi/agent/sessions" / name
        self.entry("session", cwd=self.project)

    def entry(self, kind, **fields):
        head = {"type": kind, "id": uuid.uuid4().hex[:8], "timestamp": iso(self.clock())}
        self.append(head | fields)

    def stop(self, reason, **fields):
        self.entry("message", message={"role": "assistant", "stopReason": reason} | fields)


@pytest.fixture
def pi(world):
    agent = Pi(world)
    agent.entry("message", message={"role": "user", "content": "Fix the cart"})
    world.wait(1)
    return agent


def test_what_follows_an_answer_keeps_its_card_and_may_name_it(world, pi):
    pi.stop("stop", content=[{"type": "thinking", "thinking": "Hm"}, {"text": "Fixed."}])
    world.wait()
    pi.entry("compaction")
    pi.entry("usage")
    pi.entry("session_info", name="Cart\x1b")
    world.wait()
    [member] = world.shown
    assert (member.session.title, member.session.project) == ("Cart\u241b", pi.project)
    assert (world.alerts, member.need.preview) == (["finished"], "Fixed.")


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("message", {"message": {"role": "bashExecution"}}),
        ("compaction", {"tokensBefore": 50_000}),
        ("model_change", {}),
        ("session_info", {"name": "Cart"}),
    ],
)
def test_any_command_answers(world, pi, kind, fields):
    pi.stop("stop")
    world.wait(6)
    pi.entry(kind, **fields)
    world.wait()
    assert (world.alerts, world.shown, world.rows[0]["state"]) == (["finished"], [], "idle")


def test_its_own_compaction_and_a_command_from_mid_turn_are_no_answer(world, pi):
    ran = {"role": "bashExecution", "timestamp": world.now * 1000}
    world.wait(1)
    pi.stop("stop")
    world.wait(40)
    pi.entry("message", message=ran)
    pi.entry("compaction", tokensBefore=190_000)
    world.wait()
    assert len(world.shown) == 1


@pytest.mark.parametrize("text", ["No API key for this provider", "413 Too big", ""])
def test_a_failure_that_it_does_not_retry_alerts_with_or_without_a_status(world, pi, text):
    pi.stop("error", errorMessage=text)
    world.wait()
    assert world.alerts == ["error"]


@pytest.mark.parametrize("text", ["Connection error.", "terminated", "400 prompt is too long"])
def test_a_retry_that_never_comes_is_an_error_after_all(world, pi, text):
    pi.stop("error", errorMessage=text)
    world.wait(280)
    assert (world.alerts, world.rows[0]["state"]) == ([], "working")
    world.wait(40)
    assert world.alerts == ["error"]


def test_a_failure_that_it_was_seen_to_retry_is_awaited_whatever_it_says(world, pi):
    for _ in range(2):
        pi.stop("error", errorMessage="The model is at capacity")
        world.wait(1)
    world.wait(30)
    pi.stop("stop")
    world.wait()
    assert world.alerts == ["finished"]


@pytest.mark.parametrize(
    ("texts", "alerts"),
    [
        (["503 overloaded", "The key was revoked"], ["error"]),
        (["400 prompt is too long", "The key was revoked"], ["error"]),
        (["503 overloaded", "400 prompt is too long"], []),
        (["400 prompt is too long", *["503 overloaded"] * 3], []),
    ],
)
def test_each_failure_in_a_row_is_judged_by_its_own_kind(world, pi, texts, alerts):
    for text in texts:
        pi.stop("error", errorMessage=text)
        world.wait(10)
    assert world.alerts == alerts


def test_a_command_answers_an_error_that_silence_raised(world, pi):
    pi.stop("error", errorMessage="Connection error.")
    world.wait(320)
    pi.entry("message", message={"role": "bashExecution"})
    world.wait()
    assert (world.alerts, world.shown, world.rows[0]["state"]) == (["error"], [], "idle")


def test_a_release_that_does_not_mark_retries_is_silent_until_the_last(world, pi):
    for pause in (3, 5, 9):
        pi.stop("error", errorMessage="503 overloaded")
        world.wait(pause)
    assert world.alerts == []
    pi.stop("error", errorMessage="503 overloaded")
    world.wait()
    assert world.alerts == ["error"]


def test_a_full_context_is_an_error_only_if_compacting_does_not_help(world, pi):
    for alerts in ([], ["error"]):
        pi.stop("error", errorMessage="400 prompt is too long")
        world.wait(30)
        assert world.alerts == alerts


@pytest.mark.parametrize("timed", [{}, {"durationMs": 5}])
@pytest.mark.parametrize(
    "text",
    [
        "400 name: string too long",
        "400 Invalid input string too long, the most is 512",
        "400 This model is unavailable in your region",
        "402 You have run out of tokens",
        "402 Prompt tokens limit exceeded: 20000 > 1000",
        "403 Your plan has no long context window",
    ],
)
def test_an_error_that_only_sounds_like_one_that_it_mends_alerts(world, pi, text, timed):
    pi.stop("error", errorMessage=text, **timed)
    world.wait()
    assert world.alerts == ["error"]


@pytest.mark.parametrize("recovers", [False, True])
def test_a_release_that_marks_its_recoveries_is_taken_at_its_word(world, pi, recovers):
    message = {"role": "assistant", "stopReason": "error", "durationMs": 5}
    pi.entry("message", id="e1", message=message | {"errorMessage": "400 prompt is too long"})
    if recovers:
        pi.entry("context_edit", targetId="e1", replacement=None)
    world.wait(30)
    assert world.alerts == ([] if recovers else ["error"])


def test_a_fork_does_not_announce_the_turn_that_it_copied(world):
    fork = Pi(world)
    fork.clock = lambda: world.now - 1
    fork.stop("stop")
    world.wait(10)
    assert [event["event"] for event in world.events] == ["baselined"]


@pytest.mark.parametrize("reason", ["paused", ["stop"]])
def test_an_unknown_reason_is_counted_and_ends_no_turn(world, pi, reason):
    pi.stop(reason)
    world.wait(10)
    assert (world.alerts, world.skipped) == ([], 1)


@pytest.mark.parametrize(("apart", "alerts"), [(1, 2), (0, 1)], ids=["by chance", "a copy"])
def test_two_turns_with_no_id_that_end_together_are_one_only_if_they_began_together(
    world, apart, alerts
):
    agents = Pi(world), Pi(world)
    for agent in agents:
        agent.entry("message", message={"role": "user", "content": "Fix the cart"})
        world.wait(apart)
    world.wait(1)
    for agent in agents:
        agent.entry("message", id="", message={"role": "assistant", "stopReason": "stop"})
    world.wait()
    assert world.alerts == ["finished"] * alerts
