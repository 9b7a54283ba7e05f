"""Reading processes, when the library fails in ways of its own."""

import os

import psutil

from yourturn.jump.system import System
from yourturn.system import processes


def test_a_system_error_from_psutil_costs_only_what_was_asked_for(monkeypatch):
    def fail(process):
        raise SystemError("<built-in function proc_cmdline> returned a result with an exception")

    for name in ("cmdline", "environ", "name"):
        monkeypatch.setattr(psutil.Process, name, fail)
    proc = System().process_info(os.getpid())
    assert (proc.argv, proc.environ, proc.ancestors[0].pid) == ((), {}, os.getppid())
    assert all(len(names) == 1 for names in processes.names().values())
    assert System().process_names() == []
