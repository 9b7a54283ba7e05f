"""The providers: one module or package for each agent, which says what its files mean.

Any module here that defines `PROVIDER` is loaded as a provider. The other modules are shared code.

Each provider's docstring describes the agent's format, which can change with any release. Its facts
were observed by running the named versions on Linux against a scripted model. Those marked
"(reported)" come instead from the agent's own program or schema, or from other people's transcripts
and bug reports.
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


# A module that fails to load does not stop the others. A module is named after its provider, so
# that name stays valid in the settings, and the scanner reports the failure.
PROVIDERS, BROKEN = _load()
NAMES = tuple(sorted({*PROVIDERS, *BROKEN}))
