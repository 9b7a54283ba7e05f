"""`yourturn` with no command."""

from argparse import Namespace

from yourturn.cli.status import is_interactive
from yourturn.paths import Paths
from yourturn.state import instance


def default(arguments: Namespace) -> None:
    """Opens the dashboard or runs the monitor. Imports are late so the monitor has no Textual."""
    if is_interactive() and instance.seems_running(paths := Paths.of_user()):
        from yourturn.cli.dashboard import watch

        watch(paths)
    else:
        from yourturn.cli.run import run

        run(arguments)
