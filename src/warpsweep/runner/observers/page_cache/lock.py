"""Lets one job on a node at a time use a file, since each would warm or evict the other's.

The locks are names of abstract sockets, on which nothing listens. Unlike lock files, they hold across users and
private /tmp folders, stay within the node, and end with their process.
"""

import errno
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from warpsweep.runner.observers.page_cache.control import files_of

# Each lock takes a file descriptor, so only the largest files get one.
_MOST_FILES = 64
_PAUSE_S = 0.05


@contextmanager
def locked_files(entries: Sequence[str], while_waiting: Callable[[], None]) -> Iterator[None]:
    """`while_waiting` may raise, to give up."""
    largest = sorted(files_of(entries), key=lambda file: (-file.size, file.key))[:_MOST_FILES]
    with ExitStack() as held:
        for key in sorted(file.key for file in largest):
            # A waiting job takes this lock first, so the job that has just run cannot get ahead of it again.
            with _lock(f"{key}-queue", while_waiting):
                held.enter_context(_lock(key, while_waiting))
        yield


@contextmanager
def _lock(name: str, while_waiting: Callable[[], None]) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as lock:
        while True:
            try:
                lock.bind(f"\0warpsweep-cache-{name}")
                break
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            while_waiting()
            time.sleep(_PAUSE_S)
        yield
