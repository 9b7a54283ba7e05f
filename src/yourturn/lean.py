"""Imports a library without OpenSSL, which would be a sixth of the monitor's memory.

asyncio and dbus-fast each load it at once for features that the monitor does not use, and both
work without. Whatever does need it, such as the phone, still imports it for itself.
"""

import importlib
import sys


def load(name: str, *, without: str) -> None:
    if without in sys.modules:
        return
    sys.modules[without] = None  # type: ignore[assignment]
    try:
        importlib.import_module(name)
    finally:
        del sys.modules[without]
        sys.modules.pop("hashlib", None)  # The next one must be whole.
