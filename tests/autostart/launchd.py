"""A pretend launchd, with the tools that make an applet. The monitor that it starts is real.

It follows launchctl(1), launchd.plist(5), osacompile(1) and codesign(1).
"""

import contextlib
import json
import os
import plistlib
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

from yourturn.system.programs import Completed

_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


def _seal(app):
    return {p.relative_to(app): p.read_bytes() for p in app.rglob("*") if p.is_file()}


class Launchd:
    """`faults` names a tool or a subcommand that fails, and `applet` replaces the applet's code."""

    def __init__(self, home):
        self.faults, self.applet, self.calls = set(), "", []
        self.name = "applet"  # That of the binary which osacompile makes.
        self.jobs, self.processes = {}, {}
        self._home, self._signed = home, []

    def run(self, argv, timeout):
        name, *arguments = argv[1:] if argv[0] == "launchctl" else argv
        self.calls.append(name)
        if name in self.faults:
            return Completed(5, errors="Failed: 5: Input/output error\nTry re-running as root.")
        return Completed(0, getattr(self, f"_{name}")(*arguments) or "")

    def log_in(self):
        (plist,) = self._home.glob("Library/LaunchAgents/*.plist")
        (self._home / "Library/Logs").mkdir(exist_ok=True)
        self._bootstrap(f"gui/{os.getuid()}", plist)
        return self.processes[plist.stem]

    def log_out(self):
        for process in self.processes.values():
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _osacompile(self, *arguments):
        options = dict(zip(arguments[::2], arguments[1::2], strict=True))
        assert (options["-l"], Path(options["-o"]).suffix) == ("JavaScript", ".app")
        form = r'ObjC.import\("stdlib"\); \$.system\((".*")\); \$.exit\(0\);'
        shell = json.loads(re.fullmatch(form, options["-e"])[1])
        (applet := Path(options["-o"], "Contents/MacOS", self.name)).parent.mkdir(parents=True)
        code = self.applet or f"os.system({shell!r})"
        applet.write_text(f"#!{sys.executable} -IS\nimport os\n{code}\n")
        applet.chmod(0o755)
        (resources := applet.parents[1] / "Resources").mkdir()
        (resources / f"{self.name}.rsrc").touch()
        info = {"CFBundleExecutable": self.name, "CFBundlePackageType": "APPL"}
        (applet.parents[1] / "Info.plist").write_bytes(plistlib.dumps(info))

    def _xattr(self, option, path):
        assert option == "-cr"

    def _codesign(self, *arguments):
        assert arguments[:3] == ("--force", "--sign", "-")
        self._signed.append(_seal(Path(arguments[-1])))

    def _bootstrap(self, domain, plist):
        job = plistlib.loads(Path(plist).read_bytes())
        assert domain == f"gui/{os.getuid()}"
        assert job["Label"] not in self.jobs
        assert not os.stat(plist).st_mode & 0o022
        self.jobs[job["Label"]] = job
        if job.get("RunAtLoad"):
            self._spawn(job)

    def _kickstart(self, option, target):
        assert option == "-p"
        return f"{self._spawn(self.jobs[target.rpartition('/')[2]]).pid}\n"

    def _bootout(self, target):
        self.jobs.pop(label := target.rpartition("/")[2], None)
        if label in self.processes:
            self.processes[label].terminate()

    def _spawn(self, job):
        argv = job["ProgramArguments"]
        if (app := Path(argv[0]).parents[2]).suffix == ".app":
            assert _seal(app) in self._signed, "macOS kills an app that changed after signing"
        env = {"HOME": str(self._home), "PATH": _PATH, **job["EnvironmentVariables"]}
        with (
            open(job.get("StandardOutPath", os.devnull), "a") as output,
            open(job.get("StandardErrorPath", os.devnull), "a") as errors,
        ):
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors}
            process = subprocess.Popen(argv, env=env, cwd="/", start_new_session=True, **streams)
        self.processes[job["Label"]] = process
        threading.Thread(target=self._reap, args=(job, process), daemon=True).start()
        return process

    def _reap(self, job, process):
        process.wait()
        if not job.get("AbandonProcessGroup"):
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGTERM)
