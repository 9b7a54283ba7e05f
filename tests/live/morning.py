"""A morning's work with the real Claude Code and Codex, the island and the dashboard.

It is too long for every change, so pytest runs it only by name. Each step is photographed in both
themes, into `dist/morning`.
"""

import json
import re
import shlex
import subprocess
import time

import pytest

from tests.island import screen as islands
from tests.island import wholes
from tests.live import install
from tests.support import screen as screens
from tests.support.desktop import Desktop
from tests.support.programs import require
from tests.support.running import COMMAND, Running, environment, paths, yourturn
from tests.support.waiting import until
from yourturn.island import card, layout
from yourturn.island.geometry import Rect
from yourturn.island.theme import THEMES, ColorRole

PICTURES = install.CHECKOUT / "dist/morning"
TERMINAL_THEMES = {"dark": "bg=#20222b,fg=#d7d9e0", "light": "bg=#fbfbf8,fg=#24262d"}
SUMMARY = """\
## Summary

I moved the **feed** to Atom:

- rewrote [feed.py](/home/dev/code/blog/feed.py), which now gives dates in `UTC`
- added 3 tests, and removed the old template along with its two helpers

```py
feed = Atom(posts)
```

Should the old RSS address redirect?"""
QUESTION = {
    "question": "What should happen to a refund that is sent twice?",
    "header": "Refunds",
    "options": [{"label": way, "description": way} for way in ("Ignore it", "Refuse it")],
    "multiSelect": False,
}
REFUND = """\
def refund(order: Order, key: str) -> Refund:
    paid = gateway.refund(order.charge)
    ledger.record(order, paid)
    return paid
"""
EDIT = {
    "old_string": "    paid = gateway.refund(order.charge)",
    "new_string": "    if earlier := Refund.find(key):\n        return earlier\n"
    "    paid = gateway.refund(order.charge, idempotency_key=key)",
}


class Workstation:
    """The person's screen: a terminal with the dashboard, and the island above it."""

    def __init__(self, home, desktop, scale, dashboard):
        self.home, self.desktop, self.scale, self.dashboard = home, desktop, scale, dashboard
        self.island = islands.Screen(desktop.env, scale)
        self.peek, self._taken = 0, 0
        self.configure("dark")

    def configure(self, theme):
        (path := paths(self.home).settings).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "[alerts]\nsurface = 'island'\nburst_window = 1\n"
            f"[island]\npeek = {self.peek}\ntheme = '{theme}'\n"
        )
        style = ("window-style", TERMINAL_THEMES[theme])
        self.dashboard.tmux.run("set-option", "-w", "-t", self.dashboard.pane, *style)

    def read_on_the_dashboard(self, words):
        """Pages through the most urgent need until it finds the words, and goes back to its top."""
        self.dashboard.press("Home")
        self.dashboard.wait_for(r"\A.*\n.*\n▌")
        until(
            lambda: self.dashboard.shows(f"│.*{re.escape(words)}") or self.dashboard.press("NPage"),
            self.dashboard.screen,
        )
        self.dashboard.press(*["PPage"] * 9)

    def photograph(self, name):
        self._taken += 1
        PICTURES.mkdir(parents=True, exist_ok=True)
        for theme in ("light", "dark"):
            self.configure(theme)
            until(lambda theme=theme: self._is_drawn_in(theme), f"the {theme} theme")
            self.desktop.screenshot(PICTURES / f"{self._taken}-{name}-{theme}-{self.scale}x.png")

    def open_list(self):
        window = self.island.window()
        self.island.click(window.centre[0], window.y + 12)
        return self.island.wait_for_list()

    def close_list(self):
        window = self.island.window()
        self.island.click(window.right - 25, window.y + 20)
        self.island.point(0, 0)

    def status(self):
        return json.loads(yourturn(self.home, "status", "--json").stdout)

    def counts(self):
        return yourturn(self.home, "status", "--format", "plain").stdout.strip()

    def front(self):
        """The kind of need whose mark is on the card in front, once that has stopped moving."""
        return until(self._mark_in_front, "a card's mark")

    def _mark_in_front(self):
        window = self.island.wait_for_card()
        badge = Rect(window.x + card.MARGIN, window.y + layout.HEADER_HEIGHT, 38, 38)
        colours = self.island.pixels(badge)
        color_roles = (ColorRole.APPROVAL, ColorRole.QUESTION, ColorRole.FINISHED)
        return next(
            (color_role for color_role in color_roles if THEMES["dark"][color_role] in colours),
            None,
        )

    def has_no_note(self):
        """A page then ends with its buttons."""
        window = self.island.window()
        pixel = Rect(window.x + 2 * card.MARGIN, window.bottom - 29, 1, 1)
        return THEMES["dark"][ColorRole.MAIN_BUTTON] in self.island.pixels(pixel)

    def _is_drawn_in(self, theme):
        window = self.island.window()
        foot = Rect(window.centre[0], window.bottom - 3, 1, 1)
        return THEMES[theme][ColorRole.SURFACE] in self.island.pixels(foot)


@pytest.fixture(params=[1, 2], ids=["1x", "2x"])
def workstation(request, home, tmp_path, tmux):
    require(**screens.PROGRAMS | islands.PROGRAMS, xcompmgr="xcompmgr", git="git")
    scale = request.param
    with (
        Desktop(tmp_path / "desktop", scale) as desktop,
        screens.Screen(environment(home, **desktop.env)) as screen,
    ):
        screen.start("xcompmgr")
        dashboard = tmux.open([*COMMAND, "status", "--watch"], home)
        look = ["-fa", "DejaVu Sans Mono", "-fs", 9 * scale, "-bg", "#20222b", "-fg", "#d7d9e0"]
        place = ["-geometry", "150x28+0-0"]
        screen.open(
            "xterm", *look, *place, "-e", "tmux", "-S", tmux.socket, "a", "-t", dashboard.pane
        )
        yield Workstation(home, desktop, scale, dashboard)


@pytest.fixture
def monitor(home, workstation):
    with Running(home, QT_SCALE_FACTOR=workstation.scale, **workstation.desktop.env) as monitor:
        yield monitor
    print(monitor.report())  # pytest shows it if the test failed.


@pytest.fixture
def folders(home):
    """A repository, a worktree of it, and another repository."""

    def git(*words):
        who = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        subprocess.run(["git", *who, *words], env=environment(home), check=True)

    shop, refunds, blog = (home / "code" / name for name in ("bookshop", "refunds", "blog"))
    for folder in (shop, blog):
        git("init", "-q", "-b", "main", folder)
        git("-C", folder, "commit", "-q", "--allow-empty", "-m", "Begin")
    git("-C", shop, "worktree", "add", "-q", "-b", "safe-refunds", refunds)
    (shop / "deploy.sh").write_text("#!/bin/sh\nuntil [ -e done ]; do sleep 0.1; done\n")
    (shop / "deploy.sh").chmod(0o755)
    return shop, refunds, blog


def begin(agent, folder, title):
    agent.model.title = title
    (interface := agent.start(folder)).ask(title)
    return interface


def test_an_hour_of_reading(claude, codex, tmux, folders, workstation, monitor):
    """Four needs that no card can hold are each read on the island and on the dashboard."""
    (shop, refunds, blog), island = folders, workstation.island

    def read(name, *expected):
        """Photographs the card, the dashboard and the page, which must hold those words."""
        island.wait_for_card()
        workstation.read_on_the_dashboard(expected[-1].strip().splitlines()[-1][-20:])
        workstation.photograph(f"{name}-card")
        island.open_page()
        until(lambda: all(part in island.copy_page() for part in expected), island.clipboard)
        island.point(0, 0)
        until(workstation.has_no_note, "the note go")
        workstation.photograph(f"{name}-page")

    # The command's last line is the one that matters. Its page goes when the dialog is refused.
    pushing = begin(claude, shop, "Ship the refunds")
    claude.model.call("Ship the refunds", "Bash", command=wholes.COMMAND.text)
    read("command", wholes.COMMAND.text)
    pushing.terminal.press("Escape")
    monitor.wait_for("withdrawn", need="approval")
    island.wait_until_gone()

    (source := refunds / "refunds.py").write_text(REFUND)
    editing = begin(claude, refunds, "Pay each refund once")
    reading = claude.model.call("Pay each refund", "Read", file_path=str(source))
    claude.model.call(reading, "Edit", file_path=str(source), **EDIT)
    read("diff", "-    paid = gateway.refund(order.charge)\n", "+        return earlier\n")
    editing.terminal.press("Escape")
    island.wait_until_gone()

    claude.model.title = "Split invoices by currency"
    (planning := claude.start(blog, "--permission-mode", "plan")).ask(claude.model.title)
    plan = claude.model.plan_file("Split invoices")
    writing = claude.model.call("Split invoices", "Write", file_path=plan, content=wholes.PLAN.text)
    claude.model.call(writing, "ExitPlanMode")
    read("plan", "Drop the table")
    planning.terminal.press("Escape")
    island.wait_until_gone()

    # A long answer is dismissed, and is still there to be read and marked unread.
    begin(codex, shop, "Move the cart to the server")
    codex.model.say("Move the cart", wholes.ANSWER.text + SUMMARY)
    read("answer", "do not merge yet", "redirect?")
    window = island.wait_for_page()
    island.press(window.right - 60, window.bottom - 29)  # Dismiss.
    monitor.wait_for("withdrawn", need="finished", reason="acknowledged")
    yourturn(workstation.home, "open", "--island")
    island.wait_for_list()
    workstation.photograph("read")
    island.xdotool("key", "u", "Escape")
    until(lambda: workstation.counts() == "1 waiting", workstation.counts)


def test_a_morning(home, claude, codex, tmux, folders, workstation, monitor):
    (shop, refunds, blog), island = folders, workstation.island
    line = {"type": "command", "command": shlex.join([*COMMAND, "statusline", "--quiet"])}
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(json.dumps({"statusLine": line}))

    # Four agents are set to work, three of them in one repository.
    deploying = begin(claude, shop, "Ship the rounding fix")
    begin(codex, shop, "Paginate the orders")
    asking = begin(claude, refunds, "Make refunds safe")
    begin(codex, blog, "Move the feed to Atom")
    until(lambda: workstation.counts() == "4 working", workstation.counts)
    assert sorted((s["repo"], s["branch"]) for s in workstation.status()["sessions"]) == [
        ("blog", "main"),
        ("bookshop", "main"),
        ("bookshop", "main"),
        ("bookshop", "safe-refunds"),
    ]
    island.wait_for_pill()
    workstation.photograph("working")

    # Two end their turns together. That is one card, which peeks and stays unread.
    now = int(time.time())
    codex.model.say("Paginate the orders", "The orders now come 50 to a page.")
    monitor.wait_for("pending")
    usage = (300, 68, now + 2 * 3600), (10_080, 31, now + 3 * 86_400)
    codex.model.say_with_usage("Move the feed", SUMMARY, *usage)
    assert monitor.wait_for("delivered")["card"] == monitor.wait_for("folded")["card"]
    assert workstation.front() is ColorRole.FINISHED
    (preview,) = (s["preview"] for s in workstation.status()["sessions"] if s["repo"] == "blog")
    assert preview.endswith("redirect?")
    assert not set("#*`[") & set(preview)
    assert [(x["window"], x["used"]) for x in workstation.status()["limits"]] == [
        (18_000, 68),
        (604_800, 31),
    ]
    workstation.photograph("burst")
    workstation.peek = 1
    workstation.configure("dark")
    island.wait_for_pill()
    assert workstation.counts() == "2 waiting, 2 working"

    # An approval stays in front of the question that follows it.
    deploy = claude.model.call("Ship the rounding", "Bash", command="./deploy.sh staging")
    monitor.wait_for("delivered", need="approval")
    time.sleep(1)  # The burst's window.
    choice = claude.model.call("Make refunds", "AskUserQuestion", questions=[QUESTION])
    monitor.wait_for("delivered", need="question")
    assert workstation.front() is ColorRole.APPROVAL
    workstation.photograph("approval")

    # The list has them all, and clears the unread.
    window = workstation.open_list()
    workstation.photograph("list")
    island.press(window.x + 120, window.y + 20)  # Dismiss unread.
    monitor.wait_for("withdrawn", 2, need="finished", reason="acknowledged")
    assert workstation.counts() == "2 waiting"
    workstation.close_list()

    # The card leads to its pane. The approved command is then what that agent is running.
    island.click_main()
    in_view = ("list-clients", "-F", "#{pane_id}")
    until(lambda: tmux.run(*in_view).strip() == deploying.terminal.pane, "the approval's pane")
    deploying.choose_first()
    until(lambda: any("./deploy.sh" in s["activity"] for s in workstation.status()["sessions"]))
    tmux.run("switch-client", "-t", workstation.dashboard.pane)
    until(lambda: workstation.front() is ColorRole.QUESTION, "the question in front")
    workstation.photograph("question")

    # Its project is muted from the card, which the pill and the list then say.
    window = island.wait_for_card()
    island.click(window.right - 2 * card.MARGIN, window.y + layout.HEADER_HEIGHT + 10)
    until(lambda: (menu := island.find("yourturn menu")) and menu.height > 50, "the menu")
    workstation.desktop.screenshot(PICTURES / f"menu-{workstation.scale}x.png")
    island.xdotool("key", "Down", "Return")
    monitor.wait_for("held", need="question", reason="muted")
    island.point(0, 0)
    island.wait_for_pill()
    workstation.photograph("muted")
    window = workstation.open_list()
    workstation.photograph("muted-list")

    # Nothing was lost: unmuting brings the question back.
    island.press(window.right - 45, window.y + layout.HEADER_HEIGHT + 19)
    monitor.wait_for("delivered", 2, need="question")
    assert workstation.front() is ColorRole.QUESTION
    asking.choose_first()
    claude.model.wait_for(choice)
    (shop / "done").touch()
    claude.model.wait_for(deploy)
    island.wait_for_pill()
    until(lambda: workstation.counts() == "2 working", workstation.counts)
    needs = [event["need"] for event in monitor.named("delivered")]
    assert needs == ["finished", "approval", "question", "question"]
    assert workstation.desktop.sent == []
