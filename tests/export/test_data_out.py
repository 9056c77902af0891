"""results.sqlite, `warpsweep export` and `warpsweep.load`."""

import csv
import io
import json
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from support.records import plant, real_study
from support.study import ROOT

import warpsweep
from warpsweep.analysis.comparisons.baseline import compare_with_baselines
from warpsweep.analysis.dataset import read_outcome
from warpsweep.analysis.scaling import scaling_of
from warpsweep.cli.export import export_runs
from warpsweep.errors import InputError
from warpsweep.export.database import write_database
from warpsweep.export.tables import tables_of
from warpsweep.export.text import write_tsv
from warpsweep.model.tables import RESERVED_NAMES
from warpsweep.report.build import build_report
from warpsweep.store.folder import Results
from warpsweep.store.ownership import is_ours
from warpsweep.units import as_text

DATA = ROOT / "tests/data"
MANUAL = (ROOT / "docs/reference/results.md").read_text()
TEXTS = ["=1+1", 'a,"b"', "two\nlines\r", "x;=2", "é'); DROP TABLE points; --", "010"]


def opened(study, name):
    if name != "format-1":
        return real_study(name, study.folder)
    shutil.copytree(DATA / "format-1/results", study.results)
    return Results(study.results)


def with_database(results):
    """Without the plots, which take most of a report's time."""
    sweeps = read_outcome(results, results.study()).sweeps
    tables = [tables_of(sweep, compare_with_baselines(sweep), scaling_of(sweep)) for sweep in sweeps]
    write_database(results.root / "results.sqlite", sweeps, (table for own in tables for table in own.values()))
    return tables


def as_tsv(study, table):
    write_tsv(table, study.results / "table.tsv")
    return study.table("table.tsv")


def ask(study, query):
    with closing(sqlite3.connect(study.results / "results.sqlite")) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(query)]


def exported(study, capsysbinary, *, as_json=False):
    export_runs(study.results, as_json=as_json)
    text = capsysbinary.readouterr().out.decode()
    return json.loads(text) if as_json else list(csv.DictReader(io.StringIO(text, newline="")))


def comparable(rows):
    """Each row's cells that are not empty, as the TSVs would spell them."""

    def spelled(name, cell):
        return as_text(bool(cell) if name in ("warmup", "paired") and not isinstance(cell, str) else cell)

    def number_or_text(text):
        return float(text) if re.fullmatch(r"-?[0-9.]+(e[-+][0-9]+)?", text) and text.count(".") < 2 else text

    return [
        {name: number_or_text(spelled(name, cell)) for name, cell in row.items() if not pd.isna(cell) and cell != ""}
        for row in rows
    ]


@pytest.mark.parametrize(
    "name",
    ["format-1", "default-config", "real-proteins", "scripts", pytest.param("search-study", marks=pytest.mark.slow)],
)
def test_real_studies_come_out_the_same_in_every_form(study, capsysbinary, name):
    tables = with_database(opened(study, name))
    frames = warpsweep.load(study.results)
    expected = {
        table: [row for own in tables if table in own for row in as_tsv(study, own[table])]
        for table in ("summary", "timings", "kernels", "scaling")
    }
    for table, written in expected.items():
        rows = comparable(written)
        joined = f"SELECT t.*, params FROM {table} AS t JOIN points USING (sweep, point) ORDER BY t.rowid"
        stored = ask(study, "SELECT * FROM scaling" if table == "scaling" else joined)
        assert comparable(json.loads(row.pop("params")) | row for row in stored) == rows, table
        assert comparable(getattr(frames, table).to_dict("records")) == rows, table

    runs, lines = exported(study, capsysbinary, as_json=True), exported(study, capsysbinary)
    assert len(runs) == len(frames.runs) == len(ask(study, "SELECT * FROM runs")) > 0
    stored = {(series.partition("/")[0], record.name): record for series, record in study.stored()}
    for run in runs:
        node = stored[run["point"], run["name"]].fingerprint
        assert (run["fingerprint"] or {}).get("host") == (node and node.host)
    timings = comparable(row for row in expected["timings"] if row["value"] not in ("", "0.0"))
    counted = comparable(line for line in lines if line["run"] and line["value"] not in ("", "0.0"))
    assert [{column: line[column] for column in row} for line, row in zip(counted, timings, strict=True)] == timings
    assert {line["gpu_model"] for line in lines if line["value"]} >= set(frames.summary.gpu_model.dropna())


def test_the_manuals_schema_and_queries_are_true(study):
    with_database(opened(study, "search-study"))
    section = MANUAL.partition("## The database")[2]
    documented = dict(re.findall(r"^\| `(\w+)` \|[^|]+\| `([\w. ]+)` \|$", section, re.MULTILINE))
    for name, listed in re.findall(r"^\| `(\w+)\.tsv` \|[^|]+\| `([\w. ]+)`", MANUAL, re.MULTILINE):
        documented[name] = f"sweep point {listed}{' row' if name in ('summary', 'timings', 'ranks') else ''}"
    names = [row["name"] for row in ask(study, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    columns = {name: " ".join(row["name"] for row in ask(study, f"PRAGMA table_info({name})")) for name in names}
    assert documented == columns
    along, fastest, problems = (ask(study, query) for query in re.findall(r"```sql\n(.*?)```", section, re.DOTALL))
    summary = warpsweep.load(study.results).summary
    walls = summary[summary.metric == "wall_s"]
    assert sorted((row["queries"], row["median"]) for row in along) == sorted(
        walls.dropna(subset="queries")[["queries", "median"]].itertuples(index=False, name=None)
    )
    assert sorted(row["fastest_s"] for row in fastest) == sorted(walls["min"])
    assert all("NVIDIA" in row["gpu_model"] for row in fastest)
    assert sum(row["points"] for row in problems) == (summary.status != "ok").sum() > 0


@pytest.fixture
def awkward(study):
    """Axes that differ in case alone, or are named like a part of the fingerprint; text that looks like code."""
    config = f"""
        defaults: {{repeats: 1}}
        sweeps:
          texts: {{command: 'echo {{t}} {{n}} {{N}}', params: {{n: 1, N: 2.5, kernel: k, cpus: 1}}, grid: {{t: {json.dumps(TEXTS)}}}}}
          numbers: {{command: 'true {{t}} {{huge}}', params: {{huge: 1e30, env.A: b}}, grid: {{t: [1, 2]}}}}
    """

    def runs_of(params):
        if params["t"] == 2:
            return [{"kind": "event", "status": "failed", "reason": "=No build.", "fingerprint": None}]
        return [{"kind": "check"}, {"metrics": {"wall_s": 2.0, "=hits": 0.0}, "model": "@A(1)"}]

    return plant(study, config, runs_of)


def test_any_axis_and_any_text_stay_as_typed(study, awkward, capsysbinary):
    with_database(awkward)
    stored = [json.loads(row["params"]) for row in ask(study, "SELECT params FROM points WHERE sweep = 'texts'")]
    assert stored == [{"n": 1, "N": 2.5, "kernel": "k", "cpus": 1, "t": text} for text in TEXTS]
    assert ask(study, """SELECT json_extract(params, '$."env.A"') AS a FROM points""")[-1] == {"a": "b"}
    assert [row["gpu_model"] for row in ask(study, "SELECT * FROM fingerprints")] == [None, "@A(1)"]
    runs = exported(study, capsysbinary, as_json=True)
    assert [run["params"]["t"] for run in runs if run["kind"] == "timed"] == [*TEXTS, 1]
    assert (runs[-1]["reason"], runs[-1]["metrics"], runs[-1]["fingerprint"]) == ("=No build.", {}, None)

    lines = exported(study, capsysbinary)
    timed = [line for line in lines if line["metric"] == "wall_s"]
    assert [line["t"] for line in timed] == ["'=1+1", *TEXTS[1:], "1"]
    assert [timed[0][name] for name in ("kernel", "fingerprint.kernel", "gpu_model")] == ["k", "planted", "'@A(1)"]
    assert {line["metric"]: line["value"] for line in lines} == {"": "", "wall_s": "2.0", "'=hits": "0.0"}
    assert (lines[-1]["run.kind"], lines[-1]["reason"], lines[-1]["host"]) == ("event", "'=No build.", "")


def test_load_gives_each_column_its_type(study, awkward):
    frames = warpsweep.load(str(study.results))
    kinds = {"n": "Int64", "N": "float64", "t": "string", "huge": "string", "runs": "Int64", "ci_low": "float64"}
    assert {name: str(frames.summary[name].dtype) for name in kinds} == kinds
    assert list(frames.summary.t.unique()) == [*TEXTS, "1", "2"]
    assert (frames.summary.huge.iloc[-1], frames.summary["median"].isna().sum()) == (str(10**30), 1)
    assert (str(frames.timings.warmup.dtype), str(frames.runs["run.started"].dt.tz)) == ("boolean", "UTC")
    assert (len(frames.kernels), str(frames.kernels.calls.dtype)) == (0, "Int64")
    assert warpsweep.load(study.results, sweep="numbers").summary.t.tolist() == [1, 1, 2]
    with pytest.raises(InputError, match="Did you mean 'numbers'"):
        warpsweep.load(study.results, sweep="number")
    with pytest.raises(InputError, match="holds no results"):
        warpsweep.load(study.folder)


def test_a_damaged_record_is_named_and_left_out(study, awkward, capsysbinary):
    whole = len(warpsweep.load(study.results).runs)
    (journal,) = (path for path in (study.results / "points").rglob("*") if path.is_file())
    journal.write_bytes(journal.read_bytes().replace(b"-timed-", b"-tamed-", 1))
    with pytest.warns(UserWarning, match=f"{journal.name}.* is damaged"):
        assert len(warpsweep.load(study.results).runs) == whole - 1
    export_runs(study.results, as_json=True)
    printed = capsysbinary.readouterr()
    assert (len(json.loads(printed.out)), journal.name in printed.err.decode()) == (whole - 1, True)


@pytest.mark.slow
def test_a_report_replaces_the_database_under_its_reader_and_a_study_without_runs_has_one(study):
    results = plant(study, "sweeps: {a: {command: 'true'}}", lambda _: [])
    build_report(results)
    assert study.warpsweep("export", "--format", "json").split() == ["[", "]"]
    with closing(sqlite3.connect(study.results / "results.sqlite")) as reader:
        reader.execute("BEGIN")
        assert reader.execute("SELECT status FROM points").fetchall() == [("pending",)]
        with_database(plant(study, "sweeps: {a: {command: 'true', repeats: 1}}", lambda _: [{}]))
        assert reader.execute("SELECT count(*) FROM runs").fetchone() == (0,)
    assert ask(study, "SELECT status FROM points") == [{"status": "ok"}]
    assert not list(study.results.glob(".results.sqlite*"))
    assert "holds no results" in study.warpsweep("export", "--results", "elsewhere", exits=2)


def test_a_write_that_fails_names_the_file_and_keeps_the_old_database(study, awkward):
    with_database(awkward)
    whole, limits = (study.results / "results.sqlite").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8192, limits[1]))
    try:
        with pytest.raises(OSError, match=r"/results\.sqlite'"):
            with_database(awkward)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in study.results.glob("*results.sqlite*")] == [whole]


def test_importing_the_package_loads_nothing_else():
    script = "import sys; before = set(sys.modules); import warpsweep; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["warpsweep"]


def test_the_names_that_no_axis_may_take_are_those_of_the_first_release():
    names = """sweep point status reason metric unit runs median ci_low ci_high min mean max ratio ratio_low ratio_high
        verdict paired gpu_model driver revision run warmup job host gpu value kernel_name calls total_s mean_s min_s
        max_s kernel_share quantity cpu_model"""
    assert set(names.split()) == RESERVED_NAMES


def test_export_all_reaches_runs_that_the_tables_no_longer_show(study, capsysbinary):
    def measure(name, setup, values, cost):
        text = f"sweeps: {{{name}: {{command: 'true', setup: ['{setup}'], repeats: 1, grid: {{n: {values}}}}}}}"
        plant(study, text, lambda point: [{"metrics": {"t_s": cost * point["n"]}}])

    measure("dropped", "true", [7], 1)
    measure("a", "true", [1, 2], 10)
    measure("a", "cd .", [1], 30)
    export_runs(study.results, as_json=False)
    assert len(capsysbinary.readouterr().out.splitlines()) == 2
    export_runs(study.results, as_json=False, with_all=True)
    rows = list(csv.DictReader(io.StringIO(capsysbinary.readouterr().out.decode())))
    assert sorted((row["sweep"], row["n"], row["value"], row["point.shown"]) for row in rows) == [
        ("a", "1", "10.0", "false"),
        ("a", "1", "30.0", "true"),
        ("a", "2", "20.0", "false"),
        ("dropped", "7", "7.0", "false"),
    ]
    export_runs(study.results, as_json=True, with_all=True)
    runs = json.loads(capsysbinary.readouterr().out)
    assert [run["series"] for run in runs] == [row["point.series"] for row in rows]
    assert {run["config"] for run in runs} == {"config/config.yaml"}


def test_export_all_reads_the_patterns_of_format_1_once_its_sweeps_are_gone(study, capsysbinary):
    results = opened(study, "format-1")

    def exported():
        export_runs(results.root, as_json=True, with_all=True)
        runs = json.loads(capsysbinary.readouterr().out)
        return {run["name"]: [metric["value"] for metric in run["metrics"].values()] for run in runs}

    before = exported()
    results.save_study(results.study().model_copy(update={"sweeps": [], "format": 2}))
    assert exported() == before


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_what_a_user_adds_to_the_database_is_carried_over(study, mode):
    text = "sweeps: {a: {command: 'true', repeats: 1, grid: {n: %s}}}"
    with_database(plant(study, text % [1], lambda _: [{"metrics": {"wall_s": 1}}]))
    path = study.results / "results.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"""
            PRAGMA journal_mode = {mode};
            CREATE TABLE "my notes" (id INTEGER PRIMARY KEY AUTOINCREMENT, note BLOB);
            INSERT INTO "my notes" (note) VALUES (zeroblob(200000));
            CREATE VIEW counted AS SELECT count(*) FROM points WHERE reason IS NOT '{"x" * 3000}';
            CREATE INDEX by_median ON Summary (median);
            CREATE TRIGGER noted AFTER INSERT ON points BEGIN DELETE FROM "my notes"; END;
        """)
    results = plant(study, text % [1, 2], lambda _: [{"metrics": {"wall_s": 1}}])
    with_database(results)
    with_database(results)
    assert is_ours(path)
    with closing(sqlite3.connect(path)) as database:
        assert database.execute('SELECT id, length(note) FROM "my notes"').fetchall() == [(1, 200000)]
        assert database.execute("SELECT * FROM counted").fetchall() == [(2,)]
        assert {"by_median", "noted"} <= {name for (name,) in database.execute("SELECT name FROM sqlite_master")}


def test_a_damaged_database_is_kept_beside_the_new_one(study):
    results = plant(study, "sweeps: {a: {command: 'true', repeats: 1}}", lambda _: [{"metrics": {"wall_s": 1}}])
    with_database(results)
    path = study.results / "results.sqlite"
    path.write_bytes(torn := path.read_bytes()[:5000])
    with_database(results)
    assert [kept.read_bytes() for kept in study.results.glob("*.damaged")] == [torn]
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM points").fetchall() == [(1,)]
