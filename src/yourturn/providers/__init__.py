"""One module or package per agent: where its files are, and what they mean."""

from typing import Any

from yourturn.providers import claude, codex
from yourturn.providers.contract import Provider

_ALL: list[Provider[Any]] = [claude.PROVIDER, codex.PROVIDER]
PROVIDERS = {provider.name: provider for provider in _ALL}
