import json
import sys
import tempfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.records import plant

from warpsweep.analysis.outcome import read_outcome
from warpsweep.errors import InputError
from warpsweep.execution.slurm.hosts import MAX_HOSTS, hosts_in
from warpsweep.hardware.inventory import Gpu, Inventory
from warpsweep.hardware.selection import Hardware, this_node
from warpsweep.planning import sites
from warpsweep.runner.environment import container, container_entry, devices

CARDS = Inventory(gpus=[Gpu(index=index, model="H100", uuid=f"GPU-{index}") for index in range(4)])
HPL = """
T/V                N    NB     P     Q               Time                 Gflops
WR11C2R4        1000    80     1     2               0.10              6.682e+00
||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=        0.0072510 ...... %s
"""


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


def test_all_means_each_card_of_this_machine(study, monkeypatch):
    monkeypatch.setattr(sites, "read_inventory", lambda: CARDS)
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
def test_gpu_index_counts_among_the_visible_cards(under_slurm):
    wanted, variables = Hardware(gpus=1, gpu_index=1), {"CUDA_VISIBLE_DEVICES": "2,3"}
    assigned = devices.assign(wanted, CARDS, variables, under_slurm=under_slurm)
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


def test_many_files_behind_a_link_take_few_binds(study, tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    for number in range(50):
        (tmp_path / f"real/{number}.bin").touch()
    study.write("bin/apptainer", "").chmod(0o755)
    study.configure(f"sweeps: {{a: {{command: 'true', container: 'docker://x', files: ['{tmp_path}/link/*.bin']}}}}")
    task = study.plan().batches[0].members[0].task
    monkeypatch.chdir(study.folder)
    monkeypatch.setattr(tempfile, "tempdir", str(study.folder))
    words = container.command_for(task, "docker://x", {"PATH": f"{study.folder}/bin"}, study.results)
    assert [word for word in words if "--bind" in word] == [
        f"--bind={tmp_path}/{name}" for name in ("link", study.folder.name, "real")
    ]


def test_the_image_overrides_nothing_that_a_label_depends_on_and_a_profiler_gets_in(tmp_path):
    library = tmp_path / "nsight-compute/hook.so"
    library.parent.mkdir()
    library.touch()
    outside = {"CUDA_VISIBLE_DEVICES": "3", "CUDA_MPS_PIPE_DIRECTORY": "/p", "MODE": "$(id)", "CUDA_HOME": "/host"}
    outside |= {"LD_PRELOAD": "hook.so:/etc/passwd", "LD_LIBRARY_PATH": f"/lib:{library.parent}", "PYTHONPATH": "/host"}
    given = container_entry.environment_for(outside, ["MODE"])
    assert {name.removeprefix("APPTAINERENV_"): value for name, value in given.items() if "APPTAINER" in name} == {
        "CUDA_VISIBLE_DEVICES": "3",
        "CUDA_MPS_PIPE_DIRECTORY": "/p",
        "MODE": "$(id)",
        "LD_PRELOAD": str(library),
        "PYTHONNOUSERSITE": "1",
        "APPTAINER_NO_EVAL": "1",
    }
    assert not {"LD_PRELOAD", "PYTHONPATH"} & given.keys()


def test_a_reader_and_a_container_in_a_sweep(study, tmp_path):
    # The stand-in notes its arguments, and runs what follows the image on the host.
    study.write(
        "bin/singularity",
        f"""
        #!{sys.executable}
        import json, os, sys
        print(json.dumps([os.environ.get("SINGULARITYENV_MODE"), *sys.argv[1:]]), file=open({str(study.folder / "asked")!r}, "a"))
        inside = sys.argv[1 + next(n for n, word in enumerate(sys.argv) if word.endswith((".sif", ":tag"))):]
        os.execvp(inside[0], inside)
        """,
    ).chmod(0o755)
    study.environment["PATH"] = f"{study.folder}/bin:{study.environment['PATH']}"
    study.write("image.sif", "an image")
    for name in ("PASSED", "FAILED"):
        study.write(name, HPL % name)
    study.configure(
        """
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          read: {command: "cat {log}", grid: {log: [PASSED, FAILED, image.sif]}, reader: hpl}
          inside:
            container: image.sif
            build: touch {build_dir}/built
            shell: 'test -e "$build_dir/built"; echo "{\\"metric\\": \\"m\\", \\"value\\": 5}" >> "$WARPSWEEP_METRICS"'
            params: {env.MODE: fast}
            files: [/etc/passwd]
          vendor:
            workload: hpl
            container: docker://registry/image:tag
            params: {gpus: 0, binary: cat, flags: "'%s'", problem_size: 1000, block_size: 80}
    """
        % (study.folder / "FAILED")
    ).run(exits=1)
    assert {row["log"]: row["status"] for row in study.table(sweep="read")} == {
        "PASSED": "ok",
        "FAILED": "invalid",
        "image.sif": "failed",
    }
    assert [float(study.table(metric=name)[0]["median"]) for name in ("gflops", "m")] == [6.682, 5]
    assert study.table(sweep="vendor")[0]["status"] == "invalid"
    asked = sorted(map(json.loads, study.lines("asked")), key=str)
    start = ["fast", "exec", "--nv", "--bind=/etc/passwd", f"--bind={tmp_path}", str(study.folder / "image.sif")]
    assert [words[:7] for words in asked[:2]] == [[*start, "bash"], [*start, "touch"]]
    assert asked[2] == [
        None,
        "exec",
        f"--bind={tmp_path}",
        "docker://registry/image:tag",
        "cat",
        str(study.folder / "FAILED"),
    ]
