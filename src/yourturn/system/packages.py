"""Detects running inside a packaged Windows app, such as Claude Desktop or the Store's Python.

What such an app or its children add to AppData or to the user's registry goes to a private copy,
which nothing outside the app sees (anthropics/claude-code#93152).
"""

import contextlib
import os
import tempfile
from pathlib import Path


def enclosing(local_app_data: Path) -> str:
    """Returns the package that redirects this process's writes, or an empty string.

    The only sure test is to create a folder and see where it really is.
    """
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=local_app_data) as folder:
        match Path(os.path.realpath(folder)).parts[-5:-1]:
            case ("Packages", package, "LocalCache", "Local"):
                return package.partition("_")[0]
    return ""
