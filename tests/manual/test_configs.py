"""Every block of YAML in the manual is planned."""

import re
import textwrap

import pytest
import yaml
from support.manual import BLOCK, PAGES, file_name, planner
from support.repositories import repository
from support.study import ROOT

from warpsweep.sdk.reader import from_yaml

BLOCKS = {
    f"{page.relative_to(ROOT)}-{number}": block
    for page in PAGES
    for number, (language, block) in enumerate(BLOCK.findall(page.read_text()), 1)
    if language == "yaml"
}
READERS = {name: block for name, block in BLOCKS.items() if "marks" in yaml.safe_load(block)}
# Its reader comes from the package that its page builds, and test_task_pages.py runs it.
CONFIGS = {
    name: block for name, block in BLOCKS.items() if name not in READERS and file_name(block) != "with-reader.yaml"
}
USERS_FILES = ("images/pytorch-old.sif", "images/pytorch-new.sif", "data/numbers.txt")
USERS_PROGRAM = re.compile(r"command: (?:\./|python )([\w.]+) ")


@pytest.mark.slow
@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_plans(study, monkeypatch, name):
    text = CONFIGS[name]
    if "sweeps" not in (keys := yaml.safe_load(text)):
        words = ["true", *(f"{{{axis}}}" for axis in keys.get("grid", {}))]
        text = f"sweeps:\n  part:\n    command: {' '.join(words)}\n{textwrap.indent(text, '    ')}"
    for file in (*USERS_FILES, *USERS_PROGRAM.findall(text)):
        study.write(file, "# A stand-in for the user's own file.").chmod(0o755)
    if "repo: solver" in text:
        repository(study.folder / "solver", [{"solve.py": ""}] * 16)
    plan = planner(study, monkeypatch)(text)
    assert plan.batches
    assert plan.warnings == []


@pytest.mark.parametrize("name", READERS)
def test_a_reader_reads_a_table(tmp_path, name):
    (tmp_path / "reader.yaml").write_text(READERS[name])
    (tmp_path / "output").write_text("mybench version 1\nbytes time (us)\n4000 2\ndone\n")
    with (tmp_path / "output").open() as output:
        reading = from_yaml(tmp_path / "reader.yaml").read(output)
    assert reading.status == "ok"
