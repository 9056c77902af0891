"""Masks a program's output while it is being written."""

import codecs

from warpsweep.masking.columns import open_heading, unfinished_cell
from warpsweep.masking.finding import (
    VENDORS,
    WORD_START,
    context_ends,
    lower_bytes,
    occurrences,
    secret_names,
    secret_spans,
    vendor_starts,
)
from warpsweep.masking.private_keys import key_spans, unfinished_key
from warpsweep.masking.replacing import mask_log, remembered, remembered_spans

# Of an unfinished line in a stream: what is kept to recognise a name, and the most that is held back.
_CONTEXT = 400
_MOST_HELD = 2**16


def _first_possible_secret(line: str) -> int:
    """Where the first secret of an unfinished line may start, whatever follows."""
    lowered = lower_bytes(line)
    starts = [unfinished_key(line), *(separator.end() for _, _, separator in secret_names(line, lowered))]
    starts += [start for _, start in (*vendor_starts(line), *context_ends(line, lowered))]
    starts += [start for start, _ in (*remembered_spans(line), *key_spans(line))]
    for beginning in (*remembered(), *VENDORS):
        tail_start = max(0, len(line) - len(beginning))
        for start in (tail_start + offset for offset in occurrences(line[tail_start:], beginning[0])):
            if beginning.startswith(line[start:]) and (beginning not in VENDORS or WORD_START.match(line, start)):
                starts.append(start)
    return min(starts)


class StreamMasker:
    """Gives what mask_output gives for the whole. It holds back only the part of a line that may be a secret."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._line = ""
        # How much of the unfinished line was given out. That part holds no secret.
        self._given = 0
        # That of a table with a column of secrets, if the next line may be one of its rows.
        self._heading = ""

    def feed(self, chunk: bytes) -> bytes:
        self._line += self._decoder.decode(chunk)
        # A private key is masked as a whole, so its lines wait for its end.
        whole = self._line[: unfinished_key(self._line)]
        masked = self._take(max(whole.rfind("\n"), whole.rfind("\r")) + 1)
        safe = max(self._given, min(_first_possible_secret(self._line), unfinished_cell(self._heading, self._line)))
        masked += self._line[self._given : safe]
        dropped = max(0, safe - _CONTEXT)
        self._line, self._given = self._line[dropped:], safe - dropped
        if len(self._line) > _MOST_HELD:
            masked += self._take(self._quiet_place())
        return masked.encode(errors="surrogateescape")

    def flush(self) -> bytes:
        self._line += self._decoder.decode(b"", final=True)
        return self._take(len(self._line)).encode(errors="surrogateescape")

    def _take(self, end: int) -> str:
        if not end:
            return ""
        text = self._heading + self._line[:end]
        masked = mask_log(text)[len(mask_log(self._heading)) + self._given :]
        self._heading = open_heading(text)
        self._line, self._given = self._line[end:], 0
        return masked

    def _quiet_place(self) -> int:
        """Where a very long line can be divided without dividing a secret from its start or its name."""
        place = len(self._line) - _MOST_HELD // 4
        for start, end in sorted([*remembered_spans(self._line), *secret_spans(self._line, is_log=True)]):
            # One that reaches the end may go on in the next chunk.
            if start - _CONTEXT < place < end < len(self._line):
                place = end
        return place
