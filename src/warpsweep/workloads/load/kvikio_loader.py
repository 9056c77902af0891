"""Loads through kvikio's thread pool and buffers, straight into the tensors' own memory."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from warpsweep import sdk
from warpsweep.sdk import Evidence, SkippedError
from warpsweep.sdk.machine import device_read_bytes, usable_cpus
from warpsweep.workloads.load import Params
from warpsweep.workloads.load.cufile import PrivateCuFile, judge_path
from warpsweep.workloads.load.header import Entry
from warpsweep.workloads.load.loaders import Tensors
from warpsweep.workloads.load.model import Share

# What cudaMalloc gives, and so what kernels may count on.
_ALIGNMENT = 256
_PROBE_BYTES = 4096
# A direct read goes through the page cache for the odd bytes at its ends.
_DIRECT_SHARE = 0.98


@dataclass
class Read:
    offset: int
    place: int
    size: int


def lay_out(entries: Sequence[Entry]) -> tuple[list[int], list[Read]]:
    """Each tensor's aligned place in one buffer, and the reads that fill it. Most models need a single read."""
    places: list[int] = []
    reads: list[Read] = []
    end = 0
    for entry in entries:
        places.append(place := end + -end % _ALIGNMENT if entry.size else 0)
        if not entry.size:
            continue
        if reads and place == end and entry.offset == reads[-1].offset + reads[-1].size:
            reads[-1].size += entry.size
        else:
            reads.append(Read(entry.offset, place, entry.size))
        end = place + entry.size
    return places, reads


class KvikioLoader:
    def __init__(self, params: Params, devices: Sequence[str], shards: Sequence[Path]) -> None:
        self._params = params
        self._devices = devices
        self._bytes = 0
        self._device_bytes: int | None = None
        os.environ |= params.kvikio_variables
        may_use_cufile = params.gds_compat != "ON" and devices[0] != "cpu"
        self._cufile = PrivateCuFile(is_strict=params.gds_compat == "OFF") if may_use_cufile else None
        # Only now, since it reads the variables above.
        import kvikio.cufile_driver
        import kvikio.defaults

        if not hasattr(kvikio, "SummaryMonitor"):
            raise SkippedError(
                f"kvikio {kvikio.__version__} cannot say which way the bytes went. Install 26.10 or later."
            )
        self._kvikio = kvikio
        self._has_opened_cufile = False
        if self._cufile and not kvikio.defaults.is_compat_mode_preferred():
            self._open_cufile(self._cufile, shards)
        if params.direct:
            self._refuse_buffered(shards)
        if params.threads > (cpus := len(usable_cpus())):
            sdk.report_note(f"kvikio's {params.threads} threads shared {cpus} CPUs. 'cpus' asks for more.")
        self._monitor = kvikio.SummaryMonitor()

    def _open_cufile(self, cufile: PrivateCuFile, shards: Sequence[Path]) -> None:
        """As a part of the start-up. Only a read shows whether cuFile takes a file."""
        try:
            self._kvikio.cufile_driver.driver_open()
            self._has_opened_cufile = True
            for shard in shards if self._params.gds_compat == "OFF" else ():
                probe = torch.empty(min(_PROBE_BYTES, shard.stat().st_size), dtype=torch.uint8, device=self._devices[0])
                with self._kvikio.CuFile(shard) as file:
                    file.pread(probe).get()
        except RuntimeError as error:
            why = cufile.explain(error, shards[0])
            if self._params.gds_compat == "OFF":
                raise SkippedError(f"GPUDirect Storage does not work here. {why}") from None
            sdk.report_note(f"cuFile did not start. {why}")

    def _refuse_buffered(self, shards: Sequence[Path]) -> None:
        for shard in shards:
            with self._kvikio.CuFile(shard) as file:
                if not file.is_direct_io_supported():
                    raise SkippedError(f"The file system of {shard} does not take direct reads.")

    def load(self, shares: Sequence[Share]) -> Tensors:
        before = device_read_bytes()
        tensors = self._load(shares)
        self._device_bytes = None if before is None else (device_read_bytes() or 0) - before
        return tensors

    def _load(self, shares: Sequence[Share]) -> Tensors:
        tensors: Tensors = {}
        with ExitStack() as stack:
            for share in shares:
                entries = share.entries()
                places, reads = lay_out(entries)
                size = reads[-1].place + reads[-1].size if reads else 0
                buffer = torch.empty(size, dtype=torch.uint8, device=self._devices[share.device])
                file = stack.enter_context(self._kvikio.CuFile(share.path))
                for read in reads:
                    target = buffer[read.place : read.place + read.size]
                    future = file.pread(target if target.is_cuda else target.numpy(), file_offset=read.offset)
                    # Waited for on the way out, also after an error: the threads write into the buffer.
                    stack.callback(self._finish, future, read, buffer)
                # While the threads read.
                for entry, place in zip(entries, places, strict=True):
                    tensors[entry.name] = _tensor(entry, buffer, place)
        return tensors

    def _finish(self, future: Any, read: Read, _kept_alive: torch.Tensor) -> None:
        if (size := future.get()) != read.size:
            raise RuntimeError(f"a read of {read.size:,} bytes gave {size:,}")
        self._bytes += size

    def evidence(self) -> list[Evidence]:
        carried = {name.upper(): counts["bytes_transferred"] for name, counts in self._monitor.get().by_backend.items()}
        if self._has_opened_cufile:
            # That writes its counters to the log.
            self._kvikio.cufile_driver.driver_close()
        counters = self._cufile.counters() if self._cufile else None
        path = judge_path(self._params.gds_compat, carried.get("POSIX", 0), carried.get("GDS", 0), counters)
        return [path, *([self._direct_evidence()] if self._params.direct else [])]

    def _direct_evidence(self) -> Evidence:
        if self._device_bytes is not None and self._device_bytes >= _DIRECT_SHARE * self._bytes:
            return Evidence("direct", "verified", "The device served the bytes, whatever the page cache held.")
        return Evidence("direct", "unverified", "The kernel counted fewer reads from the device than the tensors hold.")


def _tensor(entry: Entry, buffer: torch.Tensor, place: int) -> torch.Tensor:
    kind = getattr(torch, entry.torch_type)
    if not entry.size:
        return torch.empty(entry.shape, dtype=kind, device=buffer.device)
    return buffer[place : place + entry.size].view(kind).view(entry.shape)
