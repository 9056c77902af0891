"""Rows, files, series and formulas, from the config to the tables."""

import json

import pytest
from support.simulated import outcome_of

from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.findings import facts_of
from warpsweep.errors import InputError
from warpsweep.model.measurement import Answer, Measurement, PatternMatch
from warpsweep.model.run import Run
from warpsweep.store.folder import Results

ONCE = "defaults: {repeats: 1, warmup: 0}\nsweeps:\n"


def values(study, sweep, metric, by="size"):
    return {row.get(by): float(row["median"]) for row in study.table(sweep=sweep, metric=metric)}


def test_every_source_and_a_correction_with_no_new_run(study):
    study.write("table.txt", "size time\n 1000 2.0\n 4000 4.0\nstep 9\nstep 1\nstep 2\nstep 6\n")
    study.write("t.csv", "\ufeffsize;time (ms)\r\n8;1,5\r\n16;2,5\r\n")
    rows = [{"params": {"size": size}, "stats": {"median": size / 4, "max": size}} for size in (1, 2)]
    study.write("t.json", json.dumps({"benchmarks": rows, "latency": {"p99": 7}}))
    lines = [{"metric": "t", "at": {"size": 8}, "samples": [1, 2, 9], "unit": "s"}, {"metric": "n", "value": 3}]
    study.write("lines", "".join(json.dumps(line) + "\n" for line in lines))
    config = (
        ONCE
        + r"""
  printed:
    command: cat table.txt
    params: {copies: 2}
    rows: {pattern: '^\s*(?P<size>\d+)\s+(?P<time_us>\S+)$', axes: [size]}
    metrics:
      gb_per_s: {formula: copies * size / time_us / 1e3, unit: GB/s}
      step: {pattern: 'step (\S+)', skip: 1, take: median}
  csv:
    command: cp t.csv {run_dir}
    rows: {file: "{run_dir}/t.csv", axes: size}
    metrics: {time: {unit: us}}
  json:
    command: cp t.json out.json
    rows: {file: out.json, each: benchmarks, axes: {size: params.size}}
    metrics: {t: {key: stats.median}, p99: {file: out.json, key: latency.p99}}
  lines:
    shell: cat lines >> $WARPSWEEP_METRICS
    metrics: {t: {take: median}}
"""
    )
    study.configure(config).measure()
    assert values(study, "printed", "gb_per_s") == {"1000": 1, "4000": 2}
    assert values(study, "printed", "step") == {"": 2}
    assert values(study, "csv", "time") == {"8": 1500, "16": 2500}
    assert (values(study, "json", "t"), values(study, "json", "p99")) == ({"1": 0.25, "2": 0.5}, {"": 7})
    assert (values(study, "lines", "t"), values(study, "lines", "n")) == ({"8": 2}, {"": 3})

    (study.folder / "out.json").unlink()
    for old, new in (
        ("/ 1e3", "/ 1e2"),
        ("skip: 1", "skip: 0"),
        ("stats.median", "stats.max"),
        ("{take: median", "{take: max"),
    ):
        config = config.replace(old, new)
    assert not study.configure(config).plan().batches
    study.measure()
    assert (values(study, "printed", "gb_per_s"), values(study, "printed", "step")) == (
        {"1000": 10, "4000": 20},
        {"": 4},
    )
    assert (values(study, "json", "t"), values(study, "lines", "t")) == ({"1": 1, "2": 2}, {"8": 9})
    exported = [run for run in json.loads(study.warpsweep("export", "--format", "json")) if run["sweep"] == "lines"]
    assert [(row["at"], row["metrics"]["t"]["samples"]) for row in exported[0]["rows"]] == [({"size": 8}, [1, 2, 9])]


def test_a_csv_file_in_each_encoding_that_spreadsheets_save(study):
    encodings = ["utf-8", "utf-16", "cp1252"]
    for encoding in encodings:
        (study.folder / encoding).write_bytes("sep=;\r\nname;Zeit (µs)\r\nGröße;1,5\r\n".encode(encoding))
    sweep = "command: 'cp {saved} {run_dir}/t.csv', rows: {file: '{run_dir}/t.csv', axes: name}"
    study.configure(f"{ONCE}  a: {{{sweep}, grid: {{saved: {encodings}}}, metrics: {{zeit: {{unit: ns}}}}}}")
    study.measure(exits=1)
    assert [(row["name"], float(row["median"])) for row in study.table(metric="zeit")] == [("Größe", 1500)] * 2
    assert "save it as CSV UTF-8" in study.table(saved="cp1252")[0]["reason"]


def test_a_search_ranks_a_table_of_one_row_and_refuses_several(study):
    sweep = r"""rows: {pattern: 'n=(?P<n>\d+) (?P<t>\S+)', axes: n}, metrics: {t: {unit: s}}, tune: {confirm: 2}"""
    study.configure(
        f"{ONCE}  one: {{command: 'echo n=8 {{t}}', grid: {{t: [2, 1]}}, {sweep}}}\n"
        f"  some: {{command: 'seq -f n=%g\\ 1 {{last}}', grid: {{last: [1, 2]}}, baseline: {{last: 1}}, {sweep}}}"
    ).measure(exits=1)
    (one,), (some,) = (study.table(f"sweeps/{name}/best.tsv") for name in ("one", "some"))
    assert (one["t"], one["metric"], float(one["median"])) == ("1", "t", 1)
    assert (some["median"], "several rows" in some["reason"]) == ("", True)


def test_bad_input_fails_its_run_with_the_cause(study):
    study.write("old.json", '{"t": 1}')
    study.write("cut.json", '{"t": 1, "u": [')
    study.write("list.json", '{"all": [{"n": 1, "t": 2}]}')
    study.write("book.csv", "PK\3\4\24\0")
    table = r"rows: {pattern: '(?P<n>\d+) (?P<t>\S+)', axes: n}"
    cases = {
        "'true', metrics: {t: {file: old.json}}": "It was there before",
        "'true 2', metrics: {t: {file: new.json}}": "the run has not written it",
        "'cp cut.json {run_dir}/r.json', metrics: {t: {file: '{run_dir}/r.json', key: t}}": "cut short",
        "'cp old.json {run_dir}/r.json', metrics: {t: {file: '{run_dir}/r.json', key: tt}}": "'tt'",
        "'cp book.csv {run_dir}', rows: {file: '{run_dir}/book.csv', axes: n}": "it is not text",
        "'cp list.json {run_dir}', rows: {file: '{run_dir}/list.json', axes: n}": "Known: all. If the rows are in a",
        f"'echo 1 2 1 3', {table}": "the row n=1 has 't' more than once",
        f"'echo 1 0', {table}, metrics: {{r: {{formula: n / t}}}}": "of the row n=1: in its formula",
        f"'seq -f \"%g 1\" 10001', {table}": "limit of 10,000 rows",
    }
    sweep = "".join(f"      c{place}: {{command: {case}}}\n" for place, case in enumerate(cases))
    study.configure(f"{ONCE}  a:\n    cases:\n{sweep}").measure(exits=1)
    for row, cause in zip(study.table(), cases.values(), strict=True):
        assert (row["status"], cause in row["reason"]) == ("failed", True), row["reason"]


@pytest.mark.slow
def test_take_sees_all_of_a_long_log_and_a_later_one_says_what_is_cut(study):
    line = "value %g" + " padding" * 12
    config = (
        f"{ONCE}  a: {{command: \"seq -f '{line}' 200000\", metrics: {{v: {{pattern: 'value (.+?) ', take: mean}}}}}}"
    )
    study.configure(config).measure()
    assert values(study, "a", "v") == {None: 100_000.5}
    plan = study.configure(config.replace("mean", "max")).plan()
    assert "the log lacks its middle" in read_outcome(Results(study.results), plan.study).sweeps[0].points[0].reason


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ("{t: 't=(.)', r: {formula: 1 / tt}}", "'tt' is no metric"),
        ("{r: {formula: '__import__(1)'}}", "__import__"),
        ("{t: {pattern: '(.)', unit: ms}, r: {formula: t / wall_s, unit: s}}", "gives a plain number, which cannot"),
        ("{a: {formula: b}, b: {formula: a}}", "in a circle"),
        ("{t: {pattern: '(.)', take: p101}}", "a percentile"),
    ],
)
def test_mistakes_are_refused_before_any_run(study, metrics, message):
    with pytest.raises(InputError, match=message):
        study.configure(f"sweeps: {{a: {{command: 'true', metrics: {metrics}}}}}").plan()


@pytest.mark.parametrize("version", [0, 1, 2])
def test_runs_of_an_older_reading_are_corrected_or_marked_and_not_measured_again(study, version):
    sweeps = {
        "label": r"{command: 'echo time_ms=12', metrics: {t: {pattern: '=(\S+)', unit: s}}}",
        "series": r"{command: 'echo t=2 million', metrics: {t: {pattern: '=(\S+)', take: max}}}",
        "gap": r"{command: 'echo t=1 t=failed', metrics: {t: 't=([0-9]+)'}}",
    }
    study.configure(ONCE + "".join(f"  {name}: {sweep}\n" for name, sweep in sweeps.items())).measure(exits=1)
    results = Results(study.results)
    for sweep in results.study().sweeps:
        series = sweep.points[0].series
        for run in (record for record in results.records(series) if isinstance(record, Run)):
            matches = {pattern: [PatternMatch(value=1, resolution=1)] for pattern in run.matches}
            answers = {key: [Answer(measurements=[Measurement(metric="t", value=2)])] for key in run.answers}
            results.add_record(
                series, run.model_copy(update={"matches": matches, "answers": answers, "reading_version": version})
            )
    assert not study.plan().batches
    study.measure(exits=1)
    assert (values(study, "label", "t"), values(study, "series", "t")) == ({None: 0.012}, {None: 2e6})
    (gap,) = study.table(sweep="gap")
    assert (gap["status"], "t=failed" in gap["reason"]) == ("invalid", True)


@pytest.mark.parametrize(
    ("printed", "limit", "reason"),
    [
        ("t=900 ms", "500", "Expected t of at most 500 ms, but it is 900 ms."),
        ("t=2.7 s", "500ms", "Expected t of at most 500 ms, but it is 2,700 ms."),
        ("t=400 ms t=2.7 s", "500", "unit differs between runs"),
    ],
)
def test_a_limit_on_a_pattern_without_a_unit(study, printed, limit, reason):
    sweep = rf"{{command: echo {printed}, metrics: {{t: 't=(\S+)'}}, expect: {{t: {{max: {limit}}}}}}}"
    study.configure(f"{ONCE}  a: {sweep}").measure(exits=1)
    assert reason in study.table(metric="t")[0]["reason"]


@pytest.mark.parametrize(
    ("choice", "cause"), [("tune: {}", "in ms and in s"), ("baseline: {n: 1}", "keeps the bounds")]
)
def test_a_bare_bound_is_refused_once_an_edit_has_changed_a_series_unit(study, choice, cause):
    metrics = r"metrics: {t: {pattern: 't=(\S+)', take: median}}, subject_to: {t: {max: 500}}"
    study.configure(f"{ONCE}  a: {{command: 'head -{{n}} t', grid: {{n: [1, 2]}}, {metrics}, {choice}}}")
    study.write("t", "t=400 ms")
    study.measure()
    study.write("t", "t=2.7 s")
    study.measure(exits=1 if "tune" in choice else 0)
    (best,) = study.table("sweeps/a/best.tsv")
    assert (best["median"], cause in best["reason"]) == ("", True)


def test_series_whose_labels_give_different_units_are_not_compared(study):
    metrics = r"metrics: {t: {pattern: '=(\S+)', take: median, better: lower}}"
    grid = "grid: {said: ['time[ms]=900', 'time[s]=1.2']}, expect: {t: {max: 1000}}"
    study.configure(f"{ONCE}  a: {{command: 'echo {{said}}', {grid}, {metrics}}}").measure(exits=1)
    table = study.table(metric="t")
    assert [(float(row["median"]), row["unit"]) for row in table] == [(900, "ms"), (1.2, "s")]
    assert all("unit differs between runs" in row["reason"] or "no run" in row["reason"] for row in table)


def test_the_main_column_is_one_that_varies_unless_the_config_names_one(study):
    study.write("t.sh", 'echo "Size Iters Latency"; echo "8 1000 $1"; [ "$2" ] || echo "16 1000 7"')
    table = "grid: {n: [2, 3]}, rows: {header: 'Size +Iters', axes: [Size]}"
    sweeps = (
        f"  rows: {{command: 'sh t.sh {{n}}', {table}}}\n"
        f"  named: {{command: 'sh t.sh {{n}}', {table}, metric: Iters}}\n"
        f"  one: {{command: 'sh t.sh {{n}} one', {table}}}\n"
    )
    study.configure(ONCE + sweeps).measure()
    assert [facts_of(sweep, {}).views[0].main for sweep in outcome_of(study).sweeps] == ["Latency", "Iters", "Latency"]
