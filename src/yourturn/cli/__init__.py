"""The command line. Each command's module is loaded only when that command is asked for."""

import io
import os
import sys

from yourturn.errors import UserError

_INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Not every console can show every title, and Windows gives a pipe a local code page.
            encoding = "utf-8" if sys.platform == "win32" else None
            stream.reconfigure(encoding=encoding, errors="replace")
    try:
        _dispatch(sys.argv[1:] if argv is None else argv)
    except UserError as user_error:
        print(f"yourturn: {user_error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Otherwise Python prints an error when it flushes the broken pipe at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        where = f"cannot use {error.filename}: " if error.filename else ""
        print(f"yourturn: {where}{error.strerror or error}", file=sys.stderr)
        return 1
    return 0


def _dispatch(argv: list[str]) -> None:
    if argv[:1] == ["report"]:
        from yourturn.cli.report import report

        report(argv[1:])
        return
    if argv[:1] == ["statusline"]:
        from yourturn.cli.statusline import statusline

        statusline(argv[1:])
        return
    if argv[:1] == ["hook"]:
        from yourturn.cli.hook import hook

        hook(argv[1:])
        return
    import importlib

    from yourturn.cli.parser import joined, parser

    arguments = parser().parse_args(joined(argv))
    command = "about:version" if arguments.version else arguments.command
    module, _, function = command.partition(":")
    getattr(importlib.import_module(f"{__name__}.{module}"), function)(arguments)
