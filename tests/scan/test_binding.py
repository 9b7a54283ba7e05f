"""Sessions and their processes: exits, kills, closed panes, crashes and terminals' titles."""

import json
import sys
import time
from contextlib import closing

import pytest

from tests.providers.test_pi import Pi
from tests.support.gemini import ASKING, READY, WORKING, Gemini
from tests.support.world import World
from tests.support.writing import append, rewrite
from yourturn.sources.reports import Reports
from yourturn.system import processes

if sys.platform != "linux":
    pytest.skip("a process is named after its link on Linux", allow_module_level=True)

from tests.support.terminals import Terminal


@pytest.fixture
def world(home):
    """Its clock is a minute ahead, so that every process began well before any prompt."""
    with World(
        home, ["claude", "gemini", "pi", "cursor", "opencode"], now=time.time() + 60
    ) as world:
        yield world


@pytest.fixture
def terminal(world, monkeypatch):
    """Other tests' stand-ins may run meanwhile, so only this one's are listed."""
    own, names = set(), processes.names
    monkeypatch.setattr(processes, "names", lambda: {p: n for p, n in names().items() if p in own})

    def start(name, *arguments, folder="shop", **options):
        made = Terminal(world.home, name, world.home / "code" / folder, *arguments, **options)
        own.add(made.pid)
        return world.enter_context(closing(made))

    return start


def prompted(world, agent=None):
    agent = agent or Pi(world)
    agent.entry("message", message={"role": "user", "content": "Fix the cart"})
    world.wait(1)
    return agent


def finish(world, agent, *workers):
    for worker in workers:
        worker.work()
    agent.stop("stop", content=[{"text": "Fixed."}])
    world.wait(4)
    return agent


def turn(world, *workers, agent=None):
    return finish(world, prompted(world, agent), *workers)


def cards(world):
    world.wait(2)
    return {member.session.id for member in world.shown}


@pytest.mark.parametrize("leave", [Terminal.kill, Terminal.hang_up])
@pytest.mark.parametrize("deaf", [False, True], ids=["", "outliving its terminal"])
def test_a_card_goes_with_its_process_or_its_pane(world, terminal, leave, deaf):
    own = terminal("pi", deaf=deaf)
    pi = turn(world, own)
    assert (cards(world), world.shown[0].session.process.pid) == ({pi.id}, own.pid)
    leave(own)
    assert cards(world) == set()
    assert world.named("withdrawn")[0]["reason"] == "closed"


def test_with_no_process_in_sight_the_files_alone_decide(world, terminal):
    others = terminal("pi", folder="blog"), terminal("vim"), terminal("pi", "-p")  # Begun long ago.
    pi = turn(world)
    for other in others:
        other.kill()
    assert (cards(world), world.rows[0]["alive"]) == ({pi.id}, None)


def test_of_two_in_one_folder_the_one_that_worked_has_the_session(world, terminal):
    one, other = terminal("pi"), terminal("pi")
    first, second = turn(world, one), turn(world, other)
    assert cards(world) == {first.id, second.id}
    one.kill()
    assert cards(world) == {second.id}


def test_a_neighbours_idle_output_does_not_win_a_turn_that_was_measured_too_late(world, terminal):
    one, other = terminal("pi"), terminal("pi")
    first, second = turn(world, one), prompted(world)
    one.work(16)
    finish(world, second)
    assert cards(world) == {first.id, second.id}
    one.kill()
    assert cards(world) == {second.id}
    other.kill()
    assert cards(world) == set()


def test_output_says_nothing_where_every_terminal_draws_the_daemons_turn(world, terminal):
    terminal("opencode", "serve", "--service", folder="blog", tty=False)
    opencode = world.opencode()
    own, neighbour = (terminal("opencode", f"--session={opencode.id}") for _ in range(2))
    opencode.prompt()
    world.wait(1)
    neighbour.work()
    opencode.finish()
    world.wait()
    neighbour.kill()
    assert cards(world) == {opencode.id}
    own.kill()
    assert cards(world) == set()


def test_after_two_turns_at_once_the_cards_stay_until_both_processes_have_gone(world, terminal):
    one, other = terminal("pi"), terminal("pi")
    first, second = prompted(world), prompted(world)
    finish(world, first, one)
    finish(world, second)
    other.kill()
    assert cards(world) == {first.id, second.id}
    one.kill()
    assert cards(world) == set()


def test_a_resumed_session_is_bound_afresh(world, terminal):
    pi = turn(world, old := terminal("pi"))
    turn(world, new := terminal("pi"), agent=pi)
    old.kill()
    assert cards(world) == {pi.id}
    new.kill()
    assert cards(world) == set()


def test_a_session_that_writes_after_its_supposed_process_ended_goes_on(world, terminal):
    neighbour, pi = terminal("pi"), prompted(world)
    neighbour.kill()
    world.wait(15)
    assert cards(world) == set()
    assert finish(world, pi).id in cards(world)


def test_a_terminal_that_goes_on_to_another_session_leaves_the_finished_turn(world, terminal):
    own = terminal("pi")
    turn(world, own)
    second = prompted(world)
    assert cards(world) == set()
    assert finish(world, second, own).id in cards(world)


@pytest.mark.parametrize("has_neighbour", [False, True])
def test_a_run_that_looks_interactive_and_exits_with_its_answer_is_silent(
    world, terminal, has_neighbour
):
    if has_neighbour:
        terminal("pi")
    world.now -= 58  # So that the next process begins just before its prompt.
    world.start()
    own, pi = terminal("pi"), prompted(world)
    pi.stop("stop", content=[{"text": "Fixed."}])
    world.wait(0.6)
    own.kill()
    world.wait(10)
    assert world.alerts == []


def test_a_run_that_only_its_command_line_shows_to_be_headless_is_silent(world, terminal):
    world.now -= 58
    world.start()
    terminal("gemini", "-p", "Fix the cart")
    (gemini := Gemini(world.home, lambda: world.now)).prompt(typed=False)
    world.wait()
    gemini.say()
    world.wait(10)
    assert (world.alerts, world.named("pending")) == ([], [])
    assert [session.driver for session in world.tracker.sessions.values()] == ["program"]


def test_a_kill_while_no_monitor_runs_takes_the_card_too(world, terminal):
    one, other = terminal("pi"), terminal("pi")
    turn(world, one)
    second = turn(world, other)
    world.stop()
    one.kill()
    world.start()
    assert (cards(world), len(world.named("delivered", "folded"))) == ({second.id}, 2)


def test_a_damaged_file_of_bindings_costs_no_card(world, terminal):
    pi = turn(world, terminal("pi"))
    world.stop()
    (world.home / "bindings.json").write_text('{"pi": [')
    world.start()
    assert cards(world) == {pi.id}


def test_a_process_that_cannot_be_inspected_keeps_the_card(world, terminal, monkeypatch):
    seen, hidden, details = terminal("pi"), terminal("pi", folder="blog"), processes.details

    def refusing(pid):
        return details(pid)._replace(cwd="") if pid == hidden.pid else details(pid)

    monkeypatch.setattr(processes, "details", refusing)
    pi = turn(world, seen, hidden)
    seen.kill()
    assert cards(world) == {pi.id}


def test_a_reported_process_ends_a_watched_session_whose_files_are_newer(world, terminal):
    (folder := world.home / "reports").mkdir()
    world.sources = lambda: [Reports(folder)]
    world.start()
    own, pi = terminal("wrapper"), prompted(world)
    report = {"version": 1, "provider": "pi", "session": pi.id, "state": "working"}
    process = {"pid": own.pid, "start_ticks": processes.identify(own.pid).start_ticks}
    times = {"at": world.now, "since": world.now}
    (folder / "pi.json").write_text(
        json.dumps(report | times | {"project": "", "process": process})
    )
    world.wait(2)
    assert finish(world, pi).id in cards(world)
    own.kill()
    assert cards(world) == set()


@pytest.mark.parametrize(
    ("arguments", "program", "stays"),
    [((), "sh", True), (("--standalone",), "sh", False), ((), "bash", False)],
    ids=["its own", "unused", "another version's"],
)
def test_a_daemon_keeps_a_dialog_open_after_its_terminal(
    world, terminal, arguments, program, stays
):
    terminal("opencode", "serve", "--service", folder="blog", tty=False, program=program)
    opencode = world.opencode()
    own = terminal("opencode", f"--session={opencode.id}", *arguments)
    opencode.prompt()
    world.wait(1)
    opencode.step(opencode.command())
    world.wait()
    assert cards(world) == {opencode.id}
    own.kill()
    assert len(cards(world)) == stays


def test_of_two_terminals_that_worked_alike_the_one_whose_title_names_it_has_it(world, terminal):
    opencode = world.opencode()
    one, other = (terminal("opencode", f"--session={opencode.id}") for _ in range(2))
    world.titles |= {one.pid: "OC | Cart total", other.pid: "OpenCode"}
    opencode.database.execute("UPDATE session SET title = 'Cart total'")
    opencode.prompt()
    world.wait(1)
    opencode.finish()
    world.wait()
    assert cards(world) == {opencode.id}
    one.kill()
    assert cards(world) == set()


def test_a_name_that_two_sessions_share_does_not_say_which_terminal_has_one(world, terminal):
    first, second = world.opencode(), world.opencode()
    one, other = (terminal("opencode", first.id, second.id) for _ in range(2))
    # The second terminal's title has yet to show its session's name.
    world.titles |= {one.pid: "OC | Cart total", other.pid: "OpenCode"}
    first.database.execute("UPDATE session SET title = 'Cart total'")
    for step in ("prompt", "finish"):
        for opencode in (first, second):
            getattr(opencode, step)()
        world.wait(1)
    world.wait()
    assert cards(world) == {first.id, second.id}
    one.kill()
    assert second.id in cards(world)
    other.kill()
    assert cards(world) == set()


def test_an_editors_chat_does_not_end_with_the_cli_beside_it(world, terminal):
    cli, editor = terminal("cursor-agent"), terminal("cursor", folder="blog", tty=False)
    folder = world.home / ".cursor/projects/shop"
    rewrite(world, folder / ".workspace-trusted", {"workspacePath": str(world.home / "code/shop")})
    path = folder / "agent-transcripts/one/one.jsonl"
    append(world, path, {"role": "user", "message": {"content": [{"type": "text", "text": "Hi"}]}})
    append(world, path, {"type": "turn_ended", "status": "success"})
    cli.kill()
    assert cards(world) == {"one"}
    editor.kill()
    assert cards(world) == set()


class TestCrash:
    @pytest.fixture
    def working(self, world, terminal):
        own, claude = terminal("claude"), world.claude()
        claude.adopt(own.pid)
        claude.prompt()
        world.wait()
        return own, claude

    def test_a_death_in_mid_turn_is_an_error_until_the_pane_closes(self, world, working):
        own, claude = working
        own.kill()
        world.wait(15)
        claude.claim.unlink()  # As the next start of any Claude Code does.
        world.wait()
        assert (world.alerts, world.shown[0].session.shell.pid) == (["error"], own.shell)
        world.start()
        assert (len(cards(world)), world.alerts) == (1, ["error"])
        own.hang_up()
        assert cards(world) == set()

    def test_a_resume_takes_its_card(self, world, terminal, working):
        own, claude = working
        own.kill()
        world.wait(15)
        claude.adopt(terminal("claude").pid)
        claude.register("idle")
        assert (world.alerts, cards(world)) == (["error"], set())

    def test_a_restart_that_meets_the_entry_before_the_transcript_keeps_its_card(
        self, world, working
    ):
        own, claude = working
        own.kill()
        world.wait(15)
        world.stop()
        away = claude.transcript.rename(world.home / "away")
        world.start()
        away.rename(claude.transcript)
        world.wait(3)
        assert (len(cards(world)), world.alerts) == (1, ["error"])

    def test_an_entry_that_an_earlier_crash_left_makes_no_exit_a_crash(
        self, world, terminal, working
    ):
        own, claude = working
        left, text = claude.claim, claude.claim.read_text()
        own.kill()
        world.wait(15)
        claude.adopt((resumed := terminal("claude")).pid)
        left.write_text(text)
        claude.prompt()
        world.wait()
        claude.claim.unlink()
        resumed.kill()
        world.wait(15)
        assert (world.alerts, cards(world)) == (["error"], set())

    def test_a_prompt_for_another_session_in_that_pane_takes_its_card(self, world, working):
        own, _ = working
        own.kill()
        world.wait(15)
        other = world.claude()
        other.adopt(own.start_again())
        other.prompt()
        assert (cards(world), world.alerts) == (set(), ["error"])

    def test_a_pane_that_the_person_closed_is_none(self, world, working):
        working[0].hang_up()
        world.wait(15)
        assert world.alerts == []

    def test_an_orderly_exit_is_none(self, world, working):
        own, claude = working
        claude.claim.unlink()
        own.kill()
        world.wait(15)
        assert world.alerts == []

    def test_a_kill_between_turns_is_none(self, world, working):
        own, claude = working
        claude.finish()
        world.wait()
        own.kill()
        world.wait(15)
        assert (world.alerts, world.shown) == (["finished"], [])

    def test_a_process_with_no_terminal_has_none(self, world, terminal):
        own, claude = terminal("claude", tty=False), world.claude()
        claude.adopt(own.pid)
        claude.prompt()
        world.wait()
        own.kill()
        world.wait(15)
        assert world.alerts == []

    def test_an_agent_that_records_no_exit_has_none(self, world, terminal):
        own, _ = terminal("pi"), prompted(world)
        own.kill()
        world.wait(15)
        assert (world.alerts, world.rows[0]["alive"]) == ([], False)


def begin(world, own):
    gemini = Gemini(world.home, lambda: world.now)
    world.titles[own.pid] = WORKING
    gemini.prompt()
    world.wait()
    return gemini


class TestTitles:
    @pytest.fixture
    def own(self, terminal):
        return terminal("gemini")

    @pytest.fixture
    def gemini(self, world, own):
        return begin(world, own)

    @pytest.fixture
    def asking(self, world, own, gemini):
        gemini.call("rm -r build")
        world.titles[own.pid] = ASKING
        world.wait(5)
        return gemini

    def test_a_dialog_alerts_with_its_command_and_goes_with_the_answer(self, world, own, asking):
        assert (world.alerts, world.shown[0].need.preview) == (["approval"], "rm -r build")
        assert world.shown[0].session.detection_gaps == ()
        world.titles[own.pid] = WORKING
        world.wait(1.1)
        assert (world.shown, world.rows[0]["state"]) == ([], "working")

    def test_an_answer_just_before_the_alert_is_read_in_time(self, world, own, gemini):
        gemini.call("rm -r build")
        world.titles[own.pid] = ASKING
        while not world.named("pending"):
            world.wait(0.05)
        world.wait(1.9)
        world.titles[own.pid] = WORKING
        world.wait()
        assert world.alerts == []

    def test_the_next_dialog_is_another_need_though_the_title_never_changed(self, world, asking):
        asking.call("rm -r build", status="success")
        asking.call("git push")
        world.wait(10)
        assert (world.alerts, world.shown[0].need.preview) == (["approval"] * 2, "git push")

    def test_of_several_calls_no_command_is_guessed(self, world, own, gemini):
        gemini.call("ls", "rm -r build")
        world.titles[own.pid] = ASKING
        world.wait(5)
        assert world.shown[0].need.preview == ""

    def test_a_restart_keeps_the_card_in_silence(self, world, asking):
        world.start()
        assert (cards(world), world.alerts) == ({asking.id}, ["approval"])

    def test_a_dialog_that_was_open_before_watching_began_is_found(self, world, own):
        world.stop()
        (gemini := Gemini(world.home, lambda: world.now)).prompt()
        gemini.call("rm -r build")
        world.titles[own.pid] = ASKING
        world.now += 30
        world.start()
        assert (cards(world), world.alerts) == ({gemini.id}, [])

    def test_a_title_outlives_its_process(self, world, own, asking):
        own.kill()
        assert cards(world) == set()

    def test_a_title_that_the_transcript_does_not_bear_out_is_ignored(self, world, own, gemini):
        world.titles[own.pid] = ASKING
        world.wait(10)
        assert world.alerts == []

    def test_working_holds_back_a_turn_that_a_hook_may_yet_continue(self, world, own, gemini):
        gemini.say()
        world.wait(30)
        assert (world.alerts, world.rows[0]["state"]) == ([], "working")
        world.titles[own.pid] = READY
        world.wait(4)
        assert world.alerts == ["finished"]

    def test_a_title_that_is_stuck_delays_a_turn_and_does_not_lose_it(self, world, gemini):
        gemini.say()
        world.wait(125)
        assert world.alerts == ["finished"]

    def test_an_escape_that_leaves_no_record_shows_in_the_title(self, world, own, gemini):
        world.titles[own.pid] = READY
        world.wait(3)
        assert (world.alerts, world.rows[0]["state"]) == ([], "idle")

    def test_with_no_title_to_read_the_session_says_what_it_cannot_show(self, world, own):
        (gemini := Gemini(world.home, lambda: world.now)).prompt()
        gemini.call("rm -r build")
        world.wait(10)
        (session,) = world.tracker.sessions.values()
        assert (world.alerts, [each.what for each in session.detection_gaps]) == ([], ["approval"])

    def test_two_turns_at_once_in_one_folder_each_have_their_own_title(self, world, terminal):
        one, other = terminal("gemini"), terminal("gemini")
        world.titles[other.pid] = READY
        first, second = begin(world, one), begin(world, other)
        first.call("sleep 60")
        second.call("git push")
        world.titles[other.pid] = ASKING
        world.wait(5)
        assert [(m.session.id, m.need.preview) for m in world.shown] == [(second.id, "git push")]

    @pytest.mark.parametrize(
        ("calls", "titles", "asking"),
        [
            ([0, 1], [ASKING, ASKING], [0, 1]),
            ([1], [ASKING, WORKING], [1]),
            ([0, 1], [ASKING, WORKING], []),
        ],
        ids=["both ask", "only one could", "either could"],
    )
    def test_of_two_prompted_at_one_moment_a_dialog_alerts_if_counting_tells_whose(
        self, world, terminal, calls, titles, asking
    ):
        terminals = terminal("gemini"), terminal("gemini")
        world.titles |= {each.pid: WORKING for each in terminals}
        agents = [Gemini(world.home, lambda: world.now) for _ in terminals]
        for agent in agents:
            agent.prompt()
        world.wait()
        for number in calls:
            agents[number].call("git push")
        world.titles |= {each.pid: title for each, title in zip(terminals, titles, strict=True)}
        world.wait(4)
        assert cards(world) == {agents[number].id for number in asking}
        world.titles |= {each.pid: WORKING for each in terminals}
        assert cards(world) == set()

    def test_a_card_outlasts_the_exit_of_a_neighbour_that_was_prompted_with_it(
        self, world, terminal
    ):
        one, other = terminal("gemini"), terminal("gemini")
        world.titles |= {one.pid: WORKING, other.pid: WORKING}
        agents = [Gemini(world.home, lambda: world.now) for _ in (one, other)]
        for agent in agents:
            agent.prompt()
        world.wait()
        for agent in agents:
            agent.say()
        world.wait(1)  # The titles are last read before they catch up with the files.
        world.titles |= {one.pid: READY, other.pid: READY}
        world.wait(5)
        assert cards(world) == {agent.id for agent in agents}
        other.kill()
        assert cards(world) == {agent.id for agent in agents}
        assert world.named("withdrawn") == []

    def test_an_editors_server_elsewhere_does_not_hide_a_dialog(self, world, terminal, own):
        terminal("gemini", "--acp", folder="blog", tty=False)
        begin(world, own).call("git push")
        world.titles[own.pid] = ASKING
        world.wait(5)
        assert world.alerts == ["approval"]

    def test_nothing_is_read_while_the_agent_is_at_rest(self, world, own, gemini):
        world.titles[own.pid] = READY
        gemini.say()
        world.wait(5)
        world.titles = None  # To read one would now fail.
        world.wait(60)
        assert (world.alerts, world.messages) == (["finished"], [])


@pytest.mark.parametrize(
    ("above", "script", "alerts"),
    [("zed", False, ["finished"]), ("zed", True, []), ("nightly-job", False, [])],
)
def test_a_run_with_no_claim_is_an_editors_if_no_script_could_be_its_author(
    world, terminal, above, script, alerts
):
    terminal("gemini", "--acp", above=above, tty=False)
    if script:
        terminal("gemini", "--prompt=hi")
    gemini = Gemini(world.home, lambda: world.now)
    gemini.log.write_text("[]")
    gemini.prompt(typed=False)
    world.wait()
    gemini.say()
    world.wait(4)
    assert world.alerts == alerts


@pytest.mark.parametrize(("beside", "client"), [(False, "editor"), (True, "terminal")])
def test_where_nothing_was_ever_typed_an_editors_server_alone_makes_it_the_editors(
    world, terminal, beside, client
):
    terminal("gemini", "--acp", above="zed", tty=False)
    if beside:
        terminal("gemini")
    gemini = Gemini(world.home, lambda: world.now)
    gemini.prompt(typed=False)
    world.wait()
    gemini.say()
    world.wait(4)
    assert not gemini.log.exists()
    assert (world.alerts, [each.session.client for each in world.shown]) == (["finished"], [client])
