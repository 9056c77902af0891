"""A program's output, capped so that its start and its end survive."""

from pathlib import Path
from typing import BinaryIO

HEAD_BYTES = 2**20
TAIL_BYTES = 3 * 2**20


class CappedLog:
    """The start goes to disk as it comes, for `tail -f`. A program that prints nothing leaves no file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._tail = bytearray()
        self._seen = 0

    @property
    def omitted_bytes(self) -> int:
        return max(0, self._seen - HEAD_BYTES - TAIL_BYTES)

    def write(self, chunk: bytes) -> None:
        room = max(0, HEAD_BYTES - self._seen)
        self._seen += len(chunk)
        if room:
            self._file = self._file or self._path.open("wb")
            self._file.write(chunk[:room])
            self._file.flush()
        self._tail += chunk[room:]
        del self._tail[:-TAIL_BYTES]

    def close(self) -> None:
        if self._file is None:
            return
        with self._file:
            if self.omitted_bytes:
                # The cut may fall inside a number: no pattern must take the rest of that line for a whole one.
                self._file.write(
                    f" [warpsweep: about {self.omitted_bytes:,} bytes of output are left out here]\n".encode()
                )
                del self._tail[: self._tail.find(b"\n") + 1]
            self._file.write(self._tail)
