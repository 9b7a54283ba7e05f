"""`yourturn --version` and `yourturn completion`."""

from argparse import Namespace

import shtab

from yourturn.cli.parser import parser
from yourturn.state import release


def version(arguments: Namespace) -> None:
    print(f"yourturn {release.current()}")


def completion(arguments: Namespace) -> None:
    print(shtab.complete(parser(), arguments.shell))
