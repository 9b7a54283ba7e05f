"""Approvals that only OpenCode's log shows."""

import json
from datetime import UTC, datetime

import pytest

from tests.providers.test_opencode2 import OpenCode2
from yourturn.providers.contract import Contents
from yourturn.providers.opencode import log as parsers


class Log:
    def __init__(self, world):
        self.world, self.path = world, world.home / ".local/share/opencode/log/opencode.log"
        self.path.parent.mkdir(parents=True)

    def line(self, message, run="1a2b3c4d"):
        at = datetime.fromtimestamp(self.world.now, UTC).isoformat(timespec="milliseconds")
        return f"timestamp={at.replace('+00:00', 'Z')} level=INFO run={run} message={message}\n"

    def append(self, text):
        with self.path.open("a", encoding="utf-8") as file:
            file.write(text)

    def write(self, message, **run):
        self.append(self.line(message, **run))

    def asks(self, permission, **run):
        self.write(f'asking id=per_1 permission={permission} patterns="[\\"secret\\"]"', **run)

    def starts(self, program, *arguments):
        quoted = json.dumps(json.dumps(arguments))
        self.write(f'"spawning process" command={program} args={quoted} cwd=/code role=server')


@pytest.fixture
def log(world):
    return Log(world)


def previews(world):
    return [member.need.preview for member in world.shown]


class TestVersion1:
    @pytest.fixture
    def begin(self, world, log):
        def begin(*tools, run="1a2b3c4d", **options):
            agent = world.opencode(**options)
            agent.prompt()
            log.write(f"process session.id={agent.id} messageID=msg_1", run=run)
            state = {"status": "running", "time": {"start": agent.now}}
            state["input"] = {"filePath": "/code/my shop/a.py"}
            agent.step(*({"type": "tool", "tool": tool, "state": state} for tool in tools))
            world.wait(1)  # The log is written late.
            return agent

        return begin

    def change(self, agent, tool, field, value):
        agent.database.execute(
            f"""UPDATE part SET time_updated = ?, data = json_set(data, '$.state.{field}', ?)
            WHERE json_extract(data, '$.tool') = ?""",
            [agent.now, value, tool],
        )

    @pytest.mark.parametrize(
        ("tool", "permission"),
        [("write", "edit"), ("read", "read"), ("grep", "external_directory"), ("a_b", "a_b")],
    )
    def test_a_request_alerts_until_its_call_ends(self, world, log, begin, tool, permission):
        agent = begin(tool)
        log.asks(permission)
        world.wait()
        assert previews(world) == [f"{tool}: /code/my shop/a.py"]
        self.change(agent, tool, "status", "completed")
        world.wait(1)
        assert (world.alerts, world.shown) == (["approval"], [])

    def test_an_edit_is_answered_once_its_own_file_is_written(self, world, log, begin):
        begin("edit")
        log.asks("edit")
        log.write("formatting file=/code/other.py")
        world.wait()
        assert len(world.shown) == 1
        log.write('formatting file="/code/my shop/a.py"')
        world.wait(1)
        assert world.shown == []

    def test_a_subagent_is_allowed_once_it_has_begun(self, world, log, begin):
        agent = begin("task")
        log.asks("task")
        world.wait()
        self.change(agent, "task", "metadata", "{}")
        world.wait(1)
        assert (world.alerts, world.shown) == (["approval"], [])

    def test_a_slow_neighbour_does_not_inherit_the_request(self, world, log, begin):
        agent = begin("webfetch", "read")
        log.asks("read")
        world.wait()
        assert previews(world) == ["read: /code/my shop/a.py"]
        self.change(agent, "read", "status", "completed")
        world.wait(10)
        assert (world.alerts, world.shown) == (["approval"], [])

    def test_another_process_s_request_is_not_ours(self, world, log, begin):
        begin("webfetch")
        other = begin("webfetch", run="ffff0000")
        log.asks("webfetch", run="ffff0000")
        world.wait()
        assert [member.session.id for member in world.shown] == [other.id]

    def test_a_subagents_request_alerts_under_its_parent(self, world, log, begin):
        parent = begin()
        begin("write", parent=parent.id)
        begin("webfetch", parent=parent.id)  # It is the last to have logged a step.
        log.asks("edit")
        world.wait()
        assert [(m.session.id, m.need.preview[:5]) for m in world.shown] == [(parent.id, "write")]

    def test_a_headless_run_answers_its_own_requests(self, world, log, begin):
        begin("webfetch", permission='[{"permission": "question", "action": "deny"}]')
        log.asks("webfetch")
        world.wait(10)
        assert world.alerts == []

    def test_a_request_that_is_only_quoted_is_none(self, world, log, begin):
        begin("write")
        log.write(f"evaluated pattern={json.dumps(log.line('asking id=per_1 permission=edit'))}")
        log.append("timestamp=never level=INFO run=1a2b3c4d message=asking id=p permission=edit\n")
        world.wait(10)
        assert world.alerts == []

    @pytest.mark.parametrize("disruption", ["rotated", "cut", "huge"])
    def test_the_log_may_change_before_and_during_a_dialog(self, world, log, begin, disruption):
        def happen():
            if disruption == "rotated":
                log.path.replace(log.path.with_name("opencode.log.1"))  # A new one follows at once.
            if disruption == "cut":
                log.path.write_text("")
            log.append(log.line("filler") * (50_000 if disruption == "huge" else 1))
            world.wait(1)

        log.write("init")
        world.wait(1)
        happen()
        begin("write")
        log.asks("edit")
        world.wait()
        happen()
        assert (world.alerts, len(world.shown)) == (["approval"], 1)

    def test_a_restart_keeps_the_card(self, world, log, begin):
        begin("write")
        log.asks("edit")
        world.wait()
        world.start()
        world.wait()
        assert (world.alerts, len(world.shown)) == (["approval"], 1)

    def test_with_no_log_the_session_says_what_is_unseen(self, world, log, begin):
        world.opencode().prompt()
        world.wait(1)
        assert all(session.detection_gaps for session in world.tracker.sessions.values())
        begin()
        assert not any(session.detection_gaps for session in world.tracker.sessions.values())


class TestVersion2:
    @pytest.fixture
    def agent(self, world, log):
        agent = OpenCode2(world)
        agent.prompt()
        log.starts("git", "write-tree")
        agent.call("shell", command='make "all"')
        return agent

    def test_a_command_that_has_not_started_awaits_approval(self, world, log, agent):
        world.wait(5)
        assert previews(world) == ['make "all"']
        log.starts("/bin/bash", "-c", "another session's")
        world.wait(1)
        assert len(world.shown) == 1
        log.starts("/bin/bash", "-c", 'make "all"')
        world.wait(1)
        assert (world.alerts, world.shown) == (["approval"], [])

    @pytest.mark.parametrize("command", ['make "all"', "rewritten by a plugin"])
    def test_an_allowed_command_is_never_listed_as_waiting(self, world, log, agent, command):
        world.wait(0.9)
        assert world.rows[0]["state"] == "working"
        log.starts("/bin/bash", "-c", command)
        world.wait(60)
        assert (world.alerts, world.rows[0]["state"]) == ([], "working")

    def test_a_log_that_is_not_being_kept_proves_nothing(self, world, log):
        log.starts("git", "write-tree")
        world.wait(5)
        agent = OpenCode2(world)
        agent.prompt()
        agent.call("shell", command="make")
        world.wait(60)
        assert world.alerts == []

    def test_nor_does_one_of_which_a_part_was_skipped(self, world, log, agent):
        world.wait(0.6)
        log.starts("/bin/bash", "-c", 'make "all"')
        log.append(log.line("filler") * 50_000)
        world.wait(60)
        assert world.alerts == []


def test_no_text_of_the_log_is_kept_and_its_memory_is_bounded(log):
    for number in range(3000):
        log.write(f"process session.id=ses_{number}")
        log.starts("/bin/bash", "-c", "secret")
    for _ in range(100):
        log.asks("edit")
        log.write("formatting file=/secret")
    contents = Contents(log.path.read_text(), "opencode.log", 0)
    steps, starts = parsers.STEPS.parse(contents, None), parsers.STARTS.parse(contents, None)
    assert (len(steps), len(steps["ses_2999"].requests), len(starts)) == (256, 64, 1024)
    assert "secret" not in repr((steps, starts))
