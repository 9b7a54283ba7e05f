"""Claude Code's background sessions, and the conversations that move into them."""

import json

import pytest

from tests.support.fake_agents import iso
from yourturn.leases.rules import Rules

NEEDS = "approve 2 new project MCP servers (stock, tax) — attach to respond"
BLOCKED = {"state": "blocked", "tempo": "blocked", "needs": NEEDS}


def write_job(world, claude, created=None, **fields):
    path = world.home / f".claude/jobs/{claude.id[:8]}/state.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    job = {"state": "working", "sessionId": claude.id, "cwd": claude.project, "intent": "Add tax"}
    times = {"createdAt": iso(created or world.now), "updatedAt": iso(world.now)}
    path.write_text(json.dumps(job | times | fields))
    claude.date(path)
    return path


def states(world):
    return [(row["state"], row["alive"]) for row in world.rows]


def park(claude):
    claude.register(claude.entry["status"], parkedJobId="1a2b3c4d")


def continue_elsewhere(claude):
    claude.append({"type": "continued-in", "timestamp": iso(claude.clock())})


@pytest.mark.parametrize("move", [park, continue_elsewhere])
class TestMoving:
    @pytest.mark.parametrize("state", ["finished", "working", "approval"])
    def test_either_sign_ends_the_old_session_for_good(self, world, move, state):
        claude = world.claude()
        claude.prompt()
        {"finished": claude.finish, "approval": claude.ask_approval}.get(state, list)()
        world.wait(5)
        alerts = list(world.alerts)
        move(claude)
        world.wait(1)
        assert (world.shown, states(world)) == ([], [("idle", False)])
        world.start()
        world.wait()
        claude.close()
        world.wait(15)
        assert (world.alerts, world.shown, states(world)) == (alerts, [], [("idle", False)])

    def test_the_old_session_alerts_again_if_the_person_goes_on_in_it(self, world, move):
        claude = world.claude()
        claude.prompt()
        world.wait(1)
        move(claude)
        world.wait(5)
        claude.prompt("Stay here")
        claude.finish()
        world.wait()
        assert [member.session.id for member in world.shown] == [claude.id]


def test_an_ending_that_is_copied_into_a_spare_process_is_no_news(world):
    claude = world.claude()
    claude.register("idle", spare=True, kind="bg")
    world.wait(30)
    assert world.rows == []
    copied = [claude.record("user", message={"content": "Add tax"}), *claude.ending()]
    world.wait(1)
    write_job(world, claude, tempo="blocked", needs="send a prompt to start")
    claude.register("idle", spare=None)
    claude.append(*copied)
    world.wait()
    assert (world.alerts, len(world.rows)) == ([], 1)
    claude.prompt()
    claude.finish()
    world.wait()
    assert world.alerts == ["finished"]


class TestBlockedAtStart:
    @pytest.mark.parametrize("end", ["working", "stopped", "removed"])
    def test_it_alerts_once_and_goes_with_that_state(self, world, end):
        world.claude()  # So that there is a registry, in which the job has no entry.
        claude = world.claude(registry=False)
        write_job(world, claude, **BLOCKED)
        world.wait(10)
        path = write_job(world, claude, name="Tax", **BLOCKED)
        world.wait(10)
        assert [(m.session.project, m.need.preview) for m in world.shown] == [
            (claude.project, NEEDS)
        ]
        write_job(world, claude, state=end)
        if end == "removed":
            write_job(world, claude, **BLOCKED)
            path.unlink()
        world.wait(1)
        assert (world.alerts, world.shown) == (["approval"], [])

    def test_so_does_a_session_that_is_started_again(self, world):
        claude, created = world.claude(), world.now
        claude.prompt()
        claude.finish()
        claude.exit()
        world.wait(60)
        block = {"linkScanPath": str(claude.transcript), "mcpApprovalBlock": {"needs": NEEDS}}
        write_job(world, claude, created, **BLOCKED, **block)
        world.wait()
        assert world.alerts == ["approval"]

    @pytest.mark.parametrize(
        "fields",
        [
            {"tempo": "blocked", "needs": NEEDS},
            BLOCKED | {"needs": "send a prompt to start"},
            BLOCKED | {"needs": "Which currency?", "linkScanPath": "/gone.jsonl"},
        ],
    )
    def test_other_blocked_jobs_are_no_approval(self, world, fields):
        write_job(world, world.claude(registry=False), **fields)
        world.wait()
        assert (world.alerts, world.rows) == ([], [])

    def test_an_answer_that_asks_is_only_a_finished_turn(self, world):
        claude, created = world.claude(), world.now
        world.wait(1)
        claude.prompt()
        claude.finish("Which currency?")
        world.wait(0.1)
        write_job(world, claude, created, **BLOCKED | {"needs": "Which currency?"})
        world.wait()
        assert world.alerts == ["finished"]

    def test_its_prompt_is_a_title_that_is_hidden_with_the_preview(self, world):
        write_job(world, world.claude(registry=False), **BLOCKED)
        world.wait()
        session = world.shown[0].session
        assert (session.title, Rules(preview=False).shown(session).title) == ("Add tax", "")


def test_a_job_is_known_by_its_id_before_and_after_it_has_registered(world):
    def jobs():
        world.wait(1)
        return [(each.job, each.is_detached) for each in world.tracker.sessions.values()]

    claude = world.claude(registry=False)
    write_job(world, claude, daemonShort="1a2b3c4d", **BLOCKED)
    assert jobs() == [("1a2b3c4d", False)]
    claude = world.claude(session=claude.id)
    claude.register("busy", kind="bg", jobId="1a2b3c4d", unwatched=True)
    assert jobs() == [("1a2b3c4d", True)]
