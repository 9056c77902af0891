"""Loads through kvikio's thread pool and buffers, straight into the tensors' own memory."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from warpsweep import sdk
from warpsweep.sdk import Evidence, SkippedError
from warpsweep.workloads.load import Params
from warpsweep.workloads.load.loaders.base import Loader, Tensors
from warpsweep.workloads.load.loaders.cufile import PrivateCuFile, judge_path
from warpsweep.workloads.load.loaders.layout import Layout, Read
from warpsweep.workloads.load.model import Share

_PROBE_BYTES = 4096


class KvikioLoader(Loader):
    def __init__(self, params: Params, devices: Sequence[str], shards: Sequence[Path]) -> None:
        super().__init__(params, devices, shards)
        os.environ |= params.loader_variables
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
        self._monitor = kvikio.SummaryMonitor()

    def _open_cufile(self, cufile: PrivateCuFile, shards: Sequence[Path]) -> None:
        """As a part of the start-up. Only a read shows whether cuFile takes a file."""
        try:
            self._kvikio.cufile_driver.driver_open()
            self._has_opened_cufile = True
            for shard in shards if self.params.gds_compat == "OFF" else ():
                probe = torch.empty(min(_PROBE_BYTES, shard.stat().st_size), dtype=torch.uint8, device=self.devices[0])
                with self._kvikio.CuFile(shard) as file:
                    file.pread(probe).get()
        except RuntimeError as error:
            why = cufile.explain(error, shards[0])
            if self.params.gds_compat == "OFF":
                raise SkippedError(f"GPUDirect Storage does not work here. {why}") from None
            sdk.report_note(f"cuFile did not start. {why}")

    def _refuse_buffered(self, shards: Sequence[Path]) -> None:
        for shard in shards:
            with self._kvikio.CuFile(shard) as file:
                if not file.is_direct_io_supported():
                    raise SkippedError(f"The file system of {shard} does not take direct reads.")

    def load(self, shares: Sequence[Share]) -> Tensors:
        tensors: Tensors = {}
        with ExitStack() as stack:
            for share in shares:
                layout = Layout(share.entries(), self.devices[share.device])
                file = stack.enter_context(self._kvikio.CuFile(share.path))
                for read in layout.reads:
                    target = layout.buffer[read.place : read.place + read.size]
                    future = file.pread(target if target.is_cuda else target.numpy(), file_offset=read.offset)
                    # Waited for on the way out, also after an error: the threads write into the buffer.
                    stack.callback(self._finish, future, read, layout)
                # While the threads read.
                tensors |= layout.tensors()
        return tensors

    def _finish(self, future: Any, read: Read, _kept_alive: Layout) -> None:
        if (size := future.get()) != read.size:
            raise RuntimeError(f"a read of {read.size:,} bytes gave {size:,}")

    def evidence(self) -> list[Evidence]:
        carried = {name.upper(): counts["bytes_transferred"] for name, counts in self._monitor.get().by_backend.items()}
        if self._has_opened_cufile:
            # That writes its counters to the log.
            self._kvikio.cufile_driver.driver_close()
        counters = self._cufile.counters() if self._cufile else None
        return [judge_path(self.params.gds_compat, carried.get("POSIX", 0), carried.get("GDS", 0), counters)]
