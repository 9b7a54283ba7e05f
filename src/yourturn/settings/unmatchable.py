"""Rules that are well formed and yet can never match. One that guards a secret must not fail so."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase

from yourturn import projects
from yourturn.leases.rules import Rule
from yourturn.providers import PROVIDERS
from yourturn.text import plain

_MAKERS = {"anthropic": "claude", "openai": "codex", "google": "gemini", "github": "copilot"}


def unmatchable(rule: Rule, hosts: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each key that is sure to match nothing, and why."""
    for pattern in _unknown(rule.host, hosts):
        yield "host", _no_such("host", pattern, hosts)
    named = (projects.split_host(pattern)[0] for pattern in rule.project)
    for pattern in _unknown(named, hosts):
        yield "project", _no_such("host", pattern, hosts)
    for pattern in _unknown(rule.provider, PROVIDERS):
        if meant := _misspelt(pattern):
            yield "provider", f'no provider is called "{plain(pattern, 60)}". Did you mean {meant}?'


def unseen_providers(rule: Rule, seen: Collection[str]) -> Iterator[str]:
    """A report can give its agent any name, so these may match one day. Until then they do not."""
    for pattern in _unknown(rule.provider, {*PROVIDERS, *(name.casefold() for name in seen)}):
        yield (
            f'no provider is called "{plain(pattern, 60)}", and none has been reported by that '
            f"name. There are: {', '.join(PROVIDERS)}."
        )


def _unknown(patterns: Iterable[str], names: Collection[str]) -> Iterator[str]:
    for pattern in patterns:
        if not any(n == pattern.casefold() or fnmatchcase(n, pattern.casefold()) for n in names):
            yield pattern


def _no_such(what: str, name: str, known: Collection[str]) -> str:
    return f'no {what} is called "{plain(name, 60)}". There are: {plain(", ".join(known), 400)}.'


def _misspelt(pattern: str) -> str:
    """The provider whose name this plainly stands for, if there is one."""

    def letters(text: str) -> str:
        return re.sub(r"\W|_", "", text.casefold())

    spellings = dict(_MAKERS)
    for name, provider in PROVIDERS.items():
        spellings |= dict.fromkeys((name, f"{name}cli", letters(provider.label)), name)
    near = difflib.get_close_matches(letters(pattern), spellings, 1, cutoff=0.85)
    return spellings[near[0]] if near else ""
