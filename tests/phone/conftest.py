import itertools

import pytest

from tests.e2e.conftest import claude, configure, stack
from tests.phone.servers import Ntfy, Scripted

__all__ = ["claude", "configure", "stack"]


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def serve(tmp_path, stack):
    numbers = itertools.count()
    return lambda **options: stack.enter_context(Ntfy(tmp_path / f"ntfy{next(numbers)}", **options))


@pytest.fixture
def ntfy(serve):
    return serve()


@pytest.fixture
def scripted(stack):
    return lambda answer: stack.enter_context(Scripted(answer))
