"""Loads what it can of a settings file with mistakes. Alerts go on, but privacy fails closed.

Each part that cannot be understood is left out. If it might have forbidden a preview or a push, a
rule that forbids them takes its place, for every session that it might have meant. Such a rule is
called a precaution.
"""

from __future__ import annotations

import contextlib
import difflib
from collections.abc import Collection, Iterator, Mapping
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from yourturn.errors import UserError
from yourturn.leases.rules import Rule
from yourturn.settings import MATCHES, TABLES, Settings, load, normalize_key
from yourturn.settings.unmatchable import unmatchable, unseen_providers
from yourturn.structs import replace
from yourturn.terms import LOCAL

_NO_PREVIEW: Mapping[str, object] = {"preview": False}
_NO_PUSH: Mapping[str, object] = {"phone": None}
_NEITHER = {**_NO_PREVIEW, **_NO_PUSH}
_FORBIDS = {
    "preview": _NO_PREVIEW,
    "enabled": _NEITHER,
    **dict.fromkeys(("phone", "details", "quiet_hours"), _NO_PUSH),
}
_KEYS = {key for keys in TABLES.values() for key in keys}
_HARMLESS_TABLES = TABLES.keys() - {"alerts", "phone", "rules"}
# What an unknown key might have been meant to forbid, by a word in its name.
_HINTS = {
    **_FORBIDS,
    **dict.fromkeys(("title", "prompt"), _NO_PREVIEW),
    **dict.fromkeys(("priva", "secret", "redact", "detail"), _NEITHER),
    "push": _NO_PUSH,
}
_HELD = {"preview": "previews", "phone": "pushes", "answers": "answers"}


class LoadResult(NamedTuple):
    settings: Settings
    mistakes: tuple[str, ...] = ()  # Each is a sentence.
    is_whole: bool = True  # True if nothing was left out.

    @property
    def precaution(self) -> str:
        """A sentence on what is held back and for which sessions, or an empty string."""
        held: dict[str, list[str]] = {}
        for key, word in _HELD.items():
            if rules := [r for r in self.settings.rules if r.is_precaution and key in r.sets]:
                is_narrow = all(rule.is_narrow for rule in rules)
                whom = "the sessions that a wrong rule may mean" if is_narrow else "every agent"
                held.setdefault(whom, []).append(word)
        said = [f"{' and '.join(words)} are held back for {whom}" for whom, words in held.items()]
        return f"{', and '.join(said)} until the settings are mended.".capitalize() if said else ""

    @property
    def message(self) -> str:
        """The precaution comes first, since the island has room for only a few lines."""
        if not (count := len(self.mistakes)):
            return ""
        more = f"It is the first of {count} mistakes." if count > 1 else ""
        return " ".join(filter(None, (self.precaution, self.mistakes[0], more)))


def load_with_fallback(path: Path, providers: Collection[str] | None = None) -> LoadResult:
    """Loads the usable settings. `providers` are the names seen so far, if they are known."""
    mistakes: list[str] = []
    placed: list[tuple[float, Rule]] = []  # Each precaution, with its position among the rules.

    @contextlib.contextmanager
    def error_scope(table: str, written: object, number: int) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            mistakes.append(_sentence(f"{path}: {error}"))
            if table == "rules" and number and isinstance(written, dict):
                placed.append((number, _for_rule(number, written)))
            else:  # Rules override [alerts], as they would have if it were right.
                rule = Rule(0, _forbidden(table, written), is_precaution=True)
                placed.append((0 if table == "alerts" else inf, rule))

    try:
        found = load(path, error_scope)
    except UserError as error:
        restrictive = Settings(rules=(Rule(0, _NEITHER, is_precaution=True),))
        return LoadResult(restrictive, (_sentence(str(error)),), is_whole=False)
    is_whole = not mistakes
    hosts = [LOCAL, *(host.name.casefold() for host in found.hosts)]
    placed = [(place, _widened(rule, hosts, providers or ())) for place, rule in placed]
    for rule in found.rules if providers is not None else ():
        # A rule that forbids nothing can safely wait until its provider is reported.
        sets = _forbidden("rules", rule.sets)
        for why in unseen_providers(rule, providers or ()) if sets else ():
            mistakes.append(f"{path}: [[rules]] entry {rule.number}: {why}")
            placed.append((rule.number, replace(rule, sets=sets, provider=(), is_precaution=True)))
    placed = [*((rule.number, rule) for rule in found.rules), *placed]
    if mistakes and found.policy.may_answer:  # Any mistake may have been meant to forbid answers.
        placed.append((inf, Rule(0, {"answers": False}, is_precaution=True)))
    rules = tuple(rule for _, rule in sorted(placed, key=lambda each: each[0]) if rule.sets)
    return LoadResult(replace(found, rules=rules), tuple(mistakes), is_whole)


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def _for_rule(number: int, entry: Mapping[str, object]) -> Rule:
    """Returns the precaution for an invalid rule. It keeps only the conditions that are valid."""
    keys, matches = [normalize_key(key) for key in entry], {}
    for key, value in zip(keys, entry.values(), strict=True):
        if key in MATCHES and keys.count(key) == 1:
            with contextlib.suppress(ValueError):
                matches[key] = MATCHES[key].kind(value)
    return Rule(number, _forbidden("rules", entry), is_precaution=True, **matches)


def _widened(rule: Rule, hosts: Collection[str], providers: Collection[str]) -> Rule:
    """Drops the conditions that match nothing, since they may have meant any session."""
    wrong: dict[str, Any] = {key: () for key, _ in unmatchable(rule, hosts)}
    if any(unseen_providers(rule, providers)):
        wrong["provider"] = ()
    return replace(rule, **wrong)


def _forbidden(table: str, written: object) -> dict[str, object]:
    """What the keys that were `written` in that table might have forbidden."""
    if isinstance(written, list) and written and all(isinstance(x, dict) for x in written):
        return {key: to for each in written for key, to in _forbidden(table, each).items()}
    if not isinstance(written, Mapping):  # A key was written above the first table.
        return _forbidden("", {table: written}) if table not in TABLES or table == "phone" else {}
    forbidden: dict[str, object] = {}
    for key, value in written.items():
        meant = difflib.get_close_matches(normalize_key(key), _KEYS, 1, cutoff=0.8)
        if not meant and table not in _HARMLESS_TABLES:
            forbidden |= _NEITHER
        elif meant and not (value is True and meant == [normalize_key(key)]):
            forbidden |= _FORBIDS.get(meant[0], {})
        if normalize_key(key) not in _KEYS:
            for hint in (hint for hint in _HINTS if hint in normalize_key(key)):
                forbidden |= _HINTS[hint]
    return forbidden
