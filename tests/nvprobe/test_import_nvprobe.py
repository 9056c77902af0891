import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from warpsweep import templates
from warpsweep.cli.nvprobe import print_imported
from warpsweep.config.file import load_config
from warpsweep.errors import InputError

EVERYTHING = """
    name: new nodes
    description: |
      Before we pay.
      sweeps: none
    gpu: {models: [L40S], min_count: 2, vendor: x}
    slurm:
      enabled: true
      partition: 010
      account: ""
      time_limit: 2:00:00
      gpus_per_node: 8
      nodes: 1
      exclude: "gpu[03-04]"
      extra_args: [--exclusive, --mem=64G, oops]
    precisions: [fp32, FP16, fp16, int8]
    batch_sizes: [1, 32]
    environment: {NCCL_DEBUG: OFF, LIMIT: 1k, not a name: 1, NESTED: {a: 1}}
    colour: blue
    benchmarks:
      - {name: bandwidth, params: {sizes_mb: [1, 64], iterations: 7}}
      - name: custom
        params: {kernels: [matmul, tiled_matmul, attention, conv2d], matrix_sizes: [512], iteration: 5}
      - {name: stream, params: {sizes: [1000]}}
      - {name: memtest, params: {sizes_mb: 256}}
      - {name: burn, params: {duration_sec: 7200, matrix_size: 4096}}
      - {name: burn}
      - {name: hpl, params: {binary: ~/tools/xhpl, problem_sizes: [4096]}}
      - {name: hpcg, params: {grid_sizes: [64, 100]}}
      - {name: mlperf, enabled: no, params: {scenario: inference, model: bert}, weight: 2}
      - {name: nccl, params: {ring: 1}}
"""


@pytest.fixture
def imported(study, capsys):
    def of(text):
        print_imported(study.write("nvprobe.yaml", text))
        printed = capsys.readouterr()
        study.write("config/config.yaml", printed.out)
        return printed

    return of


def test_every_benchmark_is_carried_and_plans(study, imported):
    imported(EVERYTHING)
    plan = study.plan()
    points = {sweep.name: [point.params for point in sweep.points] for sweep in plan.study.sweeps}

    def values(sweep, *axes):
        return {tuple(point.get(axis) for axis in axes) for point in points[sweep]}

    assert plan.warnings == []
    assert values("bandwidth", "size", "iterations") == {(2**20, 7), (2**26, 7)}
    assert values("matmul", "precision", "batch") == {(name, n) for name in ("fp32", "fp16", "int8") for n in (1, 32)}
    assert values("attention", "precision", "size", "heads") == {("fp32", 512, 1), ("fp16", 512, 1)}
    assert values("stream", "operation", "size") == {(name, 8000) for name in ("copy", "scale", "add", "triad")}
    assert values("memtest", "size", "gpu_type", "env.NCCL_DEBUG", "env.LIMIT") == {(2**28, "l40s", "OFF", "1k")}
    assert values("burn", "duration", "size", "precision") == {("7200s", 4096, "fp32")}
    assert values("burn-2", "duration", "size") == {("30s", 8192)}
    assert values("hpl", "binary", "problem_size") == {("~/tools/xhpl", 4096)}
    assert values("hpcg", "local_grid") == {("64",)}
    assert "mlperf" not in points
    (mlperf,) = study.plan(sweeps=["mlperf"]).study.sweeps[0].points
    assert (mlperf.params["scenario"], "--model=bert" in mlperf.params["command"]) == ("Offline", True)
    config = load_config(study.folder / "config/config.yaml").config
    assert config.sweeps["burn"].timeout > 7200
    assert config.slurm.given() == {
        "partition": "010",
        "job_time": 7200,
        "exclude": ["gpu[03-04]"],
        "extra": ["--exclusive"],
    }


def test_what_is_not_carried_is_named_twice(imported):
    out, err = imported(EVERYTHING)
    remarks = err.splitlines()[1:]
    assert all(f"# {remark}\n" in out for remark in remarks)
    assert {remark.partition(" (line")[0].strip() for remark in remarks} == {
        *("name", "description", "colour", "precisions", "gpu.models", "gpu.min_count", "gpu.vendor"),
        *("slurm.enabled", "slurm.gpus_per_node", "slurm.nodes", "slurm.extra_args"),
        *("environment.not a name", "environment.NESTED"),
        *("benchmarks.custom.params.kernels", "benchmarks.custom.params.iteration", "benchmarks.stream.params.sizes"),
        *("benchmarks.hpcg.params.grid_sizes", "benchmarks.mlperf.params.model", "benchmarks.mlperf.weight"),
        *("benchmarks.nccl.name", "benchmarks.nccl.params.ring"),
    }
    for said in (
        "'--mem=64G'",
        "'oops'",
        "'tiled_matmul'",
        "'100'",
        "(line 22): unknown key. Did you mean 'iterations'?",
    ):
        assert said in err


def test_precisions_that_nothing_takes_are_named(imported):
    assert "precisions (line 1): only the kernels" in imported("precisions: [fp16]\nbenchmarks: [{name: burn}]").err
    assert imported("benchmarks: [{name: burn}]").err == ""


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [
        ("90", 5400),
        ("1:30", 90),
        ("01:00:05", 3605),
        ("2-12", 216_000),
        ("1-0:30", 88_200),
        ("UNLIMITED", None),
        ("0", None),
    ],
)
def test_time_limits_are_read_as_sbatch_reads_them(study, imported, limit, seconds):
    err = imported(f"slurm: {{partition: p, time_limit: '{limit}'}}\nbenchmarks: [{{name: burn}}]").err
    assert load_config(study.folder / "config/config.yaml").config.slurm.job_time == seconds
    assert ("time_limit" in err) == (seconds is None)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.text("a1k é😀\n\r\x1b\x85\u2028\u201c#:{}[]'\"\\$|*&!-", min_size=1))
def test_a_users_text_stays_text(study, imported, text):
    benchmarks = [{"name": "mlperf", "params": {"model": text}}, {"name": f"x{text}"}]
    given = {"name": text, "slurm": {"account": text}, "environment": {"V": text}, "benchmarks": benchmarks}
    assert "\x1b" not in "".join(imported(yaml.safe_dump(given | {f"x{text}": "1"}, default_style='"')))
    (sweep,) = study.plan().study.sweeps
    params = sweep.points[0].params
    words = [templates.fill(word, {"scenario": ""}) for word in templates.split(params["command"])]
    # In a command, a backslash at the end of a line joins it with the next.
    assert f"--model={text}".replace("\\\n", " ") in words
    assert str(params["env.V"]) == load_config(study.folder / "config/config.yaml").config.slurm.account == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no top-level key 'benchmarks'"),
        ("sweeps: {a: {command: x}}", "a warpsweep config already"),
        ("benchmarks: [", "not valid YAML"),
        ("benchmarks: [burn]", "entries such as"),
        ("benchmarks: [{enabled: true}]", "each benchmark needs one"),
        ("benchmarks: [{name: burn, enabled: maybe}]", "true or false"),
        ("benchmarks: [{name: burn, enabled: false}]", "no enabled one"),
        ("benchmarks: [{name: brun}]", "Did you mean 'burn'"),
        ("benchmarks: [{name: hpcg, params: {grid_sizes: [100]}}]", "multiple of 8"),
        ("benchmarks:\n- name: memtest\n  params: {sizes_mb: [big]}", "line 3: .*sizes_mb: 'big' is not a whole"),
        ("slurm: yes\nbenchmarks: []", "slurm: keys with values"),
        (f"benchmarks: [{'{name: burn}, ' * 101}]", "limit of 100"),
        (
            f"batch_sizes: &n {list(range(16, 400))}\nbenchmarks: [{{name: custom, params: {{matrix_sizes: *n}}}}]",
            "the limit is 100,000",
        ),
    ],
    ids=range(13),
)
def test_a_wrong_file_gets_its_cause(imported, text, cause):
    with pytest.raises(InputError, match=cause):
        imported(text)


def test_the_command(study):
    assert "cannot read absent.yaml" in study.warpsweep("import", "nvprobe", "absent.yaml", exits=2)
    assert "workload: memtest" in study.warpsweep("import", "nvprobe", study.write("n.yaml", EVERYTHING))
