import importlib.util
import json
import sys
from contextlib import suppress

import pytest
from support.tools import need

from warpsweep.metrics.json_lines import read_reported
from warpsweep.workloads._fleet import launch


class Result:
    def __init__(self, reported):
        assert reported.problem is None
        self.status = reported.status.status if reported.status else "ok"
        self.reason = reported.status.reason if reported.status else ""
        self.metrics = {name: metric.value for name, metric in reported.metrics.items()}
        self.notes = " ".join(reported.notes)
        self.verdicts = {evidence.label: evidence.verdict for evidence in reported.evidence}

    def __repr__(self):
        return repr(vars(self))


@pytest.fixture
def torch():
    """Imported late: a worker that runs none of these tests does not pay for it."""
    need("torch", importlib.util.find_spec("torch"))
    import torch

    threads, backends = torch.get_num_threads(), torch.backends
    switches = backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32, backends.cudnn.benchmark
    # On a loaded machine, threads mostly wait for each other.
    torch.set_num_threads(1)
    yield torch
    torch.set_num_threads(threads)
    backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32, backends.cudnn.benchmark = switches
    backends.cuda.allow_fp16_bf16_reduction_math_sdp(False)
    torch.cuda.empty_cache()


@pytest.fixture
def run(torch, tmp_path, monkeypatch):
    """Runs a workload in this process, from its command line on."""
    file = tmp_path / "metrics.jsonl"
    monkeypatch.setenv("WARPSWEEP_METRICS", str(file))

    def run(name, gpus=0, **params):
        file.unlink(missing_ok=True)
        if not gpus and name not in ("burn", "memtest"):
            params = {"iterations": 2} | params
        monkeypatch.setattr(sys, "argv", [name, f"--gpus={gpus}", json.dumps(params)])
        with suppress(SystemExit):
            launch.main(name)
        return Result(read_reported(file))

    return run


@pytest.fixture
def spoil(monkeypatch):
    """Lets `change` have the result of each call of a function, or of one call only."""

    def spoil(owner, name, change, only_call=None):
        real, calls = getattr(owner, name), []

        def spoiled(*arguments, **named):
            result = real(*arguments, **named)
            calls.append(name)
            if only_call in (None, len(calls)):
                change(result)
            return result

        monkeypatch.setattr(owner, name, spoiled)

    return spoil
