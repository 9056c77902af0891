import gzip
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from snakemake.common.configfile import load_configfile
from support.manual import follow, script_of
from support.study import ROOT
from support.tools import need_program

from warpsweep.config import document
from warpsweep.config.file import parse_config
from warpsweep.errors import InputError
from warpsweep.execution.snakemake.module_config import COMPUTED, config_text


def deploy(study, tmp_path):
    """The real snakedeploy, from a local repository that git puts in the place of GitHub's."""
    hosted = tmp_path / "github/lab/warpsweep"
    for folder in ("workflow", "config", "profiles"):
        shutil.copytree(ROOT / folder, hosted / folder)
    settings = study.write(
        "gitconfig",
        f"""
        [user]
        name = test
        email = test@localhost
        [safe]
        directory = *
        [url "{hosted.parents[1].as_uri()}/"]
        insteadOf = https://github.com/
        """,
    )
    study.environment.pop("GITHUB_TOKEN", None)
    study.environment |= {
        "GIT_CONFIG_GLOBAL": str(settings),
        "GIT_ALLOW_PROTOCOL": "file",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    for words in ("init --initial-branch=main", "add .", "commit --message=workflow"):
        subprocess.run(["git", *words.split()], cwd=hosted, env=study.environment, check=True)
    (study.folder / "Snakefile").unlink()
    command = [need_program("snakedeploy"), "deploy-workflow", hosted.as_uri(), ".", "--branch", "main"]
    subprocess.run([*study.as_user(), *command], cwd=study.folder, env=study.environment, check=True)


def follow_the_page(study, options):
    follow(study, script_of("snakemake.md").replace("--cores 1", options))
    assert study.by("level", "runs") == {"1": "5", "9": "5"}
    packed, (best,) = (study.folder / "numbers.gz").read_bytes(), study.table("sweeps/pack/best.tsv")
    assert gzip.decompress(packed) == (study.folder / "data/numbers.txt").read_bytes()
    # The header's ninth byte tells the fastest level from the best.
    assert {4: "1", 2: "9"}[packed[8]] == best["level"]


@pytest.mark.slow
def test_the_documented_workflow_and_its_snakemake_report(study):
    follow_the_page(study, "--cores 1")
    study.snakemake("--report", "report.zip")
    with zipfile.ZipFile(study.folder / "report.zip") as archive:
        held = {archive.read(name) for name in archive.namelist()}
    plots = list(study.results.glob("sweeps/pack/*.svg"))
    assert plots
    assert all(path.read_bytes() in held for path in (study.results / "report.html", *plots))


@pytest.mark.cluster
def test_the_documented_workflow_under_slurm(study, slurm_for_rules):
    follow_the_page(study, "--profile slurm")
    assert [job["JobState"] for job in slurm_for_rules.jobs()] == ["COMPLETED"] * 2


@pytest.mark.slow
def test_a_deployed_workflow_keeps_values_as_typed_and_runs_the_users_handlers(study, tmp_path):
    deploy(study, tmp_path)
    handlers = "".join(
        f"{name}:\n    shell('echo {name} >> handled')\n" for name in ("onstart", "onsuccess", "onerror")
    )
    study.write("workflow/Snakefile", (study.folder / "workflow/Snakefile").read_text() + handlers)
    study.configure("""
        sweeps:
          a: {shell: 'echo $mode >> ran; false', params: {mode: OFF}, repeats: 1, warmup: 0}
          b: {shell: echo b >> ran}
    """)
    study.run("--config", "sweeps=a", exits=1)
    assert (study.lines("ran"), study.lines("handled")) == (["OFF"], ["onstart", "onerror"])


@pytest.mark.cluster
def test_a_deployed_workflow_under_slurm(study, slurm, tmp_path):
    deploy(study, tmp_path)
    study.configure("sweeps: {a: {command: 'true', params: {gpus: 0}, repeats: 2}}")
    study.snakemake("--profile", "profiles/slurm")
    assert study.by("status", "runs") == {"ok": "2"}
    assert [job["JobState"] for job in slurm.jobs()] == ["COMPLETED"]


def test_a_section_of_a_users_config_keeps_its_lines(tmp_path):
    (path := tmp_path / "own.yaml").write_text(
        "samples: [a]\nbench:\n  results: out\n  sweeps:\n    a:\n      repeets: 3\nmore: 1\n"
    )
    with pytest.raises(InputError, match=r"own\.yaml, line 6: .*repeets"):
        parse_config(*config_text(load_configfile(str(path))["bench"], [path], ["results"]))


def test_a_changed_config_keeps_the_spelling_of_what_came_from_a_file(tmp_path):
    (path := tmp_path / "own.yaml").write_text(
        "sweeps: {a: {params: {v: 1.10, n: 010, s: '7'}, grid: {m: [ON, 1:30]}}}"
    )
    given = load_configfile(str(path))
    given["sweeps"]["a"]["params"] |= {"file": Path("a: b"), "text": "010", "size": 2}
    where, text = config_text(given, [path], [])
    sweep = document.parse(text)["sweeps"]["a"]
    assert where == COMPUTED
    assert sweep == {
        "params": {"v": "1.10", "n": "010", "s": "7", "file": "a: b", "text": "010", "size": "2"},
        "grid": {"m": ["ON", "1:30"]},
    }
    assert [sweep["params"][name].quoted for name in ("n", "s", "text", "size")] == [False, True, True, False]
