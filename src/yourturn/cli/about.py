"""`yourturn --version`."""

from argparse import Namespace
from importlib import metadata


def version(arguments: Namespace) -> None:
    print(f"yourturn {metadata.version('yourturn')}")
