"""Writes a safetensors file of random bytes, with the tensors of a decoder-only language model."""

import json
import math
import os
import shutil
from pathlib import Path

import numpy as np

from warpsweep.sdk import InputError, format_size, prepared

_NAME = "model.safetensors"
_LAYERS = 32
_BYTES = {"BF16": 2, "F32": 4}
_CHUNK = 16 * 2**20
# Left free, so that the runs' records still fit.
_SPARE_BYTES = 256 * 2**20
Tensors = dict[str, tuple[str, tuple[int, ...]]]


def generated_file(size: int) -> Path:
    return prepared("model", [1, size], lambda folder: write(folder / _NAME, size)) / _NAME


def _layer(width: int) -> Tensors:
    inner = width * 7 // 2
    return {
        "input_norm": ("F32", (width,)),
        "attention.query": ("BF16", (width, width)),
        "attention.key": ("BF16", (width // 4, width)),
        "attention.value": ("BF16", (width // 4, width)),
        "attention.output": ("BF16", (width, width)),
        "mlp_norm": ("F32", (width,)),
        "mlp.gate": ("BF16", (inner, width)),
        "mlp.up": ("BF16", (inner, width)),
        "mlp.down": ("BF16", (width, inner)),
    }


def _size(tensors: Tensors) -> int:
    return sum(_BYTES[kind] * math.prod(shape) for kind, shape in tensors.values())


def _tensors(size: int) -> Tensors:
    """The widest layers that leave a tenth for the two embeddings, which make up the rest."""
    width = 8
    while _LAYERS * _size(_layer(wider := width + (8 if width < 128 else 128))) <= 0.9 * size:
        width = wider
    layers = {f"layers.{number}.{name}": tensor for number in range(_LAYERS) for name, tensor in _layer(width).items()}
    embedding = ("BF16", (math.ceil((size - _size(layers)) / (4 * width)), width))
    return {"embedding": embedding, **layers, "head": embedding}


def write(path: Path, size: int) -> None:
    if (free := shutil.disk_usage(path.parent).free) < size + _SPARE_BYTES:
        raise InputError(
            f"A generated file of {format_size(size)} does not fit: {path.parents[1]} has {format_size(free)} free. "
            "Lower 'size', or put the results on another disk."
        )
    described, end = {}, 0
    for name, (kind, shape) in _tensors(size).items():
        start, end = end, end + _BYTES[kind] * math.prod(shape)
        described[name] = {"dtype": kind, "shape": shape, "data_offsets": [start, end]}
    header = json.dumps(described).encode()
    header += b" " * (-len(header) % 8)
    # Random, so that no file system can compress it, and no misplaced read can pass the check.
    random = np.random.SFC64(0)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for offset in range(0, end, _CHUNK):
            file.write(random.random_raw(_CHUNK // 8).view(np.uint8)[: end - offset].data)
        file.flush()
        os.fsync(file.fileno())
