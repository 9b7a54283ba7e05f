"""The manual says what the product does."""

import re
from pathlib import Path

import pytest

from yourturn import settings
from yourturn.cli.parser import parser
from yourturn.leases.values import EventKind, Reason

CHECKOUT = Path(__file__).parents[1]
PAGES = [
    CHECKOUT / "README.md",
    CHECKOUT / "CHANGELOG.md",
    CHECKOUT / "soak" / "README.md",
    *sorted((CHECKOUT / "docs").glob("*.md")),
]


def page(name):
    return (CHECKOUT / "docs" / name).read_text(encoding="utf-8")


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_settings_page_shows_every_key_with_its_default():
    defaults, *examples = re.findall(r"```toml\n(.*?)```", page("settings.md"), re.DOTALL)
    shown, made = settings.parse(defaults), settings.parse("".join(examples))
    assert (len(made.hosts), len(made.rules), len(made.scripts)) == (2, 2, 1)
    assert shown == settings.Settings(folders=dict.fromkeys(shown.folders, ()))
    keys = {key for name, table in settings.TABLES.items() if name != "folders" for key in table}
    assert keys <= set(re.findall(r"(?m)(?:^|\| `)(\w+)(?: =|`)", page("settings.md")))


def test_every_command_event_and_reason_is_documented():
    commands = list(parser().commands)
    names = [*(f"`yourturn {c}" for c in commands), *(f"`{n}`" for n in (*EventKind, *Reason))]
    assert commands
    assert [name for name in names if name not in page("commands.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", path.read_text("utf-8")):
        assert (target := path.parent / (name or path.name)).exists()
        assert not anchor or anchor in anchors(target)
