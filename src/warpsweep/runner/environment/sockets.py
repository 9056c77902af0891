"""A private folder on the node whose path is short enough for a socket."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# A socket's path holds 107 bytes.
_LONGEST_PARENT = 50


@contextmanager
def socket_folder() -> Iterator[Path]:
    parent = tempfile.gettempdir()
    is_short = len(parent.encode()) < _LONGEST_PARENT
    with tempfile.TemporaryDirectory(prefix="warpsweep-", dir=parent if is_short else "/tmp") as folder:
        yield Path(folder)
