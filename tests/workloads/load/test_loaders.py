import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from ctypes import CFUNCTYPE, c_int, c_size_t, c_void_p, memmove
from importlib import metadata
from itertools import count, pairwise
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest
import torch
from support.models import awkward_tensors, write_model, write_shards
from support.tools import need

from warpsweep.runner.observers.page_cache import control
from warpsweep.sdk import InputError, SkippedError, WrongAnswerError
from warpsweep.sdk.machine import device_read_bytes
from warpsweep.workloads.load import LOADERS, Params, generated, loaders, model, preparation
from warpsweep.workloads.load.check import check
from warpsweep.workloads.load.direct import DirectReads
from warpsweep.workloads.load.header import read_header
from warpsweep.workloads.load.loaders import pinned
from warpsweep.workloads.load.loaders.base import as_bytes
from warpsweep.workloads.load.loaders.layout import Layout


def load(found, devices=1, **params):
    loader = loaders.start(Params(**{"threads": 2} | params), ["cpu"] * devices, found.shards)
    return loader.load(model.spread(found, devices))


def need_loader(name):
    if package := LOADERS[name].requirement and LOADERS[name].package:
        need(package, importlib.util.find_spec(package))


@pytest.fixture
def awkward(tmp_path, request):
    # The pread of safetensors 0.8 cannot load F4.
    left_out = "F4" if "pread" in request.node.name else None
    tensors = {name: entry for name, entry in awkward_tensors().items() if entry[0] != left_out}
    return write_model(tmp_path / "awkward.safetensors", tensors)


def assert_as_in_the_file(tensors, path):
    raw, entries = path.read_bytes(), read_header(path)
    assert tensors.keys() == {entry.name for entry in entries}
    for entry in entries:
        assert as_bytes(tensors[entry.name]).numpy().tobytes() == raw[entry.offset : entry.offset + entry.size]
    check(tensors, model.Model([path]))


@pytest.mark.parametrize("devices", [1, 3])
@pytest.mark.parametrize("backend", ["mmap", "pread"])
def test_safetensors_loaders_give_tensors_that_no_longer_depend_on_the_file(awkward, backend, devices):
    tensors = load(model.Model([awkward]), devices, loader=backend)
    assert_as_in_the_file(tensors, awkward)
    before = tensors["größe"].clone().view(torch.int32)
    with awkward.open("r+b") as file:
        file.write(bytes(awkward.stat().st_size))
    assert torch.equal(tensors["größe"].view(torch.int32), before)


class StandInFile:
    """kvikio needs NVIDIA's driver. This reads late, as its threads may."""

    def __init__(self, path):
        self.file = path.open("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()

    def pread(self, target, file_offset):
        return SimpleNamespace(get=lambda: os.preadv(self.file.fileno(), [target], file_offset))


@pytest.fixture
def stand_in_for_kvikio(monkeypatch):
    for name in ("kvikio", "kvikio.cufile_driver", "kvikio.defaults"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    vars(sys.modules["kvikio"]).update(CuFile=StandInFile, SummaryMonitor=object)
    monkeypatch.setattr(os, "environ", dict(os.environ))


class StandInDriver:
    """Copies into host memory, and only when an event is asked for a second time, as a slow GPU would."""

    def __init__(self):
        self.copies, self.asked, self.error, self.failure = {}, set(), 0, 0
        self.handles = count(1)
        self.cuMemcpyHtoDAsync_v2 = CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_void_p)(self.copy)
        self.cuEventRecord = CFUNCTYPE(c_int, c_void_p, c_void_p)(self.record)
        self.cuEventQuery = CFUNCTYPE(c_int, c_void_p)(self.query)
        self.cuStreamCreate = self.cuEventCreate = self.create

    def __getattr__(self, _):
        return lambda *_: self.failure

    def create(self, handle, _):
        handle._obj.value = next(self.handles)
        return 0

    def copy(self, target, source, size, stream):
        self.copies[stream] = target, source, size
        self.failure = self.error
        return self.error

    def record(self, event, stream):
        self.copies[event] = self.copies.pop(stream)
        return 0

    def query(self, event):
        if event not in self.asked:
            self.asked.add(event)
            return 600
        self.asked.remove(event)
        memmove(*self.copies.pop(event))
        return 0


@pytest.fixture(scope="module")
def cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def driver(monkeypatch, cache_folder):
    monkeypatch.setenv("WARPSWEEP_CACHE_DIR", str(cache_folder))
    monkeypatch.setattr(pinned, "cuda_driver", lambda: driver)
    return (driver := StandInDriver())


@pytest.mark.parametrize("devices", [1, 3])
@pytest.mark.parametrize("name", ["mmap", "pread", "kvikio", "pinned", "fastsafetensors", "runai"])
def test_the_index_decides_between_two_copies_of_a_tensor(tmp_path, stand_in_for_kvikio, name, devices):
    need_loader(name)
    base = write_model(tmp_path / "base.safetensors", dict.fromkeys("abc", ("F32", (64,))))
    patch = write_model(tmp_path / "patch.safetensors", {"a": ("F32", (8,)), "b": ("F32", (128,))})
    holders = {"a": base, "b": patch, "c": base}
    weights = {tensor: path.name for tensor, path in holders.items()}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weights}))
    model.check(found := model.find(tmp_path))
    tensors = load(found, devices, loader=name)
    assert {tensor: as_bytes(loaded).numpy().tobytes() for tensor, loaded in tensors.items()} == {
        tensor: path.read_bytes()[entry.offset : entry.offset + entry.size]
        for tensor, path in holders.items()
        for entry in read_header(path)
        if entry.name == tensor
    }
    check(tensors, found)
    with pytest.raises(WrongAnswerError, match="'b' was loaded as"):
        check(tensors | {"b": tensors["a"]}, found)


@pytest.mark.parametrize("devices", [1, 3])
@pytest.mark.parametrize(
    "params",
    [{"loader": "kvikio"}, {"loader": "pinned"}]
    + [{"loader": "pinned", "threads": 9, "read_size": 8192, "ring_size": slots * 8192} for slots in (1, 3, 17)],
)
def test_our_loaders_lay_every_tensor_out_aligned(awkward, stand_in_for_kvikio, params, devices):
    tensors = load(model.Model([awkward]), devices, **params)
    assert_as_in_the_file(tensors, awkward)
    assert {tensor.storage_offset() * tensor.itemsize % 256 for tensor in tensors.values()} == {0}


def test_the_pinned_loader_reads_past_the_cache():
    # /tmp is often in memory.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        path = write_model(Path(folder, "m.safetensors"), awkward_tensors())
        before = device_read_bytes()
        tensors = load(model.Model([path]), loader="pinned", read_size=65536, direct=True)
        assert device_read_bytes() - before >= sum(tensor.nbytes for tensor in tensors.values())
        assert_as_in_the_file(tensors, path)


@pytest.mark.parametrize(
    ("is_warm", "direct", "verdict"),
    [(True, True, "verified"), (False, True, "verified"), (True, False, "unverified"), (False, False, "unverified")],
)
def test_buffered_reads_never_pass_for_direct_ones(is_warm, direct, verdict):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        generated.write(path := Path(folder, "m.safetensors"), size := 64 * 2**20)
        assert control.prepare("warm" if is_warm else "cold", [str(path)]).verdict == "verified"
        reads, before = DirectReads([path]), device_read_bytes()
        load(model.Model([path]), loader="pinned", direct=direct)
        assert reads.evidence(device_read_bytes() - before, size).verdict == verdict


def test_the_pinned_loaders_threads_end_when_a_header_is_damaged(awkward):
    os.truncate(awkward, 20)
    with pytest.raises(InputError, match=awkward.name):
        load(model.Model([awkward]), 3, loader="pinned")


def test_a_file_that_shrinks_under_the_pinned_loader_is_an_error(awkward, monkeypatch):
    entries = read_header(awkward)
    monkeypatch.setattr(model.Share, "entries", lambda _: entries)
    os.truncate(awkward, 100_000)
    with pytest.raises(RuntimeError, match="it has become shorter"):
        load(model.Model([awkward]), loader="pinned")


def test_a_copy_that_fails_ends_the_pinned_loader(awkward, driver):
    driver.error = 719
    with pytest.raises(RuntimeError, match="A copy to the GPU has failed: 719"):
        load(model.Model([awkward]), loader="pinned", read_size=4096, ring_size=8192)


@pytest.mark.parametrize("version", [None, "0.8.0"])
def test_a_loader_that_is_missing_or_too_old_is_skipped_with_what_to_install(monkeypatch, version):
    def installed(name):
        if version is None:
            raise metadata.PackageNotFoundError(name)
        return version

    monkeypatch.setattr(metadata, "version", installed)
    with pytest.raises(SkippedError, match=r"pip install 'safetensors>=0\.9\.0rc1'"):
        preparation.refuse_missing_packages(Params(loader="prefetch"))


def test_a_usual_model_takes_one_read(tmp_path, awkward):
    generated.write(tmp_path / "m", 16 * 2**20)
    assert len(Layout(read_header(tmp_path / "m"), "cpu").reads) == 1
    reads = Layout(read_header(awkward), "cpu").reads
    assert all(read.place + read.size < after.place for read, after in pairwise(reads))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda tensors: as_bytes(tensors["next"])[-1:].bitwise_xor_(1), "bytes of the tensor 'next' differ"),
        (lambda tensors: tensors.update(next=tensors["next"].view(torch.float16)), "loaded as torch.float16"),
        (lambda tensors: tensors.update(next=tensors["next"].view(1001, 128)), r"\[1001, 128\], but"),
        (lambda tensors: tensors.pop("last"), "left out the tensor 'last'"),
        (lambda tensors: tensors.update(more=torch.zeros(1)), "'more', which no shard holds"),
    ],
)
def test_the_check_finds_any_difference(awkward, spoil, message):
    tensors = load(model.Model([awkward]))
    spoil(tensors)
    with pytest.raises(WrongAnswerError, match=message):
        check(tensors, model.Model([awkward]))


def load_by_hand(gpus, *flags, **params):
    argv = [
        sys.executable,
        "-m",
        "warpsweep.workloads.load",
        f"--gpus={gpus}",
        *flags,
        json.dumps(params, default=str),
    ]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    said = {line["evidence"]: line["verdict"] for line in lines if "evidence" in line}
    return said | {line["status"]: line["reason"] for line in lines if "status" in line}


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("gpus", "params", "path"),
    [
        (1, {"loader": "mmap"}, None),
        (1, {"loader": "pread"}, None),
        (1, {"loader": "kvikio", "task_size": 65536}, "POSIX"),
        (1, {"loader": "kvikio", "task_size": 65536, "direct": True}, "POSIX"),
        (1, {"loader": "pinned", "read_size": 65536, "ring_size": 2**20}, None),
        (1, {"loader": "pinned", "read_size": 4096, "threads": 1, "direct": True}, None),
        (0, {"loader": "kvikio", "task_size": 65536, "gds_compat": "AUTO"}, "POSIX"),
    ],
)
def test_every_type_arrives_whole_on_a_machine_with_a_gpu(awkward, gpus, params, path):
    said = load_by_hand(gpus, file=awkward, **params)
    assert said.pop("direct", "verified") == "verified"
    assert said == {"the answer": "verified"} | ({f"path: {path}": "verified"} if path else {})


@pytest.mark.gpu
@pytest.mark.parametrize(
    "params",
    [{"loader": "prefetch"}]
    + [
        {"loader": name, "direct": direct}
        for name in ("instanttensor", "fastsafetensors", "runai")
        for direct in (False, True)
    ],
    ids=str,
)
def test_other_projects_loaders_pass_the_same_check(tmp_path, params):
    folder = write_shards(tmp_path / "m", [10**7, 10**6, 10**5])
    # The last shard's tensor is superseded, so it is loaded by name.
    write_model(folder / "model-00003-of-00003.safetensors", {"w3": ("F32", (10**5,)), "w1": ("F32", (8,))})
    said = load_by_hand(1, file=folder, **params)
    if "is not installed" in said.get("skipped", ""):
        pytest.skip(said["skipped"])
    assert said.pop("direct", None) == ("verified" if params.get("direct") else None)
    assert said == {"the answer": "verified"}


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["AUTO", "OFF"])
def test_cufile_says_which_way_it_went_or_why_it_cannot(tmp_path, monkeypatch, mode):
    monkeypatch.chdir(tmp_path)
    said = load_by_hand(1, file=write_shards(tmp_path / "m", [10**6, 10**5]), loader="kvikio", gds_compat=mode)
    if "skipped" in said:
        assert mode == "OFF"
        assert said["skipped"].startswith("GPUDirect Storage does not work here. cuFile says: ")
    else:
        allowed = ["DMA"] if mode == "OFF" else ["DMA", "POSIX", "cuFile fallback"]
        assert said in [{"the answer": "verified", f"path: {path}": "verified"} for path in allowed]
    assert not list(tmp_path.glob("cufile*"))


@pytest.mark.gpu
def test_a_model_beyond_the_budget_is_skipped_before_it_is_read(awkward):
    assert "do not fit into the 1 MiB" in load_by_hand(1, f"--gpu-memory={2**20}", file=awkward)["skipped"]
