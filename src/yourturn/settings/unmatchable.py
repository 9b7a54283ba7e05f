"""Finds valid rules that can never match, so that a privacy rule does not fail silently."""

from __future__ import annotations

import difflib
import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase

from yourturn import projects
from yourturn.leases.rules import Rule
from yourturn.providers import NAMES, PROVIDERS
from yourturn.text import plain

_MAKERS = {"anthropic": "claude", "openai": "codex", "google": "gemini", "github": "copilot"}


def unmatchable(rule: Rule, hosts: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields each key that can match nothing, with the reason. `hosts` includes `local`."""
    for pattern in _unknown(rule.host, hosts):
        yield "host", _no_such("host", pattern, hosts)
    named = (projects.split_host(pattern)[0] for pattern in rule.project)
    for pattern in _unknown(named, hosts):
        yield "project", _no_such("host", pattern, hosts)
    # " on " may be part of a folder's name. With hosts set up it could also be a misspelt host,
    # which would leak what the rule hides, so it is an error. A final slash marks a folder.
    for pattern in rule.project if len(hosts) > 1 else ():
        host = projects.host_after_on(pattern)
        if host and host not in map(projects.normalize, hosts) and not _is_folder(pattern):
            cure = "If that is part of a folder's name, end the name with a slash."
            yield "project", f"{_no_such('host', host, hosts)} {cure}"
    for pattern in _unknown(rule.provider, NAMES):
        if meant := _misspelt(pattern):
            yield "provider", f'no provider is called "{plain(pattern, 60)}". Did you mean {meant}?'


def unseen_providers(rule: Rule, seen: Collection[str]) -> Iterator[str]:
    """Yields a message for each unknown provider. A later report may yet use that name."""
    for pattern in _unknown(rule.provider, {*NAMES, *(name.casefold() for name in seen)}):
        name = plain(pattern, 60)
        report = f"yourturn report --provider {shlex.quote(name)} --session test --state closed"
        yield (
            f'no provider is called "{name}", and none has been reported by that name. If the name '
            f"is right, one `{report}` cures this. There are: {', '.join(NAMES)}."
        )


def _is_folder(pattern: str) -> bool:
    return os.path.isabs(pattern) and os.path.isdir(pattern)


def _unknown(patterns: Iterable[str], names: Collection[str]) -> Iterator[str]:
    for pattern in patterns:
        if not any(n == pattern.casefold() or fnmatchcase(n, pattern.casefold()) for n in names):
            yield pattern


def _no_such(what: str, name: str, known: Collection[str]) -> str:
    return f'no {what} is called "{plain(name, 60)}". There are: {plain(", ".join(known), 400)}.'


def _misspelt(pattern: str) -> str:
    """Returns the provider that `pattern` is clearly a misspelling of, or an empty string."""

    def normalized(text: str) -> str:
        return re.sub(r"\W|_", "", text.casefold())

    spellings = dict(_MAKERS)
    for name, provider in PROVIDERS.items():
        spellings |= dict.fromkeys((name, f"{name}cli", normalized(provider.label)), name)
    near = difflib.get_close_matches(normalized(pattern), spellings, 1, cutoff=0.85)
    return spellings[near[0]] if near else ""
