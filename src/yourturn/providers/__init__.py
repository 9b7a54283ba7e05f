"""One module or package per agent: where its files are, what they mean, and how to go back.

Any module here that has a `PROVIDER` is one.
"""

import importlib
import pkgutil
from typing import Any

from yourturn.providers.contract import Provider

_MODULES = [importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]
PROVIDERS: dict[str, Provider[Any]] = {
    module.PROVIDER.name: module.PROVIDER for module in _MODULES if hasattr(module, "PROVIDER")
}
