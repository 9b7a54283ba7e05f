"""Installed far from the checkout, the product is whole."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import companion
from tests.support.programs import require
from tests.support.running import environment

CHECKOUT = Path(__file__).parents[2]
# Taken at import: the installer needs the developer's own settings to reach their package index.
INSTALLER = dict(os.environ)


def run(*command, env=INSTALLER, **options):
    done = subprocess.run(command, env=env, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.programs
def test_the_demo_works_and_the_extension_is_there_once_installed(home, tmp_path, source):
    copy = tmp_path / "copy"
    shutil.copytree(CHECKOUT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, copy)
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, copy)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        require(git="git")
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run(*git, *step, env=environment(home))
        requirement = f"git+{copy.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement)
    shutil.rmtree(copy)
    said = run(python.with_name("yourturn"), "demo", env=environment(home), cwd=home)
    assert "Your turn: demo-shop" in said
    assert "Withdrawn: demo-shop" in said

    companion.launcher(home / "bin/code", ".vscode")
    alone = environment(home, PATH=home / "bin")  # No real editor may be found.
    assert "in VS Code." in run(
        python.with_name("yourturn"), "setup", "vscode", env=alone, cwd=home
    )
    source = CHECKOUT / "src/yourturn/jump/vsix/extension.js"
    assert (home / ".vscode/extensions/extension/extension.js").read_text() == source.read_text()
