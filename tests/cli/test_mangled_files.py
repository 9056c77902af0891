"""Each reader, called as a user calls it, on damaged files. `HYPOTHESIS_PROFILE=long` makes this a fuzzer."""

import gzip
import json
import os
import random
from contextlib import contextmanager

import pytest
from hypothesis import settings
from support.exports import ADD, COLUMNS, MEMCPY, SYNC, WAITALL, A, B, write_export
from support.mangling import mangle_database, mangled
from support.models import described, write_raw

from warpsweep.cli.inspect import inspect_files
from warpsweep.cli.nvprobe import print_imported
from warpsweep.errors import InputError

LOGS = {
    "hpl": "T/V    N NB P Q\nWR11C2R4  2000  128  2  2  1.50  6.5e+00\n||Ax-b||_oo/(eps*N)= 0.0031 ...... PASSED\n",
    "hpcg": "HPCG-Benchmark\nFinal Summary::HPCG result is VALID with a GFLOP/s rating of=12.75\n",
    "loadgen": "MLPerf Results Summary\nScenario : Offline\nSamples per second: 51.5\nResult is : VALID\n",
    "mllog": ':::MLL 1.5 run_start: {}\n:::MLLOG {"key": "run_stop", "time_ms": 6350, "metadata": {}}\n',
    "ncu": '"ID","Process ID","Kernel Name","Metric Name","Metric Unit","Metric Value"\n'
    '"0","7","sum","Duration","us","31.87"\n"0","7","sum","Achieved Occupancy","%","80.5"\n',
}
HEADER, DATA_BYTES = described({"a": ("F32", (4, 4)), "b": ("F4", (2, 2)), "c": ("F16", (0, 3))})
PROTEINS = b";remark\n>sp|P1 one\nMKWVTFISLLFLFSSAYS\nRGVFRRDAHK*\n>b 2\nmkwleq-..12\n"
NVPROBE = b"""\
slurm: {partition: p, time_limit: 2:00:00, exclude: "gpu[03-04]", extra_args: [--exclusive]}
environment: {NCCL_DEBUG: OFF}
batch_sizes: [1]
benchmarks:
  - {name: custom, params: {kernels: [matmul], matrix_sizes: [512]}}
  - {name: burn, params: {duration_sec: 60}}
"""
AMOUNTS = b"""\
sweeps:
  a:
    command: echo {n}
    timeout: 1-01:00:00
    params: {memory: 4GiB, node: "a[1-2]"}
    grid: {n: {from: 1, to: 2, times: 2}}
    metrics: {m: 'a(.{1,3})'}
"""
TRACE = {
    "kernels": [(1, 4, 0, A, ADD), (2, 3, 1, B, ADD)],
    "graphs": [(5, 6, 0, A)],
    "copies": [(3, 5, 0, A, 100, 1)],
    "memsets": [(6, 7, 0, A, 100)],
    "calls": [(0, 2, A, MEMCPY, 0), (2, 8, A, SYNC, 0)],
    "nvtx": [(0, 9, A, 59, 0, "step", None)],
    "waits": [(7, 8, A, WAITALL), (6, 8, B, WAITALL)],
    "ranks": [(A, 0), (B, 1)],
    "cards": [(0, 0, "H100")],
    "ordinals": [(0, 0, 10)],
}


def chances():
    return (random.Random(seed) for seed in range(settings().max_examples // 3))


@contextmanager
def read_or_refused_legibly():
    try:
        yield
    except InputError as error:
        message = str(error)
    else:
        return
    assert len(message) <= 2000
    assert message.isprintable()
    assert not any(pythons in message for pythons in ("codec", "integer string conversion"))


def inspect(path, capsys):
    with read_or_refused_legibly():
        inspect_files([path], as_json=False)
    assert capsys.readouterr().out.replace("\n", "").isprintable()
    with read_or_refused_legibly():
        inspect_files([path], as_json=True)
    json.loads(capsys.readouterr().out or "{}", parse_constant=pytest.fail)


def plan(study, **sweep):
    study.configure(json.dumps({"sweeps": {"a": sweep}})).plan()


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_or_a_table(tmp_path, capsys, kind):
    (tmp_path / "file").write_text(LOGS[kind])
    inspect_files([tmp_path / "file"], as_json=False)
    assert f"{kind}, ok" in capsys.readouterr().out
    for chance in chances():
        (tmp_path / "file").write_bytes(mangled(LOGS[kind].encode(), chance))
        inspect(tmp_path / "file", capsys)


def test_an_nsys_export(tmp_path, capsys):
    path = write_export(tmp_path, **TRACE)
    sound = path.read_bytes()
    for chance in chances():
        path.write_bytes(sound)
        mangle_database(path, chance, ["StringIds", *(table for table, _ in COLUMNS.values())])
        inspect(path, capsys)
    path.write_bytes(sound.replace(b"CREATE TABLE MPI_RANKS", b"CREATE T\xe1BLE MPI_RANKS"))
    with pytest.raises(InputError, match="its list of tables is unreadable"):
        inspect_files([path], as_json=False)


def test_a_safetensors_header(study):
    for number, chance in enumerate(chances()):
        header = mangled(json.dumps(HEADER).encode(), chance)
        # A new name each time: planning checks a model once.
        path = study.folder / f"{number}.safetensors"
        path.write_bytes(len(header).to_bytes(8, "little") + header + bytes(DATA_BYTES))
        with read_or_refused_legibly():
            plan(study, workload="load", params={"file": str(path)})
        path.unlink()


def test_an_index_of_shards(study):
    write_raw(study.folder / "m.safetensors", HEADER, DATA_BYTES)
    index = json.dumps({"weight_map": dict.fromkeys(HEADER, "m.safetensors")}).encode()
    for number, chance in enumerate(chances()):
        (path := study.folder / f"{number}.json").write_bytes(mangled(index, chance))
        with read_or_refused_legibly():
            plan(study, workload="load", params={"file": str(path)})


def test_fasta(study):
    forms = (PROTEINS, gzip.compress(PROTEINS, mtime=0), PROTEINS.decode().encode("utf-16"))
    for chance in chances():
        (study.folder / "p.fasta").write_bytes(mangled(chance.choice(forms), chance))
        with read_or_refused_legibly():
            plan(study, workload="search", params={"target": "p.fasta"})


def test_a_host_list(study):
    for chance in chances():
        hosts = mangled(b"gpu[08-10,12],login,r[1-2]n[3]", chance).decode(errors="replace")
        with read_or_refused_legibly():
            plan(study, command="true", params={"node": hosts})


def test_a_config_of_nvprobe_is_refused_or_gives_one_that_plans(study, capsys):
    for chance in chances():
        (path := study.folder / "nvprobe.yaml").write_bytes(mangled(NVPROBE, chance))
        with read_or_refused_legibly():
            print_imported(path)
        if config := capsys.readouterr().out:
            study.configure(config).plan()


@pytest.mark.filterwarnings("ignore:Possible nested set")
def test_a_config(study):
    for chance in chances():
        study.write("config/config.yaml", "").write_bytes(mangled(AMOUNTS, chance))
        with read_or_refused_legibly():
            study.plan()


@pytest.mark.parametrize(
    ("sweep", "cause"),
    [
        ({"command": "true", "timeout": "9" * 400 + ":00:00"}, "too long for a size or a time"),
        ({"command": "true", "params": {"memory": "9" * 5000 + "GiB"}}, "too long for a size or a time"),
        ({"workload": "memtest", "params": {"size": "9" * 5000 + "GiB"}}, "too long for a size or a time"),
        ({"workload": "burn", "params": {"duration": "9" * 400 + ":00:00"}}, "too large"),
        ({"command": "true", "metrics": {"m": "(" * 5000}}, "nested too deeply"),
        ({"command": "true", "params": {"node": "," * 10**6}}, "is not a node"),
        ({"command": "true", "params": {"node": "a" + "[1-9999]" * 10**5}}, "10,000 nodes at most"),
        ({"command": "true", "params": {"node": "a" * 10**6 + "[1-9999]"}}, "253 characters at most"),
        ({"workload": "load", "params": {"file": "many.safetensors"}}, "has 100,000 dimensions"),
        ({"workload": "load", "params": {"file": "long.json"}}, "File name too long"),
        ({"workload": "search", "params": {"target": "pipe"}}, "there is no file pipe"),
    ],
    ids=range(11),
)
def test_what_is_absurdly_large_or_endless_is_refused_with_its_line(study, sweep, cause):
    os.mkfifo(study.folder / "pipe")
    write_raw(study.folder / "many.safetensors", {"a": HEADER["a"] | {"shape": [2**62] * 10**5}}, 0)
    study.write("long.json", json.dumps({"weight_map": {"a": "m" * 5000}}))
    with pytest.raises(InputError, match=f"line 1: .*{cause}"):
        plan(study, **sweep)


def test_a_small_file_of_nvprobe_cannot_ask_for_a_huge_config(study):
    path = study.write("n.yaml", f"environment: {{V: {'x' * 10**6}}}\nbenchmarks: [{'{name: burn}, ' * 100}]")
    with pytest.raises(InputError, match="above the limit of 1 MiB"):
        print_imported(path)
