import json
import os
import pty
import select
import subprocess
import sys
from importlib import import_module

import pytest
from support.study import ROOT

from warpsweep.cli import main


@pytest.mark.parametrize("command", [("warpsweep", "plan"), ("warpsweep", "run"), ("snakemake", "--cores", "1")])
def test_a_wrong_config_exits_2_with_its_line(study, command):
    study.configure("sweeps:\n  a:\n    comand: touch ran")
    output = study.finish(study.start(*command), exits=2)
    assert "config/config.yaml, line 3: unknown key 'comand'. Did you mean 'command'?" in output
    assert not (study.folder / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status"], "holds no results"),
        (["plan", "absent.yaml"], "cannot read the config absent.yaml"),
        (["run", "--profile", "pbs"], "there is no 'pbs'"),
        (["run", "--", "--config", "repeats=3"], "--config has no key 'repeats'"),
        (["run", "--config", "s.yaml"], "To name the study's config: warpsweep run s.yaml"),
        (["run", "--results", "a{b}"], "cannot hold braces"),
        (["init", "."], "exists already"),
    ],
)
def test_a_wrong_call_exits_2(study, arguments, message):
    assert message in study.warpsweep(*arguments, exits=2)


def test_plan_changes_nothing(study):
    study.configure("sweeps: {a: {command: 'echo {n}', grid: {n: [1k, ON]}}}")
    before = sorted(study.folder.rglob("*"))
    points = json.loads(study.warpsweep("plan", "--json"))["points"]
    assert [(point["sweep"], point["params"]) for point in points] == [("a", {"n": 1000}), ("a", {"n": "ON"})]
    assert "2 points  16 runs" in study.warpsweep("plan")
    assert sorted(study.folder.rglob("*")) == before


def test_run_reads_a_config_that_snakemakes_own_yaml_cannot(study):
    study.write("wide.yaml", "").write_text(
        "sweeps: {a: {command: 'echo {v}', params: {v: OFF}, repeats: 1}}", "utf-16"
    )
    study.warpsweep("run", "wide.yaml", "--", "--cores", "2")
    assert study.by("v") == {"OFF": "ok"}


@pytest.mark.parametrize(
    ("typed", "passed"),
    [
        ("s.yaml --config retry=all", "--config retry=all"),
        ("--config retry=all --forceall s.yaml -n", "--forceall --dry-run --config retry=all"),
        ("s.yaml --config retry=all -- --config sweeps=a --cores 2", "--config retry=all sweeps=a --cores 2"),
    ],
)
def test_the_flags_that_reports_advise_work_as_typed(monkeypatch, typed, passed):
    calls = []
    monkeypatch.setattr(
        import_module("warpsweep.cli.run"), "become_snakemake", lambda *arguments: calls.append(arguments)
    )
    monkeypatch.setattr(sys, "argv", ["warpsweep", "run", *typed.split()])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert [(str(config), extra) for config, *_, extra in calls] == [("s.yaml", passed.split())]


def test_init_makes_a_study_with_the_shipped_config(study):
    study.warpsweep("init", "new")
    study.folder /= "new"
    assert (study.folder / "slurm/config.yaml").is_file()
    assert "checkpoint measure" in study.run("-n")


def test_without_warpsweep_the_snakefile_says_what_to_type(study):
    study.write("hidden/sitecustomize.py", "import sys; sys.modules['warpsweep'] = None")
    study.environment["PYTHONPATH"] = str(study.folder / "hidden")
    assert "make setup && source .venv/bin/activate" in study.run("-n", "--snakefile", ROOT / "Snakefile", exits=1)


def test_a_terminal_shows_live_progress(study):
    study.configure("sweeps: {slow: {command: sleep 0.5, repeats: 6}}")
    reader, terminal = pty.openpty()
    environment = study.environment | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(
        [sys.executable, "-m", "warpsweep", "run"], cwd=study.folder, env=environment, stderr=terminal
    ):
        shown = b""
        while b"of 7 runs; now slow" not in shown:
            assert select.select([reader], [], [], 60)[0], shown
            shown += os.read(reader, 4096)
    assert b"\r\x1b[2K" in shown
    os.close(reader)
    os.close(terminal)


def test_a_local_run_does_not_wait_for_slurms_controller(study):
    for name in ("sinfo", "squeue", "scontrol"):
        study.write(f"bin/{name}", '#!/bin/sh\n[ "$SLURM_CONF" = /dev/null ] || touch asked\nexit 1\n').chmod(0o755)
    study.environment |= {"PATH": f"{study.folder}/bin:{study.environment['PATH']}", "SLURM_CONF": "site.conf"}
    study.configure("sweeps: {a: {shell: 'echo $SLURM_CONF', repeats: 1, warmup: 0}}").warpsweep("run")
    assert not (study.folder / "asked").exists()
    assert study.logs() == ["site.conf\n"]
