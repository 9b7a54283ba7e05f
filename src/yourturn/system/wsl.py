"""The Windows Subsystem for Linux, which has no notification server (microsoft/WSL#2466)."""

import json
from collections.abc import Mapping

CAUSE = "This is WSL, from which no card reaches Windows's desktop."


def recipe(environ: Mapping[str, str]) -> str:
    """Returns how to watch this distribution from Windows, or an empty string outside WSL."""
    if not (distribution := environ.get("WSL_DISTRO_NAME")):
        return ""
    command = ["wsl", "--distribution", distribution, "--exec", "sh", "-lc", "yourturn feed"]
    lines = [
        "Install yourturn on Windows too. There, add this with `yourturn config`, and run "
        "`yourturn start`:",
        "[[hosts]]",
        'name = "wsl"',
        f"command = {json.dumps(command, ensure_ascii=False)}",
    ]
    return "\n".join(lines)
