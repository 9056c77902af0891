"""The process of a fleet workload, up to the `run(params, device)` in its folder's run.py."""

import importlib
from functools import partial
from typing import Any

from warpsweep import sdk
from warpsweep.workloads import _fleet, forks

_LONGEST_CAUSE = 500


def _workload(name: str) -> sdk.Workload:
    workload: sdk.Workload = importlib.import_module(f"warpsweep.workloads.{name}").WORKLOAD
    return workload


def main(name: str) -> None:
    sdk.main(f"The {name} workload", _workload(name).params, partial(run_once, name))
    forks.end_at_once()


def run_once(name: str, params: Any, devices: sdk.Devices) -> None:
    # A run that was started by hand has skipped the planner's checks.
    point = {axis: value for axis, value in vars(params).items() if value is not None} | {"gpus": devices.gpus}
    if reason := _workload(name).why_skipped(point) or (None if _fleet.has_torch() else _fleet.NO_TORCH):
        raise sdk.SkippedError(reason)
    import torch

    from warpsweep.workloads._fleet.device import open_device

    try:
        device = open_device(devices)
        importlib.import_module(f"warpsweep.workloads.{name}.run").run(params, device)
        device.report_budget()
    except torch.OutOfMemoryError as error:
        raise MemoryError(_cause(error)) from error
    except RuntimeError as error:
        # A faulty GPU raises this, as an ECC error or a failed launch. Raising again puts the traceback in the log.
        sdk.report_status("failed", f"torch stopped: {_cause(error)}")
        raise


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:_LONGEST_CAUSE]
