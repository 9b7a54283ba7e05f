"""VS Code's family, Zed and JetBrains, on systems described from their makers' sources."""

import contextlib
import json
import os
import sqlite3
import threading
import time

import pytest

from tests.jump.test_plans import HOSTILE, TTY, FakeSystem, argvs, plan
from tests.jump.test_tabs import GNOME, KDE, arrival, helper_calls, in_view
from tests.support import companion
from tests.support.waiting import until
from yourturn.jump.system import ProcessInfo, System
from yourturn.jump.terminals import vscode_extension
from yourturn.model import Ancestor
from yourturn.paths import Paths
from yourturn.system.bundles import Bundle
from yourturn.terms import Client

# The pids of the agent's shell, the parent of all shells, the editor and its extension host.
SHELL, PTY_HOST, APP, EXTENSION = 6, 5, 4, 40
CODE = (Ancestor(PTY_HOST, "code"), Ancestor(APP, "code"))
IN_FRONT = "a.py - shop - Visual Studio Code - Terminal"

pytestmark = pytest.mark.usefixtures("own_state")


@pytest.fixture
def own_state(home, monkeypatch):
    for name in ("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(home))


def describe(pid=EXTENSION, **facts):
    return companion.describe(pid, **{"shells": [SHELL, 16], "active": SHELL} | facts)


def terminal(above, *argv, agent=7, cwd="/code/shop", **environ):
    """A shell of the editor, and the program in it."""
    tty = TTY if agent == 7 else f"/dev/pts/{agent}"
    shell = ProcessInfo(agent - 1, tty, environ, above, ("bash",), cwd)
    return shell, ProcessInfo(
        agent, tty, environ, (Ancestor(shell.pid, "bash", tty), *above), argv, cwd
    )


def on_kde(*procs, titles, front=0, **more):
    windows = [[f"w{n}", APP, n == front, title] for n, title in enumerate(titles)]
    return FakeSystem("linux", *procs, answers={"KWin": windows}, **KDE, **more)


def in_code(**environ):
    return *terminal(CODE, "claude", TERM_PROGRAM="vscode", **environ), ProcessInfo(EXTENSION)


def opened(*paths, **files):
    windows = [
        {"workspaceIdentifier": {"id": "1f", "configURIPath": f"file://{path}"}}
        if "." in path
        else {"folder": f"file://{path}"}
        for path in paths
    ]
    return {"storage.json": json.dumps({"windowsState": {"openedWindows": windows}}), **files}


class TestWithTheExtension:
    def test_a_click_shows_the_terminal_and_raises_its_window(self):
        describe(focused=False)
        system = on_kde(*in_code(), titles=["blog - Visual Studio Code - Terminal", IN_FRONT])
        made = plan(system)
        assert (made.label, made.exact, in_view(system)) == ("Go to pane", True, False)
        assert helper_calls(made) == [("vscode", str(EXTENSION), str(SHELL)), ("kwin", "w1")]

    @pytest.mark.parametrize(
        ("title", "facts", "is_held"),
        [
            (IN_FRONT, {}, True),
            (f"{IN_FRONT} [Superuser]", {}, True),
            ("shop | Visual Studio Code | Terminal", {}, True),
            (IN_FRONT, {"active": 16}, False),
            (IN_FRONT, {"focused": False}, False),
            ("a.py - shop - Visual Studio Code", {}, False),
            ("Terminal - shop - Visual Studio Code", {}, False),
            ("a.py - shop - Visual Studio Code - Problems", {}, False),
            ("claude - shop - Visual Studio Code", {"active_is_tab": True}, True),
            ("claude - shop - Visual Studio Code - Terminal", {"active_is_tab": True}, True),
            ("claude - shop - Visual Studio Code - Folders", {"active_is_tab": True}, False),
        ],
    )
    def test_it_is_held_only_while_its_terminal_has_the_keyboard(self, title, facts, is_held):
        describe(**facts)
        assert in_view(on_kde(*in_code(), titles=[title])) is is_held

    @pytest.mark.parametrize(
        ("title", "facts"),
        [
            ("shop - Visual Studio Code", {"title_format": "${rootName} - ${appName}"}),
            ("shop - Visual Studio Code - ターミナル", {"language": "ja"}),
        ],
    )
    @pytest.mark.parametrize("is_tab", [False, True])
    def test_with_a_title_that_cannot_tell_it_alerts_and_a_click_arrives(
        self, title, facts, is_tab
    ):
        describe(**facts, active_is_tab=is_tab)
        system = on_kde(*in_code(), titles=[title])
        assert (in_view(system), arrival(system).arrived) == (False, True)
        assert plan(system).reason == "nothing says whether it has the keyboard"

    def test_of_two_windows_with_one_name_only_its_own_counts(self):
        system = on_kde(*in_code(), titles=[IN_FRONT] * 2, front=1)
        describe()
        assert in_view(system)
        describe(focused=False)
        assert (in_view(system), len(plan(system).steps)) == (False, 1)
        assert not arrival(system).arrived

    def test_a_terminal_that_was_started_from_one_of_its_terminals_is_not_in_it(self):
        describe()
        above = (Ancestor(9, "xterm", "/dev/pts/9"), Ancestor(SHELL, "bash", "/dev/pts/9"), *CODE)
        assert (
            vscode_extension.find(ProcessInfo(7, TTY, {}, above), "", on_kde(*in_code(), titles=[]))
            == []
        )

    def test_the_pids_of_a_remote_windows_shells_are_not_taken_for_those_here(self):
        describe(remote="ssh-remote+build")
        assert plan(on_kde(*in_code(), titles=[IN_FRONT])).label == "Show window"

    def test_after_a_reload_the_later_extension_host_is_asked(self):
        describe(41, written_at=time.time() - 9)
        describe(written_at=time.time())
        describe(39, written_at=time.time() - 9)
        system = on_kde(*in_code(), ProcessInfo(39), ProcessInfo(41), titles=[IN_FRONT])
        assert helper_calls(plan(system))[0][1] == str(EXTENSION)

    def test_one_that_has_not_answered_is_not_believed(self):
        describe().with_suffix(".show").write_text("6")
        system = on_kde(*in_code(), titles=[IN_FRONT])
        assert not in_view(system)
        assert "VS Code was asked, but did not get the focus" in arrival(system).message

    def test_a_request_holds_only_the_pid_and_is_awaited(self):
        request = describe().with_suffix(".show")
        asking = threading.Thread(target=vscode_extension.show, args=(System(), "40", "6"))
        asking.start()
        assert until(lambda: request.exists() and request.read_text()) == "6"
        request.unlink()
        asking.join()

    @pytest.mark.parametrize(("platform", "desktop"), [("darwin", {}), ("linux", GNOME)])
    def test_where_no_title_can_be_read_the_launcher_raises_the_window(self, platform, desktop):
        """The agent is at work in another window's folder, and is not held."""
        describe(workspace="blog")
        files = opened("/code/shop", "/code/blog")
        system = FakeSystem(platform, *in_code(), programs=["code"], files=files, **desktop)
        assert helper_calls(plan(system))[1:] == [("code", "/code/blog")]
        assert (in_view(system), arrival(system).is_self_evident) == (False, True)
        describe(workspace="blog", focused=False)
        assert not arrival(system).arrived

    def test_a_browser_is_found_by_its_title(self):
        describe(app="code-server", in_browser=True, focused=False)
        server = (Ancestor(PTY_HOST, "node"),)
        procs = (*terminal(server, "claude", TERM_PROGRAM="vscode"), ProcessInfo(EXTENSION))
        titles = ["shop - Mail - Chromium", "shop - code-server - Terminal - Chromium"]
        assert helper_calls(plan(on_kde(*procs, titles=titles)))[1:] == [("kwin", "w1")]
        behind = on_kde(*procs, titles=titles[:1], programs=["code"], files=opened("/code/shop"))
        assert (len(plan(behind).steps), arrival(behind).arrived) == (1, False)
        describe(app="code-server", in_browser=True)
        assert in_view(on_kde(*procs, titles=titles, front=1))


class TestBadFiles:
    def test_one_left_by_a_crash_proves_nothing(self):
        describe(41)
        system = on_kde(*in_code(), titles=[IN_FRONT])
        assert (plan(system).label, in_view(system)) == ("Show window", False)

    def test_nor_does_one_whose_pid_is_now_a_later_processs(self):
        for written_at, count in [(time.time(), 1), (time.time() - 10**7, 0), (0, 0)]:
            describe(os.getpid(), written_at=written_at)
            assert len(list(vscode_extension.open_windows(System()))) == count

    @pytest.mark.parametrize("name", ["0", "-1", "9" * 30, "x"])
    def test_nor_does_one_that_is_named_after_no_process(self, name):
        describe(name)
        assert list(vscode_extension.open_windows(System())) == []

    @pytest.mark.parametrize(
        "content",
        [b"", b"\xff", b"[]", b'{"shells": "6"}', b'{"x":' + b"[" * 50_000, b" " * 2**17],
        ids=range(6),
    )
    def test_a_damaged_one_hides_no_other(self, content):
        describe()
        (Paths.of_user().editors / "7.json").write_bytes(content)
        assert in_view(on_kde(*in_code(), titles=[IN_FRONT]))

    @pytest.mark.parametrize("text", [HOSTILE, "/etc", "--reuse-window", "(", "\x1b[2J"])
    def test_no_word_of_it_gets_into_a_command(self, text):
        describe(app=text, workspace=text, version=text, language=text)
        system = FakeSystem("darwin", *in_code(), programs=["code"], files=opened("/code/shop"))
        assert helper_calls(plan(system)) == [("vscode", str(EXTENSION), str(SHELL))]
        assert "\x1b" not in arrival(system).message


class TestWorkspaceFiles:
    def launched(self, files, platform="darwin", project="/code/shop/api"):
        system = FakeSystem(platform, *in_code(), programs=["code"], files=files)
        system.exists = lambda path: True  # The project looks like a workspace of its own.
        return argvs(plan(system, project=project))

    @pytest.mark.parametrize(
        "content",
        [
            '{"folders": [{"path": "/code/blog"}, {"path": "/code/shop"}]}',
            '{"folders": [{"path": "../code/shop"}]}',
            '{"folders": [{"uri": "file:///code/shop"}]}',
            '{\r\n// It\'s "ours"\r\n"folders": [{"name": "a // b,]", "path": "/code",}, /* */],}',
        ],
    )
    def test_the_file_is_opened_and_not_the_folder(self, content):
        files = opened("/work/all.code-workspace", **{"all.code-workspace": content})
        assert self.launched(files) == [("code", "/work/all.code-workspace")]

    @pytest.mark.parametrize(
        ("name", "content"),
        [
            ("/all.code-workspace", '{"folders": [{"path": "/code/blog"}]}'),
            ("/all.code-workspace", '{"folders": [7]}'),
            ("/all.code-workspace", ""),
            ("/Workspaces/17/workspace.json", '{"folders": [{"path": "/code/shop"}]}'),
            ("-r.code-workspace", '{"folders": [{"path": "/code/shop"}]}'),
        ],
    )
    def test_no_second_window_is_opened(self, name, content):
        assert self.launched(opened(name, **{name: content})) == []

    def test_its_window_is_known_by_its_title(self):
        files = opened("/all.code-workspace", workspace='{"folders": [{"path": "code"}]}')
        system = on_kde(*in_code(), titles=["shop - Code", "all (Workspace) - Code"], files=files)
        assert helper_calls(plan(system)) == [("kwin", "w1")]

    def test_a_servers_terminal_opens_no_editor_here(self):
        server = (Ancestor(PTY_HOST, "node", argv=("/usr/lib/code-server/lib/node",)),)
        procs = terminal(server, "claude", TERM_PROGRAM="vscode")
        system = FakeSystem("linux", *procs, programs=["code"], files=opened("/code/shop"))
        assert plan(system).label == "No way back"


class TestWithoutTheExtension:
    @pytest.mark.parametrize(
        ("argv", "facts", "stays"),
        [
            (["claude"], {}, True),
            (["node", "/usr/bin/gemini"], {"cwd": "/code/shop/api"}, True),
            (["tmux"], {}, True),
            (["codex"], {"cwd": "/tmp"}, True),
            (["codex"], {"cwd": "/code/blog"}, False),
            (["codex"], {"cwd": "/code/blog", "VSCODE_GIT_IPC_HANDLE": "/run/a"}, True),
            (["codex"], {"VSCODE_GIT_IPC_HANDLE": "/run/b"}, False),
            (["npm", "test"], {}, False),
        ],
    )
    def test_the_card_stays_if_another_agent_may_be_in_front(self, argv, facts, stays):
        procs = (
            *in_code(VSCODE_GIT_IPC_HANDLE="/run/a"),
            *terminal(CODE, *argv, agent=17, **facts),
        )
        files = opened("/code/shop", "/code/blog")
        result = arrival(on_kde(*procs, titles=["shop - Code", "blog - Code"], files=files))
        assert (result.reached, result.arrived) == ("window", not stays)
        assert ("`yourturn setup vscode`" in result.message) is stays


class TestZed:
    ABOVE = (Ancestor(APP, "zed-editor", "", "/opt/zed.app/libexec/zed-editor"),)

    def record(self, folder, *open_now, closed=()):
        (path := folder / "db/0-stable/db.sqlite").parent.mkdir(parents=True)
        rows = [*((each, "now") for each in open_now), *((each, None) for each in closed)]
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE kv_store AS SELECT 'session_id' key, 'now' value")
            database.execute("CREATE TABLE workspaces (paths, session_id, remote_connection_id)")
            database.executemany("INSERT INTO workspaces VALUES (?, ?, NULL)", rows)

    @pytest.mark.parametrize("title", ["shop", "shop — a.rs", "a.rs — shop", "docs, shop — a.rs"])
    def test_an_agent_in_a_subfolder_gets_its_projects_window(self, title):
        titles = ["my shop — api.rs", title, "workshop"]
        system = on_kde(*terminal(self.ABOVE, "claude"), titles=titles)
        assert helper_calls(plan(system, project="/code/shop/api")) == [("kwin", "w1")]
        assert not in_view(system)

    def test_so_does_one_in_its_panel(self):
        system = on_kde(ProcessInfo(7, "", {}, self.ABOVE), titles=["blog", "shop"])
        made = plan(system, "gemini", client=Client.EDITOR)
        assert (made.label, helper_calls(made)) == ("Show window", [("kwin", "w1")])

    def test_between_a_project_and_one_around_it_nothing_is_claimed(self):
        system = on_kde(*terminal(self.ABOVE, "claude"), titles=["code", "shop"])
        assert (plan(system).label, arrival(system).arrived) == ("Show app", False)

    @pytest.mark.parametrize(("cwd", "stays"), [("/code/shop", True), ("/code/blog", False)])
    def test_the_card_stays_if_another_agent_may_be_in_front(self, home, cwd, stays):
        self.record(home / ".local/share/zed", "/code/shop", "/code/blog")
        procs = (*terminal(self.ABOVE, "claude"), *terminal(self.ABOVE, "codex", agent=17, cwd=cwd))
        system = on_kde(*procs, titles=["shop", "blog"])
        system.home = str(home)
        assert arrival(system).arrived is not stays

    @pytest.mark.parametrize(
        ("open_now", "step"),
        [
            ("/code/docs\n/code/shop", ("/A/Zed.app/Contents/MacOS/cli", "/code/shop")),
            ("/code/blog", ("open", "-b", "dev.zed.Zed")),
        ],
    )
    def test_on_macos_its_launcher_gets_only_a_root_that_is_open(self, home, open_now, step):
        self.record(home / "Library/Application Support/Zed", open_now, closed=["/code/shop/api"])
        above = (Ancestor(APP, "zed", "", "/A/Zed.app/Contents/MacOS/zed"),)
        programs = ["/A/Zed.app/Contents/MacOS/cli"]
        system = FakeSystem(
            "darwin", *terminal(above), programs=programs, answers={"lsappinfo": ""}
        )
        system.home, system.bundle = str(home), lambda exe: Bundle("dev.zed.Zed", "Zed")
        assert argvs(plan(system, project="/code/shop/api")) == [step]


class TestJetBrains:
    def files(self, root="$USER_HOME$/shop"):
        recent = f"""<application><component name="RecentProjectsManager">
          <option name="additionalInfo"><map>
            <entry key="{root}"><value>
              <RecentProjectMetaInfo frameTitle="Book store \u2013 a.kt" opened="true"/>
            </value></entry>
            <entry key="$USER_HOME$/shop/api"><value>
              <RecentProjectMetaInfo frameTitle="api"/>
            </value></entry>
          </map></option></component></application>"""
        return {
            "/product-info.json": '{"dataDirectoryName": "IntelliJIdea2025.2"}',
            "JetBrains/IntelliJIdea2025.2/options/recentProjects.xml": recent,
        }

    @pytest.mark.parametrize("title", ["shop", "shop \u2013 a.kt", "shop [/code/shop] \u2013 a.kt"])
    @pytest.mark.parametrize("name", ["idea", "java"])
    def test_an_agent_in_a_subfolder_gets_its_projects_window(self, title, name):
        procs = terminal((Ancestor(APP, name),), TERMINAL_EMULATOR="JetBrains-JediTerm")
        system = on_kde(*procs, titles=["blog \u2013 shop", title, "shop floor"])
        assert helper_calls(plan(system, project="/code/shop/api")) == [("kwin", "w1")]

    def test_one_in_its_panel_is_found_in_a_project_with_a_name_of_its_own(self):
        there = ProcessInfo(7, "", {}, (Ancestor(APP, "idea", "", "/opt/idea/bin/idea"),))
        system = on_kde(there, titles=["api", "Book store \u2013 b.kt"], files=self.files())
        made = plan(system, project="/home/dev/shop/api", client=Client.EDITOR)
        assert (made.label, helper_calls(made)) == ("Show window", [("kwin", "w1")])

    @pytest.mark.parametrize(
        ("platform", "exe", "launcher"),
        [
            ("darwin", "/A/I.app/Contents/MacOS/idea", ("open", "-na", "/A/I.app", "--args")),
            ("linux", "/opt/idea/bin/idea", ("/opt/idea/bin/idea",)),
        ],
    )
    def test_with_no_list_of_windows_its_launcher_gets_the_open_root(self, platform, exe, launcher):
        procs = terminal((Ancestor(APP, "idea", "", exe),))
        system = FakeSystem(platform, *procs, files=self.files())
        assert argvs(plan(system, project="/home/dev/shop/api")) == [(*launcher, "/home/dev/shop")]

    @pytest.mark.parametrize("root", ["", "--option", "/etc", "<"])
    def test_its_list_cannot_choose_another_folder_or_an_option(self, root):
        procs = terminal((Ancestor(APP, "idea", "", "/opt/idea/bin/idea"),))
        assert argvs(plan(FakeSystem("linux", *procs, files=self.files(root)))) == []
