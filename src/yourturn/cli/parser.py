"""Every command and flag."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Mapping

from yourturn import durations
from yourturn.cli.report import FLAGS

_SESSION = "a session's id or a project's name, or the start of either"
# These commands take a project's name.
_NAMING = ("show", "open", "ack", "snooze", "mute", "unmute", "explain")


_GROUPS = {
    "Every day": ("start", "status", "show", "open", "ack", "snooze", "mute", "unmute"),
    "Setting up": ("setup", "autostart", "phone", "config", "completion", "demo", "run", "stop"),
    "When something seems wrong": ("doctor", "explain", "history", "logs"),
    "For scripts, hooks and other machines": ("events", "report", "statusline", "hook", "feed"),
}
_HELP = """\
usage: yourturn [COMMAND]

Says when a coding agent needs you, and takes it back when it no longer does.
With no command it opens the dashboard, or runs the monitor if none is running.

{groups}

`yourturn COMMAND --help` says more. `yourturn --version` prints the version.
"""


class _TopParser(argparse.ArgumentParser):
    """argparse cannot put commands in groups, so this one writes its own help."""

    commands: Mapping[str, argparse.ArgumentParser]

    def format_help(self) -> str:
        groups = (
            "\n".join(
                [f"{heading}:", *(f"  {n:<11} {self.commands[n].description}" for n in names)]
            )
            for heading, names in _GROUPS.items()
        )
        return _HELP.format(groups="\n\n".join(groups))


def parser() -> argparse.ArgumentParser:
    top = _TopParser(prog="yourturn", allow_abbrev=False)
    top.add_argument("--version", action="store_true", help="show the version and exit")
    top.set_defaults(command="default:default", json=False, detached=False)
    commands = top.add_subparsers(metavar="COMMAND", parser_class=argparse.ArgumentParser)

    command = functools.partial(_add_command, commands)

    run = command("run", "run", "watch your agents in this terminal, until Ctrl-C")
    run.add_argument("--json", action="store_true", help="print events as JSON lines")
    run.add_argument("--detached", action="store_true", help=argparse.SUPPRESS)
    command("start", "start", "watch your agents in the background")

    status = command("status", "status", "list live and recent sessions, longest blocked first")
    form = status.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print one JSON object")
    bars = ("tmux", "waybar", "swiftbar", "plain")
    form.add_argument("--format", choices=bars, type=str.lower, help="print for a status bar")
    status.add_argument("--watch", action="store_true", help="keep it up to date, in the dashboard")

    about = "print the whole command, plan, question or answer that waits"
    show = command("show", "show", about)
    about = f"{_SESSION}; by default, the one that most needs you"
    show.add_argument("session", nargs="?", metavar="SESSION", help=about)
    show.add_argument("--json", action="store_true", help="print one JSON object")

    back = command("open", "open", "go to a session, by default the one that most needs you")
    back.add_argument("session", nargs="?", metavar="SESSION", help=_SESSION)
    back.add_argument("--pick", action="store_true", help="choose in the dashboard, by typing")
    about = "open the island's list, which takes the keyboard until Esc"
    back.add_argument("--island", action="store_true", help=about)
    back.add_argument("--dry-run", action="store_true", help="print the plan and do nothing")
    back.add_argument("--json", action="store_true", help="print one JSON object")

    ack = command("ack", "control", "dismiss an alert, by default the most urgent one")
    which = ack.add_mutually_exclusive_group()
    which.add_argument("session", nargs="?", metavar="SESSION", help=_SESSION)
    which.add_argument("--all", action="store_true", help="dismiss every alert")
    ack.add_argument("--undo", action="store_true", help="mark SESSION unread again, with no card")
    ack.set_defaults(error=ack.error)

    snooze = command(
        "snooze", "control", "hide an alert, and show it again later if it is still true"
    )
    about = f"{_SESSION}; by default, the most urgent alert"
    snooze.add_argument("session", nargs="?", metavar="SESSION", help=about)
    about = "such as 1h; by default 10m"
    snooze.add_argument("duration", nargs="?", metavar="DURATION", help=about)
    snooze.set_defaults(error=snooze.error)

    mute = command("mute", "mute", "hold alerts back, for a time or until `unmute`")
    mute.add_argument("words", nargs="*", metavar="DURATION", help="such as 1h; or a project")
    unmute = command("unmute", "mute", "end a mute, and get one card for all that still waits")
    unmute.add_argument("words", nargs="*", metavar="PROJECT", help="as for --project")
    for each in (mute, unmute):
        each.add_argument("--project", metavar="P", help="only this one: its name or its path")
        each.set_defaults(error=each.error)
    command("stop", "control", "stop watching")

    explain = command("explain", "explain", "say why a session did or did not alert")
    explain.add_argument("session", nargs="?", metavar="SESSION", help=_SESSION)
    doctor = command("doctor", "doctor", "say what you would miss, and how to mend it")
    about = "run the whole path with a pretend agent, and print a report to share"
    doctor.add_argument("--try", dest="trial", action="store_true", help=about)
    history = command("history", "history", "list recent needs and what became of them")
    history.add_argument("--since", type=_duration, metavar="DURATION", help="such as 2h")
    for each in (explain, doctor, history):
        each.add_argument("--json", action="store_true", help="print one JSON object")

    events = command("events", "events", "follow what the running monitor decides")
    events.add_argument("--json", action="store_true", help="print events as JSON lines")

    config = command("config", "config", "open the settings in your editor")
    config.add_argument("--path", action="store_true", help="only print where they are")

    logs = command("logs", "logs", "print the monitor's own log")
    logs.add_argument("--follow", action="store_true", help="keep printing as it grows")

    # These commands parse their own arguments, and are listed only for help and completion.
    report = command("report", "report", "report the state of any other agent, or of a long job")
    for name, (value, _, about) in FLAGS.items():
        report.add_argument(f"--{name}", metavar=value, help=about)
    line = command("statusline", "statusline", "note Claude Code's limits, from its status line")
    line.add_argument("--quiet", action="store_true", help="do not pass the input on")
    command("hook", "hook", "pass an answer from the island to Claude Code, as its hook")

    completion = command("completion", "about", "print a script for your shell's Tab key")
    completion.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"), type=str.lower)

    autostart = command("autostart", "autostart", "start the monitor at login, or no longer")
    autostart.add_argument("switch", choices=("on", "off"), metavar="on|off", type=str.lower)

    feed = command("feed", "feed", "print this machine's sessions, for a monitor elsewhere")
    for mode in ("--attach", "--resume"):
        feed.add_argument(mode, nargs=2, help=argparse.SUPPRESS)
    feed.add_argument("--check", action="store_true", help=argparse.SUPPRESS)

    phone = command("phone", "phone", "send alerts that go unanswered to your phone")
    steps = phone.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in [
        ("setup", "make a random ntfy topic, show it as a QR code and send a test"),
        ("test", "send a test through every channel, and delete it again"),
    ]:
        step = _add_command(steps, name, "phone", summary)
        kept = "how long the test stays; by default 10s"
        step.add_argument("--keep", type=_duration, default=10.0, metavar="DURATION", help=kept)
    setup = steps.choices["setup"]
    setup.add_argument("--server", metavar="URL", help="by default the present one, or ntfy.sh")
    setup.add_argument("--new-topic", action="store_true", help="replace the present topic")

    extras = command("setup", "setup", "list the extras that would help here, ready to paste")
    extra = extras.add_subparsers(title="extras", metavar="WHAT")
    _add_command(extra, "tmux", "setup", "print a status line and two keys for tmux")
    _add_command(extra, "statusline", "setup", "print what shows Claude Code's usage limits")
    _add_command(extra, "answers", "setup", "print what lets you answer from the island")
    about = "install the companion extension in VS Code, Cursor and the rest of their family"
    _add_command(extra, "vscode", "setup_vscode", about)
    host = _add_command(extra, "host", "setup_host", "check another machine, and follow its agents")
    about = "what you give to ssh, such as me@build.example"
    host.add_argument("destination", metavar="DESTINATION", help=about)
    host.add_argument("--name", help="what to call it; by default, the start of its address")

    command("demo", "demo", "show a card come and go, with a pretend agent")
    top.commands = commands.choices
    return top


def joined(argv: list[str]) -> list[str]:
    """Joins the words `shop on box` into one argument, so that they need no quotes."""
    if argv[:1] and argv[0] in _NAMING and "on" in argv[2:-1]:
        at = argv.index("on", 2)
        if not any(word.startswith("-") for word in (argv[at - 1], argv[at + 1])):
            return [*argv[: at - 1], " ".join(argv[at - 1 : at + 2]), *argv[at + 2 :]]
    return argv


def _add_command(
    commands: argparse._SubParsersAction[argparse.ArgumentParser],
    name: str,
    module: str,
    summary: str,
) -> argparse.ArgumentParser:
    description = f"{summary[0].upper()}{summary[1:]}."
    child = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
    child.set_defaults(command=f"{module}:{name}")
    return child


def _duration(text: str) -> float:
    try:
        return durations.parse(text)
    except ValueError as allowed:
        raise argparse.ArgumentTypeError(f"{text!r} is no duration. Allowed: {allowed}") from None
