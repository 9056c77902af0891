import importlib.util
import json
import runpy
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest
from support.tools import need

from warpsweep.metrics.json_lines import read_reported


@pytest.fixture
def torch():
    need("torch", importlib.util.find_spec("torch"))
    import torch

    threads = torch.get_num_threads()
    # On a loaded machine, threads mostly wait for each other.
    torch.set_num_threads(1)
    yield torch
    torch.set_num_threads(threads)
    torch.cuda.empty_cache()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the workload in this process, from its command line on."""
    file = tmp_path / "metrics.jsonl"
    monkeypatch.setenv("WARPSWEEP_METRICS", str(file))
    monkeypatch.setenv("WARPSWEEP_CACHE_DIR", str(tmp_path / "cache"))

    def run(*flags, kind="check", gpus=0, **params):
        file.unlink(missing_ok=True)
        small = {"tables": 2, "rows": 500, "dim": 256, "batch": 100, "bag": 9}
        monkeypatch.setenv("WARPSWEEP_RUN_KIND", kind)
        monkeypatch.setattr(sys, "argv", ["embedding", f"--gpus={gpus}", *flags, json.dumps(small | params)])
        with suppress(SystemExit):
            runpy.run_module("warpsweep.workloads.embedding")
        reported = read_reported(file)
        assert reported.problem is None
        return SimpleNamespace(
            status=f"{reported.status.status}: {reported.status.reason}" if reported.status else "ok",
            metrics={name: metric.value for name, metric in reported.metrics.items()},
            notes=" ".join(reported.notes),
            verdicts={evidence.label: evidence.verdict for evidence in reported.evidence},
        )

    return run
