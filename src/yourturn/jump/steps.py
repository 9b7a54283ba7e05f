"""The steps that open a terminal, a link or the clipboard on each system."""

import os
import re
import shlex
from collections.abc import Sequence

from yourturn.errors import UserError
from yourturn.jump.plan import Step, run
from yourturn.jump.system import MissingError, System

# Each terminal, with the arguments that come before the command to run. If the person is using none
# of them, they are tried in this order.
_TERMINALS = {
    "xdg-terminal-exec": (),
    "gnome-terminal": ("--",),
    "ptyxis": ("--",),
    "konsole": ("-e",),
    "kitty": (),
    "wezterm": ("start", "--cwd", ".", "--"),
    "ghostty": ("-e",),
    "alacritty": ("-e",),
    "foot": (),
    "xfce4-terminal": ("-x",),
    "x-terminal-emulator": ("-e",),
    "xterm": ("-e",),
}
_TERMINAL_VARIABLES = {
    "KITTY_WINDOW_ID": "kitty",
    "WEZTERM_PANE": "wezterm",
    "GHOSTTY_RESOURCES_DIR": "ghostty",
    "ALACRITTY_WINDOW_ID": "alacritty",
    "KONSOLE_VERSION": "konsole",
    "GNOME_TERMINAL_SCREEN": "gnome-terminal",
    "PTYXIS_VERSION": "ptyxis",
    "XTERM_VERSION": "xterm",
}
_BOURNE_SHELLS = ("bash", "zsh", "ksh", "dash", "sh")
_CLIPBOARDS = (
    ("WAYLAND_DISPLAY", ("wl-copy",)),
    ("DISPLAY", ("xclip", "-selection", "clipboard")),
    ("DISPLAY", ("xsel", "--input", "--clipboard")),
)
# On macOS these terminals are apps that open a script file, and are not run as commands.
_MAC_APPS = {"terminal": "Terminal", "iterm": "iTerm", "iterm2": "iTerm", "ghostty": "Ghostty"}
POWERSHELL = ("powershell", "-NoProfile", "-NonInteractive", "-Command")
# This avoids `$input`, which may be decoded before the first statement sets the encoding.
_SET_CLIPBOARD = (
    "[Console]::InputEncoding = [Text.Encoding]::UTF8; "
    "Set-Clipboard -Value ([Console]::In.ReadToEnd())"
)
Variables = tuple[tuple[str, str], ...]


def as_shell_command(argv: Sequence[str], folder: str, variables: Variables, system: System) -> str:
    """Returns one command line for a POSIX shell, or for PowerShell on Windows."""
    if system.platform != "win32":
        command = " ".join([*(f"{n}={shlex.quote(v)}" for n, v in variables), shlex.join(argv)])
        return f"cd {shlex.quote(folder)} && {command}" if folder else command

    def quote(word: str) -> str:
        if re.fullmatch(r"[\w-]+", word):
            return word
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"

    parts = [f"cd -LiteralPath {quote(folder)}"] if folder else []
    parts += [f"$env:{name} = {quote(value)}" for name, value in variables]
    return "; ".join([*parts, " ".join(map(quote, argv))])


def new_terminal(
    argv: Sequence[str],
    folder: str,
    variables: Variables,
    chosen: Sequence[str],
    system: System,
    *,
    in_shell: bool = False,
    unset: Sequence[str] = (),
) -> Step:
    """Returns the step that runs `argv` in a new terminal, or raises `UserError`.

    `chosen` is the terminal from the settings, if any. With `in_shell`, the program gets the
    variables that the person's shell sets up, such as an API key, except for those in `unset`.
    """
    if not (program := system.which(argv[0])):
        raise UserError(MissingError(argv[0]))
    command = (program, *argv[1:])
    if system.platform == "win32":
        if not all(re.fullmatch(r"[\w.=-]+", word) for word in argv[1:]):
            raise UserError("its id is not safe to pass to a batch file")
        terminal = chosen or (("wt", "-w", "new", "-d", ".") if system.which("wt") else ())
        command = tuple(word.replace(";", r"\;") if terminal else word for word in command)
        return Step("launch", (*terminal, *command), cwd=folder, env=variables)
    app = _MAC_APPS.get(" ".join(chosen).casefold().removesuffix(".app") or "terminal")
    if system.platform == "darwin" and app:
        # A script file is used, since AppleScript's `do script` would type the text into the
        # person's shell.
        text = f'#!/bin/sh\nrm -- "$0"\n{as_shell_command(command, folder, variables, system)}\n'
        return Step("script", ("open", "-a", app), input=text)
    # `env` sets the variables, since a terminal that runs as a server does not inherit ours.
    if variables:
        command = ("env", *(f"{name}={value}" for name, value in variables), *command)
    if in_shell and (shell := _shell(folder, system)):
        command = (*shell, "env", *(word for name in unset for word in ("-u", name)), *command)
    return Step("launch", (*_scope(system), *_terminal(chosen, system), *command), cwd=folder)


def _shell(folder: str, system: System) -> tuple[str, ...]:
    """Returns a prefix that runs a command in `folder` after the shell's start-up files.

    The prefix changes folder itself, since a start-up file may have left it.
    """
    shell, name = system.shell, os.path.basename(system.shell)
    flags = ("-l", "-i", "-c") if system.platform == "darwin" else ("-i", "-c")
    if name in _BOURNE_SHELLS:
        return shell, *flags, 'cd -- "$1" && shift && exec "$@"', name, folder
    if name == "fish":
        return shell, *flags, "cd $argv[1]; and exec $argv[2..-1]", folder
    return ()


def _in_use(system: System) -> list[str]:
    """Returns the running terminals, newest first, and then the one that started yourturn."""
    running = (
        name for each in system.process_names() for name in _TERMINALS if _is_process_of(name, each)
    )
    inherited = (
        name for variable, name in _TERMINAL_VARIABLES.items() if variable in system.environ
    )
    return [*running, *inherited]


def _is_process_of(terminal: str, process: str) -> bool:
    return process == terminal or process.startswith(f"{terminal}-")  # As in `wezterm-gui`.


def _terminal(chosen: Sequence[str], system: System) -> Sequence[str]:
    if not chosen:
        if not (system.environ.get("DISPLAY") or system.environ.get("WAYLAND_DISPLAY")):
            raise UserError("there is no display to open a terminal on")
        names = [system.environ.get("TERMINAL", ""), *_in_use(system), *_TERMINALS]
        chosen = [name for name in names if name and system.which(name)][:1]
        if not chosen:
            raise UserError("no terminal was found; set [open] terminal")
    if not system.which(chosen[0]):
        raise UserError(MissingError(chosen[0]))
    return (
        [*chosen, *_TERMINALS.get(os.path.basename(chosen[0]), ("-e",))]
        if len(chosen) == 1
        else chosen
    )


def _scope(system: System) -> tuple[str, ...]:
    """Returns a prefix that moves a command out of our systemd unit, if we run in one.

    Stopping a unit kills all of its processes, and must not kill an agent.
    """
    in_unit = system.environ.get("SYSTEMD_EXEC_PID") == str(os.getpid())
    if not in_unit or not system.which("systemd-run"):
        return ()
    return "systemd-run", "--user", "--scope", "--quiet", "--"


def open_link(url: str, system: System) -> Step:
    if system.platform == "darwin":
        return run("open", url)
    if system.platform == "win32":
        return run("rundll32", "url.dll,FileProtocolHandler", url)
    if not system.which("xdg-open"):
        raise UserError(MissingError("xdg-open"))
    return Step("launch", ("xdg-open", url))  # xdg-open may not exit until the app does.


def edit(path: str, system: System) -> Step:
    if system.platform == "win32":
        return Step("launch", ("notepad", path))
    return run("open", "-t", path) if system.platform == "darwin" else open_link(path, system)


def copy(text: str, system: System) -> Step | None:
    if system.platform == "darwin":
        return Step("run", ("pbcopy",), input=text, env=(("LC_CTYPE", "UTF-8"),))
    if system.platform == "win32":
        return Step("run", (*POWERSHELL, _SET_CLIPBOARD), input=text)
    for variable, argv in _CLIPBOARDS:
        if system.environ.get(variable) and system.which(argv[0]):
            return Step("run", argv, input=text)
    return None
