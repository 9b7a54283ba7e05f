"""Installs the agent CLIs into `.agents/` in the checkout: `python -m tests.live.install`.

With YOURTURN_TEST_AGENTS=latest, this and the tests use the newest releases, not the pinned ones.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
MANIFEST = Path(__file__).with_name("package.json")
PINNED = json.loads(MANIFEST.read_text())["dependencies"]
SWITCH = "YOURTURN_TEST_AGENTS"


def releases():
    choice = os.environ.get(SWITCH) or "pinned"
    if choice not in ("pinned", "latest"):
        raise ValueError(f"{SWITCH} must be 'pinned' or 'latest', not {choice!r}")
    return choice


def folder():
    return CHECKOUT / ".agents" / releases()


def program(name):
    return folder() / "node_modules" / ".bin" / name


def search_path():
    """Puts the installed Node first. Several agents need a newer one than Debian has."""
    return f"{program('node').parent}{os.pathsep}{os.environ['PATH']}"


def installed():
    """The versions that the last complete installation left, by package."""
    receipt = folder() / "installed.json"
    return json.loads(receipt.read_text()) if receipt.exists() else {}


def is_ready():
    if releases() == "latest":
        return installed().keys() == PINNED.keys()
    return installed() == PINNED


def install():
    wanted = PINNED if releases() == "pinned" else dict.fromkeys(PINNED, "latest")
    wanted = wanted | {"node": PINNED["node"]}  # It is no agent.
    folder().mkdir(parents=True, exist_ok=True)
    receipt = folder() / "installed.json"
    receipt.unlink(missing_ok=True)
    shutil.copyfile(MANIFEST, folder() / "package.json")
    packages = [f"{name}@{version}" for name, version in wanted.items()]
    options = ["--save-exact", "--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"]
    if code := subprocess.run(["npm", "install", *options, *packages], cwd=folder()).returncode:
        sys.exit(code)
    saved = json.loads((folder() / "package.json").read_text())
    receipt.write_text(json.dumps(saved["dependencies"]))


def main():
    if releases() == "latest" or not is_ready():
        if not shutil.which("npm"):
            sys.exit("needs npm: apt-get install npm")
        install()
    for name, version in installed().items():
        print(name, version)


if __name__ == "__main__":
    main()
