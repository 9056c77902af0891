import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.models import write_model, write_shards
from support.records import plant
from support.tools import need

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.references import references_of
from warpsweep.errors import InputError
from warpsweep.model.measurement import Reference
from warpsweep.workloads.load import references


def params_of(plan):
    return [point.params for point in plan.study.sweeps[0].points]


def test_an_axis_that_means_nothing_to_a_loader_does_not_multiply_it(study):
    plan = study.configure("""
        sweeps:
          a:
            workload: load
            params: {gpus: 0, size: 1GB}
            grid: {loader: [mmap, pread, kvikio], gds_compat: [ON, auto, OFF], direct: [false, true], task_size: [1MiB, 1024KiB]}
    """).plan()
    assert [(params["loader"], params.get("gds_compat"), params.get("direct")) for params in params_of(plan)] == [
        *(("mmap", None, None), ("pread", None, None)),
        *(("kvikio", mode, direct) for mode in ("ON", "AUTO") for direct in (False, True)),
        ("kvikio", "OFF", None),
    ]
    assert {params["size"] for params in params_of(plan)} == {10**9}
    assert "cannot go with gpus: 0" in plan.study.sweeps[0].points[-1].skip_reason


def test_a_range_of_sizes_may_change_its_unit(study):
    study.configure("sweeps: {a: {workload: load, grid: {size: {from: 64M, to: 1GiB, times: 4}}}}")
    (sweep,) = study.plan().study.sweeps
    assert [point.params["size"] for point in sweep.points] == [2**26, 2**28, 2**30]
    assert [sweep.label(point) for point in sweep.points] == ["size=64Mi", "size=256Mi", "size=1Gi"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("file: pointer.safetensors", "line 1: .*Git LFS pointer"),
        ("file: cut.safetensors", "is truncated"),
        ("file: sharded", "lacks 1 of its 2 shards"),
        ("file: variants", "both hold the tensor 'a'"),
        ("file: linked", "is a link to gone, which is missing"),
        ("file: nowhere", "no file or folder nowhere"),
        ("file: config", "holds no .safetensors file"),
        ("size: 4000", "not a size"),
        ("loader: kvikio, task_size: 1MB", "multiple of 4KiB"),
        ("use_gds: true", "no parameter 'use_gds'"),
    ],
)
def test_bad_input_is_refused_while_planning(study, params, message):
    study.write("pointer.safetensors", "version https://git-lfs.github.com/spec/v1\noid sha256:53aa\nsize 9\n")
    os.truncate(write_model(study.folder / "cut.safetensors", {"a": ("F32", (999,))}), 2000)
    (write_shards(study.folder / "sharded", [4, 4]) / "model-00002-of-00002.safetensors").unlink()
    for folder in ("variants", "linked"):
        (study.folder / folder).mkdir()
    for name in ("model", "model.fp16"):
        write_model(study.folder / f"variants/{name}.safetensors", {"a": ("F32", (4,))})
    (study.folder / "linked/model.safetensors").symlink_to("gone")
    with pytest.raises(InputError, match=message):
        study.configure(f"sweeps: {{a: {{workload: load, params: {{{params}}}}}}}").plan()


def test_the_disk_is_a_reference_only_for_what_comes_from_it(study):
    def runs(params):
        metrics = {"gb_per_s": 2, "bytes": 100, "disk_bytes": 100 * (params["cache"] == "cold" or params["direct"])}
        return [
            {
                "metrics": metrics,
                "references": [Reference(name=name, metric="gb_per_s", value=4) for name in ("disk", "link")],
            }
        ]

    config = "sweeps: {a: {workload: load, params: {gpus: 0, loader: kvikio}, grid: {cache: [cold, warm], direct: [false, true]}}}"
    results = plant(study, config, runs)
    points = read_outcome(results, results.study()).sweeps[0].points
    assert ["disk" in references_of(point, point.metric_series[0]) for point in points] == [True, True, False, True]


def test_a_file_in_memory_has_no_disk_rate():
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        assert references.disk_rate([Path(file.name)]) is None


@pytest.fixture
def published_model():
    """CI fetches sentence-transformers/all-MiniLM-L6-v2, and names its model.safetensors here."""
    need("PUBLISHED_MODEL", os.environ.get("PUBLISHED_MODEL"))
    # /var/tmp, since /tmp is often in memory.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield shutil.copyfile(os.environ["PUBLISHED_MODEL"], Path(folder, "model.safetensors"))


def as_an_unprivileged_user(study, model):
    """The user keeps the right to read Python and this checkout, wherever those are, and no other."""
    need("root, to become another user", os.geteuid() == 0)
    model.chmod(0o644)
    for folder in (study.folder, study.folder.parent):
        os.chown(folder, 65534, 65534)
    study.environment |= {"HOME": str(study.folder)}
    rights = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    study.prefix = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *rights]


@pytest.mark.slow
def test_a_published_model_loads_bit_for_bit_cold_and_warm_for_a_user_who_does_not_own_it(study, published_model):
    study.configure(f"""
        defaults: {{repeats: 1, warmup: 0}}
        sweeps:
          real:
            workload: load
            params: {{gpus: 0, file: {published_model.parent}}}
            grid: {{loader: [mmap, pread], cache: [cold, warm]}}
          huge: {{workload: load, params: {{gpus: 0, size: 4000GB}}}}
    """)
    as_an_unprivileged_user(study, published_model)
    study.run()
    assert (study.results / "report.html").stat().st_uid == 65534
    assert [float(row["median"]) for row in study.table(metric="tensors")] == [104] * 4
    assert [float(row["median"]) for row in study.table(metric="bytes")] == [90_856_960] * 4
    assert "do not fit into" in study.table(sweep="huge")[0]["reason"]
    checks = [run for run in study.records("check") if run["status"] == "ok"]
    assert [run["evidence"][-1]["label"] for run in checks] == ["the answer"] * 4
    for run in study.records():
        cache = run["evidence"][0]
        assert [reference["name"] for reference in run["references"]] == ["disk"]
        if cache["label"] == "cache: cold":
            assert cache["verdict"] == "verified"
            assert run["metrics"]["disk_bytes"]["value"] >= 90_856_960
        else:
            assert cache["data"]["cached_bytes"] > 0.99 * 90_856_960
    assert len({run["references"][0]["value"] for run in study.records()}) == 1
    assert "of the disk" in study.report


@pytest.mark.gpu
def test_on_a_gpu_a_sweep_has_both_references_and_refuses_a_model_that_is_too_large(study):
    study.configure("""
        defaults: {repeats: 1, warmup: 0}
        sweeps:
          fits: {workload: load, params: {loader: kvikio, size: 256MiB, cache: cold}}
          huge: {workload: load, params: {size: 4000GB}}
    """).measure()
    (run,) = study.records()
    assert [reference["name"] for reference in run["references"]] == ["disk", "link"]
    assert run["metrics"]["bytes"]["value"] >= 2**28
    assert "GPU memory" in study.table(sweep="huge")[0]["reason"]


def test_a_loader_that_was_skipped_is_tried_again_once_packages_are_installed(study, monkeypatch, tmp_path_factory):
    config = "sweeps: {a: {workload: load, params: {gpus: 0, loader: runai}}}"
    (series,) = study.configure(config).plan().records
    (batch,) = study.plan().batches
    skip = {"status": "skipped", "reason": "It is not installed.", "conditions": batch.members[0].task.conditions}
    plant(study, config, lambda _: [skip])
    assert study.plan().states[series].state == "skipped"
    (installed := tmp_path_factory.mktemp("site") / "anything-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(installed.parent)
    assert study.plan().states[series].state == "retry"


def test_building_the_pinned_loader_does_not_import_torch():
    code = "import sys, warpsweep.workloads.load.loaders.ring; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
