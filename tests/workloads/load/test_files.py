import json
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from support.models import awkward_tensors, described, write_model, write_raw, write_shards

from warpsweep.errors import InputError
from warpsweep.workloads.load import generated, model
from warpsweep.workloads.load.header import read_header

TWO = {"a": ("F32", (4, 4)), "b": ("I8", (8,))}


def changed(name, **fields):
    header, size = described(TWO)
    header[name] |= fields
    return header, size


@pytest.mark.parametrize(
    ("header_and_size", "message"),
    [
        ((described(TWO)[0], 71), "is truncated: its header describes"),
        ((described(TWO)[0], 73), "wrong header: that describes"),
        (changed("b", data_offsets=[60, 68]), "'b' overlaps"),
        (changed("b", data_offsets=[68, 76]), "'b' leaves a gap"),
        (changed("b", data_offsets=[72, 64]), "offsets span -8 bytes"),
        (changed("a", shape=[4, 2**40]), "offsets span 64 bytes"),
        (changed("a", shape=[-4, -4]), "'a' lacks a proper"),
        (changed("a", data_offsets=None), "'a' lacks a proper"),
        (changed("a", dtype="F33"), "unknown type 'F33'"),
        (changed("b", dtype="F6_E2M3"), "which torch cannot hold"),
        (([1], 0), "not a JSON object"),
    ],
)
def test_a_header_that_lies(tmp_path, header_and_size, message):
    with pytest.raises(InputError, match=message):
        read_header(write_raw(tmp_path / "m.safetensors", *header_and_size))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:53aa\nsize 90868376\n", "Git LFS pointer"),
        (b"", "is empty"),
        (b"\x10\0\0", "truncated: it has 3 bytes"),
        ((5000).to_bytes(8, "little") + b'{"a": {', "truncated: the header alone claims 5,000"),
        ((2**62).to_bytes(8, "little") + b"{}", "wrong header: the header alone claims"),
        (b"PK\x03\x04" + b"\0\0\x08\x08" * 20, "zip archive"),
        (b"<!DOCTYPE html><title>Sign in</title>", "web page"),
        (b"some other thing entirely", "not a safetensors file"),
    ],
)
def test_a_file_that_is_no_model(tmp_path, content, message):
    (tmp_path / "m.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_header(tmp_path / "m.safetensors")


@given(st.data())
def test_a_damaged_file_is_refused_or_safetensors_reads_the_same_names(tmp_path_factory, data):
    path = write_model(tmp_path_factory.getbasetemp() / "fuzzed.safetensors", TWO)
    raw = bytearray(path.read_bytes())
    raw[data.draw(st.integers(0, len(raw) - 1))] = data.draw(st.sampled_from(b'0189-,"{}[]\xff'))
    path.write_bytes(raw[: data.draw(st.sampled_from([None, None, None, 7, 40, -1]))])
    try:
        entries = read_header(path)
    except InputError as error:
        assert str(error).startswith(str(path))  # noqa: PT017
        return
    with safe_open(path, "numpy") as file:
        assert [entry.name for entry in entries] == file.offset_keys()


@pytest.mark.parametrize("with_index", [True, False])
def test_a_sharded_model_is_found_and_a_missing_shard_is_named(tmp_path, with_index):
    folder = write_shards(tmp_path / "m", [4, 5, 6], with_index)
    (folder / "._model-00001-of-00003.safetensors").write_bytes(b"\0\5\26\7")
    found = model.find(folder)
    model.check(found)
    assert [path.name[:11] for path in found.shards] == ["model-00001", "model-00002", "model-00003"]
    found.shards[1].unlink()
    with pytest.raises(InputError, match="lacks 1 of its 3 shards, such as model-00002-of-00003"):
        model.find(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_index_names_the_shards_however_it_was_saved(tmp_path, encoding):
    folder = write_shards(tmp_path / "m", [4, 5])
    write_model(folder / "consolidated.safetensors", {"w1": ("F32", (4,))})
    index = folder / "model.safetensors.index.json"
    index.write_text(json.dumps(json.loads(index.read_text()), indent=1), encoding, newline="\r\n")
    assert model.find(index) == model.find(folder)
    assert len(model.find(index).shards) == 2


def test_files_that_do_not_make_one_model(tmp_path):
    folder = write_shards(tmp_path / "m", [4, 5])
    write_model(folder / "model-00002-of-00002.safetensors", {"other": ("F32", (4,))})
    with pytest.raises(InputError, match="puts the tensor 'w2' into"):
        model.check(model.find(folder))
    (folder / "model.safetensors.index.json").write_text("{}")
    with pytest.raises(InputError, match="not an index of shards"):
        model.find(folder)
    for name in ("model", "model.fp16"):
        write_model(tmp_path / f"{name}.safetensors", TWO)
    with pytest.raises(InputError, match="both hold the tensor 'a'"):
        model.check(model.find(tmp_path))


def test_shards_are_spread_evenly_and_a_single_file_is_divided(tmp_path):
    shards = model.find(write_shards(tmp_path / "m", [4000, 1000, 2000, 1000])).shards
    assert [share.device for share in model.spread(model.Model(shards), 2)] == [0, 1, 1, 1]
    path = write_model(tmp_path / "one.safetensors", {f"t{number}": ("F32", (100,)) for number in range(9)})
    assert [len(share.entries()) for share in model.spread(model.Model([path]), 3)] == [3, 3, 3]
    path = write_model(path, awkward_tensors())
    assert sorted(entry.name for share in model.spread(model.Model([path]), 3) for entry in share.entries()) == sorted(
        awkward_tensors()
    )


@pytest.mark.parametrize("size", [2**20, 30_000_000])
def test_a_generated_file_has_its_size_and_hundreds_of_mixed_tensors(tmp_path, size):
    generated.write(tmp_path / "m", size)
    sizes = [entry.size for entry in read_header(tmp_path / "m")]
    assert size <= sum(sizes) < 1.001 * size
    assert len(sizes) > 200
    assert max(sizes) > 100 * min(sizes)


def test_a_generated_file_looks_at_the_free_space_first(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**30))
    with pytest.raises(InputError, match=r"8 GiB does not fit: .* has 1 GiB free"):
        generated.write(tmp_path / "m", 8 * 2**30)
    assert not (tmp_path / "m").exists()
