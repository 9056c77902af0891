"""Searches through the planner and a real job, on programs whose best setting is known."""

import json
from collections import Counter

import pytest

# The least is at a=5, b=2. Settings with a=8 lack memory, and a=1 is fast but wrong.
PROGRAM = """
    echo "$WARPSWEEP_RUN_KIND $1 $2 $3" >> calls
    [ $2 = 8 ] && { echo "OutOfResources: shared memory"; exit 1; }
    [ $2 = 7 ] && exit 3
    [ $2 = 1 ] && { echo "ms=1 sum=-$1 mem=1"; exit; }
    echo "ms=$(( $1 * (100 + 10 * ($2 - 5) * ($2 - 5) + 7 * ($3 - 2) * ($3 - 2)) )) sum=$1 mem=$2"
"""
CONFIG = """
    sweeps:
      s:
        command: sh p.sh {n} {a} {b}
        grid: {n: %s, a: {from: 1, to: 8, step: 1}, b: [1, 2, 3]}
        repeats: 3
        infeasible: OutOfResources
        ignore: calls
        metrics:
          ms: {pattern: 'ms=(\\S+)', unit: ms}
          sum: {pattern: 'sum=(\\S+)', agree: 1e-6}
          mem: 'mem=(\\S+)'
        %s
"""


def tuned(study, *keys, n="[1]"):
    study.write("p.sh", PROGRAM)
    return study.configure(CONFIG % (n, "\n        ".join(keys)))


def calls(study, kind):
    return Counter(line.partition(" ")[2] for line in study.lines("calls") if line.startswith(kind))


def winners(study):
    return [(row["n"], row["a"], row["b"], row["median"], row["runs"]) for row in study.table("sweeps/s/best.tsv")]


def test_a_search_screens_confirms_and_measures_the_winner_afresh(study):
    tuned(study, "tune: {over: [a, b], budget: 24, confirm: 2}", "baseline: {a: 2, b: 1}").measure()
    assert set(calls(study, "screen").values()) == {1}
    assert calls(study, "confirm").keys() >= {"1 5 2", "1 2 1"}
    assert list(calls(study, "confirm").values()) == [3, 3, 3]
    assert calls(study, "timed") == {"1 5 2": 3, "1 2 1": 3}
    statuses = {row["a"]: row["status"] for row in study.table()}
    assert [statuses[a] for a in "1278"] == ["invalid", "ok", "failed", "infeasible"]
    assert not study.plan().batches
    assert study.plan(retry_all=True).batches
    (row,) = study.table("sweeps/s/best.tsv")
    assert winners(study) == [("1", "5", "2", "100.0", "3")]
    assert float(row["ratio"]) == pytest.approx(100 / 197)
    (best,) = json.loads((study.results / "sweeps/s/best.json").read_text())
    assert (best["a"], best["b"], best["median"], best["point"]) == (5, 2, 100, row["point"])
    assert "The best setting found is a=5 b=2" in study.report
    assert "24 of the budget of 24 spent  done" in study.warpsweep("status")


def test_points_that_share_a_service_start_it_once_on_a_free_port(study):
    study.write(
        "serve.py",
        """
        import socket, sys
        print(sys.argv[2], file=open("starts", "a"), flush=True)
        server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        print("listening", flush=True)
        while True:
            with server.accept()[0] as client:
                client.sendall(sys.argv[2].encode())
        """,
    )
    study.configure(
        """
        sweeps:
          s:
            service: {command: "{python} -S serve.py {service_port} {batch}", ready: listening, restart_on: [batch]}
            shell: echo "ms=$(( $(cat </dev/tcp/127.0.0.1/$service_port) * load ))"
            grid: {batch: [2, 5], load: {from: 1, to: 16, step: 1}}
            repeats: 2
            ignore: starts
            metrics: {ms: {pattern: 'ms=(\\S+)', unit: ms}}
            subject_to: {ms: {max: 0.021 s}}
            tune: {largest: load}
        """
    ).measure()
    assert study.lines("starts") == ["2", "5"]
    assert [(row["batch"], row["load"]) for row in study.table("sweeps/s/best.tsv")] == [("2", "10"), ("5", "4")]
    assert "With load=11, the time is 22 ms, above its bound of 21 ms." in study.report
    assert not study.plan().batches
