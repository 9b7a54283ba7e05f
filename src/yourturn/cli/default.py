"""`yourturn` with no command."""

from argparse import Namespace

from yourturn.cli.status import is_interactive
from yourturn.paths import Paths
from yourturn.state import instance


def default(arguments: Namespace) -> None:
    """Each branch loads only its own half, so that the monitor never holds Textual."""
    if is_interactive() and instance.seems_running(paths := Paths.of_user()):
        from yourturn.cli.dashboard import watch

        watch(paths)
    else:
        from yourturn.cli.run import run

        run(arguments)
