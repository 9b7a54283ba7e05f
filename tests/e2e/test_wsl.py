"""In WSL, which has WSLg's displays and no notification server."""

import json
import tomllib

from tests.support.running import yourturn

WSL = {"WSL_DISTRO_NAME": "Ubuntu-24.04", "WAYLAND_DISPLAY": "wayland-0"}
COMMAND = ["wsl", "--distribution", "Ubuntu-24.04", "--exec", "sh", "-lc", "yourturn feed"]


def pasted(text):
    lines = text[text.index("[[hosts]]") :].splitlines()[:3]
    return tomllib.loads("\n".join(lines))["hosts"]


def test_start_and_doctor_give_settings_that_can_be_pasted(home, stack, configure):
    stack.callback(yourturn, home, "stop")
    for command in ("start", "doctor"):
        said = yourturn(home, command, **WSL).stdout
        assert "This is WSL" in said
        assert pasted(said) == [{"name": "wsl", "command": COMMAND}]
    findings = json.loads(yourturn(home, "doctor", "--json", **WSL).stdout)["findings"]
    (finding,) = (each for each in findings if each["topic"] == "notifications")
    assert (finding["level"], pasted(finding["cure"])[0]["command"]) == ("problem", COMMAND)
