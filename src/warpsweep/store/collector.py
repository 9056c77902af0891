"""Keeps Python's cycle collector from going through a plan or a study's records again and again."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting() -> Iterator[None]:
    """For making many small objects that all stay."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # This moves them to the oldest generation unseen. The next young collection would visit each.
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def skip_collecting_at_exit() -> None:
    """The system takes the memory back at once, where Python would free each object."""
    atexit.register(gc.freeze)
