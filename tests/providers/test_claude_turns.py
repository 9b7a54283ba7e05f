"""When a Claude Code turn has really ended, and whose turn it was."""

import json
import uuid

import pytest

MINUTE = 60


def start(world, client="claude-desktop", *, status=False, version="2.1.358"):
    """A session that has just been prompted. With no `status`, its entry has none."""
    claude = world.claude(entrypoint=client)
    plain = claude.record
    claude.record = lambda kind, **fields: plain(kind, **fields) | {"version": version}
    if not status:
        claude.register(None, statusUpdatedAt=None, version=version)
        claude.register = lambda *_, **__: None
    claude.prompt()
    world.wait(1)
    return claude


def use(claude, tool, **outcome):
    claude.call(tool)
    claude.result(**outcome)


def receive(claude, text, **fields):
    claude.append(claude.record("user", message={"content": text}, **fields))


def answer(claude, text="Done here.", reason="end_turn", tokens=None, name=None):
    record = claude.message(reason, {"type": "text", "text": text})
    record["message"] |= {"usage": {"output_tokens": tokens}} | ({"id": name} if name else {})
    claude.append(record)


def subagent(world, claude, name):
    child = world.claude(registry=False)
    child.transcript = claude.transcript.with_suffix("") / f"subagents/agent-{name}.jsonl"
    return child


def report(task):
    return f"<task-notification><task-id>{task}</task-id><status>ok</status></task-notification>"


def is_silent_for(world, seconds):
    before = list(world.alerts)
    world.wait(seconds)
    return world.alerts == before


STARTS = {
    "agent": {"status": "async_launched", "agentId": "t1"},
    "workflow": {"status": "async_launched", "taskId": "t1"},
    "remote agent": {"status": "remote_launched", "taskId": "t1"},
    "resumed agent": {"success": True, "resumedAgentId": "t1"},
    "agent resumed in words": {"message": "It was resumed in the background. See /tasks/t1.output"},
}
ENDS = {
    "report": lambda claude: receive(claude, report("t1")),
    "report among others": lambda claude: receive(
        claude, [{"type": "text", "text": report(task)} for task in ("t0", "t1")]
    ),
    "report in mid-turn": lambda claude: claude.append(
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": report("t1")}}
    ),
    "stop": lambda claude: use(claude, "TaskStop", task_id="t1", task_type="local_agent"),
    "stop with no outcome": lambda claude: (claude.call("TaskStop", task_id="t1"), claude.result()),
    "fetch": lambda claude: use(claude, "TaskOutput", task={"task_id": "t1", "status": "failed"}),
    "kill": lambda claude: claude.append(claude.record("system", subtype="agents_killed")),
}


class TestBackgroundWork:
    @pytest.mark.parametrize(
        ("begun", "ended"), [*((s, "report") for s in STARTS), *(("workflow", e) for e in ENDS)]
    )
    @pytest.mark.parametrize("client", ["cli", "claude-desktop"])
    def test_it_is_followed_through_a_prompt_to_its_end(self, world, client, begun, ended):
        claude = start(world, client)
        use(claude, "Agent", **STARTS[begun])
        claude.finish()
        world.wait(10)
        claude.prompt("How is it going?")
        use(claude, "TaskOutput", task={"task_id": "t1", "status": "running"})
        claude.finish()
        world.wait(2 * MINUTE)
        assert (world.alerts, world.rows[0]["state"]) == ([], "working")
        claude.prompt("And now?")
        ENDS[ended](claude)
        claude.finish()
        world.wait()
        assert world.alerts == ["finished"]

    def test_the_last_of_two_reports_ends_the_turn(self, world):
        claude = start(world)
        for task in ("t1", "t2"):
            use(claude, "Agent", status="async_launched", agentId=task)
        for task in ("t2", "t1"):
            claude.finish()
            claude.append(claude.record("queue-operation", content=report(task)))
            assert is_silent_for(world, 10)
            receive(claude, report(task))
        claude.finish()
        assert not is_silent_for(world, 3)

    def test_work_that_never_reports_is_not_awaited_for_ever(self, world):
        claude = start(world)
        use(claude, "Agent", **STARTS["agent"])
        claude.finish()
        assert is_silent_for(world, 14 * MINUTE)
        assert not is_silent_for(world, 2 * MINUTE)

    def test_an_agent_is_awaited_while_it_writes_and_briefly_once_it_has_answered(self, world):
        claude = start(world)
        child = subagent(world, claude, "t1")
        use(claude, "Agent", **STARTS["agent"])
        claude.finish()
        for _ in range(3):
            use(child, "Read")
            assert is_silent_for(world, 10 * MINUTE)
        answer(child)
        assert not is_silent_for(world, 2 * MINUTE)

    @pytest.mark.parametrize("has_answered", [False, True])
    def test_work_that_was_given_up_holds_no_later_turn_back(self, world, has_answered):
        claude = start(world)
        use(claude, "Agent", **STARTS["agent"])
        if has_answered:
            answer(subagent(world, claude, "t1"))
        claude.finish()
        world.wait(16 * MINUTE)
        claude.prompt()
        claude.finish()
        assert not is_silent_for(world, 3)

    def test_an_agent_that_waits_for_agents_of_its_own_is_not_over(self, world):
        claude = start(world)
        use(claude, "Agent", **STARTS["agent"])
        claude.finish()
        child = subagent(world, claude, "t1")
        use(child, "Agent", status="async_launched", agentId="t2")
        answer(child)
        subagent(world, claude, "t2").call("Bash")
        assert is_silent_for(world, 10 * MINUTE)

    @pytest.mark.parametrize("delivery", ["report", "report in mid-turn"])
    def test_a_report_that_was_queued_before_a_resume_does_not_end_it(self, world, delivery):
        claude = start(world)
        use(claude, "Agent", **STARTS["agent"])
        for resumed in (True, False):
            claude.append(
                claude.record("queue-operation", operation="enqueue", content=report("t1"))
            )
            if resumed:
                use(claude, "SendMessage", **STARTS["resumed agent"])
            claude.append(
                claude.record("queue-operation", operation="remove", content=report("t1"))
            )
            ENDS[delivery if resumed else "report"](claude)
            claude.finish()
            assert is_silent_for(world, 10) is resumed

    def test_work_from_before_the_last_prompt_is_still_known_after_a_restart(self, world):
        claude = start(world)
        use(claude, "Agent", **STARTS["agent"])
        use(claude, "Read", file="x" * 2**17)
        claude.finish()
        claude.prompt("How is it going?")
        world.start()
        world.wait(5)
        claude.finish()
        assert is_silent_for(world, 2 * MINUTE)
        ENDS["report"](claude)
        claude.finish()
        assert not is_silent_for(world, 3)

    def test_work_dies_with_its_process(self, world):
        claude = start(world)
        use(claude, "Agent", **STARTS["agent"])
        claude.finish()
        claude.exit()
        assert is_silent_for(world, 30)
        again = world.claude(entrypoint="claude-desktop", session=claude.id)
        again.register(None)
        again.append(again.record("user", message={"content": "Go on"}), *again.ending())
        assert not is_silent_for(world, 3)

    def test_what_was_in_doubt_is_no_news_once_the_session_is_resumed(self, world):
        claude = start(world, "cli", version="2.1.104")
        answer(claude, "I will write the whole file again.", None, 1)
        claude.exit()
        world.wait(10)
        world.claude(session=claude.id).register(None)
        assert is_silent_for(world, 5 * MINUTE)

    def test_a_card_raised_by_silence_outlasts_the_apps_housekeeping(self, world):
        claude = start(world)
        use(claude, "Agent", **STARTS["agent"])
        claude.finish()
        world.wait(16 * MINUTE)
        claude.exit()
        world.wait(15)
        assert len(world.shown) == 1

    def test_its_own_count_ends_what_it_counted_before(self, world):
        claude = start(world, "cli")
        use(claude, "Workflow", **STARTS["workflow"])
        said, closing = claude.ending()
        claude.append(said, closing | {"pendingWorkflowCount": 1})
        assert is_silent_for(world, 10)
        receive(claude, "A report in a new form", origin={"kind": "task-notification"})
        claude.finish()
        assert not is_silent_for(world, 3)

    def test_a_monitor_is_mentioned_and_not_awaited(self, world):
        claude = start(world)
        use(claude, "Monitor", taskId="m1", timeoutMs=0)
        use(claude, "TaskUpdate", taskId="7", status=["of", "another", "type"])
        claude.finish()
        world.wait()
        assert (world.shown[0].need.background, world.skipped) == (True, 0)


class TestOlderVersions:
    @pytest.mark.parametrize("client", ["cli", "", "claude-vscode"])
    @pytest.mark.parametrize(
        ("reason", "tokens", "within"), [("end_turn", 1, 3), (None, 40, 3), (None, None, 4.5)]
    )
    def test_an_answer_ends_the_turn_with_no_closing(self, world, client, reason, tokens, within):
        answer(start(world, client, version="2.0.50"), reason=reason, tokens=tokens)
        assert not is_silent_for(world, within)

    @pytest.mark.parametrize(
        ("version", "end", "tokens", "pause"),
        [
            ("2.0.50", ".", None, 3.5),
            ("2.0.50", ".", 2, 40),
            ("2.0.50", ":", None, 40),
            ("2.1.39", ":", 12, 40),
            ("2.1.39", ":**", 45, 40),
            ("2.1.104", ".", None, 40),
        ],
    )
    def test_words_before_a_call_are_no_answer(self, world, version, end, tokens, pause):
        claude = start(world, "", version=version)
        answer(claude, f"I will write the whole file again{end}", None, tokens, name="m1")
        world.wait(pause)
        call = claude.message(None, {"type": "tool_use", "id": "c1", "name": "Write"})
        claude.append(call | {"message": call["message"] | {"id": "m1"}})
        answer(claude, "That should do it.", None, 90, name="m1")
        world.wait(2 * MINUTE)
        assert (world.alerts, world.rows[0]["state"]) == ([], "working")

    @pytest.mark.parametrize("shown_by", [answer, lambda claude: use(claude, "Read")])
    def test_a_session_that_has_shown_a_reason_waits_for_one(self, world, shown_by):
        claude = start(world, "cli", version="2.1.80")
        shown_by(claude)
        claude.prompt()
        answer(claude, "I have read enough. Now for the split.", None, 64)
        assert is_silent_for(world, 40)
        use(claude, "Write")
        answer(claude)
        assert not is_silent_for(world, 3)

    def test_an_answer_that_may_be_half_written_is_believed_after_a_minute(self, world):
        answer(start(world, "", version="2.1.29"), "The total is rounded once now.", None, 1)
        assert is_silent_for(world, 55)
        assert not is_silent_for(world, 20)

    def test_a_version_that_counts_no_tokens_is_believed_within_seconds(self, world):
        claude = start(world, "", version="2.1.29")
        use(claude, "Read")
        answer(claude, "The total is rounded once now.", None, 1)
        assert not is_silent_for(world, 4.5)

    def test_a_shell_command_leaves_it_idle(self, world):
        claude = start(world, "cli", version="2.1.104")
        answer(claude)
        world.wait()
        receive(claude, "<bash-input>ls</bash-input>")
        receive(claude, "<bash-stdout>cart.py</bash-stdout>")
        world.wait(10 * MINUTE)
        assert (world.shown, world.rows[0]["state"]) == ([], "idle")


def test_a_session_known_to_have_stop_hooks_waits_for_them(world):
    claude = start(world, "claude-vscode")

    def hooks_end():
        claude.append(claude.record("system", subtype="stop_hook_summary"))

    answer(claude)
    hooks_end()
    world.wait()
    claude.prompt()
    answer(claude)
    assert is_silent_for(world, 20)
    receive(claude, "Stop hook feedback: run the tests", isMeta=True)
    hooks_end()
    answer(claude)
    assert is_silent_for(world, 20)
    hooks_end()
    assert not is_silent_for(world, 3)


@pytest.mark.parametrize("end", ["met", "cleared"])
def test_a_goal_holds_answers_back_for_as_long_as_it_is_unmet(world, end):
    claude = start(world, "claude-vscode")

    def goal(**status):
        claude.append(claude.record("attachment", attachment={"type": "goal_status", **status}))
        if "sentinel" not in status:
            claude.append(claude.record("system", subtype="stop_hook_summary", hookCount=1))

    goal(met=False, sentinel=True)
    for _ in range(2):
        answer(claude)
        assert is_silent_for(world, 20)
        receive(claude, "Stop hook feedback: no tests yet", isMeta=True)
        goal(met=False)
    if end == "met":
        answer(claude)
        goal(met=True)
        assert not is_silent_for(world, 3)
    else:
        goal(met=True, sentinel=True)
    world.wait(10)
    claude.prompt()
    answer(claude)
    assert not is_silent_for(world, 3)


def test_an_error_that_it_tells_itself_to_get_past_is_not_final(world):
    claude = start(world)
    claude.fail("API Error: The response exceeded the output token maximum.")
    receive(claude, "Your response was cut off. Go on from there.", isMeta=True)
    world.wait(30)
    claude.finish()
    world.wait()
    assert world.alerts == ["finished"]


class TestComingBack:
    @pytest.mark.parametrize("status", [False, True])
    def test_a_local_command_answers_but_does_not_end_a_turn(self, world, status):
        claude = start(world, "cli", status=status)
        command = claude.record("system", subtype="local_command")
        claude.append(command)
        world.wait()
        assert world.rows[0]["state"] == "working"
        claude.finish()
        world.wait()
        claude.append(claude.record("system", subtype="local_command"))
        world.wait()
        assert (world.alerts, world.shown, world.rows[0]["state"]) == (["finished"], [], "idle")

    @pytest.mark.parametrize(("after", "cards"), [(0.1, 1), (6, 0)])
    def test_a_menu_answers_unless_it_opened_by_itself(self, world, after, cards):
        claude = start(world, "cli", status=True)
        claude.finish()
        world.wait(after)
        claude.register("waiting", "dialog open")
        world.wait()
        assert len(world.shown) == cards

    @pytest.mark.parametrize("status", [False, True])
    @pytest.mark.parametrize("how", ["close", "exit"])
    def test_the_desktop_app_ending_a_process_is_no_answer(self, world, status, how):
        claude = start(world, status=status)
        claude.finish()
        world.wait()
        getattr(claude, how)()
        world.wait(15)
        again = world.claude(entrypoint="claude-desktop", session=claude.id)
        world.wait(15)
        assert (len(world.shown), world.named("withdrawn")) == (1, [])
        again.prompt()
        world.wait()
        assert world.shown == []

    def test_a_dialog_goes_with_its_process_even_in_the_desktop_app(self, world):
        claude = start(world)
        claude.call("AskUserQuestion")
        world.wait()
        claude.close()
        world.wait()
        assert (world.alerts, world.shown) == (["question"], [])


def tick(world, claude, end, *, older=False):
    claude.register("busy")
    world.wait(1)
    claude.append(claude.record("system", subtype="scheduled_task_fire"))
    marks = {} if older else {"isMeta": True, "promptSource": "system", "turnOrigin": "scheduled"}
    receive(claude, "Look at the build", **marks)
    world.wait(6)
    claude.fail() if end is None else claude.finish(end)
    world.wait(MINUTE)


class TestTurnsThatNobodyBegan:
    @pytest.mark.parametrize("older", [False, True])
    @pytest.mark.parametrize("status", [False, True])
    def test_a_timer_sounds_once_until_the_person_speaks(self, world, status, older):
        claude = start(world, "cli", status=status)
        for spoken in (1, 2):
            claude.finish("I will keep looking.")
            world.wait(10)
            tick(world, claude, "Tick 0", older=older)
            withdrawals = len(world.named("withdrawn"))
            for n in (1, 2):
                tick(world, claude, f"Tick {n}", older=older)
                assert [member.need.preview for member in world.shown] == [f"Tick {n}"]
            assert (len(world.alerts), len(world.named("withdrawn"))) == (2 * spoken, withdrawals)
            claude.prompt("Go on")

    def test_a_timers_failure_is_news_but_only_once(self, world):
        claude = start(world, "cli", status=True)
        for end in ("Fine.", None, None):
            tick(world, claude, end)
        assert world.alerts == ["finished", "error"]

    def test_a_restart_between_ticks_makes_no_sound(self, world):
        claude = start(world, "cli", status=True)
        for n in range(3):
            tick(world, claude, f"Tick {n}")
            world.start()
        assert (world.alerts, world.shown[0].need.preview) == (["finished"], "Tick 2")

    @pytest.mark.parametrize("unread", [False, True])
    def test_another_sessions_message_raises_no_alert_and_ends_none(self, world, unread):
        claude = start(world, "cli")
        claude.finish() if unread else receive(claude, "[Request interrupted by user]")
        world.wait(10)
        receive(claude, "Which branch?", origin={"kind": "peer"}, isMeta=True)
        world.wait(10)
        claude.finish("On main.")
        world.wait(10)
        assert (len(world.alerts), len(world.shown)) == (unread, unread)


def event(line, task="m1", status=""):
    inside = f"<task-id>{task}</task-id>{status}<event>{line}</event>"
    return f"<task-notification>{inside}</task-notification>"


def wake(world, claude, text, said, meanwhile=lambda claude: None):
    claude.append(claude.record("queue-operation", content=text))
    claude.register("busy")
    world.wait(1)
    receive(claude, text, origin={"kind": "task-notification"})
    meanwhile(claude)
    world.wait(3)
    claude.finish(said)
    world.wait(30)


EXPIRY = event("[Monitor expired after 5m with no events delivered.]")
MONITOR_ENDS = {
    "its stream": (report("m1"),),
    "with a last line": (event("ok", status="<status>completed</status>"),),
    "expiry": (EXPIRY,),
    "stopped by the model": (event("ok"), lambda claude: use(claude, "TaskStop", task_id="m1")),
    "during progress": (
        event("ok"),
        lambda claude: claude.append(
            {"type": "attachment", "attachment": {"type": "queued_command", "prompt": report("m1")}}
        ),
    ),
    "a command beside it": (event("ok") + report("b1"),),
}


@pytest.mark.parametrize("status", [False, True])
class TestMonitors:
    @pytest.fixture
    def claude(self, world, status):
        claude = start(world, "cli", status=status)
        use(claude, "Monitor", taskId="m1", timeoutMs=300_000)
        claude.finish("I am watching.")
        world.wait(10)
        return claude

    @pytest.mark.parametrize("end", MONITOR_ENDS)
    def test_progress_is_silent_and_the_end_alerts(self, world, claude, end):
        for line in ("Step 1", "<status>2</status>"):
            wake(world, claude, event(line), "Still going.")
        assert (world.alerts, world.named("withdrawn")) == (["finished"], [])
        assert [member.need.preview for member in world.shown] == ["Still going."]
        text, *meanwhile = MONITOR_ENDS[end]
        wake(world, claude, text, "It has passed.", *meanwhile)
        assert (len(world.alerts), world.shown[0].need.preview) == (2, "It has passed.")

    def test_one_that_is_started_again_has_not_ended(self, world, claude):
        wake(world, claude, EXPIRY, "Again.", lambda c: use(c, "Monitor", taskId="m2", timeoutMs=1))
        assert world.alerts == ["finished"]
        wake(world, claude, report("m2"), "It has passed.")
        assert world.alerts == ["finished"] * 2

    def test_progress_raises_no_card_after_the_person_has_been_there(self, world, claude):
        claude.append(claude.record("system", subtype="local_command"))
        wake(world, claude, event("Step 1"), "Still going.")
        assert (world.alerts, world.shown) == (["finished"], [])


class Team:
    """A lead whose entry stays busy, and which closes no turn."""

    def __init__(self, world, *names):
        self.world, self.lead = world, start(world, "cli", status=True)
        self.file = world.home / ".claude/teams/review/config.json"
        self.config = {"name": "review", "leadSessionId": self.lead.id}
        self.config["leadProcess"] = {"pid": self.lead.process.pid}
        self.mates = {name: self.spawn(name) for name in names}
        self.write(**dict.fromkeys(names, True))
        answer(self.lead, "They are on it.")

    def spawn(self, name):
        use(self.lead, "Agent", status="teammate_spawned", name=name, is_splitpane=True)
        mate = self.world.claude(registry=False)
        plain = mate.record
        mate.record = lambda kind, **f: plain(kind, teamName="review", agentName=name, **f)
        receive(mate, '<teammate-message teammate_id="team-lead">Review it</teammate-message>')
        return mate

    def write(self, **active):
        members = [{"name": n, "backendType": "tmux", "isActive": on} for n, on in active.items()]
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_text(
            json.dumps(self.config | {"members": [{"name": "team-lead"}, *members]})
        )
        self.lead.date(self.file)

    def rests(self, name):
        self.mates[name].finish()
        note = '{"type":"idle_notification"}'
        receive(self.lead, f'<teammate-message teammate_id="{name}">\n{note}\n</teammate-message>')
        answer(self.lead, f"{name} is done.")


class TestTeams:
    @pytest.mark.parametrize("has_file", [False, True])
    def test_the_lead_alerts_once_when_its_last_teammate_rests(self, world, has_file):
        team = Team(world, "taxes", "fees")
        for name, active in (("fees", True), ("taxes", False)):
            team.write(taxes=active, fees=False) if has_file else team.file.unlink(missing_ok=True)
            team.rests(name)
            world.wait(30)
        assert [(m.session.id, m.need.preview) for m in world.shown] == [
            (team.lead.id, "taxes is done.")
        ]
        assert world.alerts == ["finished"]

    @pytest.mark.parametrize("members", [{"taxes": False}, {"fees": False}])
    def test_a_teammate_may_rest_or_leave_without_a_word(self, world, members):
        team = Team(world, "taxes")
        assert is_silent_for(world, 30)
        team.write(**members)
        assert is_silent_for(world, 3), "its report may be on the way"
        assert not is_silent_for(world, 1.5)

    def test_a_teammate_that_another_woke_is_awaited(self, world):
        team = Team(world, "taxes", "fees")
        team.rests("fees")
        team.rests("taxes")
        team.write(taxes=False, fees=True)
        assert is_silent_for(world, MINUTE)

    def test_a_teammate_is_awaited_while_it_writes_and_not_once_its_pane_is_killed(self, world):
        team = Team(world, "taxes")
        for _ in range(3):
            use(team.mates["taxes"], "Read")
            assert is_silent_for(world, 10 * MINUTE)
        assert not is_silent_for(world, 6 * MINUTE)

    def test_a_teammate_whose_pane_was_killed_holds_no_later_turn_back(self, world):
        lead = Team(world, "taxes").lead
        world.wait(16 * MINUTE)
        lead.prompt()
        answer(lead)
        assert not is_silent_for(world, 3)

    @pytest.mark.parametrize("members", [("taxes", "fees"), ("taxes",)])
    def test_rewriting_the_file_of_a_team_at_rest_leaves_the_card_up(self, world, members):
        team = Team(world, "taxes", "fees")
        team.write(taxes=False, fees=False)
        world.wait(10)
        team.write(**dict.fromkeys(members, False))
        world.wait(10)
        assert (world.alerts, len(world.shown), world.named("withdrawn")) == (["finished"], 1, [])

    def test_the_lead_is_still_known_after_clear_and_a_restart(self, world):
        team = Team(world, "taxes")
        team.write(taxes=False)
        lead = team.lead
        lead.id = str(uuid.uuid4())
        lead.transcript = lead.transcript.with_stem(lead.id)
        lead.register("busy", sessionId=lead.id)
        world.start()
        lead.prompt()
        answer(lead)
        world.wait()
        assert [member.session.id for member in world.shown] == [lead.id]

    @pytest.mark.parametrize("damage", ["", '{"members": 7}', "[]"])
    def test_a_damaged_file_changes_nothing(self, world, damage):
        team = Team(world, "taxes")
        world.wait(1)
        team.rests("taxes")
        team.file.write_text(damage)
        assert is_silent_for(world, 30)

    def test_a_lead_with_no_status_awaits_a_teammate_in_its_own_process(self, world):
        lead = start(world, "cli")
        note = (
            '<teammate-message teammate_id="taxes">{"type":"idle_notification"}</teammate-message>'
        )
        use(lead, "Agent", status="teammate_spawned", name="taxes", is_splitpane=False)
        for _ in range(2):
            answer(lead)
            assert is_silent_for(world, 2 * MINUTE)
            receive(lead, note)
            answer(lead)
            assert not is_silent_for(world, 3)
            lead.prompt("Ask again")
            use(lead, "SendMessage", routing={"target": "@taxes"})

    def test_a_teammate_is_a_subagent_until_the_person_speaks_to_it(self, world):
        mate = Team(world, "taxes").mates["taxes"]
        mate.finish()
        assert is_silent_for(world, 10)
        mate.prompt("Look at the fees too")
        mate.finish()
        world.wait()
        assert [member.session.id for member in world.shown] == [mate.id]
