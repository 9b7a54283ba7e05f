"""Each earlier release beside this checkout. A release is a set of variables for the command."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.e2e.conftest import claude, codex, configure, desktop, stack
from tests.support.programs import missing, require
from tests.support.running import environment

__all__ = ["claude", "codex", "configure", "desktop", "stack"]

RELEASES = {
    "first": "8c7ffccf464320b40c8d1e76b5c0aacb09d6b6f7",
    "second": "f204b42146ac77eb5cb54a239675dd12d5fd0d5c",
}
CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    commit = RELEASES[request.param]
    require(git="git", tar="tar")
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(
        ["git", "-c", f"safe.directory={CHECKOUT}", "-C", CHECKOUT, "archive", commit, "src"],
        env=environment(folder),
        capture_output=True,
    )
    if archive.returncode:
        missing(
            f"needs the release's commit, {commit[:7]}, which a shallow clone or a copy without "
            f"`.git` lacks: git fetch --unshallow\n{archive.stderr.decode()}"
        )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    variables = {"PYTHONPATH": str(folder / "src")}
    # Or these tests would compare one version with itself.
    assert _source(folder, **variables) == folder / "src"
    assert _source(folder) == CHECKOUT / "src"
    return variables


@pytest.fixture
def is_first(request, release):
    """The first release had no rules, no mutes of one project and no `history`."""
    return request.node.callspec.params["release"] == "first"


@pytest.fixture(params=["an old monitor", "a new monitor"])
def versions(request, release):
    """The monitor's, and that of the command that it deals with."""
    return (release, {}) if request.param == "an old monitor" else ({}, release)


def _source(home, **variables):
    command = [sys.executable, "-c", "import yourturn.cli; print(yourturn.cli.__file__)"]
    file = subprocess.check_output(command, env=environment(home, **variables), text=True)
    return Path(file.strip()).parents[2]
