"""Finds the macOS app that a program is part of."""

import plistlib
import re
from typing import NamedTuple
from xml.parsers.expat import ExpatError

from yourturn.system import files

# This matches the outermost app, since an editor's helpers are apps inside it. It does not match
# Xcode's tools or Python.app.
_INSIDE = re.compile(r"((?:(?!\.framework/|\.app/).)+\.app)/Contents/(?:MacOS|Frameworks)/")


class Bundle(NamedTuple):
    id: str
    name: str


def of(exe: str) -> Bundle | None:
    if not (app := _INSIDE.match(exe)):
        return None
    try:
        facts = plistlib.loads(files.read(f"{app[1]}/Contents/Info.plist"))
        return Bundle(facts["CFBundleIdentifier"], app[1].rpartition("/")[2].removesuffix(".app"))
    except (OSError, ValueError, LookupError, TypeError, ExpatError):
        return None
