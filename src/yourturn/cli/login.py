"""Runs the monitor at login on Windows, with its saved variables and a log for its errors."""

import contextlib
import os
import sys

from yourturn import cli
from yourturn.autostart import ARGUMENTS
from yourturn.paths import Paths


def _run_without_console() -> int:
    """Runs the monitor with streams of its own, since under pythonw both are None."""
    with contextlib.ExitStack() as files:
        sys.stdout = sys.stderr = files.enter_context(open(os.devnull, "w", encoding="utf-8"))
        with contextlib.suppress(OSError):
            (state := Paths.of_user().state).mkdir(parents=True, exist_ok=True)
            log = state / "autostart.log"
            sys.stderr = files.enter_context(log.open("w", buffering=1, encoding="utf-8"))
        try:
            return cli.main(list(ARGUMENTS))
        except Exception:
            sys.excepthook(*sys.exc_info())  # Print the error while the log is still open.
            return 1


if __name__ == "__main__" and sys.platform == "win32":
    from yourturn.autostart.windows import saved_variables

    os.environ.update(saved_variables(sys.argv[1]))
    sys.exit(_run_without_console())
