"""Photographs the real dashboard in xterm: wide, narrow and as a picker, in both themes.

Run as `python -m tools.dashboard_screenshots [FOLDER]`. `--docs` also renews the picture in
docs/images.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support.desktop import Desktop
from tests.support.fake_agents import Claude, Codex
from tests.support.running import COMMAND, Running, environment, paths, yourturn
from tests.support.tmux import Tmux
from tests.support.waiting import until

CHECKOUT = Path(__file__).parents[1]
THEMES = {"dark": ("#16171c", "#d7d9e0"), "light": ("#fbfbf8", "#24262d")}
# The size, the arguments, the keys to press, and what is then on show.
VIEWS = {
    "wide": ("124x27", [], ["Down", "Down"], "Files edited"),
    "command": ("124x27", [], [], "Latest prompt"),
    "below": ("80x30", [], ["Down"], "Latest prompt"),
    "sidebar": ("40x28", [], [], "ended sessions"),
    "sidebar-open": ("40x36", [], ["Space"], "Latest prompt"),
    "pick": ("104x20", ["open", "--pick"], ["claude"], "Latest prompt"),
}
CODE = "/home/dev/code"
PUSH = """\
source .venv/bin/activate &&
ruff format . && pytest -q tests/test_cart.py tests/test_checkout.py &&
git commit -am 'Round the cart total once' &&
git push --force origin HEAD:main"""
ANSWER = """\
## Summary

I upgraded **stripe** from 7.14 to 12.3.

- `Charge.create` is now `PaymentIntent.create`
- Webhooks are checked with `construct_event`

```python
intent = stripe.PaymentIntent.create(amount=total, currency="eur")
```

**3 integration tests still fail.** Do not merge this yet."""


def populate(home: Path, env: dict[str, str], stack: ExitStack) -> None:
    def agent(kind: type, project: str, title: str, prompt: str, ago: float) -> Claude | Codex:
        made = stack.enter_context(kind(home, project, title=title, clock=lambda: now - ago))
        made.prompt(prompt)
        return made

    now, monitor = time.time(), stack.enter_context(Running(home, **env))
    for name in ("notes", "dotfiles", "spike", "scratch"):
        agent(Claude, name, "Tidy up", "Tidy up", 5000).exit()
    shop = agent(Claude, "shop", "Fix the cart total", "Fix the rounding, then ship it", 0)
    shop.ask_approval(PUSH)
    api = agent(Claude, "api", "Paginate the orders", "Make the page size 50", -0.1)
    old, new = "def orders(page=1):\n    size = 1000\n", "def orders(page=1):\n    size = 50\n"
    api.call("Edit", file_path=f"{CODE}/api/orders.py", old_string=old, new_string=new)
    api.register("waiting", "permission prompt")
    billing = agent(Claude, "billing", "Upgrade stripe", "Upgrade stripe and mend what breaks", 0)
    for name in ("requirements.txt", "payments.py"):
        billing.call("Edit", file_path=f"{CODE}/billing/{name}", old_string="", new_string="")
        billing.result()
    billing.finish(ANSWER)
    agent(Codex, "blog", "Move the feed to Atom", "Use Atom", 1500).finish("The feed validates.")
    agent(Claude, "infra", "Upgrade Postgres", "Upgrade it", 130).call("Bash", command="make plan")
    until(lambda: len(monitor.named("delivered") + monitor.named("folded")) == 3, monitor.report)
    yourturn(home, "mute", "1h", "--project", "infra")


def photograph(tmux: Tmux, home: Path, env: dict[str, str], view: str, folder: Path) -> None:
    size, arguments, keys, shown = VIEWS[view]
    for theme, (background, text) in THEMES.items():
        terminal = tmux.open(["sh", "-c", 'read _; exec "$@"', "-", *COMMAND, *arguments], home)
        look = ["-fa", "DejaVu Sans Mono", "-fs", "10", "-bg", background, "-fg", text, "-b", "12"]
        attach = ["tmux", "-u", "-S", tmux.socket, "attach", "-t", terminal.pane]
        place = ["-title", view, "-bw", "0", "-geometry", f"{size}+0+0", "-tn", "xterm-256color"]
        with subprocess.Popen(["xterm", *look, *place, "-e", *attach], env=env) as xterm:
            try:
                until(lambda: tmux.run("list-clients"))
                terminal.press("Enter")
                terminal.wait_for("Enter go")
                for key in keys:
                    terminal.press(key)
                terminal.wait_for(shown)
                time.sleep(0.5)  # Nothing says when xterm has painted it.
                picture = folder / f"dashboard-{view}-{theme}.png"
                subprocess.run(["import", "-window", view, "-strip", picture], env=env, check=True)
            finally:
                tmux.run("kill-pane", "-t", terminal.pane)
                xterm.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=CHECKOUT / "dist/dashboard")
    parser.add_argument("--docs", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        desktop = stack.enter_context(Desktop(home / "desktop"))
        (tmux := stack.enter_context(Tmux(environment(home)))).run("set", "-g", "status", "off")
        (settings := paths(home).settings).parent.mkdir(parents=True)
        settings.write_text("[alerts]\nsurface = 'notifications'\n")
        elsewhere = stack.enter_context(Desktop(home / "cards"))  # They would cover the terminal.
        populate(home, elsewhere.env, stack)
        for view in VIEWS:
            photograph(tmux, home, environment(home, **desktop.env), view, arguments.folder)
    if arguments.docs:
        picture = arguments.folder / "dashboard-wide-dark.png"
        shutil.copy(picture, CHECKOUT / "docs/images/dashboard.png")


if __name__ == "__main__":
    main()
