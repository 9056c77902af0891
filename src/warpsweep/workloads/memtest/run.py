"""Each pattern fills the whole buffer before any of it is read, so that reads come from memory, not cache."""

import torch

from warpsweep import sdk
from warpsweep.sdk import format_size, plural
from warpsweep.workloads._fleet import buffers
from warpsweep.workloads._fleet.device import Device
from warpsweep.workloads.memtest import Params

_SIZE_ON_CPU = 2**26
# The driver needs room for the kernels that it has yet to load.
_SHARE_OF_FREE = 0.95
_MIB = 2**20


def patterns(device: Device, pass_number: int) -> dict[str, buffers.Contents]:
    """Each is followed by its inverse, so every bit goes both ways."""

    def constant(word: int) -> buffers.Contents:
        return lambda indices: torch.full((len(indices),), word, dtype=torch.int64, device=device.torch_device)

    def addresses(indices: range) -> torch.Tensor:
        return torch.arange(indices.start, indices.stop, dtype=torch.int64, device=device.torch_device)

    def inverse(contents: buffers.Contents) -> buffers.Contents:
        return lambda indices: ~contents(indices)

    plain = {
        "zeros": constant(0),
        "alternating bits": constant(0x5555_5555_5555_5555),
        "walking bit": lambda indices: constant(1)(indices) << ((addresses(indices) + pass_number) & 63),
        # Only these two show that two addresses lead to one cell.
        "addresses": addresses,
        "random": buffers.random_words(device, seed=pass_number),
    }
    both = (((name, contents), (f"inverted {name}", inverse(contents))) for name, contents in plain.items())
    return dict(named for pair in both for named in pair)


def _default_size(device: Device) -> int:
    if not device.is_gpu:
        return _SIZE_ON_CPU
    room = max(_MIB, int(_SHARE_OF_FREE * device.room()))
    return max(_MIB, (room - buffers.scratch_bytes(room)) // _MIB * _MIB)


def run(params: Params, device: Device) -> None:
    size = params.size or _default_size(device)
    device.require(size + buffers.scratch_bytes(size))
    device.note_if_cached(size)
    # No client takes its share before all have seen what is free.
    sdk.start_together()
    buffer = torch.empty(size // buffers.WORD_BYTES, dtype=torch.int64, device=device.torch_device)
    errors, first = 0, None
    for pass_number in range(params.passes):
        for name, contents in patterns(device, pass_number).items():
            buffers.fill(buffer, contents)
            wrong = buffers.compare(buffer, contents)
            print(f"Pass {pass_number + 1}, {name}: {plural(wrong.words if wrong else 0, 'wrong word')}.", flush=True)
            if wrong:
                errors += wrong.words
                first = first or f"at byte {wrong.first_byte:,}, with the pattern '{name}' in pass {pass_number + 1}"
    if errors:
        raise sdk.WrongAnswerError(f"{format_size(size)} gave {plural(errors, 'wrong word')}. The first is {first}.")
    sdk.report_metric("tested_bytes", size, "B", None)
    sdk.report_metric("errors", errors, "", "lower")
