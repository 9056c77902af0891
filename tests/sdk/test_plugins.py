"""Workloads and readers of other packages, installed as pip leaves them."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import tomllib

import pytest
from support.study import ROOT
from support.tools import need

from warpsweep import plugins
from warpsweep.cli.inspect import inspect_files
from warpsweep.errors import InputError

EXAMPLE = ROOT / "examples/plugin"
DD = "100+0 records in\n100+0 records out\n4000000 bytes (4.0 MB, 3.8 MiB) copied, 0.002 s, 2.0 GB/s\n"
LEVELS = "sweeps: {a: {workload: deflate, params: {gpus: 0}}}"
BLOCKS = "sweeps: {a: {command: dd, reader: DD}}"
SEARCH = "sweeps: {a: {workload: search, params: {gpus: 0}}}"


def forget_plugins():
    for registry in (plugins.WORKLOADS, plugins.READERS):
        vars(registry).pop("_entry_points", None)
        registry._loaded.clear()
    plugins._code_of.cache_clear()
    for name in [name for name in sys.modules if name.startswith(("warpsweep_example", "planted"))]:
        del sys.modules[name]
    importlib.invalidate_caches()


class Site:
    def __init__(self, folder):
        self.folder = folder

    def register(self, package, entry_points):
        info = self.folder / f"{package.replace('-', '_')}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        groups = (
            f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in named.items())
            for group, named in entry_points.items()
        )
        (info / "entry_points.txt").write_text("".join(groups))
        forget_plugins()

    def install_example(self):
        shutil.copytree(EXAMPLE / "warpsweep_example", self.folder / "warpsweep_example")
        self.register(
            "warpsweep-example", tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
        )

    def add_to_path_of(self, study):
        paths = [str(self.folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        study.environment["PYTHONPATH"] = os.pathsep.join(paths)

    def plant(self, group, name, source):
        (self.folder / "planted.py").write_text(source)
        self.register("planted", {f"warpsweep.{group}": {name: "planted:THING"}})


@pytest.fixture
def site(tmp_path, monkeypatch):
    (folder := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(folder)
    yield Site(folder)
    forget_plugins()


def revision(study, config):
    (record,) = study.configure(config).plan().records.values()
    return record.revision


def test_the_example_runs(site, study):
    site.install_example()
    site.add_to_path_of(study)
    study.configure((EXAMPLE / "config.yaml").read_text().replace("repeats: 3", "repeats: 1, warmup: 0")).run()
    ratios = {row["level"]: float(row["median"]) for row in study.table(metric="ratio")}
    # Four equally likely letters hold 2 bits each.
    assert 3 < ratios["1"] < ratios["9"] < 4
    assert [(row["status"], row["unit"]) for row in study.table(metric="gb_per_s")] == [("ok", "GB/s")] * 2


def test_the_manual_shows_the_example_as_it_is():
    shown = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/plugins.md").read_text(), re.DOTALL)
    assert shown == [(EXAMPLE / "warpsweep_example/deflate.py").read_text()]


@pytest.mark.parametrize("config", [LEVELS, BLOCKS])
def test_the_revision_follows_the_packages_code_and_not_its_place(site, study, config, monkeypatch, tmp_path):
    site.install_example()
    first = revision(study, config)
    moved = shutil.move(site.folder, tmp_path / "elsewhere")
    monkeypatch.syspath_prepend(moved)
    (moved / "warpsweep_example/.dd.py.swp").write_text("An editor's.")
    forget_plugins()
    assert revision(study, config) == first
    (moved / "warpsweep_example/kernel.cu").write_text("// New.")
    forget_plugins()
    assert revision(study, config) != first


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent_package", "No module named 'absent_package'"),
        ("raise SystemExit('no GPU')", "no GPU"),
        ("", "no attribute 'THING'"),
        ("THING = 3", "must name a warpsweep.sdk.Workload"),
        ("from warpsweep import sdk\nTHING = sdk.Workload(1, dict, str)", "must be a dataclass"),
    ],
)
def test_a_broken_workload_is_an_error_only_where_it_is_named(site, study, source, cause):
    site.plant("workloads", "mine", source)
    assert revision(study, SEARCH)
    with pytest.raises(InputError, match="unknown key 'speed'"):
        revision(study, "sweeps: {a: {command: ls, speed: 1}}")
    with pytest.raises(InputError, match=f"line 2.*'mine' .planted:THING, of the package planted.*{cause}"):
        revision(study, "sweeps:\n  a: {workload: mine}")


def test_a_name_that_two_packages_register_is_an_error_only_where_it_is_used(site, study):
    site.plant("readers", "HPL", "THING = print")
    assert revision(study, "sweeps: {a: {command: ls, reader: hpcg}}")
    with pytest.raises(InputError, match=r"line 2.*'hpl' is registered by planted and warpsweep"):
        revision(study, "sweeps:\n  a: {command: ls, reader: hpl}")


def test_a_checkout_ignores_the_entry_points_of_an_older_install(site):
    site.register("warpsweep", {"warpsweep.workloads": {"gone": "warpsweep.workloads.gone:WORKLOAD"}})
    folders = sorted(path.parent.name for path in (ROOT / "src/warpsweep/workloads").glob("*/__main__.py"))
    assert [workload.name for workload in plugins.WORKLOADS.usable()] == plugins.WORKLOADS.names() == folders
    assert [reader.name for reader in plugins.READERS.usable()] == plugins.READERS.names()


def test_inspect_tries_registered_readers_and_names_broken_ones(site, tmp_path, capsys):
    site.install_example()
    site.plant("readers", "mine", "import absent_package")
    (log := tmp_path / "log").write_text(DD)
    inspect_files([log], as_json=True)
    assert json.loads(capsys.readouterr().out) == {
        "kind": "dd",
        "status": "ok",
        "metrics": {"gb_per_s": 2, "copy_s": 0.002},
    }
    log.write_text("Nothing.")
    with pytest.raises(InputError, match=r"output of .*\bdd\b.*cannot be loaded.*: mine"):
        inspect_files([log], as_json=True)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("{'rate': 1}", "must return a Reading"),
        ("Reading('ok')", "has measurements if it is ok"),
        ("Reading('ok', measurements=[measured('rate', float('nan'))])", "finite"),
        ("Reading('ok', measurements=[measured('wall_s', 1)])", "wall_s is reserved"),
        ("Reading('ok', measurements=[measured('rate', 1), measured('rate', 2)])", "rate twice"),
    ],
)
def test_a_faulty_reader_gives_a_cause_and_no_number(site, result, cause):
    site.plant("readers", "mine", f"from warpsweep.sdk.reader import *\nTHING = lambda text: {result}")
    reading = plugins.read_with(plugins.READERS.get("mine"), None)
    assert (reading.status, reading.metrics) == ("failed", {})
    assert cause in reading.reason


def test_the_sdk_imports_nothing_heavy():
    code = "import sys, warpsweep.sdk; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "numpy", "psutil", "yaml", "importlib.metadata"} & set(loaded)


def test_a_point_with_cpus_is_prepared_in_a_fork_that_has_all_cpus(site, study):
    need("two CPUs", len(os.sched_getaffinity(0)) > 1)
    source = """
        import dataclasses, os
        from warpsweep import sdk

        Params = dataclasses.make_dataclass("Params", [])
        THING = sdk.Workload(1, Params, lambda _: "n", preload=lambda _: ("json",), has_check_run=False)

        if __name__ == "__main__":
            with open(os.environ["SEEN"], "a") as seen:
                print(sdk.run_kind(), sdk.is_fork(), len(os.sched_getaffinity(0)), file=seen)
            sdk.report_metric("n", 1, "", "higher")
    """
    site.plant("workloads", "own", textwrap.dedent(source))
    site.add_to_path_of(study)
    study.environment["SEEN"] = str(seen := site.folder.parent / "seen")
    study.configure("sweeps: {a: {workload: own, params: {gpus: 0, cpus: 1}, repeats: 1, warmup: 0}}").run()
    assert seen.read_text().splitlines() == [f"prepare True {len(os.sched_getaffinity(0))}", "timed True 1"]
