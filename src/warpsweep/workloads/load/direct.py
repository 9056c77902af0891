"""Whether a load has really gone past the page cache. Some loaders fall back to buffered reads without a word."""

import os
from collections.abc import Sequence
from pathlib import Path

from warpsweep.sdk import Evidence

# A direct read may go through the page cache for the odd bytes at its ends.
_DIRECT_SHARE = 0.98


class DirectReads:
    """Make it before the load."""

    def __init__(self, shards: Sequence[Path]) -> None:
        self._path = max(shards, key=lambda shard: shard.stat().st_size)
        self._was_cached = self._is_cached(1 / 2)

    def evidence(self, disk_bytes: int, size: int) -> Evidence:
        if disk_bytes < _DIRECT_SHARE * size:
            return Evidence(
                "direct", "unverified", "The kernel counted fewer reads from the device than the tensors hold."
            )
        if self._was_cached:
            return Evidence("direct", "verified", "The device served the bytes, although the page cache held them.")
        # At another place, since looking for a page may fetch it.
        if self._is_cached(3 / 4) is False:
            return Evidence("direct", "verified", "The device served the bytes, and the page cache did not keep them.")
        return Evidence("direct", "unverified", "The device served the bytes, but the page cache may have kept them.")

    def _is_cached(self, share: float) -> bool | None:
        """Of the page at that share of the file. None where the file system cannot say."""
        with self._path.open("rb", buffering=0) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
            try:
                os.preadv(file.fileno(), [bytearray(1)], int(share * self._path.stat().st_size), os.RWF_NOWAIT)
            except BlockingIOError:
                return False
            except OSError:
                return None
        return True
