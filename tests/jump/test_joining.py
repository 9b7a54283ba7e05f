"""Sessions that outlive their terminals: Claude Code's jobs, and the dialogs in Codex's daemon."""

import json

import pytest

from tests.jump.test_plans import FakeSystem, argvs, plan
from yourturn.jump import host_side, planner
from yourturn.jump.plan import Target, Targets
from yourturn.jump.system import ProcessInfo
from yourturn.model import Ancestor, Process, Session
from yourturn.providers.claude import registry
from yourturn.structs import replace
from yourturn.terms import Liveness, State

JOB = "1a2b3c4d"


def in_tmux(*panes, files=None, **environ):
    """Each pane is a command and a title. The pane %1 has the pid 1, and pid 7 has no window."""
    above, variables = (Ancestor(40, "tmux: server"),), {"TMUX": "/s,40,0"}
    procs = [
        ProcessInfo(
            n, f"t{n}", variables, above, tuple(command.split()), "/code/shop", started_at=n
        )
        for n, (command, _) in enumerate(panes, 1)
    ]
    listing = "".join(f"pane t{n} %{n} $0 {title}\n" for n, (_, title) in enumerate(panes, 1))
    client = ProcessInfo(8, "t8", ancestors=(Ancestor(41, "xterm"),))
    answers = {"tmux": f"{listing}client t8 %1 $0 8 0 attached\n", "wmctrl": "0x1  0 41 box t\n"}
    answers["xdotool"] = "1"
    return FakeSystem(
        "linux",
        ProcessInfo(7, argv=("codex", "app-server")),
        client,
        *procs,
        programs=["claude", "codex", "xterm", "xdotool"],
        answers=answers,
        files=files,
        **{"DISPLAY": ":0"} | environ,
    )


def outcome(made):
    first = argvs(made)[0]
    return made.label, first[-1] if first[0] == "tmux" else " ".join(first[2:])


def is_seen(before, after, provider="claude", **fields):
    """By a plan that was made `before`. The pane %1 is in view."""
    fields = {"liveness": Liveness.ALIVE, "process": Process(7), **fields}
    target = Target("local", provider, "abc", "/code/shop", "Cart total", **fields)
    return planner.is_seen(planner.plan(target, (), before), target, after)


class TestBackgroundSessions:
    ATTACH = ("Attach in new terminal", f"/bin/claude attach {JOB}")

    def found(self, *panes, parked=None, **fields):
        files = {"sessions/1.json": json.dumps({"parkedJobId": parked})}
        return plan(in_tmux(*panes, files=files), job=JOB, **fields)

    @pytest.mark.parametrize("name", [JOB, JOB[:5]])
    def test_the_terminal_that_is_attached_is_exact(self, name):
        made = self.found(("claude attach 99999999", ""), (f"claude attach {name}", ""))
        assert (outcome(made), made.exact) == (("Go to pane", "%2"), True)

    @pytest.mark.parametrize("liveness", [Liveness.ALIVE, Liveness.UNKNOWN])
    def test_with_none_a_new_one_attaches_even_before_the_first_prompt(self, liveness):
        made = self.found(("claude", "Cart total"), liveness=liveness)
        assert outcome(made) == self.ATTACH

    def test_with_no_display_the_command_is_offered_for_its_own_profile(self):
        made = plan(in_tmux(DISPLAY=""), job=JOB, profile="/work")
        assert made.steps == ()
        assert made.command == f"cd /code/shop && CLAUDE_CONFIG_DIR=/work claude attach {JOB}"

    @pytest.mark.parametrize(("command", "parked"), [("claude agents", None), ("claude", "ffff")])
    def test_any_agent_view_that_has_opened_it_is_exact(self, command, parked):
        made = self.found((command, "✳ Cart total"), parked=parked)
        assert (outcome(made), made.exact) == (("Go to pane", "%1"), True)

    def test_a_view_of_another_session_with_its_name_is_not_taken_for_it(self):
        assert outcome(self.found(("claude agents", "Cart total"), is_detached=True)) == self.ATTACH

    @pytest.mark.parametrize("title", ["1 awaiting input · claude agents", ""])
    def test_the_view_that_it_was_moved_from_is_tried_and_never_holds_it(self, title):
        made = self.found(("claude", title), parked=JOB, is_detached=True)
        assert (outcome(made), made.exact) == (("Try likely pane", "%1"), False)

    def test_that_view_is_left_alone_once_it_shows_another_session(self):
        made = self.found(("claude", "Feed dates"), parked=JOB, is_detached=True)
        assert outcome(made) == self.ATTACH

    @pytest.mark.parametrize(
        "viewer", [(f"claude attach {JOB}", ""), ("claude agents", "Cart total")]
    )
    def test_of_two_viewers_only_one_that_still_shows_it_can_hold_it(self, viewer):
        other = (f"claude attach {JOB}", "")
        showing, listing = (
            in_tmux(viewer, other),
            in_tmux(("claude agents", "claude agents"), other),
        )
        assert is_seen(showing, showing, job=JOB)
        assert not is_seen(showing, listing, job=JOB)
        assert is_seen(listing, showing, job=JOB)

    def test_a_viewer_with_no_window_has_no_say_in_whether_a_new_terminal_worked(self):
        system = in_tmux()
        system.procs[1] = ProcessInfo(1, "t1", argv=("claude", "attach", JOB))
        made = plan(system, job=JOB)
        assert (outcome(made), made.focus_pid) == (self.ATTACH, None)

    def test_a_host_says_that_an_agent_view_may_be_showing_its_list(self):
        system = in_tmux(files={"sessions/1.json": json.dumps({"parkedJobId": JOB})})
        system.procs[1] = ProcessInfo(1, "t1", {"HOME": "/"}, (Ancestor(4, "sshd"),), ("claude",))
        target = Target("local", "claude", "abc", "/gone", job=JOB)
        remote, can_change = host_side.describe_remote(
            host_side.plan(target, system), target, system
        )
        assert (["list of sessions" in x.caveat for x in remote.logins], can_change) == (
            [True],
            True,
        )

    def test_a_suspended_viewer_is_passed_over(self):
        system = in_tmux(*[(f"claude attach {JOB}", "")] * 2)
        system.suspended = [1]
        assert outcome(plan(system, job=JOB)) == ("Go to pane", "%2")

    def test_one_that_has_ended_is_resumed(self):
        assert self.found(liveness=Liveness.ENDED).label == "Resume in new terminal"

    @pytest.mark.parametrize("value", ["--dangerously-skip-permissions", "a b", "a\n", 5])
    def test_what_is_no_id_never_becomes_an_argument(self, value):
        assert registry.parse({"pid": 7, "sessionId": "abc", "jobId": value}, None).job == ""


class TestDialogsInTheDaemon:
    JOIN = ("Resume in new terminal", "/bin/codex resume abc")
    OWN = "[ ! ] Action Required | Cart total | shop"

    def found(self, *titles, command="codex", **fields):
        fields = {
            "in_daemon": True,
            "has_dialog": True,
            "other_prompted_at": 5,
            "prompted_at": 9,
        } | fields
        return outcome(plan(in_tmux(*((command, title) for title in titles)), "codex", **fields))

    @pytest.mark.parametrize(
        "neighbour",
        [
            "Feed dates | shop",
            "Cart total | shop",
            "⠋ Feed dates | shop",
            "[ ! ] Action Required | Feed dates | shop",
            "shop",
        ],
    )
    def test_a_neighbour_is_never_taken_for_its_terminal(self, neighbour):
        assert self.found(neighbour, self.OWN) == ("Go to pane", "%2")
        assert self.found(neighbour) == self.JOIN

    @pytest.mark.parametrize("title", ["shop", "Feed dates | shop"])
    def test_nor_is_one_that_has_had_no_prompt(self, title):
        assert self.found(title, other_prompted_at=None) == self.JOIN

    def test_nor_one_with_its_name_while_the_closed_terminal_is_still_bound(self):
        bound = (Process(1), Process(2))
        assert (
            self.found("Cart total | shop", other_prompted_at=None, candidates=bound) == self.JOIN
        )

    def test_a_title_that_lags_behind_the_dialog_still_counts(self):
        assert self.found("Feed dates | shop", "⠋ Cart total | shop") == ("Go to pane", "%2")

    def test_with_no_titles_the_terminal_of_another_session_is_not_tried(self):
        assert self.found("", is_contested=True) == self.JOIN
        assert self.found("") == ("Try likely pane", "%1")

    def test_the_terminal_that_has_joined_is_found_though_another_is_bound(self):
        system = in_tmux(("codex", ""), ("codex resume abc", ""))
        made = plan(
            system, "codex", in_daemon=True, process=Process(1), prompted_at=1, other_prompted_at=0
        )
        assert outcome(made) == ("Go to pane", "%2")

    def test_a_terminal_that_has_gone_on_to_another_thread_holds_nothing(self):
        showing, left = in_tmux(("codex", self.OWN)), in_tmux(("codex", "Feed dates | shop"))
        fields = {
            "in_daemon": True,
            "has_dialog": True,
            "process": Process(1),
            "other_prompted_at": 0.5,
        }
        assert is_seen(showing, showing, "codex", **fields)
        assert not is_seen(showing, left, "codex", **fields)

    def test_nor_does_one_that_is_suspended_while_the_daemon_works_on(self):
        system = in_tmux(("codex", "Cart total | shop"))
        assert is_seen(system, system, "codex", in_daemon=True, process=Process(1))
        system.suspended = [1]
        assert not is_seen(system, system, "codex", in_daemon=True, process=Process(1))

    def test_without_the_daemon_nothing_is_started_twice(self):
        assert plan(in_tmux(), "codex", has_dialog=True).steps == ()

    @pytest.mark.parametrize("has_left", [False, True])
    def test_a_terminal_is_contested_until_the_other_session_has_left_it(self, has_left):
        def bound(name, at):
            process = Process(1, started_by=at)
            session = Session("codex", name, "/code/shop", State.IDLE, 0, 0, in_daemon=True)
            return replace(session, process=process, candidates=(process,))

        own, other = bound("a", 20), bound("b", 10)
        other = replace(other, candidates=()) if has_left else other
        assert Targets({own.ref: own, other.ref: other}).of(own).is_contested is not has_left
