"""Installs the further agents into `.agents/further`: `python -m tests.live.further.install`."""

import json
import shutil
import subprocess
import sys

from tests.live import install

FOLDER = install.CHECKOUT / ".agents" / "further"
FROM_NPM = {
    "@kilocode/cli-linux-x64": "7.7.9",
    "@moonshot-ai/kimi-code": "2.1.0",
    "@oh-my-pi/pi-coding-agent": "18.2.3",
    "@opencode/cli-linux-x64": "2.2.5",
    "@oven/bun-linux-x64": "1.5.0",  # oh-my-pi runs on it.
    "@xai-official/grok": "1.0.41",
    "cline": "3.0.76",
}
VIBE = "mistral-vibe==3.0.2"
PROGRAMS = {
    "bun": FOLDER / "node_modules/@oven/bun-linux-x64/bin/bun",
    "kilo": FOLDER / "node_modules/@kilocode/cli-linux-x64/bin/kilo",
    "opencode": FOLDER / "node_modules/@opencode/cli-linux-x64/bin/opencode",
    "vibe": FOLDER / "python/bin/vibe",
    **{name: FOLDER / "node_modules/.bin" / name for name in ("cline", "grok", "kimi", "omp")},
}
_RECEIPT, _PINNED = FOLDER / "installed.json", json.dumps([FROM_NPM, VIBE])


def is_ready():
    return _RECEIPT.exists() and _RECEIPT.read_text() == _PINNED


def main():
    if is_ready():
        return
    if absent := [name for name in ("npm", "micromamba") if not shutil.which(name)]:
        sys.exit(f"needs {' and '.join(absent)}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "package.json").write_text(json.dumps({"private": True, "dependencies": FROM_NPM}))
    python = FOLDER / "python"  # Vibe needs a newer one than this project does.
    for command in (
        [
            "npm",
            "install",
            "--ignore-scripts",
            "--no-package-lock",
            "--no-audit",
            "--loglevel=error",
        ],
        ["micromamba", "create", "-qy", "-p", python, "-c", "conda-forge", "python=3.12", "pip"],
        [python / "bin/python", "-m", "pip", "install", "-qq", VIBE],
    ):
        subprocess.run(command, cwd=FOLDER, check=True)
    _RECEIPT.write_text(_PINNED)


if __name__ == "__main__":
    main()
