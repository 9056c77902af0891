import gzip
import os

import pytest

from warpsweep.errors import InputError

GPUS = [0, pytest.param(1, marks=pytest.mark.gpu)]
HITS = ["query target score", "q1 t2 31", "q1 t1 11", "q1 t3 11", "q2 t1 7", "q2 t2 0", "q2 t3 0"]


def configure(study, grid, repeats=2):
    study.write("q.fa", ">q1 a query\nWWC\n>q2\nPP\n")
    study.write("t.fa", ">t1\nPWP\n>t2 the best\nWWC\n>t3\nWA\n")
    params = "{query: q.fa, target: t.fa, keep_hits: true}"
    return study.configure(
        f"sweeps: {{s: {{workload: search, params: {params}, grid: {grid}, repeats: {repeats}, warmup: 0}}}}"
    )


def kept_hits(study):
    return [path.read_text().replace("\t", " ").splitlines() for path in study.results.glob("points/**/hits.tsv")]


def values(record):
    return {name: metric["value"] for name, metric in record["metrics"].items()}


def verdicts(record):
    return {evidence["label"]: evidence["verdict"] for evidence in record["evidence"]}


@pytest.mark.parametrize("gpus", GPUS)
def test_metrics_and_hits(study, gpus):
    configure(study, f"{{gpus: [{gpus}, 64]}}").measure()
    assert study.by("gpus") == {str(gpus): "ok", "64": "skipped"}
    rows = {row["metric"]: row for row in study.table(status="ok")}
    assert list(rows)[:5] == ["wall_s", "startup_s", "kernel_s", "search_s", "tcups"]
    parts = {"import", "read"} | ({"context", "compile", "host_alloc", "upload"} if gpus else set())
    assert {name for name in rows if name.startswith("startup.")} == {f"startup.{part}_s" for part in parts}
    assert {row["runs"] for row in rows.values()} == {"2"}
    assert bool(rows["tcups"]["gpu_model"]) == ("gpu0.busy_s" in rows) == bool(gpus)
    for got in map(values, study.records()):
        assert got["kernel_s"] <= got["search_s"] < got["wall_s"] - got["startup_s"]
        assert got["startup_s"] == pytest.approx(sum(got[f"startup.{part}_s"] for part in parts))
        assert got["tcups"] == pytest.approx(5 * 8 / got["search_s"] / 1e12)
    assert kept_hits(study) == [HITS]


@pytest.mark.parametrize("gpus", GPUS)
def test_a_server_and_several_clients_give_the_same_hits(study, gpus):
    configure(study, f"{{gpus: {gpus}, server: [off, on], clients: 3}}", repeats=1).measure()
    assert study.by("server") == {"false": "ok", "true": "ok"}
    assert kept_hits(study) == [HITS, HITS]
    for server in ("false", "true"):
        median = {row["metric"]: float(row["median"]) for row in study.table(server=server)}
        assert median["tcups"] == pytest.approx(3 * 5 * 8 / median["search_s"] / 1e12)
        # NumPy alone takes this much, and a server's client has none.
        assert median["host_bytes"] > 25e6
        assert ("startup.context_s" in median) == (bool(gpus) and server == "false")
    assert sorted("the service" in verdicts(record) for record in study.records()) == [False, True]


@pytest.mark.gpu
def test_each_jit_mode_is_proven_and_leaves_the_users_caches_alone(study, tmp_path):
    own = {"CUPY_CACHE_DIR": str(tmp_path / "cupy"), "CUDA_CACHE_PATH": str(tmp_path / "driver")}
    study.environment |= own
    configure(study, "{jit: [cached, cold, forced]}", repeats=1).measure()
    assert kept_hits(study) == [HITS] * 3
    proven = {
        label for record in study.records() for label, verdict in verdicts(record).items() if verdict == "verified"
    }
    assert proven == {"gpus: 1", "jit: cached", "jit: cold", "jit: forced"}
    assert not any(map(os.path.exists, own.values()))


@pytest.mark.gpu
def test_a_budget_and_the_older_kernel_are_labelled(study):
    study.configure(
        "sweeps: {s: {workload: search, params: {targets: 20k, gpu_memory: 2MiB, kernel: half2}, repeats: 1}}"
    ).measure()
    assert verdicts(study.records()[0])["gpu_memory: 2 MiB"] == "verified"
    assert "were streamed in" in study.report
    assert "half2 kernel" in study.report


def test_the_database_is_packed_once_for_its_source_and_cache_acts_on_it(study):
    configure(study, "{gpus: 0, cache: warm, queries: [1, 2]}", repeats=1).measure()
    (packed,) = study.results.glob("cache/prepared/[!.]*")
    read = [packed / "lengths.npy", packed / "indices.npy", packed / "residues", study.folder / "q.fa"]
    for record in study.records():
        assert record["evidence"][-1]["data"]["bytes"] == sum(path.stat().st_size for path in read)

    (packed / "residues").write_bytes(b"torn")
    configure(study, "{gpus: 0}", repeats=1)
    study.write("t.fa", ">new\nWW\n")
    study.measure()
    assert ["query target score", "q1 new 22", "q2 new 0"] in kept_hits(study)
    assert "prepared input" in study.warpsweep("clean", "--yes")
    assert not packed.exists()


def test_parameters_that_mean_nothing_to_a_point_do_not_multiply_it(study):
    configure(
        study, "{gpus: 0, jit: [cached, COLD], engine: [builtin, mmseqs], mmseqs_command: [ungappedprefilter, search]}"
    )
    assert study.plan().warnings == ["Sweep s sets 'jit', which means nothing to any of its points."]
    (sweep,) = study.plan().study.sweeps
    assert [sweep.label(point) for point in sweep.points] == [
        "engine=builtin",
        "engine=mmseqs mmseqs_command=ungappedprefilter",
        "engine=mmseqs mmseqs_command=search",
    ]


def test_the_search_also_runs_as_a_plain_command(study):
    study.configure(
        "sweeps: {s: {command: '{python} -m warpsweep.workloads.search --gpus=0 {p}', params: {p: '{\"queries\": 1}'}, repeats: 1}}"
    )
    study.measure()
    assert study.table(metric="tcups")


def test_generated_proteins_are_labelled(study):
    study.configure("sweeps: {s: {workload: search, params: {gpus: 0, queries: 2, targets: 5}, repeats: 1}}").measure()
    assert study.by("target") == {"generated": "ok"}
    assert "are generated, not real proteins" in study.report


def test_a_parameter_beside_params_is_told_where_it_belongs(study):
    with pytest.raises(InputError, match="'server' is an axis: put it under 'params'"):
        study.configure("sweeps: {s: {workload: search, server: true}}").plan()


def test_a_wrong_fasta_fails_while_planning(study):
    study.write("t.fa", ">gene\n" + "ACGT" * 30)
    study.configure("sweeps:\n  s:\n    workload: search\n    params: {target: t.fa}\n")
    assert "line 4: sweeps.s.params: t.fa holds nucleotides" in study.run(exits=2)


def test_a_file_that_is_cut_off_further_on_fails_with_that_cause_and_leaves_no_database(study):
    content = "".join(f">p{number}\n{'MKWVLLE' * 300}\n" for number in range(2000))
    (study.folder / "t.fa.gz").write_bytes(gzip.compress(content.encode())[:-20])
    study.configure("sweeps: {s: {workload: search, params: {gpus: 0, target: t.fa.gz}}}").measure(exits=1)
    assert "t.fa.gz is a truncated gzip file" in study.table()[0]["reason"]
    assert list(study.results.glob("cache/prepared/[!.]*")) == []
