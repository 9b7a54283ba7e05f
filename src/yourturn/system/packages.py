"""Windows's packaged apps, such as Claude Desktop, and the Python of the Microsoft Store.

What one of them or its children adds to AppData or to the user's registry goes to a private copy,
which nothing outside it sees (anthropics/claude-code#93152).
"""

import contextlib
import os
import tempfile
from pathlib import Path


def enclosing(local_app_data: Path) -> str:
    """The package that redirects this process's writes, if one does. Where a new folder really
    lands is the only sure sign of it."""
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=local_app_data) as folder:
        match Path(os.path.realpath(folder)).parts[-5:-1]:
            case ("Packages", package, "LocalCache", "Local"):
                return package.partition("_")[0]
    return ""
