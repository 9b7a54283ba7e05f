"""Agents in real containers that share their folder: their pids, projects and shared entries."""

import contextlib
import json
import socket
import subprocess
import sys
import time

import pytest

from tests.providers.test_copilot import Copilot
from tests.providers.test_pi import Pi
from tests.support.world import World
from yourturn.doctor import containers as diagnosis
from yourturn.jump import planner
from yourturn.jump.plan import Target
from yourturn.jump.system import System
from yourturn.model import Process
from yourturn.scan.shared_entries import Dialog, Turn, owners
from yourturn.sources.codex_daemon.connection import open_socket
from yourturn.sources.repositories import Repositories
from yourturn.system import containers

if sys.platform != "linux":
    pytest.skip("only Linux has containers on its own kernel", allow_module_level=True)

from tests.support.containers import WORKSPACE, Contained

pytestmark = pytest.mark.programs


@pytest.fixture
def world(home):
    """Its clock is a minute ahead, so that every process began well before any prompt."""
    with World(home, ["claude", "copilot", "pi", "vibe"], now=time.time() + 60) as world:
        world.sources = lambda: [Repositories()]
        world.start()
        yield world


@pytest.fixture
def contain(world):
    def contain(name, project="shop", *options, shares=True, **more):
        project = project and world.home / "code" / project
        shared = [world.home / f".{name}"] * shares
        return world.enter_context(
            contextlib.closing(Contained(name, project, shared, *options, **more))
        )

    return contain


class Claude:
    """As in 2.1.358, it rewrites only some fields of its entry, and none once that is gone."""

    def __init__(self, world, box, folder=WORKSPACE):
        self.box, self._world, self._folder = box, world, folder
        self._entry = world.home / ".claude" / "sessions" / f"{box.inner_pid}.json"
        self._entry.parent.mkdir(parents=True, exist_ok=True)
        self._entry.write_text("{}")
        self.clear()
        domain = f"linux:another-machine-id:{box.namespace}"
        process = {"pid": box.inner_pid, "procStart": box.ticks, "pidDomain": domain}
        self._status("idle", cwd=folder, startedAt=int(world.now * 1000), **process)
        world.wait(1)

    def clear(self):
        self.files = self._world.claude(registry=False)
        self.files.project, self.files.register, self.id = self._folder, self._status, self.files.id
        self._update(sessionId=self.id, entrypoint="cli", version="2.1.358")

    def exit(self):
        self._entry.unlink(missing_ok=True)
        self.box.close()

    def __getattr__(self, name):
        def act(*arguments):
            getattr(self.files, name)(*arguments)
            self._world.wait()

        return act

    def _status(self, status, waiting_for=None, **fields):
        at = int(self._world.now * 1000) + 1
        self._update(status=status, waitingFor=waiting_for, statusUpdatedAt=at, **fields)

    def _update(self, **fields):
        if self._entry.exists():
            self._entry.write_text(json.dumps(json.loads(self._entry.read_text()) | fields))
            self.files.date(self._entry)


@pytest.fixture
def twins(world, contain):
    return Claude(world, contain("claude")), Claude(world, contain("claude", "blog"))


def session_of(world, agent):
    world.wait()
    return next(each for each in world.tracker.sessions.values() if each.id == agent.id)


def cards(world):
    world.wait()
    return {member.session.id: member.need.preview for member in world.shown}


def is_refused(world, agent):
    made = planner.plan(Target.of(session_of(world, agent)), ["true"], System())
    return (made.steps, made.command) == ((), "") and "never resumed outside" in made.reason


class TestOneContainer:
    def test_its_approval_alerts_under_the_real_project_until_it_is_killed(self, world, contain):
        claude, shop = Claude(world, contain("claude", "the shop")), world.home / "code/the shop"
        subprocess.run(["git", "init", "-q", "-b", "rounding", shop], check=True)
        claude.prompt()
        claude.ask_approval("make")
        assert cards(world) == {claude.id: "make"}
        session = session_of(world, claude)
        assert (session.project, session.branch) == (str(shop), "rounding")
        assert session.process.pid == claude.box.pid
        claude.box.close()
        assert (cards(world), session_of(world, claude).liveness) == ({}, "ended")

    @pytest.mark.parametrize("leave", [Claude.exit, lambda claude: claude.box.close()])
    @pytest.mark.parametrize("is_watched", [True, False])
    def test_it_is_not_resumed_outside_though_its_folder_is_here(
        self, world, contain, leave, is_watched
    ):
        shop = str(world.home / "code" / "shop")
        claude = Claude(world, contain("claude", folder=shop), shop)
        claude.prompt()
        claude.finish()
        if not is_watched:
            world.stop()
        leave(claude)
        world.wait()
        world.start()
        assert session_of(world, claude).liveness == "ended"
        assert is_refused(world, claude)

    def test_one_that_was_killed_before_it_was_seen_is_known_by_its_entry(self, world, contain):
        world.stop()
        shop = str(world.home / "code" / "shop")
        claude = Claude(world, contain("claude", folder=shop), shop)
        claude.prompt()
        claude.box.close()
        world.start()
        assert is_refused(world, claude)

    def test_the_session_that_it_leaves_by_clear_is_closed(self, world, contain):
        claude = Claude(world, contain("claude"))
        claude.prompt()
        claude.finish()
        old = claude.files
        claude.clear()
        assert (cards(world), session_of(world, old).liveness) == ({}, "ended")

    @pytest.mark.parametrize("trick", ["a folder of its own", "a link to ours"])
    def test_its_word_alone_names_no_folder_here(self, world, contain, trick):
        secret = world.home / "secret"
        subprocess.run(["git", "init", "-q", "-b", "unreleased", secret], check=True)
        options = ("--symlink", secret, secret) if "link" in trick else ("--dir", secret)
        claude = Claude(world, contain("claude", None, *options), str(secret))
        claude.prompt()
        session = session_of(world, claude)
        assert (session.is_project_foreign, session.repo, session.branch) == (True, "", "")
        assert Target.of(session).folder == ""

    def test_a_link_in_a_shared_folder_leads_to_none_of_ours(self, world, contain):
        box = contain("claude")
        (world.home / "code/shop/src").mkdir()
        (world.home / "code/shop/out").symlink_to(world.home)
        assert containers.path_here(box.pid, "/workspace/src") == str(world.home / "code/shop/src")
        for path in ("/workspace/out", "/workspace/out/code", "/workspace/..", "workspace", "/\0"):
            assert containers.path_here(box.pid, path) == ""


class TestTwoWithOnePid:
    def test_each_approval_alerts_under_its_own_session_until_its_own_answer(self, world, twins):
        first, second = twins
        first.prompt()
        second.prompt()
        first.ask_approval("make shop")
        assert cards(world) == {first.id: "make shop"}
        second.ask_approval("make blog")
        assert cards(world) == {first.id: "make shop", second.id: "make blog"}
        second.approve()
        assert cards(world) == {first.id: "make shop"}
        first.approve()
        assert (cards(world), world.alerts) == ({}, ["approval"] * 2)
        assert [session_of(world, each).project[-4:] for each in twins] == ["shop", "blog"]

    @pytest.mark.parametrize(("at_work", "is_heard"), [("◐ Cart", True), ("✳ Cart", False)])
    def test_with_no_entry_left_a_title_that_has_once_shown_work_tells_of_a_dialog(
        self, world, twins, at_work, is_heard
    ):
        gone, stays = twins
        gone.exit()
        world.titles[stays.box.pid] = at_work
        stays.prompt()
        world.titles[stays.box.pid] = "✳ Cart"
        stays.finish()
        world.start()
        stays.files.prompt()  # It asks before its title is read again.
        stays.ask_approval("make")
        assert cards(world) == ({stays.id: "make"} if is_heard else {})

    def test_a_dialog_outlasts_the_others_start_and_a_restart(self, world, contain):
        first = Claude(world, contain("claude"))
        first.prompt()
        first.ask_approval("make")
        Claude(world, contain("claude", "blog")).prompt()
        assert cards(world) == {first.id: "make"}
        world.start()
        assert (cards(world), world.alerts, world.named("withdrawn")) == (
            {first.id: "make"},
            ["approval"],
            [],
        )
        assert "make" not in (world.home / "containers.json").read_text().replace(
            str(world.home), ""
        )
        first.approve()
        assert cards(world) == {}

    def test_a_dialog_that_the_entry_still_shows_keeps_its_card_in_a_restart(self, world, twins):
        twins[0].prompt()
        twins[0].ask_approval("make")
        world.start()
        assert (cards(world), world.alerts) == ({twins[0].id: "make"}, ["approval"])

    def test_a_call_that_a_hook_holds_up_does_not_get_the_others_dialog(self, world, twins):
        first, second = twins
        first.prompt()
        second.prompt()
        first.call("Bash")
        second.ask_approval("make")
        assert cards(world) == {second.id: "make"}
        second.approve()
        assert cards(world) == {}

    def test_a_dialog_that_opens_before_its_call_is_written_still_alerts(self, world, twins):
        first, second = twins
        first.prompt()
        second.prompt()
        first.call("Bash")
        call = {"type": "tool_use", "id": "late", "name": "Bash", "input": {"command": "make"}}
        record = second.files.message("tool_use", call)
        second.files.register("waiting", "permission prompt")
        world.wait(1)
        second.append(record)
        assert (cards(world), world.alerts) == ({second.id: "make"}, ["approval"])

    @pytest.mark.parametrize("leaver", [0, 1])
    @pytest.mark.parametrize("leave", [Claude.exit, lambda claude: claude.box.close()])
    def test_the_one_that_stays_is_not_closed_and_gets_no_dialog_of_the_other(
        self, world, twins, leaver, leave
    ):
        gone, stays = twins[leaver], twins[1 - leaver]
        stays.prompt()
        stays.finish()
        gone.prompt()
        gone.ask_approval()
        leave(gone)
        assert cards(world).keys() == {stays.id}
        world.start()
        assert [session_of(world, each).liveness for each in (gone, stays)] == ["ended", "alive"]
        stays.prompt()
        stays.finish("Again.")
        assert cards(world) == {stays.id: "Again."}
        stays.box.close()
        assert cards(world) == {}

    @pytest.mark.parametrize("has_entry", [True, False])
    def test_a_new_session_is_found_in_the_container_that_works_on_it(
        self, world, twins, has_entry
    ):
        first, second = twins
        first.prompt()
        first.finish()
        second.prompt()
        second.finish()
        old = first.files
        if not has_entry:
            second.exit()
        first.clear()
        first.prompt()
        first.box.work()
        first.finish("Anew.")
        new = session_of(world, first)
        assert (new.process.pid, new.project[-4:]) == (first.box.pid, "shop")
        assert cards(world).keys() == {first.id, *[second.id] * has_entry}
        assert session_of(world, old).liveness == "ended"

    def test_a_monitor_that_starts_after_both_closes_neither(self, world, contain):
        world.stop()
        first, second = Claude(world, contain("claude")), Claude(world, contain("claude", "blog"))
        for each in (first, second):
            each.prompt()
            each.finish()
        world.start()
        assert "ended" not in [session_of(world, each).liveness for each in (first, second)]
        first.prompt()
        first.box.work()
        first.ask_approval("make")
        assert cards(world) == {first.id: "make"}
        assert session_of(world, first).process.pid == first.box.pid


def test_a_dialog_with_no_waiting_call_goes_to_the_only_running_call_while_the_entry_shows_it():
    dialog, turn = Dialog(5.0, 2), Turn(frozenset({2}), is_running=True)
    assert owners([dialog], [dialog], {"a": turn._replace(is_running=False)}) == {}
    assert owners([dialog], [dialog], {"a": turn, "b": Turn(frozenset({7}))}) == {"a": dialog}
    assert owners([dialog], [dialog], {"a": turn, "b": turn}) == {}
    assert owners([dialog], [], {"a": turn}) == {}


class TestOtherAgents:
    def turn(self, world, *workers):
        pi = Pi(world)
        header, *rest = pi.transcript.read_text().splitlines(keepends=True)
        pi.transcript.write_text(
            "".join([json.dumps(json.loads(header) | {"cwd": WORKSPACE}) + "\n", *rest])
        )
        pi.entry("message", message={"role": "user", "content": "Fix the cart"})
        world.wait(1)
        for worker in workers:
            worker.work()
        pi.stop("stop", content=[{"text": "Fixed."}])
        return pi

    @pytest.mark.parametrize("options", [(), ("--new-session",)])
    def test_one_that_is_bound_by_its_folder_has_its_project_and_its_end(
        self, world, contain, options
    ):
        own, _ = contain("pi", "shop", *options), contain("pi", "blog", shares=False)
        pi = self.turn(world)
        session = session_of(world, pi)
        assert (session.process.pid, session.project) == (own.pid, str(world.home / "code/shop"))
        own.close()
        assert cards(world) == {}
        world.start()
        assert is_refused(world, pi)

    def test_of_two_with_one_folders_name_the_one_that_worked_has_it(self, world, contain):
        _, own = contain("pi"), contain("pi", "blog")
        assert session_of(world, self.turn(world, own)).project == str(world.home / "code/blog")

    def test_one_that_records_a_pid_is_bound_to_that_of_its_container(self, world, contain):
        box, copilot = contain("copilot"), world.enter_context(Copilot(world))
        copilot.claim = copilot.claim.rename(copilot.claim.with_name("inuse.2.lock"))
        copilot.date(copilot.claim)
        copilot.prompt()
        assert session_of(world, copilot).process.pid == box.pid
        copilot.finish()
        assert cards(world) == {copilot.id: "Fixed."}
        box.close()
        assert (cards(world), session_of(world, copilot).liveness) == ({}, "ended")
        assert is_refused(world, copilot)

    def test_a_pid_with_no_namespace_means_the_agent_in_the_container(self, world, contain):
        box = contain("vibe")
        profile = next(p for p in world.tracker.scanner.profiles.values() if "vibe" in p.root)
        lock = world.home / ".vibe/logs/session/active/abc.lock.json"
        lock.parent.mkdir(parents=True, exist_ok=True)
        at = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(world.now))
        lock.write_text(json.dumps({"session_id": "abc", "process_id": 2, "acquired_at": at}))
        world.wait()
        assert profile.claims.of("abc", 0).process.pid == box.pid
        box.close()
        profile.claims.check_liveness({"abc"}, world.now)
        assert profile.claims.of("abc", 0).liveness == "ended"


_DAEMON = """
import ctypes, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.bind(sys.argv[1])
    server.listen()
    ctypes.CDLL(None).prctl(15, b"codex")
    sys.stdin.read()
"""


def test_a_daemons_socket_is_dialled_only_while_it_is_its_own(world, contain):
    python = [word for top in {sys.prefix, sys.base_prefix} for word in ("--ro-bind", top, top)]
    path = f"{WORKSPACE}/app-server-control.sock"
    command = (sys.executable, "-S", "-c", _DAEMON, path)
    box, shop = (
        contain("codex", "shop", *python, shares=False, command=command),
        world.home / "code/shop",
    )
    daemon, its = Process(box.pid, box.ticks), shop / "app-server-control.sock"
    open_socket("", daemon).close()

    with socket.socket(socket.AF_UNIX) as ours, contextlib.chdir(shop):
        ours.bind("ours")
        ours.listen()
        ours.setblocking(False)
        its.unlink()
        its.symlink_to(shop / "ours")
        assert open_socket("", daemon) is None
        with pytest.raises(BlockingIOError):
            ours.accept()
        (shop / "ours").rename(its)
        assert open_socket("", daemon) is None


def test_a_sandbox_that_can_write_our_home_and_see_our_processes_is_no_container(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home))

    def is_contained(binding):
        command = ["bwrap", "--die-with-parent", binding, "/", "/", "sh", "-c", "echo $$; read x"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            return bool(containers.container_of(int(process.stdout.readline())))

    assert (is_contained("--bind"), is_contained("--ro-bind")) == (False, True)


def test_doctor_names_only_the_agent_whose_folder_is_not_shared(world, contain):
    shared, hidden = contain("claude"), contain("claude", "blog", shares=False)
    found = {each.facts["pid"]: each for each in diagnosis.examine(world.tracker.scanner)}
    assert shared.pid not in found
    assert "does not share its folder" in found[hidden.pid].message
    assert "-v ~/.claude:" in found[hidden.pid].cure
