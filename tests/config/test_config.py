import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.study import ROOT

from warpsweep.config.schema import Config
from warpsweep.errors import InputError

START = "sweeps:\n  a:\n    command: echo {n}\n"


def params_of(study):
    return [point.params for sweep in study.plan().study.sweeps for point in sweep.points]


@pytest.mark.parametrize(
    ("rest", "line", "message"),
    [
        ("    grid: {n: 1}\n    repeat: 3", 5, "unknown key 'repeat'. Did you mean 'repeats'?"),
        ("    Grid: {n: 1}", 4, "Did you mean 'grid'?"),
        ("    grid: {n: 1}\n    grid: {n: 2}", 5, "'grid' is given twice; it is also on line 4"),
        ("    grid:\n      n: [1,000]", 5, "'1,000' would be read as two values"),
        ("    grid:\n      n: [0,5, 1,5]", 5, "'0,5' would be read as two values"),
        ("    grid:\n      n: 0,5", 5, "the comma in '0,5' is ambiguous"),
        ("    grid: {n: 1,000}", 4, "splits a number"),
        ("    grid:\n\tn: 1", 5, "indented with a tab"),
        ("    grid: {n: [\u201cfast\u201d]}", 4, "curly quotes"),
        ("    grid:\n      n:\u00a01\n      m: 2", 5, "no-break"),
        ("    grid:\n      n: 1, 2, 4", 5, "several values as [1, 2]"),
        ("    grid: {n: 1..10}", 4, "is no range"),
        ('    grid: {n: 1}\n    metrics: {m: "a(\\S+)"}', 5, "in 'single' quotes"),
        ("    grid: {n: [1, 2]}\n    build: make N={n}", 5, "would overwrite each other"),
        ("    grid: {n: 1}\n    setup: module load cuda/{n}", 5, 'write "$n"'),
        ("    grid: {n: 1}\n    slurm: {extra: --gres=gpu:8}", 5, "Use the axes gpus"),
        ("    grid: {n: 1}\n    before: echo\u00a0a", 5, "no-break"),
        pytest.param("    grid: {n: 1}\n    workdir: " + "x" * 999, 5, "there is no folder", id="overlong workdir"),
        ("    grid: {n: []}", 4, "at least one value"),
        ("    grid: {n: [1, ~]}", 4, "a value is missing"),
        ("    params: {n: [1, 2]}", 4, "Several values go under 'grid'"),
        ("    grid: {m: 1}", 3, "{n} is not an axis"),
        ("    grid: {n: 1}\n    params: {n: 2}", 4, "both in 'grid' and in 'params'"),
        ("    grid: {n: 1, metric: 2}", 4, "reserved"),
        ("    grid: {n: 1, GPUs: 2}", 4, "write 'gpus' in lower case"),
        ("    params: {n: 1}\n    overrides: [{where: {n: 1}, params: {gpu_index: all}}]", 5, "takes one node and one"),
        ("    grid: {n: 1, ranks: 0}", 4, "not a whole number of 1 or more"),
        ("    grid: {n: 1, node: 'a[3-1]'}", 4, "runs backwards"),
        ("    grid: {n: 1, node: 'a[1-999]b[1-999]'}", 4, "10,000 nodes at most"),
        ("    params: {n: 1}\n    profile: {nsys: {durration: 5s}}", 5, "Did you mean 'duration'"),
        ("    params: {n: 1}\n    profile: {nsys: {where: {n: 2}}}", 5, "matches no point"),
        ("    params: {n: 1}\n    profile: {ncu: {extra: --export=x}}", 5, "would move the profiler's output"),
        ("    params: {n: 1}\n    expect: {tflops: {min: 2, max: 1}}", 5, "'min' is above 'max'"),
        ("    params: {n: 1}\n    container: absent.sif", 5, "there is no file absent.sif"),
        ("    grid: {n: 1}\n    gpus: 1", 5, "put it under 'params' or 'grid'"),
        ("    grid:\n      n: 1\n      gpus:\n      - 1\n      - many", 8, "'many' is not a whole number"),
        ("    grid: {n: 1, mig: half}", 4, "not a MIG profile"),
        ("    grid: {n: 1, memory: 16}", 4, "not a size"),
        ("    grid: {n: 1, cache: cold}", 4, "needs files"),
        ("    grid: {n: 1}\n    files: [data/{n}.bin]", 5, "not valid YAML"),
        ("    grid: {n: 1}\n    files: ['data/{n}.bin']", 5, "there is no file data/1.bin"),
        ("    grid: {n: 1}\n    timeout: 60", 5, "not a time"),
        ("    grid: {n: 1}\n    repeats: 0", 5, "greater than or equal to 1"),
        ("    grid: {n: 1}\n    profile: [nvprof]", 5, "unknown key 'nvprof'. Known: ncu, nsys"),
        ("    grid: {n: 1}\n    metrics: {m: '('}", 5, "not a regular expression"),
        ("    grid: {n: 1}\n    x: m", 5, "'m' is not an axis"),
        ("    grid: {n: 1}\n    shell: echo", 2, "exactly one of"),
        ("    grid: {n: 1}\n    before: a | b", 5, "needs a shell"),
        ("    grid: {n: 1}\n    before: {shell: 'echo {n}'}", 5, 'write "$n"'),
        ("    grid: {n: [1, 2]}\n    exclude:\n    - {n: 1}\n    - {n: 3}", 7, "matches no point"),
        ("    grid: {n: [1, 2]}\n    exclude: [{n: [1, 2]}]", 5, "leaves no point"),
        ("    grid: {n: 1}\n    overrides: [{where: {m: 1}, repeats: 2}]", 5, "'m' is not an axis"),
        ("    grid: {n: 1, m: 1}\n    include: [{n: 2}]", 5, "'m' has none"),
        ("    grid: {n: [1, 2], m: 1}\n    zip: [[n, m]]", 5, "n has 2, m has 1"),
        ("    grid: {n: {from: 1, to: 5}}", 4, "either 'step' or 'times'"),
        ("    grid: {n: {from: 1, to: 5, step: -1}}", 4, "leads away"),
        ("    grid: {n: {from: 0, to: 5, times: 2}}", 4, "above 0"),
        ("    grid: {n: 1}\n  b: {workload: serch}", 5, "Did you mean 'search'?"),
        ("    grid: {n: 1}\n  b: {workload: search, grid: {quereis: 1}}", 5, "Did you mean 'queries'?"),
        ("    grid: {n: 1}\n  b: {workload: search, grid: {queries: 0}}", 5, "'0' is not allowed"),
        ("    grid: {n: 1}\n  ../b: {command: 'true'}", 5, "also names a folder"),
        ("    grid: {n: 1}\n---\nmore: 1", 5, "second document"),
    ],
)
def test_a_mistake_gives_its_line_and_its_cause(study, rest, line, message):
    with pytest.raises(InputError) as caught:
        study.configure(START + rest).plan()
    assert f"config/config.yaml, line {line}: " in str(caught.value)
    assert message in str(caught.value)


CLEAN = "sweeps:\n  größe:\n    command: echo {n} {mode}\n    grid:\n      n: [1k, 2]\n      mode: [ON, é]\n"
MERGED = """\
sweeps:
  base: &base
    enabled: false
    command: echo {n} {mode}
  größe:
    <<: *base
    enabled: TRUE
    grid: {n: [1k,2], mode: [ON, é]}
"""


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        f"\ufeff{CLEAN}".encode("utf-16-be"),
        *(CLEAN.replace("\n", ending).encode() for ending in ("\r\n", "\r", "  \n", "\t\n", " # remark\n\n")),
        f"%YAML 1.1\n---\n{CLEAN}...\n".encode(),
        f"---\n{CLEAN}---\n".encode(),
        CLEAN.replace(": ", ":\t").rstrip().encode(),
        MERGED.encode(),
    ],
)
def test_a_config_as_people_save_it_gives_the_same_plan(study, content):
    expected = study.configure(CLEAN).plan().study.sweeps
    (study.folder / "config/config.yaml").write_bytes(content)
    assert study.plan().study.sweeps == expected


def test_a_pasted_markdown_fence_is_named(study):
    with pytest.raises(InputError, match="line 1: this line is the fence"):
        study.configure(f"```yaml\n{CLEAN}```\n").plan()


def test_a_legacy_encoding_is_named(study):
    study.write("config/config.yaml", "").write_bytes(CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match="line 2: this line is not UTF-8"):
        study.plan()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_other_wide_encodings_are_refused_with_the_fix(study, encoding):
    study.write("config/config.yaml", "").write_bytes(CLEAN.encode(encoding))
    with pytest.raises(InputError, match="Save the file as UTF-8"):
        study.plan()


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (START + "    grid: {n: {from: 1, to: 1e9, step: 1}}", "1,000,000,000 points; the limit is 100,000"),
        (START + "    grid: {n: &k {from: 1, to: 1k, step: 1}, m: *k, o: *k}", "1,000,000,000 points"),
        (START + "    grid: {n: {from: 1, to: 1e90, times: 1.000001}}", "the limit is 100,000"),
        ("a: " + "[" * 100_000, "nested deeper than the limit"),
        (BOMB, "limit of 500,000 values"),
        ("a: &a [*a]", "names no anchor"),
        ("#" * 3 * 2**20, "larger than the limit"),
    ],
    ids=["range", "product", "times", "depth", "aliases", "cycle", "size"],
)
def test_input_past_a_limit_is_refused_before_it_is_expanded(study, config, message):
    with pytest.raises(InputError, match=message):
        study.configure(config).plan()


RICH = (
    """\
slurm: {partition: p, extra: --a, gpu_types: {x: y}}
setup: [a]
defaults: {repeats: 2, timeout: 1h}
sweeps:
  a:
    cases: {one: "echo {n}", two: {workload: search, params: {queries: 1}}}
    grid: {gpus: [0, 1], env.A: {from: 1, to: 4, times: 2}}
    exclude: [{gpus: 1, env.A: 2}]
    include: [{case: one, gpus: 0, env.A: 9}]
    overrides: [{where: {case: one}, params: {n: 1}, repeats: 1}]
    metrics: {m: {pattern: 'a(.)', unit: s}}
    build: {shell: make $build_dir, sources: []}
""".replace(",", " ,")
    .replace("}", " }")
    .replace("{n }", "{n}")
    .split(" ")
)
ODD = st.sampled_from(
    ["", "~", "[]", "{}", "[1]", "{a: 1}", "x", "-1", "0", "1e99", "'", "\n", "*a", "&a", "<<:", "'{'", "1h", "\\"]
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.sampled_from([at for at, word in enumerate(RICH) if word]), ODD | st.text(max_size=4), max_size=3
    )
)
def test_any_damaged_config_gives_a_plan_or_a_line(study, changes):
    study.configure(" ".join(changes.get(at, word) for at, word in enumerate(RICH)))
    try:
        outcome = f"{len(params_of(study))} points"
    except InputError as error:
        outcome = str(error)
    assert outcome == "11 points" if not changes else (outcome.endswith(" points") or ", line " in outcome)


def test_the_published_schema_is_that_of_the_models():
    assert json.loads((ROOT / "workflow/schemas/config.schema.json").read_text()) == Config.model_json_schema(), (
        "run `make schema`"
    )
