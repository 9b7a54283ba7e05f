"""yourturn.app, which is made on the spot so that macOS has an app to give permissions to.

macOS credits all that a process does to the program that launchd started, for as long as that
stays its ancestor, and wants that program to be a binary (Apple's TN3179). The binary here is the
applet that `osacompile` makes. An ad hoc signature is a hash of the bundle, and the permissions go
with it. So the bundle holds nothing of a release or a path, and is made again only if it changes.
"""

import contextlib
import json
import os
import plistlib
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.parsers.expat import ExpatError

from yourturn.autostart import Launch
from yourturn.system import files, programs

ID, _NAME = "yourturn.app", "yourturn"
_TIMEOUT = 30.0  # Seconds.
_PYTHON, _OPTION = "YOURTURN_APP_PYTHON", "YOURTURN_APP_OPTION"
# The applet takes no arguments, so variables carry them. If the monitor crashes, the applet is
# aborted too, so that launchd restarts it.
_SHELL = (
    f'"${_PYTHON}" -P -m yourturn run "${_OPTION}"; code=$?; [ $code -le 128 ] || '
    "case $(kill -l $code) in ILL|TRAP|ABRT|FPE|BUS|SEGV|SYS) kill -s ABRT $PPID;; esac"
)
# `do shell script` would poll while it waits, at 11 % of a core (NousResearch/hermes-agent#57812).
_SCRIPT = f'ObjC.import("stdlib"); $.system({json.dumps(_SHELL)}); $.exit(0);'
_FOLDERS = ("Desktop", "Documents", "Downloads")
_INFO = {
    "CFBundleIdentifier": ID,
    "CFBundleName": _NAME,
    "CFBundleExecutable": _NAME,  # The list of login items shows this one.
    "LSUIElement": True,  # The app has no Dock icon.
    "NSAppleEventsUsageDescription": "It finds and selects the tab in which an agent waits.",
    "NSLocalNetworkUsageDescription": "It reaches the hosts and the push server that you set up.",
    **{f"NS{name}FolderUsageDescription": "It reads a project's branch." for name in _FOLDERS},
    "YourturnScript": _SCRIPT,  # With the script here, `_is_current` notices when it changes.
}


class BundleError(Exception):
    """Says why the app cannot be made or run."""


def location(home: Path) -> Path:
    """The app is outside the state folder, which may be deleted while a login entry needs it."""
    return home / "Library" / "Application Support" / "yourturn.app"


def executable(home: Path) -> Path:
    return location(home) / "Contents" / "MacOS" / _NAME


def job(home: Path, launch: Launch, option: str) -> dict[str, object]:
    """The keys of a launchd job that has the app run `yourturn run OPTION`."""
    return {
        "ProgramArguments": [str(executable(home))],
        "EnvironmentVariables": {**launch.variables, _PYTHON: launch.python, _OPTION: option},
        "AssociatedBundleIdentifiers": [ID],
    }


def make(home: Path) -> None:
    """Builds the app, unless the current version of it exists."""
    if _is_current(home):
        return
    app = location(home)
    try:
        app.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".yourturn-", dir=app.parent) as folder:
            draft = Path(folder, app.name)
            call(["osacompile", "-l", "JavaScript", "-o", str(draft), "-e", _SCRIPT])
            _rename(draft)
            call(["xattr", "-cr", str(draft)])  # codesign refuses Finder's attributes.
            call(["codesign", "--force", "--sign", "-", "--identifier", ID, str(draft)])
            if not _is_current(home):  # Another `start` may have been quicker.
                shutil.rmtree(app, ignore_errors=True)
                draft.rename(app)
    except OSError as error:
        raise BundleError(f"cannot make {app}: {error.strerror}") from None


def call(argv: Sequence[str]) -> str:
    """Runs one of macOS's own tools, and returns what it printed."""
    code, output, errors = programs.run(argv, _TIMEOUT)
    if code != 0:
        said = errors.strip().partition("\n")[0] or "it gave no reason"
        raise BundleError(f"{argv[0]} failed: {said}")
    return output


def _rename(app: Path) -> None:
    """osacompile calls its binary `applet` or `droplet`, and its resources must share the name."""
    info, contents = dict(_info(app)), app / "Contents"
    given = str(info.get("CFBundleExecutable"))
    (contents / "MacOS" / given).rename(contents / "MacOS" / _NAME)
    with contextlib.suppress(FileNotFoundError):
        (contents / f"Resources/{given}.rsrc").rename(contents / f"Resources/{_NAME}.rsrc")
    info.pop("CFBundleDocumentTypes", None)  # A droplet offers to open every file.
    files.write(contents / "Info.plist", plistlib.dumps(info | _INFO), mode=0o644)


def _is_current(home: Path) -> bool:
    info = _info(location(home))
    return os.access(executable(home), os.X_OK) and _INFO.items() <= info.items()


def _info(app: Path) -> Mapping[str, object]:
    try:
        return dict(plistlib.loads(files.read(app / "Contents" / "Info.plist")))
    except (OSError, ValueError, TypeError, ExpatError):
        return {}
