"""The commands in the README and in the first ten minutes work as typed, in their order."""

import contextlib
import os
import re
import select
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.running import COMMAND, TIMEOUT, environment, yourturn
from tests.support.waiting import until

CHECKOUT = Path(__file__).parents[2]
# These install packages, which takes too long here. `.ci/run` calls `dev.py`, and test_install.py
# installs the project.
NOT_RUN = {
    "python3 dev.py run",
    "python3 dev.py test",
    "pipx install '.[island]'",
    "pipx uninstall yourturn",
}


def commands(page):
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```", text) + re.findall(r"(?m)^ {4}(\S.*)", text)
    return [re.sub(r"\s+#.*", "", line) for block in blocks for line in block.splitlines()]


def shell(line):
    return ["sh", "-c", f'yourturn() {{ exec {shlex.join(COMMAND)} "$@"; }}; {line}']


def open_and_leave_the_dashboard(home):
    outer, inner = os.openpty()
    screen = bytearray()

    def read():
        if select.select([outer], [], [], 0)[0]:
            screen.extend(os.read(outer, 65536))
        return screen

    with contextlib.ExitStack() as stack:
        for end in (outer, inner):
            stack.callback(os.close, end)
        env = environment(home, TERM="xterm", COLUMNS=100, LINES=30)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), inner)
        process = stack.enter_context(subprocess.Popen(shell("yourturn"), env=env, **streams))
        stack.callback(process.kill)
        until(lambda: b"shop" in read(), screen.decode)
        os.write(outer, b"q")
        until(lambda: read() and process.poll() is not None, "the dashboard end")
        assert process.returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a login entry is not only a file")
@pytest.mark.parametrize("page", ["README.md", "docs/start.md"])
def test_the_commands_of_a_page_succeed_in_order(home, claude, stack, page):
    lines = [line for line in commands(page) if line not in NOT_RUN]
    assert "yourturn start" in lines
    assert [line for line in lines if line.split()[0] != "yourturn"] == []
    claude("shop").prompt()
    stack.callback(yourturn, home, "stop")
    for line in lines:
        if line == "yourturn":
            open_and_leave_the_dashboard(home)
            continue
        done = subprocess.run(
            shell(line),
            env=environment(home),
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
        )
        # There is no desktop here, which `doctor` calls a problem.
        assert done.returncode == int(line == "yourturn doctor"), (line, done.stdout, done.stderr)
        assert done.stdout, line
        assert "Traceback" not in done.stderr, line


def test_the_install_commands_name_this_project_and_its_extras():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    pages = [CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md")]
    text = "".join(page.read_text("utf-8") for page in pages)
    extras = ",".join(re.findall(r"pipx install (?:--force )?'\.\[(.*?)\]'", text)).split(",")
    assert set(extras) <= set(project["optional-dependencies"])
    assert set(re.findall(r"pipx uninstall ([\w-]+)", text)) == {project["name"]}
