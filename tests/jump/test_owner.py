"""Which processes of an agent can be a session's terminal."""

import shlex
import shutil
import subprocess
import sys
from subprocess import PIPE

import pytest

from yourturn.jump import owner
from yourturn.jump.plan import Target
from yourturn.jump.system import ProcessInfo, System
from yourturn.model import Process
from yourturn.providers import PROVIDERS
from yourturn.providers.program import is_called


class OneProcess(System):
    def __init__(self, command):
        self.only = ProcessInfo(7, "/dev/pts/1", argv=tuple(shlex.split(command)), cwd="/code/shop")

    def process_info(self, pid):
        return self.only

    def running(self, program):
        return [self.only.pid]


@pytest.fixture(params=[None, Process(7)], ids=["sought", "claimed"])
def is_terminal(request):
    def is_terminal(command):
        (name,) = (name for name in PROVIDERS if any(f"{w}{name}" in f" {command}" for w in " /"))
        target = Target("local", name, "abc", "/code/shop", process=request.param)
        return bool(owner.procs(target, PROVIDERS[name], OneProcess(command)))

    return is_terminal


@pytest.mark.parametrize(
    "command",
    [
        "gemini -p x",
        "node /usr/bin/gemini --yolo -p x",
        "node --max-old-space-size=8192 /usr/bin/gemini -m flash --prompt=x",
        "gemini -yp x",
        "qwen --approval-mode yolo --prompt x",
        "copilot --allow-all-tools --model m -p x",
        "pi @notes.md 'sum it up' --print",
        "codex -m gpt -c a=b exec x",
        "node /lib/codex.js --yolo -C sandbox e x",
        "opencode --print-logs --log-level=INFO run x",
    ],
)
def test_a_headless_run_is_no_terminal_wherever_it_says_so(is_terminal, command):
    assert not is_terminal(command)


@pytest.mark.parametrize(
    "command",
    [
        "gemini --yolo --prompt-interactive 'run it with -p'",
        "gemini -- -p",
        "codex resume login",
        "codex -C sandbox",
        "node /lib/codex.js --profile sandbox",
        "codex -m gpt resume exec",
        "opencode --agent github",
    ],
)
def test_a_name_or_a_prompt_that_has_such_a_word_is_still_a_terminal(is_terminal, command):
    assert is_terminal(command)


@pytest.mark.parametrize(
    ("path", "program", "is_it"),
    [
        (r"C:\WinGet\Packages\codex-x86_64-pc-windows-msvc.exe", "codex", True),
        ("codex-aarch64-apple-darwin", "codex", True),
        ("codex-x86_64-un", "codex", True),  # Linux cuts a name short.
        ("Codex.EXE", "codex", True),
        ("/home/dev/.local/share/claude/versions/2.1.358", "claude", True),
        ("codex-command-runner.exe", "codex", False),
        ("pip-x86_64", "pi", False),
    ],
)
def test_a_program_is_known_under_the_name_of_its_release(path, program, is_it):
    assert is_called(path, program) is is_it


@pytest.mark.skipif(sys.platform == "win32", reason="a command there cannot differ from its file")
def test_a_process_that_is_named_after_a_version_is_found_by_its_command(tmp_path):
    (program := tmp_path / "2.1.358").symlink_to(shutil.which("bash"))
    argv = ["some-agent", "-c", "echo; read"]
    with subprocess.Popen(argv, executable=program, stdin=PIPE, stdout=PIPE) as process:
        process.stdout.readline()
        assert process.pid in System().running("some-agent")
