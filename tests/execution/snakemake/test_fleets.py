from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.records import plant

from warpsweep.analysis.dataset import read_outcome
from warpsweep.errors import InputError
from warpsweep.execution.slurm.hosts import MAX_HOSTS, hosts_in
from warpsweep.hardware.inventory import Gpu, Inventory
from warpsweep.hardware.selection import Hardware, this_node
from warpsweep.planning.placement import sites
from warpsweep.runner.environment import devices

GPUS = Inventory(gpus=[Gpu(index=index, model="H100", uuid=f"GPU-{index}") for index in range(4)])


def test_host_lists():
    assert hosts_in("gpu[08-10,12], login,r[1-2]n[1-2].x") == [
        *("gpu08", "gpu09", "gpu10", "gpu12", "login", "r1n1.x", "r1n2.x", "r2n1.x", "r2n2.x")
    ]
    # As `scontrol show hostnames` reads them.
    assert hosts_in("g1[8-11]") == ["g18", "g19", "g110", "g111"]
    assert hosts_in("g[08-100]")[::46] == ["g08", "g54", "g100"]


@given(st.text("ab[]-,019 ._/", max_size=24))
def test_any_text_is_a_list_of_plain_names_or_refused(text):
    with suppress(ValueError):
        hosts = hosts_in(text)
        assert 0 < len(hosts) <= MAX_HOSTS
        assert all(hosts_in(host) == [host] for host in hosts[:50])


def test_all_means_each_gpu_of_this_machine(study, monkeypatch):
    monkeypatch.setattr(sites, "read_inventory", lambda: GPUS)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    plan = study.configure("""
        sweeps:
          each: {command: "true", params: {node: all, gpu_index: all}, exclude: [{gpu_index: 2}]}
          pairs: {command: "true", params: {gpus: 2, gpu_index: all}}
          absent: {command: "true", grid: {node: [elsewhere]}, include: [{node: all, gpu_index: 4}]}
    """).plan()
    each, pairs, absent = (sweep.points for sweep in plan.study.sweeps)
    assert [point.params for point in each] == [{"node": this_node(), "gpu_index": index} for index in (0, 1, 3)]
    assert [point.params["gpu_index"] for point in pairs] == [0, 2]
    assert [point.skip_reason.partition(",")[0].partition(";")[0] for point in absent] == [
        "Needs the node elsewhere",
        "Needs 1 GPU at index 4",
    ]


@pytest.mark.parametrize("under_slurm", [True, False])
def test_gpu_index_counts_among_the_visible_gpus(under_slurm):
    wanted, variables = Hardware(gpus=1, gpu_index=1), {"CUDA_VISIBLE_DEVICES": "2,3"}
    assigned = devices.assign(wanted, GPUS, variables, under_slurm=under_slurm)
    assert (assigned.environment["CUDA_VISIBLE_DEVICES"], assigned.gpus[0].uuid) == ("3", "GPU-3")


def test_expect_judges_medians_and_overrides_may_change_it(study):
    speeds = {1: [590, 601, 700], 2: [599.999] * 3, 3: [300] * 3, 4: [900] * 3}
    results = plant(
        study,
        """
        sweeps:
          a:
            command: x {n}
            grid: {n: [1, 2, 3, 4, 5]}
            repeats: 3
            expect: {tflops: {min: 600, max: 800}}
            overrides: [{where: {n: 3}, expect: {tflops: {min: 3e2}}}, {where: {n: 5}, expect: {other: {max: 0}}}]
        """,
        lambda params: [{"metrics": {"tflops": speed}} for speed in speeds.get(params["n"], [1] * 3)],
    )
    outcome = read_outcome(results, results.study())
    assert [point.reason for point in outcome.sweeps[0].points] == [
        "",
        "Expected tflops of at least 600 and at most 800, but it is 599.999.",
        "",
        "Expected tflops of at least 600 and at most 800, but it is 900.",
        "Expected other of at most 0, but no run has reported it.",
    ]
    assert outcome.why_not_a_success() == "What the config expects does not hold for 3 points."


def test_likely_mistakes_show_while_planning(study):
    plan = study.configure("""
        sweeps:
          typo: {workload: burn, expect: {tflop: {min: 1}, last_tflops: {min: 1}, errors: {max: 0}}}
          copies: {command: xhpl, reader: hpl, params: {clients: 2, rank: 2}}
          unread: {workload: load, files: [Snakefile]}
    """).plan()
    assert plan.warnings == [
        "Sweep typo names the metric 'tflop'. Did you mean 'tflops'?",
        "Sweep copies has the axis 'rank'. Did you mean 'ranks'?",
        "Sweep unread lists 'files', which its workload does not read. Name its input under 'params'.",
    ]
    assert "cannot go with several clients" in plan.study.sweeps[1].points[0].skip_reason
    with pytest.raises(InputError, match="with 'ranks', warpsweep starts mpirun"):
        study.configure("sweeps: {a: {command: '/bin/mpirun -n {ranks} ./pi', params: {ranks: 2}}}").plan()
