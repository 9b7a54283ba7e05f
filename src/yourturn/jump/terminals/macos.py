"""Any other app on macOS: only the app."""

from yourturn.jump.plan import Precision, run
from yourturn.jump.system import Seat, System
from yourturn.jump.terminals import Place


def find(seat: Seat, project: str, system: System) -> list[Place]:
    if system.platform != "darwin" or not (bundle := seat.environ.get("__CFBundleIdentifier")):
        return []
    front = system.ask("lsappinfo", "front").strip()
    answer = system.ask("lsappinfo", "info", "-only", "bundleid", front) if front else ""
    focused = f'"{bundle}"' in answer if answer else None
    return [Place(bundle.rpartition(".")[2], Precision.APP, (run("open", "-b", bundle),), focused)]
