"""A program's output, without secrets, and capped so that its start and its end survive."""

from pathlib import Path
from typing import BinaryIO

from warpsweep.masking import LONGEST_SECRET, StreamMasker, mask_output
from warpsweep.metrics.patterns import cut_notice

HEAD_BYTES = 2**20
TAIL_BYTES = 3 * 2**20
# Up to this size, patterns see all of an output, though its log does not keep all.
LARGEST_OVERFLOW = 256 * 2**20


class CappedLog:
    """`write` only buffers: masking takes 30 ms for each MB, and would hold back the program that is being timed.

    A program that prints nothing leaves no file. `overflow` gets the whole output, unmasked, once the log has to drop
    some of it, so it must be in a private folder.
    """

    def __init__(self, path: Path, overflow: Path | None = None) -> None:
        self._path = path
        self._overflow_path = overflow
        self._masker = StreamMasker()
        self._file: BinaryIO | None = None
        self._overflow: BinaryIO | None = None
        self._head = bytearray()
        self._head_saved = 0
        self._tail = bytearray()
        self._seen = 0

    @property
    def omitted_bytes(self) -> int:
        return max(0, self._seen - HEAD_BYTES - TAIL_BYTES)

    def write(self, chunk: bytes) -> None:
        room = HEAD_BYTES - len(self._head)
        self._seen += len(chunk)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        if self._overflow_path and len(self._tail) > TAIL_BYTES:
            self._spill(self._overflow_path, self._tail[:-TAIL_BYTES])
        del self._tail[:-TAIL_BYTES]

    def save_start(self, at_most: int = HEAD_BYTES) -> None:
        """Puts more of the start on the disk, for `tail -f`."""
        chunk = bytes(self._head[self._head_saved : self._head_saved + at_most])
        self._head_saved += len(chunk)
        if chunk:
            self._save(self._masker.feed(chunk))

    def _save(self, masked: bytes) -> None:
        if masked:
            self._file = self._file or self._path.open("wb")
            self._file.write(masked)
            self._file.flush()

    def _spill(self, path: Path, dropped: bytearray) -> None:
        try:
            if self._overflow is None:
                self._overflow, dropped = path.open("wb", buffering=0), self._head + dropped
            is_kept = self._seen <= LARGEST_OVERFLOW and self._overflow.write(dropped) == len(dropped)
        except OSError:  # The node's scratch space is full. Patterns then see the cut log, and say so.
            is_kept = False
        if not is_kept:
            if self._overflow:
                self._overflow.close()
            self._overflow = self._overflow_path = None
            path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._overflow and self._overflow_path:
            self._spill(self._overflow_path, self._tail)
        if self._overflow:
            self._overflow.close()
        try:
            if self._seen:
                self._save_rest()
        finally:
            if self._file:
                self._file.close()

    def _save_rest(self) -> None:
        self.save_start()
        if self.omitted_bytes:
            # What the masker holds back may be half a secret, so it is left out.
            self._masker = StreamMasker()
            self._save(cut_notice(self.omitted_bytes).encode())
            # The cut may fall inside a number or a secret, so the rest of that line goes too.
            del self._tail[: self._tail.find(b"\n") + 1 or LONGEST_SECRET]
        self._save(self._masker.feed(bytes(self._tail)) + self._masker.flush())


def whole_output(log: Path, overflow: Path) -> bytes:
    """The log itself, unless it was cut and its overflow was kept."""
    if overflow.exists():
        return mask_output(overflow.read_bytes())
    return log.read_bytes() if log.exists() else b""
