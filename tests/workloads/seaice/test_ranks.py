"""The model under a real mpirun."""

import importlib.util
import json
import os
import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from support.tools import need, need_program

from warpsweep.workloads.seaice.initial_fields import InitialFields
from warpsweep.workloads.seaice.physics import Forcing, State, simulate

PROGRAM = [sys.executable, "-m", "warpsweep.workloads.seaice"]
# An odd count of substeps, so that the second step begins with v.
TIME = {"steps": 2, "substeps": 11}
CASES = [
    *({"size": 37, "exchange_every": every} for every in (1, 2, 3, 4, 5, 8, 11)),
    # The halo is as wide as a tile.
    {"size": 14, "exchange_every": 4},
    {"size": 71, "exchange_every": 3},
    {"size": 9, "exchange_every": 2, "scaling": "weak"},
]
TOO_NARROW = [{"size": 37, "exchange_every": every, "missing": 1} for every in (1, 2, 3, 11)]


def mpirun(*argv, **environment):
    need("mpi4py", importlib.util.find_spec("mpi4py"))
    argv = [need_program("mpirun"), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", *map(str, argv)]
    # mpirun's own limit, so that it ends its ranks.
    environment = os.environ | {"MPIEXEC_TIMEOUT": "150"} | environment
    return subprocess.run(argv, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def run_ranks(tmp_path, ranks, gpus, params, **environment):
    """The lines that all ranks report."""
    metrics = tmp_path / "metrics"
    argv = [*PROGRAM, f"--gpus={gpus}", json.dumps(params)]
    done = mpirun("-n", ranks, *argv, WARPSWEEP_METRICS=str(metrics), **environment)
    assert done.returncode == 0, done.stdout + done.stderr + (metrics.read_text() if metrics.exists() else "")
    return [json.loads(line) for line in metrics.read_text().splitlines()]


def values(lines, metric):
    return sorted(line["value"] for line in lines if line.get("metric") == metric)


def assembled(pieces):
    whole = np.full((5, *pieces[0][0]), np.inf)
    for _, rows, columns, state in pieces:
        whole[:, rows.start : rows.stop, columns.start : columns.stop] = state
    return whole


@cache
def on_one_rank(grid):
    initial = InitialFields(grid, *map(range, grid))
    return np.array(simulate(State(*initial.state()), Forcing(*initial.forcing()), **TIME))


@pytest.mark.parametrize(
    ("ranks", "gpus"),
    [(2, 0), (4, 0), pytest.param(6, 0, marks=pytest.mark.slow), pytest.param(4, 1, marks=pytest.mark.gpu)],
)
def test_fields_equal_one_ranks_bit_for_bit_unless_the_halo_is_too_narrow(tmp_path, ranks, gpus):
    # On 6 ranks, the two neighbours in y are different ranks.
    cases = [CASES[0], CASES[4], CASES[-1]] if ranks == 6 else CASES + TOO_NARROW
    script = Path(__file__).with_name("on_ranks.py")
    done = mpirun("-n", ranks, sys.executable, script, gpus, tmp_path, json.dumps([case | TIME for case in cases]))
    assert done.returncode == 0, done.stdout + done.stderr
    saved = [pickle.loads((tmp_path / f"{rank}.pickle").read_bytes()) for rank in range(ranks)]
    for case, *pieces in zip(cases, *saved, strict=True):
        found = assembled(pieces)
        expected = on_one_rank(found.shape[1:])
        assert np.isfinite(expected).all()
        assert expected.all()
        if "missing" in case:
            assert np.isnan(found).any(), case
        else:
            np.testing.assert_array_equal(found, expected, err_msg=str(case))


@pytest.mark.parametrize("gpus", [0, pytest.param(1, marks=pytest.mark.gpu)])
def test_a_check_run_counts_its_messages_and_says_what_it_ran_on(tmp_path, gpus):
    params = {"size": 33, "steps": 2, "substeps": 9, "exchange_every": 4}
    one_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    lines = run_ranks(
        tmp_path, 2, gpus, params, WARPSWEEP_RUN_KIND="check", WARPSWEEP_RANKS="2", CUDA_VISIBLE_DEVICES=one_gpu
    )
    # 3 exchanges a step, with 2 messages of 5 fields, 7 rows deep and 33 + 2 x 7 columns wide.
    assert values(lines, "messages") == [6, 6], lines
    assert values(lines, "halo_bytes") == [6 * 5 * 7 * 47 * 8] * 2
    assert [(line["evidence"], line["verdict"]) for line in lines if "evidence" in line] == [
        ("ranks: 2", "verified")
    ] * 2
    notes = " ".join(line.get("note", "") for line in lines)
    assert notes.count("After 18 substeps, all cells equal the one-rank reference bit for bit.") == 1, lines
    assert ("2 ranks shared 1 GPU" in notes) == ("CUDA-aware" in notes) == ("CPU" not in notes) == bool(gpus), notes


def test_fewer_ranks_than_the_label_says_contradict_it(tmp_path):
    (line,) = run_ranks(tmp_path, 1, 0, {"size": 16}, WARPSWEEP_RANKS="4")
    assert (line["evidence"], line["verdict"]) == ("ranks: 4", "contradicted")
    assert "MPI counts 1 rank." in line["detail"]


def test_a_rank_that_fails_says_why_and_ends_the_others(tmp_path):
    waits, fails = (["-n", 1, *PROGRAM, "--gpus=0", json.dumps({"size": 16, "exchange_every": n})] for n in (1, 100))
    done = mpirun(*waits, ":", *fails, WARPSWEEP_METRICS=str(tmp_path / "metrics"))
    # mpirun's time limit gives another code.
    assert done.returncode == 1, done.stderr
    lines = map(json.loads, (tmp_path / "metrics").read_text().splitlines())
    (status,) = (line for line in lines if "status" in line)
    assert status["status"] == "failed"
    assert "needs a halo of 151 cells" in status["reason"]


@pytest.mark.slow
def test_a_trace_of_a_cpu_rank_has_the_phases(tmp_path):
    need("nvtx", importlib.util.find_spec("nvtx"))
    nsys = [need_program("nsys"), "profile", "--trace=nvtx", "--sample=none", "--cpuctxsw=none", "--export=sqlite"]
    argv = [*PROGRAM, "--gpus=0", json.dumps({"size": 32, "steps": 2, "substeps": 6, "exchange_every": 2})]
    done = mpirun("-n", 1, *nsys, f"--output={tmp_path}/trace", *argv, ":", "-n", 1, *argv)
    assert done.returncode == 0, done.stdout + done.stderr
    query = "SELECT coalesce(text, value), count(*) FROM NVTX_EVENTS LEFT JOIN StringIds ON id = textId GROUP BY 1"
    with closing(sqlite3.connect(tmp_path / "trace.sqlite")) as trace:
        counts = dict(trace.execute(query))
    expected = {"warm-up": 1, "step": 2, "halo": 6, "compute": 6, "wrap": 7, "pack": 7, "transfer": 7, "unpack": 7}
    assert {name: counts.get(name) for name in expected} == expected
