import json
import sys
import tempfile
from types import SimpleNamespace

import pytest

from warpsweep.runner.environment import container, container_entry, image_digests
from warpsweep.runner.errors import EndedError

HPL = """
T/V                N    NB     P     Q               Time                 Gflops
WR11C2R4        1000    80     1     2               0.10              6.682e+00
||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=        0.0072510 ...... %s
"""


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
    ).measure(exits=1)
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
    # An address is fetched by a start of its own, before any timed run.
    start = [None, "exec", f"--bind={tmp_path}", "docker://registry/image:tag"]
    assert asked[2:] == [[*start, "cat", str(study.folder / "FAILED")], [*start, *image_digests.PRINT_IMAGE_PATH]]


def test_the_jobs_of_one_forced_run_keep_to_one_image(tmp_path):
    def fetch(digit, invocation):
        job = SimpleNamespace(is_forced=True, invocation=invocation)
        image_digests.refuse_changed_image(tmp_path, "docker://x", f"image=/cache/{digit * 64}\n", job)

    fetch("a", "first")
    fetch("b", "second")
    with pytest.raises(EndedError, match="another image"):
        fetch("c", "second")
