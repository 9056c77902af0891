"""Which files of an indexed database a run reads. The names are those that `mmseqs createindex` writes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.tools import need_program

from warpsweep.planning.placement.sites import ThisMachine
from warpsweep.workloads.search.mmseqs import files as mmseqs_files

GIB = 2**30
WHOLE = {"db.idx": 40 * GIB, "db.idx.index": 1, "db.idx.dbtype": 4}
SPLIT = {"db.idx.0": 10 * GIB, "db.idx.1": 30 * GIB, "db.idx.index": 1, "db.idx.dbtype": 4}
PLAIN = {"db": 100, "db.index": 1, "db.dbtype": 4}


def write_sparse(folder, sizes):
    for name, size in sizes.items():
        (folder / name).touch()
        os.truncate(folder / name, size)


@pytest.mark.parametrize("index", [WHOLE, SPLIT, {}])
def test_only_search_reads_an_index(tmp_path, index):
    write_sparse(tmp_path, PLAIN | index)

    def names(with_index):
        return {path.name for path in mmseqs_files.files_read(tmp_path / "db", with_index=with_index)}

    assert names(with_index=False) == PLAIN.keys()
    assert names(with_index=True) == {*(index or PLAIN), "db.dbtype"}


@pytest.mark.parametrize("index", [WHOLE, SPLIT])
@pytest.mark.parametrize(("command", "gib"), [("search", 41), ("ungappedprefilter", 1)])
def test_the_job_asks_for_room_for_what_is_read(study, monkeypatch, index, command, gib):
    write_sparse(study.folder, PLAIN | index)
    place, requests = ThisMachine.place, []
    monkeypatch.setattr(ThisMachine, "place", lambda *given: requests.append(given[1]) or place(*given))
    params = f"{{engine: mmseqs, gpus: 0, target: db, mmseqs_command: {command}}}"
    study.configure(f"sweeps: {{s: {{workload: search, params: {params}}}}}").plan()
    assert [request.files_mib for request in requests] == [gib * 1024]


def test_a_split_index_is_no_part_of_the_revision(study):
    """Stored results were measured without it."""
    write_sparse(study.folder, PLAIN)
    study.configure("sweeps: {s: {workload: search, params: {engine: mmseqs, target: db, mmseqs_command: search}}}")
    before = study.plan().study.sweeps[0].points[0].revision
    write_sparse(study.folder, SPLIT)
    assert study.plan().study.sweeps[0].points[0].revision == before


def test_the_cache_acts_on_a_split_index(tmp_path):
    need_program("mmseqs")
    write_sparse(tmp_path, PLAIN | SPLIT)
    (tmp_path / "db.index").write_text("0\t0\t100\n")
    params = {"engine": "mmseqs", "target": "db", "mmseqs_command": "search", "queries": 1}
    argv = [sys.executable, "-m", "warpsweep.workloads.search", "--gpus=0", json.dumps(params)]
    environment = os.environ | {"WARPSWEEP_RUN_KIND": "prepare"}
    output = subprocess.run(argv, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True).stdout
    inputs = [Path(json.loads(line)["input"]) for line in output.splitlines() if line.startswith('{"input"')]
    assert {path.name for path in inputs if path.parent == tmp_path} == {*SPLIT, "db.dbtype"}
