"""Loads asyncio without TLS, which it would load at once and which is a sixth of our memory.

It is imported before the commands that stay running. Whatever needs `ssl`, such as the
phone, still imports it for itself.
"""

import importlib
import sys

if "ssl" not in sys.modules:
    sys.modules["ssl"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("asyncio")
    finally:
        del sys.modules["ssl"]
