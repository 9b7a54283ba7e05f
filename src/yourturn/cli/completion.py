"""`yourturn completion`."""

from argparse import Namespace

import shtab

from yourturn.cli.parser import parser


def completion(arguments: Namespace) -> None:
    print(shtab.complete(parser(), arguments.shell))
