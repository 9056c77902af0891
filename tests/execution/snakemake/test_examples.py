"""What the project ships for users to run: the configs, the image's targets and the Snakefile."""

import re
import shlex
import shutil
import subprocess
import tomllib

import pytest
from support.manual import planner
from support.study import ROOT
from support.tools import need_program

from warpsweep.config.file import load_config
from warpsweep.metrics.patterns import match_last

EXAMPLES = ROOT / "config/examples"


@pytest.fixture
def plan_all(study, monkeypatch):
    return planner(study, monkeypatch)


@pytest.mark.parametrize(
    "path", [ROOT / "config/config.yaml", *sorted(EXAMPLES.glob("*.yaml"))], ids=lambda path: path.name
)
def test_every_config_plans(plan_all, path):
    plan = plan_all(path.read_text())
    assert plan.batches
    assert plan.warnings == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "metric", "count"),
    [("table", "gb_per_s", 10), ("json-file", "time_s", 10), ("training", "samples_per_s", 2)],
)
def test_the_examples_of_reading_results_run(study, name, metric, count):
    shutil.copytree(ROOT / "scripts", study.folder / "scripts")
    study.environment["GLOO_SOCKET_IFNAME"] = "lo"
    text = re.sub(r"repeats: \d", "repeats: 1\n    warmup: 0", (EXAMPLES / f"{name}.yaml").read_text())
    study.configure(text.replace("[64, 256]", "[64]")).measure()
    assert [float(row["median"]) > 0 for row in study.table(metric=metric)] == [True] * count


def test_the_fleet_measures_each_gpu_and_its_commented_keys_work(plan_all):
    text, count = re.subn(r"# (?=prices:|node:|overrides:)", "", (EXAMPLES / "fleet.yaml").read_text())
    study = plan_all(text).study
    assert (count, list(study.prices)) == (3, ["h100", "h200"])
    for sweep in study.sweeps:
        assert {point.params["gpu_index"] for point in sweep.points} == {0, 1, 2, 3}
        assert all("node" in point.params and not point.skip_reason for point in sweep.points)
    assert sum(bool(point.expect) for sweep in study.sweeps for point in sweep.points) == 4


def test_the_pattern_for_fbgemm_takes_the_backward_time_and_not_the_tables():
    sweep = load_config(EXAMPLES / "own-programs.yaml").config.sweeps["fbgemm-segment-length"]
    line = "INFO:root:{}, B: 512, E: 100000, T: 32, D: 256, L: 20, BW:  900.10 GB/s, T: {}us\n"
    output = line.format("Backward", 2468) + line.format("Forward", 135)
    assert match_last(sweep.metrics["backward_us"].pattern, output).value == 2468


def test_the_container_targets_command_lines(study):
    study.write("bin/apptainer", '#!/bin/sh\nprintf "%s\\n" "$@" > asked\n').chmod(0o755)
    environment = {"PATH": f"{study.folder}/bin:{study.environment['PATH']}"}

    def make(*words):
        words = [need_program("make"), "--file", ROOT / "Makefile", *words]
        return subprocess.run(words, cwd=study.folder, env=environment, capture_output=True, text=True)

    for given, built in (("none", 12), ("13", 13)):
        make("container-build", f"CUDA={given}")
        assert study.lines("asked") == shlex.split(
            f"build --force --build-arg CUDA={built} warpsweep.sif envs/warpsweep.def"
        )
    assert "Run make container-build first" in make("container-run").stderr
    study.write("warpsweep.sif", "")
    make("container-run", "ARGS=my.yaml")
    assert study.lines("asked") == ["run", "--nv", "--bind", str(study.folder), "warpsweep.sif", "run", "my.yaml"]


def test_the_image_gets_all_that_a_wheel_is_built_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    bundled = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    copied = re.findall(r"^ +(\S+) /opt/source/\1$", (ROOT / "envs/warpsweep.def").read_text(), re.MULTILINE)
    assert set(copied) == {"pyproject.toml", project["project"]["readme"], "LICENSE", "src", *bundled}


def test_snakemakes_lint_finds_nothing(study):
    assert "good condition" in study.snakemake("--lint", "--snakefile", ROOT / "Snakefile")


@pytest.mark.slow
def test_in_a_conda_environment_the_rules_call_no_conda_unasked(study):
    (study.folder / "prefix/conda-meta").mkdir(parents=True)
    study.write("bin/conda", "#!/bin/sh\nexit 1\n").chmod(0o755)
    study.environment["PATH"] = f"{study.folder}/bin:{study.environment['PATH']}"
    snakefile = study.folder / "Snakefile"
    snakefile.write_text(f"{snakefile.read_text()}\nsys.prefix = {str(study.folder / 'prefix')!r}\n")
    study.configure("sweeps: {a: {command: 'true', repeats: 1}}").run()
    assert [record["status"] for record in study.records()] == ["ok"]
