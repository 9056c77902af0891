"""Reads protein FASTA as people save it. It needs no NumPy, since planning probes files with it."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import webencodings

from warpsweep.sdk import InputError

MAX_LENGTH = 1_000_000
_BLOCK = 2**20
_PROBED_RECORDS = 200
_RECORDS_A_PART = 20_000
# Fewer residues than this can be all A, C, G, T and N by chance.
_ENOUGH_TO_JUDGE = 30
# IUPAC's codes, and I for inosine.
_AMBIGUOUS_BASES = b"RYSWKMBDHVI"
_DROPPED = b" \t\n\v\f\x1a-.0123456789"
_LETTERS = bytes(range(ord("A"), ord("Z") + 1))
_UPPER = bytes.maketrans(_LETTERS.lower(), _LETTERS)
_OTHER_ARCHIVES = {b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip"}
_COMMENT = re.compile(rb"^;.*", re.MULTILINE)
# Files that were joined with cat keep their byte-order marks.
_INDENTED_HEADER = re.compile(rb"\n(?:[ \t]|\xef\xbb\xbf)+>")


def read_fasta(path: Path, at_most: int | None = None) -> Iterator[tuple[list[str], list[bytes]]]:
    """Names and upper-case sequences, in parts. With `at_most`, the rest of the file is not read."""
    sample = b""
    try:
        with path.open("rb") as file:
            records = islice(_records(file), at_most)
            while part := list(islice(records, _RECORDS_A_PART)):
                sequences = [sequence for _, sequence in part]
                sample = sample or b"".join(islice(filter(None, sequences), _PROBED_RECORDS))
                if _is_nucleotides(sample):
                    raise ValueError("holds nucleotides, and the search needs proteins")
                yield [name for name, _ in part], sequences
    except EOFError:
        raise InputError(f"{path} is a truncated gzip file. Download or copy it again.") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} {error}.") from None
    if not sample:
        raise InputError(f"{path} holds no sequence.")


def probe(path: Path) -> None:
    list(read_fasta(path, _PROBED_RECORDS))


def _is_nucleotides(letters: bytes) -> bool:
    # X is an unknown or modified residue in both alphabets.
    known = letters.replace(b"X", b"")
    if len(known) < _ENOUGH_TO_JUDGE:
        return False
    others = known.translate(None, b"ACGTUN")
    # A repetitive protein such as silk can consist of ambiguity codes and some bases, but lacks one of the four.
    has_all_bases = all(base in known.replace(b"U", b"T") for base in b"ACGT")
    are_ambiguous_bases = has_all_bases and not others.translate(None, _AMBIGUOUS_BASES)
    return len(others) < (0.3 if are_ambiguous_bases else 0.05) * len(known)


def _blocks(raw: BinaryIO) -> Iterator[bytes]:
    start = raw.read(8)
    raw.seek(0)
    for magic, name in _OTHER_ARCHIVES.items():
        if start.startswith(magic):
            raise ValueError(f"is compressed with {name}. Unpack it, or use gzip")
    file = gzip.GzipFile(fileobj=raw) if start.startswith(b"\x1f\x8b") else raw
    texts, _ = webencodings.iter_decode(iter(partial(file.read, _BLOCK), b""), "utf-8")
    return (text.encode().replace(b"\r", b"\n") for text in texts)


def _records(file: BinaryIO) -> Iterator[tuple[str, bytes]]:
    rest, count, is_first = b"\n", 0, True
    for block in _blocks(file):
        text = rest + block
        if b" >" in text or b"\t>" in text or codecs.BOM_UTF8 in text:
            text = _INDENTED_HEADER.sub(b"\n>", text)
        *whole, rest = text.split(b"\n>")
        if is_first:
            preamble = whole[0] if whole else rest
            if _COMMENT.sub(b"", preamble).strip():
                raise ValueError("is not FASTA: it does not start with a '>' line")
            is_first, whole = not whole, whole[1:]
        for record in whole:
            count += 1
            yield _parse(record, count)
        if len(rest) > 4 * MAX_LENGTH:
            raise ValueError(f"has a sequence above the limit of {MAX_LENGTH:,} residues")
    if not is_first:
        yield _parse(rest, count + 1)


def _parse(record: bytes, number: int) -> tuple[str, bytes]:
    header, _, body = record.partition(b"\n")
    words = header.decode().split(None, 1)
    name = words[0] if words else f"sequence_{number}"
    if b";" in body:
        body = _COMMENT.sub(b"", body)
    sequence = body.translate(_UPPER, _DROPPED).rstrip(b"*").replace(b"*", b"X")
    if strange := sequence.translate(None, _LETTERS):
        raise ValueError(f"has {strange.decode()[0]!r} in sequence {number} ({name}), which is no residue")
    if len(sequence) > MAX_LENGTH:
        raise ValueError(f"has a sequence ({name}) above the limit of {MAX_LENGTH:,} residues")
    return name, sequence
