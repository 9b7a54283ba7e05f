"""Returns to sessions that live in a desktop app or an editor's extension."""

import contextlib
from collections.abc import Sequence
from urllib.parse import quote

from yourturn.errors import UserError
from yourturn.jump import steps
from yourturn.jump.plan import Plan, Precision, Step, Target, run
from yourturn.jump.route import route
from yourturn.jump.system import ProcessInfo, System, WindowHint
from yourturn.jump.terminals import Place, vscode
from yourturn.providers import editors
from yourturn.providers.contract import App, ReturnMethods
from yourturn.terms import Client


def to_desktop_app(
    target: Target, methods: ReturnMethods, proc: ProcessInfo | None, system: System
) -> Plan:
    if not (app := methods.app):
        raise UserError("its app is not known")
    if link := methods.links.get(Client.DESKTOP):
        return _by_link(link, app.name, (), target, system)
    if app.link and target.app_id:
        with contextlib.suppress(UserError):  # This machine has no program that opens links.
            return _by_unsure_link(app, target, system)
    raising = _raising(app, target, proc, system)
    reason = "no link to the conversation can be sent"
    if target.name and (copy := steps.copy(target.name, system)):
        report = f"Opened {app.name} and copied the title. Paste it into the search: {reason}."
        return Plan(
            Precision.APP, f"Open {app.name} and copy title", (copy, *raising), reason, "", report
        )
    advice = f'Search for "{target.name}"' if target.name else "Look for the session there"
    report = f"Opened {app.name}. {advice}: {reason}."
    return Plan(Precision.APP, f"Open {app.name}", raising, reason, report=report)


def to_editor(
    target: Target, methods: ReturnMethods, proc: ProcessInfo | None, system: System
) -> Plan:
    around = route(proc, target.project, system).places
    if other := editors.named(each.name for each in (proc.ancestors if proc else ())):
        return _to_other_editor(other, around)
    editor = vscode.editor_of(proc, system)
    exact = [place for place in around if place.precision is Precision.WINDOW]
    windows: list[Place] = exact or vscode.window(editor, target.project, system, WindowHint())
    link = methods.links.get(Client.EDITOR)
    # The link goes to the focused window, and in the wrong workspace it begins a new conversation.
    # So the right window is raised first.
    if link and windows:
        link = link.replace("{editor}", editor.scheme)
        return _by_link(link, editor.name, windows[0].steps, target, system)
    if not (places := windows or around):
        raise UserError(f"no window of {editor.name} was found for its project")
    if windows:
        report = f"Asked {editor.name} for the project's window. The session is in its side panel."
        return Plan(Precision.WINDOW, "Show window", places[0].steps, report=report)
    reason = "it is not known which window has the session"
    report = f"Raised {editor.name} only: {reason}."
    return Plan(Precision.APP, "Show app", places[0].steps, reason, report=report)


def _to_other_editor(name: str, places: Sequence[Place]) -> Plan:
    if not places:
        raise UserError(f"no window of {name} was found")
    reason = f"{name} has no link to a conversation"
    raising = tuple(step for place in places for step in place.steps)
    if places[-1].precision is Precision.WINDOW:
        report = f"Asked for the project's window in {name}, which has no link to a conversation."
        return Plan(Precision.WINDOW, "Show window", raising, reason, report=report)
    report = f"Raised {name} only: {reason}."
    return Plan(Precision.APP, "Show app", raising, reason, report=report)


def _by_link(link: str, name: str, first: tuple[Step, ...], target: Target, system: System) -> Plan:
    url = link.format(id=quote(target.session, safe="", errors="replace"))
    title = f'"{target.name}"' if target.name else "the session"
    return Plan(
        Precision.LINK,
        f"Open link in {name}",
        (*first, steps.open_link(url, system)),
        report=f"Asked {name} to open {title}. A link does not say whether it did.",
    )


def _by_unsure_link(app: App, target: Target, system: System) -> Plan:
    url = app.link.format(id=quote(target.app_id, safe="", errors="replace"))
    title = f'"{target.name}"' if target.name else "the session"
    reason = "the link may only raise the app"
    report = f"Asked {app.name} to open {title}. Look for it there if need be: {reason}."
    label = f"Try link to {app.name}"
    return Plan(Precision.LINK, label, (steps.open_link(url, system),), reason, report=report)


def _raising(
    app: App, target: Target, proc: ProcessInfo | None, system: System
) -> tuple[Step, ...]:
    if system.platform == "darwin":
        return (run("open", "-b", app.bundle),)
    if places := route(proc, target.project, system).places:
        return places[-1].steps
    if system.platform == "win32" and app.scheme:
        return (steps.open_link(f"{app.scheme}://", system),)
    if not system.which(app.program):
        raise UserError(f"no window of {app.name} was found, and {app.program} is not on the PATH")
    return (Step("launch", (app.program,)),)
