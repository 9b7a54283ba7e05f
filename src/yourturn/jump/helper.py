"""Runs the steps for which the system has no command: `python -m yourturn.jump.helper VERB ...`."""

import os
import sys
from collections.abc import Callable

from yourturn.jump.system import LookupFailedError, System
from yourturn.jump.terminals import (
    gtk,
    hyprland,
    konsole,
    linux,
    neovim,
    ptyxis,
    vscode_extension,
    zellij,
)

# Each function returns a true value if the window, tab or pane still exists.
_VERBS: dict[str, Callable[..., object]] = {
    "kwin": linux.raise_in_kwin,
    "gnome": linux.raise_in_gnome,
    "hyprland": hyprland.focus,
    "konsole": konsole.select,
    "gnome-terminal": gtk.present_in_gnome_terminal,
    "ghostty": gtk.present_in_ghostty,
    "ptyxis": ptyxis.present,
    "neovim": neovim.select,
    "vscode": vscode_extension.show,
    "zellij": zellij.seek,
}


def main(verb: str, *words: str) -> None:
    system = System()
    system.token = os.environ.get("XDG_ACTIVATION_TOKEN", "")
    try:
        if not _VERBS[verb](system, *words):
            sys.exit("its terminal has closed")
    except LookupFailedError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
