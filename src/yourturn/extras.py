"""The optional extras that `yourturn setup` offers, each worded and ready to paste.

These are functions of what is known about the machine. Nothing here reads or changes a file.
"""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from yourturn.providers import PROVIDERS
from yourturn.providers.claude import hook

_DAY = 86_400  # Seconds. Claude Code ends a hook after its timeout, and the buttons go with it.
_KEY_LINES = {
    "SWAY": ("~/.config/sway/config", "bindsym $mod+y exec {}"),
    "I3": ("~/.config/i3/config", "bindsym $mod+y exec {}"),
    "HYPRLAND": ("~/.config/hypr/hyprland.conf", "bind = SUPER, Y, exec, {}"),
}
_KEY_SETTINGS = {
    "GNOME": "Settings > Keyboard > Custom Shortcuts",
    "KDE": "System Settings > Shortcuts",
    "XFCE": "Settings > Keyboard > Application Shortcuts",
    "MACOS": 'the Shortcuts app, as "Run Shell Script"',
    "WINDOWS": "the properties of a shortcut in the Start menu",
}


class Step(NamedTuple):
    instruction: str
    to_paste: str = ""


class Extra(NamedTuple):
    benefit: str
    steps: tuple[Step, ...]


class File(NamedTuple):
    """Another program's settings file."""

    path: str
    text: str = ""  # It is empty if the file does not exist.

    def has(self, pattern: str) -> bool:
        """True if `pattern` matches a line that is not a comment."""
        return bool(re.search(rf"(?m)^(?!\s*(#|//)).*{pattern}", self.text))


class Machine(Struct, frozen=True, kw_only=True):
    command: tuple[str, ...]  # This runs our installation, whatever the PATH is.
    is_on_path: bool  # True if plain `yourturn` runs it too.
    settings: str  # The path of our own settings file.
    claude: File
    tmux: File
    kitty: File
    agents: frozenset[str] = frozenset()  # The agents that have a folder on this machine.
    programs: frozenset[str] = frozenset()  # Which of tmux and kitty are installed.
    editors: tuple[str, ...] = ()  # The editors of VS Code's family that lack the extension.
    # The agents whose dialogs cannot be seen without a hook, each with its settings file.
    unseen: Mapping[str, str] = {}
    desktop: str = ""  # The desktop's name in capitals, or empty if there is none.
    # True on GNOME under Wayland without the Window Calls extension.
    lacks_window_calls: bool = False
    has_island: bool = False
    has_answers: bool = False
    starts_at_login: bool = False

    @property
    def yourturn(self) -> str:
        """The command that runs yourturn in the person's shell."""
        return "yourturn" if self.is_on_path else shlex.join(self.command)


def helpful(machine: Machine) -> Iterator[Extra]:
    """Yields the extras that would help here and are not set up yet, the most useful first."""
    agents = machine.agents
    for name, path in machine.unseen.items():
        yield _fallback_hook(machine, name, path)
    if machine.desktop and not machine.starts_at_login:
        yield Extra("Start at every login", (Step("Run:", "yourturn autostart on"),))
    if machine.editors:
        benefit = f"Go back to the very terminal in {' and '.join(machine.editors)}"
        yield Extra(benefit, (Step("Install a small extension:", "yourturn setup vscode"),))
    if machine.lacks_window_calls:
        where = "https://extensions.gnome.org/extension/4724/window-calls/"
        benefit = "Raise the agent's window on GNOME, and get no alert for what is in view"
        yield Extra(benefit, (Step("Install the Window Calls extension from:", where),))
    if "kitty" in machine.programs and not machine.kitty.has("listen_on"):
        yield _kitty(machine)
    if "tmux" in machine.programs and not machine.tmux.has("yourturn"):
        yield tmux(machine)
    if machine.desktop:
        yield _key(machine)
    if "claude" in agents and not machine.claude.has("yourturn.*statusline"):
        yield statusline(machine)
    can_answer = machine.has_answers and ("claude" not in agents or has_hook(machine.claude))
    if machine.has_island and agents & {"claude", "codex"} and not can_answer:
        yield answers(machine)


def tmux(machine: Machine) -> Extra:
    def quoted(arguments: str) -> str:
        return shlex.quote(f"{machine.yourturn} {arguments}")

    # tmux expands `#` in a status line and for `run-shell`, but not in a popup's command.
    yourturn = machine.yourturn.replace("#", "##")
    lines = (
        "set -g status-interval 2",
        "set -g status-right-length 80",
        "set -g status-right " + shlex.quote(f"#({yourturn} status --format tmux) %H:%M"),
        "bind-key y run-shell -b " + shlex.quote(f"{yourturn} open >/dev/null"),
        "bind-key Y display-popup -EE -w 80% -h 80% " + quoted("open --pick"),
    )
    path = machine.tmux.path
    steps = (
        Step(f"Add this to {path}, and run `tmux source-file {path}`:", "\n".join(lines)),
        Step(
            "The prefix and y then go to whoever most needs you. The prefix and Y let you choose."
        ),
    )
    return Extra("See who waits in tmux's status line, and go there with a key", steps)


def statusline(machine: Machine) -> Extra:
    benefit, path = "See how much of Claude Code's usage limits is left", machine.claude.path
    if machine.claude.has("yourturn.*statusline"):
        return Extra(benefit, (Step(f"That is already set up in {path}."),))
    try:
        own = json.loads(machine.claude.text)["statusLine"]
        command = f"{machine.yourturn} statusline | {{ {own['command'].rstrip('; ')}\n}}"
        instruction = f"Replace the status line in {path}. Yours will look the same:"
    except (ValueError, LookupError, TypeError, AttributeError):
        own, command = {}, f"{machine.yourturn} statusline --quiet"
        instruction = f"Merge this into {path}:"
    line = own | {"type": "command", "command": command}
    return Extra(benefit, (Step(instruction, json.dumps({"statusLine": line}, indent=2)),))


def has_hook(claude: File) -> bool:
    return claude.has(r"yourturn\S* hook\b")


def answers(machine: Machine) -> Extra:
    steps = [Step(f"Add this to {machine.settings}:", "[answers]\nenabled = true")]
    if machine.has_answers:
        steps = [Step(f"Answers are on in {machine.settings}.")]
    if has_hook(machine.claude):
        steps.append(Step(f"Claude Code's hook is in {machine.claude.path}."))
    elif machine.agents & {"claude", "codex"} != {"codex"}:
        # The hook trusts only a monitor of its own installation, so it must not depend on the PATH.
        entry = {"command": shlex.join([*machine.command, "hook"]), "timeout": _DAY}
        instruction = f"For Claude Code, merge this into {machine.claude.path}, and start it again:"
        steps.append(Step(instruction, _hooks({hook.EVENT: entry})))
    return Extra("Allow, deny and choose on the island, for Claude Code and Codex", tuple(steps))


def _fallback_hook(machine: Machine, name: str, path: str) -> Extra:
    provider = PROVIDERS[name]
    hooks = {
        event: {"command": f"{machine.yourturn} report --provider {name} {arguments}"}
        for event, arguments in (provider.titles.fallback_hooks if provider.titles else ())
    }
    benefit = f"Hear of {provider.label}'s approvals, which its terminal does not show"
    return Extra(benefit, (Step(f"Merge this into {path}, and start it again:", _hooks(hooks)),))


def _hooks(entries: Mapping[str, Mapping[str, object]]) -> str:
    """Formats hooks as Claude Code's settings do, which Gemini CLI and Qwen Code have copied."""
    hooks = {event: [{"hooks": [{"type": "command", **each}]}] for event, each in entries.items()}
    return json.dumps({"hooks": hooks}, indent=2)


def _kitty(machine: Machine) -> Extra:
    lines = "allow_remote_control socket-only\nlisten_on unix:${TMPDIR}/kitty"
    if machine.desktop != "MACOS":  # Only this user can open a socket in either folder.
        lines = lines.replace("TMPDIR", "XDG_RUNTIME_DIR")
    step = Step(f"Add this to {machine.kitty.path}, and start kitty again:", lines)
    caution = Step("Any program that you run can then control kitty, as it can tmux.")
    return Extra("Go back to the very tab and pane in kitty", (step, caution))


def _key(machine: Machine) -> Extra:
    """Offers a key binding. It uses the full command, as a desktop may lack the shell's PATH."""
    command = shlex.join([*machine.command, "open", *(["--island"] if machine.has_island else [])])
    benefit = "Go to whoever most needs you with a key"
    if machine.has_island:
        benefit = "Open the island's list with a key, and work through it from the keyboard"
    if machine.desktop in _KEY_LINES:
        path, line = _KEY_LINES[machine.desktop]
        return Extra(benefit, (Step(f"Add this to {path}:", line.format(command)),))
    where = _KEY_SETTINGS.get(machine.desktop, "your desktop's settings")
    return Extra(benefit, (Step(f"Give this command a key in {where}:", command),))
