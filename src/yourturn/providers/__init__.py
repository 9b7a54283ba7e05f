"""One module or package per agent: where its files are, what they mean, and how to go back.

Any module here that has a `PROVIDER` is one.
"""

import importlib
import pkgutil
from typing import Any

from yourturn.providers.contract import Provider


def _load() -> tuple[dict[str, Provider[Any]], dict[str, Exception]]:
    providers, broken = {}, {}
    for found in pkgutil.iter_modules(__path__):
        try:
            module = importlib.import_module(f"{__name__}.{found.name}")
            if hasattr(module, "PROVIDER"):
                providers[module.PROVIDER.name] = module.PROVIDER
        except Exception as error:
            broken[found.name] = error
    return providers, broken


# A module that fails to load stops no other. It bears its provider's name, which stays valid in
# the settings, and the scanner reports it.
PROVIDERS, BROKEN = _load()
NAMES = tuple(sorted({*PROVIDERS, *BROKEN}))
