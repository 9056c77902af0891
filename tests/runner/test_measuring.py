import hashlib
import json
import os
import platform
import socket
import subprocess
from types import SimpleNamespace
from unittest import mock

import pytest
from support.tools import need, need_program

from warpsweep.model.tables import TABLES
from warpsweep.runner.environment.conda import find_tool
from warpsweep.runner.observers import telemetry


def test_from_a_config_to_tables_and_a_report(study):
    study.write(
        "program.sh",
        """
        echo "$1" >> order
        echo "bw=0"; echo "bw=$1"
        echo '{"metric": "kernel_s", "value": '"$(grep -cx "$1" order)"', "unit": "s"}' >> "$WARPSWEEP_METRICS"
        """,
    )
    study.configure(r"""
        sweeps:
          a:
            command: sh program.sh {n}
            grid: {n: [1, 10, 100, 1k, 10k]}
            metrics: {bw: {pattern: 'bw=(\S+)', unit: GB/s, better: higher}}
    """)
    output = study.run()
    assert "Report: results/report.html" in output

    (row,) = study.table(n="1000", metric="kernel_s")
    assert list(row) == ["sweep", "point", "n", *list(TABLES["summary"])[2:]]
    # The warm-up was run 1.
    assert [row[name] for name in ("runs", "median", "ci_low", "ci_high", "mean", "ratio")] == [
        "7",
        "5.0",
        "2.0",
        "8.0",
        "5.0",
        "",
    ]
    assert [(row["median"], row["unit"]) for row in study.table(n="10000", metric="bw")] == [("10000.0", "GB/s")]
    timings = study.table("sweeps/a/timings.tsv", n="10", metric="wall_s")
    assert list(timings[0]) == ["sweep", "point", "n", *list(TABLES["timings"])[2:]]
    assert [(row["run"], row["warmup"]) for row in timings] == [("1", "true")] + [
        (str(run), "false") for run in range(2, 9)
    ]
    assert study.table("sweeps/a/summary.tsv") == study.table()
    assert {path.name for path in study.results.glob("sweeps/a/bw.*")} == {"bw.svg", "bw.pdf"}

    later = study.lines("order")[10:]
    rounds = [tuple(later[start : start + 5]) for start in range(0, 30, 5)]
    assert all(len(set(members)) == 5 for members in rounds)
    assert len(set(rounds)) > 1

    node = study.records()[0]["fingerprint"]
    assert (node["host"], node["kernel"]) == (socket.gethostname(), platform.release())
    assert "35 of 35  5 ok" in study.warpsweep("status")


def test_a_record_has_the_studys_commit(study):
    git = [need_program("git"), "-c", "user.name=test", "-c", "user.email=test@example.org", "-C", study.folder]
    study.configure("sweeps: {a: {command: 'true'}}")
    for words in (["init", "-q"], ["add", "config"], ["commit", "-q", "-m", "start"]):
        subprocess.run([*git, *words], check=True)
    study.configure("sweeps: {a: {command: 'true', repeats: 1}}").measure()
    node = study.records()[0]["fingerprint"]
    assert node["git_commit"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert node["git_dirty"] is True


def test_programs_that_go_wrong_leave_the_others_alone(study):
    study.configure(r"""
        sweeps:
          a:
            metrics: {v: 'v=(\S+)'}
            timeout: 2s
            cases:
              fine: echo v=1
              crashes: {shell: "echo x >> crashes; echo '<b>last words</b>'; exit 3"}
              hangs: {shell: "echo waiting for ever; sleep 300"}
              silent: echo something else
              absent: ./no-such-program
              garbled: {shell: 'echo v=1; echo "{oops" > "$WARPSWEEP_METRICS"'}
              wrong: {shell: "echo '{\"status\": \"invalid\", \"reason\": \"Bad sum.\"}' > \"$WARPSWEEP_METRICS\""}
              unprepared: {command: echo v=2, before: "false"}
              unbuilt: {command: echo v=3, build: {shell: "echo syntax error; false"}}
              unset: {command: echo v=4, setup: [echo no such module, "false"]}
    """).measure(exits=1)
    failed = ("crashes", "silent", "absent", "garbled", "unprepared", "unbuilt", "unset")
    assert study.by("case") == {"fine": "ok", "hangs": "timeout", "wrong": "invalid"} | dict.fromkeys(failed, "failed")
    assert study.by("case", "runs") == {"fine": "7"} | dict.fromkeys((*failed, "hangs", "wrong"), "")
    for said in (
        "&lt;b&gt;last words",
        "waiting for ever",
        "something else",
        "Bad sum.",
        "syntax error",
        "no such module",
    ):
        assert said in study.report.partition("The config")[0]
    assert len(study.lines("crashes")) == 2


def test_what_runs_around_the_command(study):
    study.write("main.c", '#include <stdio.h>\nint main(void) { printf("size=%d\\n", SIZE); }')
    study.write("build.sh", 'echo x >> builds; cc "$@" main.c')
    study.write("work/marker", "")
    study.configure(r"""
        setup: ["echo x >> setups", export FROM_SETUP=top]
        sweeps:
          a:
            setup: ['export FROM_SETUP="$FROM_SETUP sweep"']
            build: {command: "sh build.sh -DSIZE={size} -o {build_dir}/main", sources: [main.c]}
            before: "touch {run_dir}/prepared"
            workdir: work
            shell: |
              test -e marker -a -e "$run_dir/prepared"
              "$build_dir/main"
              echo "$FROM_SETUP|$MODE|$flag|${OMP_NUM_THREADS-unset}" >> ../seen
            grid: {size: [1, 2], flag: [ON, 010, 1.10]}
            params: {env.MODE: "off"}
            metrics: {built: 'size=(\d+)'}
            repeats: 2
    """)
    study.environment.pop("OMP_NUM_THREADS", None)
    study.measure()
    assert (len(study.lines("setups")), len(study.lines("builds"))) == (1, 2)
    assert set(study.lines("seen")) == {f"top sweep|off|{flag}|unset" for flag in ("ON", "010", "1.10")}
    assert {(row["size"], row["median"]) for row in study.table(metric="built")} == {("1", "1.0"), ("2", "2.0")}
    assert len(list(study.results.glob("points/*/*/*/prepared"))) == 6 * 3


def test_cpus_are_enforced_and_what_is_not_there_is_skipped(study):
    study.configure(r"""
        sweeps:
          a:
            shell: 'echo n=$(env -u OMP_NUM_THREADS nproc) t=$OMP_NUM_THREADS'
            metrics: {n: 'n=(\d+)', t: 't=(\d+)'}
            cases: {one: {params: {cpus: 1}}, many: {params: {cpus: 100k}}, cards: {params: {gpus: 99}}}
            repeats: 1
    """).measure()
    assert study.by("case") == {"one": "ok", "many": "skipped", "cards": "skipped"}
    assert [row["median"] for row in study.table(case="one")][1:] == ["1.0", "1.0"]
    assert "Needs 99 GPUs; this machine has" in study.report


def test_a_run_in_which_everything_is_skipped_fails(study):
    assert "Every point was skipped" in study.configure("sweeps: {a: {command: 'true', params: {gpus: 99}}}").run(
        exits=1
    )
    assert "Needs 99 GPUs" in study.report
    study.measure(exits=1)


def test_one_timed_process_at_a_time_whatever_the_cores(study):
    study.configure("""
        sweeps:
          a: {shell: "mkdir busy; sleep 0.3; rmdir busy", grid: {n: [1, 2, 3]}}
        defaults: {points_per_job: 1, repeats: 2, warmup: 0}
    """)
    other = study.start("warpsweep", "run", "--results", "other")
    study.snakemake("--cores", "8")
    study.finish(other)
    assert [record["status"] for record in study.records()] == ["ok"] * 6


def test_text_stays_text(study):
    values = [
        "$(touch pwned)",
        "`touch pwned`; x",
        'it\'s "q"',
        "../..",
        "a\tb",
        "a\nb",
        "a\rb",
        "{n}",
        "-O3",
        "",
        "日本",
    ]
    formulas = ["=1+1", "@SUM(A1)", "-2+cmd|' /c calc'!A0"]
    study.configure(f"""
        sweeps:
          a:
            cases:
              words: "sh -c 'printf %s \\"$1\\" > \\"$2\\"/seen' - {{v}} {{run_dir}}"
              shell: {{shell: 'printf %s "$v" > "$run_dir/seen"'}}
            grid: {{v: {json.dumps(values + formulas)}}}
            repeats: 1
            warmup: 0
    """).measure()
    seen = [path.read_bytes().decode() for path in study.results.glob("points/*/*/*/seen")]
    assert sorted(seen) == sorted((values + formulas) * 2)
    assert [row["v"] for row in study.table(case="shell")] == values + [f"'{formula}" for formula in formulas]
    assert not list(study.folder.rglob("pwned"))


def test_conda(study):
    need("conda, mamba or micromamba", find_tool(os.environ))
    # A channel of one local package, so that the test needs no network.
    study.write("package/bin/only-in-env", "#!/bin/sh\necho answer=42").chmod(0o755)
    index = {"name": "only-in-env", "version": "1", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
    study.write("package/info/index.json", json.dumps(index))
    study.write("package/info/files", "bin/only-in-env\n")
    channel = study.folder.parent / "channel"
    (channel / "noarch").mkdir(parents=True)
    archive = channel / "noarch/only-in-env-1-0.tar.bz2"
    subprocess.run(["tar", "-cjf", archive, "-C", study.folder / "package", "info", "bin"], check=True)
    index |= {"size": archive.stat().st_size, "md5": hashlib.md5(archive.read_bytes()).hexdigest()}
    (channel / "noarch/repodata.json").write_text(json.dumps({"packages": {archive.name: index}}))
    for name, package in (("good", "only-in-env"), ("bad", "no-such-package")):
        study.write(f"envs/{name}.yaml", f"channels: [{channel.as_uri()}, nodefaults]\ndependencies: [{package}]")
    study.environment |= {"CONDA_OFFLINE": "true", "MAMBA_OFFLINE": "true", "CONDA_PKGS_DIRS": str(channel / "cache")}
    study.configure(r"""
        sweeps:
          a: {command: only-in-env, conda: "envs/{env}.yaml", grid: {env: [good, bad]}, metrics: {m: 'answer=(\d+)'}}
    """).run(exits=1)
    assert study.by("env") == {"good": "ok", "bad": "failed"}
    assert study.table(metric="m")[0]["median"] == "42.0"
    assert "no-such-package" in study.report


def test_each_point_gets_its_own_build_setup_and_pattern(study):
    study.write("build.sh", 'echo "echo built=$((n * 2))" > "$build_dir/program"')
    study.configure(r"""
        defaults: {repeats: 2, warmup: 0}
        sweeps:
          a:
            grid: {n: [1, 2]}
            cases:
              build: {build: {shell: sh build.sh}, command: "sh {build_dir}/program", metrics: {v: 'built=(\d)'}}
              setup: {setup: ["export LOADED=$((n * 2))"], command: printenv LOADED, metrics: {v: '^\d$'}}
    """).measure()
    assert [(row["n"], row["min"], row["max"]) for row in study.table(metric="v")] == [
        ("1", "2.0", "2.0"),
        ("2", "4.0", "4.0"),
    ] * 2


def test_a_wrong_pattern_stops_no_other_sweep_that_has_the_same_point(study):
    study.configure("""
        sweeps:
          right: {command: echo v=1, metrics: {v: v=(.)}, metric: tiem}
          wrong: {command: echo v=1, metrics: {v: w=(.)}}
    """).measure(exits=1)
    assert study.by("sweep") == {"right": "ok", "wrong": "failed"}
    assert "No run has reported the metric &#39;tiem&#39;" in study.report


def test_a_run_during_which_the_job_was_suspended_is_done_again(study):
    script = "echo x >> ran; if [ ! -e paused ]; then touch paused; kill -STOP $PPID; sleep 0.2; kill -CONT $PPID; fi"
    study.configure(f"sweeps: {{a: {{shell: '{script}', repeats: 2, warmup: 0}}}}").measure()
    assert [record["status"] for record in study.records()] == ["ok", "ok"]
    assert len(study.lines("ran")) == 3


def test_a_run_is_kept_where_its_script_cannot_be_made(study):
    study.write("broken/sitecustomize.py", "from warpsweep.runner.launch import script; script.script_for = None")
    study.environment["PYTHONPATH"] = str(study.folder / "broken")
    study.configure("sweeps: {a: {command: 'true', repeats: 2, warmup: 0}}").measure()
    assert [(record["status"], record["script"]) for record in study.records()] == [("ok", "")] * 2


def test_only_a_run_that_is_long_enough_has_the_load_of_other_programs():
    loads = []
    for wall_s in (0.01, 0.2):
        with mock.patch.object(telemetry, "time") as clock, mock.patch.object(telemetry, "_cpu_seconds") as cpu:
            clock.monotonic.return_value, cpu.return_value = 0, (5, 1)
            with telemetry.Sampler([], is_alone=True) as sampler:
                clock.monotonic.return_value, cpu.return_value = wall_s, (5 + wall_s, 1)
        sampler.add_to(run := SimpleNamespace(measurements=[]), wall_s)
        loads.append(run.telemetry.other_cpu_load)
    assert loads == [None, pytest.approx(1 / os.cpu_count())]
