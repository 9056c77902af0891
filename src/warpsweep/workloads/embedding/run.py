"""Hands a run to its engine. Neither engine loads the other's library."""

import importlib.util

from warpsweep import sdk
from warpsweep.sdk import Devices, InputError
from warpsweep.workloads import _fleet, forks
from warpsweep.workloads.embedding import LONG_RUN, Params, check_dim, inputs, why_skipped


def run_once(params: Params, devices: Devices) -> None:
    _refuse_what_planning_would(params, devices.gpus)
    if sdk.run_kind() == "prepare":
        sdk.report_input(inputs.folder_of(params))
        inputs.patterns_of(params)
    elif params.engine == "torch":
        if not _fleet.has_torch():
            raise sdk.SkippedError(_fleet.NO_TORCH)
        from warpsweep.workloads.embedding import torch_engine

        torch_engine.run(params, devices)
    else:
        if not importlib.util.find_spec("cupy"):
            raise sdk.SkippedError("The builtin engine needs CuPy. Install warpsweep[cuda12] or [cuda13].")
        forks.open_one_queue()
        from warpsweep.workloads.embedding import builtin

        builtin.run(params, devices.gpu_memory)


def _refuse_what_planning_would(params: Params, gpus: int) -> None:
    """A run by hand has not been planned, and the kernels trust these limits."""
    try:
        check_dim(params.dim)
    except ValueError as error:
        raise InputError(f"'dim: {params.dim}' is not allowed: {error}.") from None
    for name, least in {"tables": 1, "rows": 1, "batch": 1, "bag": 1, "segment_length": LONG_RUN}.items():
        if getattr(params, name) < least:
            raise InputError(f"'{name}' must be at least {least}.")
    if reason := why_skipped(params, gpus):
        raise sdk.SkippedError(reason)
