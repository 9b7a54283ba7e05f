"""Imports a library without OpenSSL, which would be a sixth of the monitor's memory.

asyncio and dbus-fast each load it at once for features that the monitor does not use, and both
work without. Whatever does need it, such as the phone, still imports it for itself.
"""

import importlib
import sys

_OPENSSL = ("ssl", "_hashlib")


def load(name: str) -> None:
    if any(module in sys.modules for module in _OPENSSL):
        return
    sys.modules.update(dict.fromkeys(_OPENSSL))  # type: ignore[arg-type]
    try:
        importlib.import_module(name)
    finally:
        for module in (*_OPENSSL, "hashlib"):  # The next hashlib must be a whole one.
            sys.modules.pop(module, None)
