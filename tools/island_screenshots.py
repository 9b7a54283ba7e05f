"""Pictures of the island in every state and both themes.

Run as `python -m tools.island_screenshots [FOLDER]`. The real window is drawn off screen and laid
on a backdrop. `--density 1` shows it as on an ordinary screen, and `--docs` also
renews the pictures in docs/images.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QEventLoop, QPoint, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QLinearGradient, QPainter, QPixmap
from PySide6.QtWidgets import QApplication

from tests.island import requests, wholes
from tests.island.scenes import card, member, session
from yourturn import text
from yourturn.island import labels, tray
from yourturn.island.panel import ShowMenu, TextAction
from yourturn.island.presenter import Presenter
from yourturn.island.protocol import (
    PageContent,
    Scene,
    SceneActivity,
    SceneMute,
    SceneNote,
    SceneNotice,
)
from yourturn.island.shadow import EXTENT
from yourturn.island.theme import THEMES
from yourturn.island.view import Filter, MoveCursor, OpenPage, Scroll, ToggleList
from yourturn.model import WholeNeed
from yourturn.offers import Offer
from yourturn.terms import Limit, NeedKind, State

CHECKOUT = Path(__file__).parents[1]
GAP = 24 - 2 * EXTENT  # Each picture has room for its shadow.
EDGE = 4
BACKDROPS = {"dark": ("#39406b", "#6a4a6e"), "light": ("#cfdcf2", "#eddbe2")}


def states():
    """Each name, with its scene and what the person then did."""
    api = session(
        "checkout-api",
        NeedKind.APPROVAL,
        2,
        branch="refunds",
        title="Make refunds idempotent",
        preview=text.command(wholes.COMMAND.text),
    )
    web = session(
        "storefront",
        NeedKind.FINISHED,
        6,
        agent="Codex",
        branch="server-cart",
        title="Move the cart to the server",
        took="took 4m",
        preview="The cart now lives in the session store. Should guests keep theirs too?",
    )
    ask = session(
        "ingest",
        NeedKind.QUESTION,
        4,
        host="devbox",
        branch="main",
        title="Backfill last year's events",
        preview="Some events have no time zone. What should happen to them?",
        options="Treat them as UTC / Skip them / Ask the data team",
    )
    plan = session(
        "billing",
        NeedKind.APPROVAL,
        0,
        branch="main",
        title="Split invoices by currency",
        is_command=False,
        preview="Add a currency column to invoices, and fill it from each customer's account. "
        "Group the monthly run by it. Send one invoice for each currency, with its own number.",
    )
    limit = session(
        "mobile",
        NeedKind.ERROR,
        12,
        action="Open Claude and copy title",
        title="Sync drafts offline",
        label="limit reached",
    )
    busy = (
        session(
            "search", minutes=14, agent="Gemini CLI", branch="ranking", title="Rank by recency"
        ),
        session("docs", minutes=0, agent="Codex", title="Rewrite the quick start"),
    )
    quiet = (
        session(
            "auth",
            NeedKind.FINISHED,
            50,
            unread=False,
            title="Rotate the keys",
            preview="Both keys are rotated. The old ones work until Friday.",
        ),
        session("infra", State.STALLED, 9, title="Upgrade the cluster"),
        session(
            "blog",
            State.IDLE,
            185,
            label="closed",
            title="Fix the feed",
            action="Resume in new terminal",
        ),
        session("training", State.UNKNOWN, 40, host="gpu-box", title="Sweep rates", action=""),
    )
    long = session(
        "a-project-whose-name-goes-on-for-much-longer-than-any-card-is-wide",
        NeedKind.FINISHED,
        branch="feature/PAY-4312-retry-the-webhooks-of-the-second-provider",
        host="build-07.eu-west.example.com",
        title="<b>Not bold</b> &amp; a title that runs well past the edge of the card, and further",
        action="Copy the command that resumes it over SSH",
    )
    hebrew = session(
        "חנות", NeedKind.QUESTION, title="תיקון הבאג בעמוד התשלום (checkout) לפני ההשקה"
    )
    arabic = session(
        "متجر", NeedKind.FINISHED, title="إصلاح صفحة الدفع قبل الإطلاق وتحديث الاختبارات!"
    )
    approve, ended = member(api), member(web)
    asked = member(ask, options=("Treat them as UTC", "Skip them", "Ask the data team"))
    running = {"search": SceneActivity("cargo test --release", time.time() - 130)}
    mistake = SceneNotice(
        "~/.config/yourturn/config.toml: [alerts] sounds is not a setting. Did you mean sound?",
        in_settings=True,
    )
    stopped = member(limit, remark="resets at 17:00")
    now = time.time()
    usage = tuple(
        Limit("local", agent, agent, "", window, used, now + window / 2, now - 250)
        for agent in ("Claude Code", "Codex")
        for window, used in ((5 * 3600, 68), (7 * 86_400, 31))
    )
    mutes = (SceneMute("/storefront", "storefront", now + 3600),)
    everyone = (api, ask, limit, web, *busy, *quiet)
    many = tuple(
        session(f"service-{n}", NeedKind.FINISHED, title="Bump the SDK") for n in range(12)
    )

    def alert(*members, **flags):
        sessions = (*(s for s in everyone if s.key in {m.key for m in members}), *busy)
        return Scene(sessions=sessions, cards=(card(*members),), **flags)

    def page(lead, whole, *more):
        return [alert(lead), OpenPage(lead.lease), PageContent(lead.lease, whole), *more]

    def offered(lead, request, **flags):
        return alert(lead, offers={lead.lease: Offer("offer", request, **flags)})

    asked_here = member(ask, host="", project="payments", title="Make refunds safe")
    planned = member(plan, label="has a plan")
    late = WholeNeed(
        NeedKind.QUESTION,
        ask.preview,
        reason="Only the preview is shown, because devbox is out of reach.",
    )
    closed = tuple(replace(quiet[2], key=f"old-{n}", project=f"spike-{n}") for n in range(6))
    several = (card(approve), card(asked, name="2"), card(ended, name="3"))
    awkward = (long, hebrew, arabic)
    return {
        "working": [Scene(sessions=busy)],
        "waiting": [Scene(sessions=(web, *busy))],
        "blocked": [Scene(sessions=(api, web, *busy))],
        "muted": [Scene(sessions=(ask, *busy), muted=True)],
        "trouble": [Scene(sessions=busy, notices=(mistake,))],
        "note": [Scene(sessions=busy, note=SceneNote("1", "Reached the pane in tmux"))],
        "approval": [alert(approve)],
        "plan": [Scene(sessions=(plan,), cards=(card(planned),))],
        "finished": [alert(ended)],
        "question": [alert(asked, note=SceneNote("1", "Reached the window, but not its tab"))],
        "error": [alert(stopped)],
        "locked": [alert(approve, locked=True)],
        "no-action": [
            alert(
                member(web, action="", no_return_reason="No way back: two panes could be its own.")
            )
        ],
        "burst": [alert(approve, asked, ended)],
        "large-burst": [Scene(sessions=many, cards=(card(*map(member, many)),))],
        "several-cards": [Scene(sessions=everyone, cards=several)],
        "returned": [alert(approve, returned_to=ask.lease)],
        "page-command": page(approve, wholes.COMMAND),
        "page-diff": page(approve, wholes.EDIT),
        "page-plan": page(planned, wholes.PLAN),
        "page-answer": page(ended, wholes.ANSWER),
        "page-selected": page(approve, wholes.COMMAND, TextAction.SELECT_ALL),
        "page-questions": page(asked, wholes.QUESTIONS),
        "page-reason": page(asked, late),
        "page-awkward": page(ended, wholes.AWKWARD),
        "page-newcomer": page(approve, wholes.COMMAND, Scene(sessions=everyone, cards=several)),
        "page-keyboard": [
            Scene(sessions=(quiet[0], *busy), show_requests=1),
            OpenPage(quiet[0].lease),
            PageContent(quiet[0].lease, WholeNeed(NeedKind.FINISHED, quiet[0].preview, True)),
        ],
        "page-over": [
            Scene(sessions=(api, *busy), show_requests=1),
            OpenPage(api.lease),
            PageContent(api.lease, wholes.COMMAND),
            Scene(sessions=busy, show_requests=1),
        ],
        "answer": [offered(approve, requests.SHORT)],
        "answer-sent": [offered(approve, requests.SHORT, is_sent=True)],
        "answer-question": [offered(asked_here, requests.QUESTION)],
        "answer-patch": [offered(approve, requests.PATCH), OpenPage(api.lease)],
        "answer-long": [offered(approve, requests.LONG), OpenPage(api.lease)],
        "answer-questions": [offered(asked_here, requests.QUESTIONS), OpenPage(ask.lease)],
        "filter": [Scene(sessions=everyone, show_requests=1), Filter("codex", is_typing=True)],
        "closed": [Scene(sessions=(api, ask, web, *busy, *quiet[:2], *closed)), ToggleList()],
        "list": [
            Scene(sessions=(api, ask, web, *busy, quiet[2]), activities=running, limits=usage[2:]),
            ToggleList(),
        ],
        "limits": [Scene(sessions=(limit, replace(web, context=42)), limits=usage), ToggleList()],
        "long-list": [Scene(sessions=(*everyone, *many), muted=True), ToggleList(), Scroll(1)],
        "keyboard": [Scene(sessions=(api, web, quiet[0]), show_requests=1), MoveCursor(1)],
        "trouble-list": [Scene(sessions=busy, notices=(mistake,)), ToggleList()],
        "muted-project": [
            Scene(sessions=(api, replace(web, muted=True)), mutes=mutes),
            ToggleList(),
        ],
        "menu": [Scene(sessions=(web,), mutes=mutes), ShowMenu()],
        "project-menu": [alert(ended), ShowMenu("/storefront", "storefront")],
        "long-text": [alert(member(long, "<img src=x> Words, and then more words. " * 9))],
        "right-to-left": [alert(member(hebrew, "האם להריץ את הבדיקות שוב, או לעצור כאן? " * 3))],
        "awkward-list": [Scene(sessions=awkward), ToggleList()],
    }


def photograph(theme, *steps):
    with tempfile.TemporaryDirectory() as folder:
        presenter = Presenter(lambda _: None, Path(folder, "place.json"))
    for step in steps:
        if isinstance(step, Scene):
            presenter.receive(replace(step, theme=theme))
        elif isinstance(step, PageContent):
            presenter.fill_page(step)
        else:
            presenter.handle_command(step)
    while presenter.window.moving:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()  # A text that has been painted enables its buttons.
    menu = QApplication.activePopupWidget()
    picture = framed(menu.grab() if menu else presenter.window.grab())
    if menu:
        menu.close()
    else:
        with QPainter(picture) as painter:
            painter.drawPixmap(QPoint(), presenter.window.shadow.grab())
    presenter.receive(Scene(locked=True))
    presenter.window.leave(animated=False)
    return picture


def framed(picture):
    size = picture.deviceIndependentSize() + QSizeF(2 * EXTENT, 2 * EXTENT)
    frame = QPixmap((size * density()).toSize())
    frame.setDevicePixelRatio(density())
    frame.fill(Qt.GlobalColor.transparent)
    with QPainter(frame) as painter:
        painter.drawPixmap(EXTENT, EXTENT, picture)
    return frame


def density():
    return QApplication.primaryScreen().devicePixelRatio()


def tray_icons(scenes):
    strip = QPixmap(80 * len(scenes), 64)
    strip.fill(Qt.GlobalColor.transparent)
    with QPainter(strip) as painter:
        for number, scene in enumerate(scenes):
            icon = tray.picture(labels.counts(scene, scene.notices), silent=scene.muted)
            painter.drawPixmap(80 * number + 8, 0, icon)
    strip = strip.scaledToHeight(round(22 * density()), Qt.TransformationMode.SmoothTransformation)
    strip.setDevicePixelRatio(density())
    return framed(strip)


def compose(theme, *columns):
    """Stacks each column's pictures on a backdrop."""
    sizes = [[picture.deviceIndependentSize() for picture in column] for column in columns]
    widths = [max(size.width() for size in column) for column in sizes]
    height = max(sum(size.height() + GAP for size in column) for column in sizes) - GAP + 2 * EDGE
    whole = QSizeF(sum(widths) + GAP * (len(columns) - 1) + 2 * EDGE, height)
    image = QImage((whole * density()).toSize(), QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(density())
    backdrop = QLinearGradient(0, 0, 0, height)
    for stop, colour in enumerate(BACKDROPS[theme]):
        backdrop.setColorAt(stop, QColor(colour))
    with QPainter(image) as painter:
        painter.fillRect(QRectF(QPointF(), whole), backdrop)
        x = EDGE
        for column, width in zip(columns, widths, strict=True):
            y = EDGE
            for picture in column:
                size = picture.deviceIndependentSize()
                painter.drawPixmap(QPointF(x + (width - size.width()) / 2, y), picture)
                y += size.height() + GAP
            x += width + GAP
    return image


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=CHECKOUT / "dist/island")
    parser.add_argument("--docs", action="store_true", help="renew the manual's pictures too")
    parser.add_argument("--density", type=int, default=2, help="pixels to a point")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    screens = folder / "screens.json"
    screens.write_text('{"screens": [{"name": "laptop", "width": 2880, "height": 1800}]}')
    os.environ["QT_SCALE_FACTOR"] = str(arguments.density)
    QApplication(["screenshots", "-platform", f"offscreen:configfile={os.path.relpath(screens)}"])
    screens.unlink()
    wanted, shots = states(), {}
    for theme in THEMES:
        shots[theme] = taken = {name: photograph(theme, *steps) for name, steps in wanted.items()}
        shown = (
            "working",
            "waiting",
            "blocked",
            "question",
            "error",
            "muted",
            "large-burst",
            "trouble",
        )
        taken["tray"] = tray_icons([Scene(), *(wanted[name][0] for name in shown)])
        for name, picture in taken.items():
            compose(theme, [picture]).save(str(folder / f"{name}-{theme}.png"))
        pictures = list(taken.values())
        overview = compose(theme, *(pictures[column::4] for column in range(4)))
        overview.save(str(folder / f"all-{theme}.png"))
    if arguments.docs:
        dark, light, images = shots["dark"], shots["light"], CHECKOUT / "docs/images"
        top = compose("dark", [dark["working"], dark["blocked"], dark["approval"]], [dark["list"]])
        top.save(str(images / "island.png"), quality=0)
        pages = compose("dark", [dark["page-command"], dark["page-diff"]], [dark["page-answer"]])
        pages.save(str(images / "island-page.png"), quality=0)
        cards = [dark["answer"], dark["answer-question"]]
        answers = compose("dark", cards, [dark["answer-long"]])
        answers.save(str(images / "island-answers.png"), quality=0)
        second = compose("light", [light["several-cards"]], [light["waiting"], light["finished"]])
        second.save(str(images / "island-light.png"), quality=0)
    print(f"The pictures are in {folder}")


if __name__ == "__main__":
    main()
