"""Keeps Python's garbage collector from looking again and again at what lives to the end."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Records live to the end. At Python's 700, looking through them again and again takes a quarter of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def importing() -> Iterator[None]:
    """Collections would take a third of the imports' time. No later one looks at the modules either."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def collect_garbage_rarely() -> None:
    """For a process that reads a whole study."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # The system takes the memory back at once, where Python would free each object.
    atexit.register(gc.freeze)
