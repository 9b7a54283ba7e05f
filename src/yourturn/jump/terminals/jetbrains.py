"""The JetBrains IDEs: the window of the session's project. Nothing selects a terminal in it.

The launcher raises the window of a project that is open, and would open any other folder anew.
"""

import json
import re
from xml.etree import ElementTree

from yourturn.jump.system import ProcessInfo, System, WindowHint
from yourturn.jump.terminals import Place, tty_owners, workspaces
from yourturn.model import Ancestor

# A window's title has the project's name, then its path if two projects share that name, and then
# the open file.
_AFTER_NAME = r"$| \[| \u2013 "
_TITLE = rf"^({{}})({_AFTER_NAME})"


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not (ide := workspaces.process_of("JetBrains", proc)):
        return []
    if len(roots := workspaces.around(project, _open_projects(ide, system), system)) != 1:
        return []
    app, is_bundle, _ = ide.exe.partition(".app/Contents/")
    launcher = ("open", "-na", f"{app}.app", "--args") if is_bundle else (ide.exe,)
    return [workspaces.launched("JetBrains", (*launcher, roots[0]), proc.window, system)]


def window_hint(proc: ProcessInfo, project: str, system: System) -> WindowHint | None:
    ide = workspaces.process_of("JetBrains", proc)
    if not ide and proc.environ.get("TERMINAL_EMULATOR") == "JetBrains-JediTerm":
        # An IDE that was started by its script is named `java`, and Android Studio is named
        # `studio`.
        ide = next(
            (each for each in tty_owners(proc) if each.name.startswith(("java", "studio"))), None
        )
    return ide and workspaces.hint(proc, project, ide, _open_projects(ide, system), _TITLE, system)


def _open_projects(ide: Ancestor, system: System) -> dict[str, str]:
    """Returns each open project's name by its root. The name may differ from the folder's."""
    home = workspaces.path_of(ide.exe, system).parent.parent
    about = home / ("Resources" if system.platform == "darwin" else "") / "product-info.json"
    settings = workspaces.settings_folder(system)
    try:
        product = json.loads(system.read(str(about)))["dataDirectoryName"]
        recent = system.read(f"{settings}/JetBrains/{product}/options/recentProjects.xml")
        entries = ElementTree.fromstring(recent).iter("entry")
    except (ValueError, LookupError, TypeError, ElementTree.ParseError):
        return {}
    found = {}
    for entry in entries:
        if (facts := entry.find("value/RecentProjectMetaInfo[@opened='true']")) is not None:
            root = entry.get("key", "").replace("$USER_HOME$", system.home)
            name = re.split(_AFTER_NAME, facts.get("frameTitle", ""))[0]
            found[root] = name or workspaces.path_of(root, system).name
    return found
