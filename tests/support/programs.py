"""System programs that some tests need."""

import os
import shutil

import psutil
import pytest


def missing(reason):
    """Skips the test, except in CI, where nothing may be skipped."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(**packages):
    """Takes `program="Debian package"` pairs; an underscore in a name stands for a dash."""
    absent = {name.replace("_", "-"): package for name, package in packages.items()}
    absent = {name: package for name, package in absent.items() if not shutil.which(name)}
    if absent:
        install = " ".join(sorted(set(absent.values())))
        missing(f"needs {', '.join(absent)}: apt-get install {install}")


def has_ended(pid):
    """An orphan stays a zombie where nothing reaps it."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
