"""The manual's pages, the blocks of code in them, and how a reader uses those."""

import gzip
import re
import shutil
import sys
from pathlib import Path

from support.repositories import repository
from support.study import ROOT
from warpsweep.config.file import load_config
from warpsweep.hardware import selection
from warpsweep.hardware.inventory import Gpu, Inventory
from warpsweep.planning.placement import sites

PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "config/README.md", "results/README.md")),
    *sorted((ROOT / "docs").rglob("*.md")),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text())


def file_name(block):
    """The name in a block's first line, which tells the reader to save it."""
    found = re.match(r"# (Snakefile|\S+\.\w+)\n", block)
    return found and found[1]


def script_of(name, skipping=()):
    """What a reader of the page types: it saves each named block, and runs each block of shell commands."""
    sections = re.split(r"^(?=## )", (ROOT / "docs" / name).read_text(), flags=re.MULTILINE)
    kept = [section for section in sections if section.splitlines()[0].removeprefix("## ") not in skipping]
    assert len(kept) == len(sections) - len(skipping)
    steps = []
    for language, block in BLOCK.findall("".join(kept)):
        if language == "sh":
            steps.append(block)
        elif path := file_name(block):
            steps.append(f"mkdir -p $(dirname {path})\ncat > {path} <<'END_OF_FILE'\n{block}END_OF_FILE\n")
    return "".join(steps)


def follow(study, script):
    """Runs the script in the study's folder, and returns all that it printed."""
    study.environment["PATH"] = f"{Path(sys.executable).parent}:{study.environment['PATH']}"
    process = study.start_program("bash", "-ec", script)
    output, _ = process.communicate(timeout=900)
    assert process.returncode == 0, output
    return output


def planner(study, monkeypatch):
    """A function that plans every sweep of a config, enabled or not, for a machine with four GPUs."""
    inventory = Inventory(gpus=[Gpu(index=index, model="NVIDIA H100", uuid=f"GPU-{index}") for index in range(4)])
    monkeypatch.setattr(sites, "read_inventory", lambda: inventory)
    monkeypatch.setattr(sites, "_missing_packages", lambda _: None)
    monkeypatch.setattr(selection, "usable_cpus", lambda: list(range(64)))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    shutil.copytree(ROOT / "scripts", study.folder / "scripts")

    def plan(text):
        if "../solver" in text:
            repository(study.folder.parent / "solver", [{}] * 21)
        for name in re.findall(r"\b(?:model|fbgemm)/[\w.]+", text):
            study.write(name, "A stand-in for the user's own file.")
        for name in re.findall(r"(?:query|target): ([\w./-]+)", text):
            study.write(name, "").write_bytes(gzip.compress(b">protein\nMKV\n"))
        return study.plan(sweeps=list(load_config(study.write("config/config.yaml", text)).config.sweeps))

    return plan
