"""Reads and checks the header of a safetensors file."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

from warpsweep.sdk import InputError, legible

# The format's own limit.
_LARGEST_HEADER = 100_000_000
_LENGTH_BYTES = 8
# As in NumPy. The product of many more would take minutes.
_MOST_DIMENSIONS = 64
# For each type of the format: its bits, and its name in torch.
TYPES: dict[str, tuple[int, str | None]] = {
    "BOOL": (8, "bool"),
    "F4": (4, "float4_e2m1fn_x2"),
    "F6_E2M3": (6, None),
    "F6_E3M2": (6, None),
    "F8_E4M3": (8, "float8_e4m3fn"),
    "F8_E4M3FNUZ": (8, "float8_e4m3fnuz"),
    "F8_E5M2": (8, "float8_e5m2"),
    "F8_E5M2FNUZ": (8, "float8_e5m2fnuz"),
    "F8_E8M0": (8, "float8_e8m0fnu"),
    "BF16": (16, "bfloat16"),
    "C64": (64, "complex64"),
    **{f"F{bits}": (bits, f"float{bits}") for bits in (16, 32, 64)},
    **{f"I{bits}": (bits, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": (bits, f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_FOREIGN = {
    b"version https://git-lfs": "is a Git LFS pointer, not the weights. Fetch them with `git lfs pull`",
    b"PK\x03\x04": "is a zip archive, as PyTorch's own checkpoints are. Convert it to safetensors",
    b"GGUF": "is a GGUF file, not safetensors",
    b"\x1f\x8b\x08": "is compressed with gzip. Unpack it",
    b"<!doctype": "is a web page, not the weights. Download them again",
    b"<html": "is a web page, not the weights. Download them again",
}


@dataclass(frozen=True)
class Entry:
    name: str
    torch_type: str
    # As torch has it: two 4-bit numbers are one element.
    shape: tuple[int, ...]
    # From the start of the file.
    offset: int
    size: int


def read_header(path: Path) -> list[Entry]:
    """The tensors in the order of their bytes. Raises InputError unless those fill the file exactly."""
    try:
        return _read(path)
    except ValueError as error:
        raise InputError(legible(f"{path} {error}.")) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _read(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        file_size, start = os.fstat(file.fileno()).st_size, file.read(32)
        file.seek(_LENGTH_BYTES)
        length = int.from_bytes(start[:_LENGTH_BYTES], "little")
        if file_size <= _LENGTH_BYTES or length > min(_LARGEST_HEADER, file_size - _LENGTH_BYTES):
            raise ValueError(_why_no_header(start, length, file_size))
        try:
            described = json.loads(file.read(length).decode())
        except (ValueError, RecursionError):
            described = None
    if not isinstance(described, dict):
        raise ValueError(f"is damaged, or no safetensors file: its header of {length:,} bytes is not a JSON object")
    end = _LENGTH_BYTES + length
    entries = [_entry(name, description, end) for name, description in described.items() if name != "__metadata__"]
    entries.sort(key=lambda entry: (entry.offset, entry.size))
    for entry in entries:
        if entry.offset != end:
            fault = "overlaps the one before it" if entry.offset < end else "leaves a gap before it"
            raise ValueError(f"has a wrong header: the tensor '{entry.name}' {fault}")
        end += entry.size
    if end > file_size:
        raise ValueError(f"is truncated: its header describes {end:,} bytes, and it has {file_size:,}. Fetch it again")
    if end < file_size:
        raise ValueError(f"has a wrong header: that describes {end:,} bytes, and the file has {file_size:,}")
    return entries


def _why_no_header(start: bytes, length: int, file_size: int) -> str:
    for sign, what in _FOREIGN.items():
        if start.lstrip().lower().startswith(sign.lower()):
            return what
    if file_size <= _LENGTH_BYTES:
        return f"is truncated: it has {file_size} bytes" if file_size else "is empty"
    if start[_LENGTH_BYTES:].startswith(b"{"):
        fault = "is truncated" if length <= _LARGEST_HEADER else "has a wrong header"
        return f"{fault}: the header alone claims {length:,} bytes, and the file has {file_size:,}"
    return "is not a safetensors file"


def _are_counts(numbers: object) -> bool:
    return isinstance(numbers, list) and all(type(number) is int and 0 <= number < 2**63 for number in numbers)


def _entry(name: str, description: object, data_start: int) -> Entry:
    fields = description if isinstance(description, dict) else {}
    kind, shape, offsets = fields.get("dtype"), fields.get("shape", ""), fields.get("data_offsets", "")
    if not (isinstance(kind, str) and _are_counts(shape) and _are_counts(offsets) and len(offsets) == 2):
        raise ValueError(f"has a wrong header: the tensor '{name}' lacks a proper dtype, shape or data_offsets")
    if len(shape) > _MOST_DIMENSIONS:
        raise ValueError(f"has a wrong header: the tensor '{name}' has {len(shape):,} dimensions")
    if kind not in TYPES:
        raise ValueError(f"has the tensor '{name}' of the unknown type '{kind}'")
    bits, torch_type = TYPES[kind]
    if torch_type is None:
        raise ValueError(f"has the tensor '{name}' of the type {kind}, which torch cannot hold")
    size = offsets[1] - offsets[0]
    if size * 8 != bits * math.prod(shape):
        raise ValueError(
            f"has a wrong header: the tensor '{name}' is {kind} {shape}, but its offsets span {size:,} bytes"
        )
    if kind == "F4":
        if shape[-1] % 2:
            raise ValueError(f"has the F4 tensor '{name}' with an odd last dimension, which torch cannot hold")
        shape = [*shape[:-1], shape[-1] // 2]
    return Entry(name, torch_type, tuple(shape), data_start + offsets[0], size)
