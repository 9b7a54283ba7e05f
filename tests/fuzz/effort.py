"""How hard to try. `YOURTURN_FUZZ=20` runs twenty times the examples, and new ones each time."""

import os
import time
from contextlib import contextmanager

from hypothesis import Phase, settings

_FACTOR = int(os.environ.get("YOURTURN_FUZZ", "0"))
_CPU_LIMIT = 2.0  # Seconds of this thread's own work, which a busy machine does not lengthen.


def examples(count):
    return settings(
        max_examples=count * (_FACTOR or 1),
        derandomize=not _FACTOR,
        phases=[Phase.generate],  # An example is a few named changes. Shrinking it takes minutes.
        print_blob=True,
    )


@contextmanager
def quickly():
    began = time.thread_time()
    yield
    assert time.thread_time() - began < _CPU_LIMIT
