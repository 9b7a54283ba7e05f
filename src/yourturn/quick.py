"""The few facts about this machine that hooks and status bars need, with next to no imports."""

import os
import sys


def state_folder() -> str:
    return _folder("XDG_STATE_HOME", "~/.local/state")


def settings_folder() -> str:
    return _folder("XDG_CONFIG_HOME", "~/.config")


def _folder(variable: str, usual: str) -> str:
    """As platformdirs has it, which takes longer to load than `report` may take to run."""
    if sys.platform == "win32":
        import platformdirs

        return platformdirs.user_config_dir("yourturn", appauthor=False)
    usual = "~/Library/Application Support" if sys.platform == "darwin" else usual
    chosen = os.environ.get(variable, "").strip()
    return os.path.join(chosen if os.path.isabs(chosen) else os.path.expanduser(usual), "yourturn")


def start_ticks(pid: int) -> str:
    """On Linux, when a running process began: exact, and immune to changes of the clock."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            fields = file.read(4096).rpartition(b")")[2].split()  # Its name may hold anything.
    except OSError:
        return ""
    return fields[19].decode() if fields and fields[0] not in b"ZX" else ""
