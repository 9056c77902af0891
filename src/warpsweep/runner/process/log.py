"""A program's output, without secrets, and capped so that its start and its end survive."""

from pathlib import Path
from typing import BinaryIO

from warpsweep.masking import StreamMasker
from warpsweep.metrics.patterns import cut_notice

HEAD_BYTES = 2**20
TAIL_BYTES = 3 * 2**20
# Up to this size, patterns see all of an output, though its log does not keep all.
LARGEST_OVERFLOW = 256 * 2**20


class CappedLog:
    """The start goes to disk as it comes, for `tail -f`. A program that prints nothing leaves no file.

    `overflow` gets all that follows the start, once the log has to drop some of that.
    """

    def __init__(self, path: Path, overflow: Path | None = None) -> None:
        self._path = path
        self._overflow_path = overflow
        self._masker = StreamMasker()
        self._file: BinaryIO | None = None
        self._overflow: BinaryIO | None = None
        self._tail = bytearray()
        self._seen = 0

    @property
    def omitted_bytes(self) -> int:
        return max(0, self._seen - HEAD_BYTES - TAIL_BYTES)

    def write(self, chunk: bytes) -> None:
        self._keep(self._masker.feed(chunk))

    def _keep(self, chunk: bytes) -> None:
        room = max(0, HEAD_BYTES - self._seen)
        self._seen += len(chunk)
        if room and chunk:
            self._file = self._file or self._path.open("wb")
            self._file.write(chunk[:room])
            self._file.flush()
        self._tail += chunk[room:]
        if self._overflow_path and len(self._tail) > TAIL_BYTES:
            self._spill(self._overflow_path, self._tail[:-TAIL_BYTES])
        del self._tail[:-TAIL_BYTES]

    def _spill(self, path: Path, dropped: bytearray) -> None:
        self._overflow = self._overflow or path.open("wb", buffering=0)
        try:
            is_kept = self._seen <= LARGEST_OVERFLOW and self._overflow.write(dropped) == len(dropped)
        except OSError:  # The node's scratch space is full. Patterns then see the cut log, and say so.
            is_kept = False
        if not is_kept:
            self._overflow.close()
            self._overflow = self._overflow_path = None
            path.unlink()

    def close(self) -> None:
        self._keep(self._masker.flush())
        if self._overflow and self._overflow_path:
            self._spill(self._overflow_path, self._tail)
        if self._overflow:
            self._overflow.close()
        if self._file is None:
            return
        with self._file:
            if self.omitted_bytes:
                # The cut may fall inside a number: no pattern must take the rest of that line for a whole one.
                self._file.write(cut_notice(self.omitted_bytes).encode())
                del self._tail[: self._tail.find(b"\n") + 1]
            self._file.write(self._tail)


def whole_output(log: Path, overflow: Path) -> bytes:
    """The log itself, unless it was cut and its overflow was kept."""
    kept = log.read_bytes() if log.exists() else b""
    return kept[:HEAD_BYTES] + overflow.read_bytes() if overflow.exists() else kept
