"""Fills a buffer of 64-bit words and checks it, piece by piece. The contents are made twice, never stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch

from warpsweep.workloads._fleet.device import Device

WORD_BYTES = 8
_SMALLEST_PIECE, _LARGEST_PIECE = 2**16, 2**24
_PIECES = 32
# What making and comparing one piece holds at once.
_COPIES_OF_A_PIECE = 6

# The int64 values at these indices.
Contents = Callable[[range], torch.Tensor]


@dataclass(frozen=True)
class Mismatch:
    words: int
    first_byte: int


def _piece_length(words: int) -> int:
    return min(words, _LARGEST_PIECE, max(_SMALLEST_PIECE, words // _PIECES))


def scratch_bytes(size: int) -> int:
    return _COPIES_OF_A_PIECE * _piece_length(size // WORD_BYTES) * WORD_BYTES


def _pieces(buffer: torch.Tensor) -> Iterator[tuple[range, torch.Tensor]]:
    length = _piece_length(len(buffer))
    for start in range(0, len(buffer), length):
        piece = buffer[start : start + length]
        yield range(start, start + len(piece)), piece


def random_words(device: Device, seed: int) -> Contents:
    generator = torch.Generator(device.torch_device)

    def contents(indices: range) -> torch.Tensor:
        generator.manual_seed(hash((seed, indices.start)) % 2**32)
        words = torch.empty(len(indices), dtype=torch.int64, device=device.torch_device)
        return words.random_(-(2**63), None, generator=generator)

    return contents


def fill(buffer: torch.Tensor, contents: Contents) -> None:
    for indices, piece in _pieces(buffer):
        piece.copy_(contents(indices).to(buffer.dtype))


def compare(buffer: torch.Tensor, contents: Contents) -> Mismatch | None:
    count, first = 0, None
    for indices, piece in _pieces(buffer):
        expected = contents(indices).to(buffer.dtype)
        differs = piece.to(expected.device) != expected
        if differs.any():
            wrong = differs.nonzero()
            count += len(wrong)
            first = indices[int(wrong[0])] if first is None else first
    return None if first is None else Mismatch(count, first * WORD_BYTES)
