import bz2
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpsweep.errors import InputError
from warpsweep.workloads.search import fasta
from warpsweep.workloads.search.proteins import load

CLEAN = ">a first\nMKWVLLE\n>b\nPQRSTW\n"


def read(folder, content):
    path = folder / "proteins.fasta"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    (part,) = fasta.read_fasta(path)
    return part


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ">a\nMKWVLLE\n".encode("utf-8-sig") + ">b\nPQRSTW\n".encode("utf-8-sig"),
        CLEAN.lower(),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.rstrip(),
        "\n; a comment\n> a\nMKW\n\nVL LE*\n\n  >b\tmore\n1 PQR-STW*",
        gzip.compress(CLEAN[:11].encode(), mtime=0) + gzip.compress(CLEAN[11:].encode(), mtime=0),
    ],
)
@pytest.mark.parametrize("block", [4, 2**20])
def test_files_as_people_save_them(tmp_path, monkeypatch, content, block):
    monkeypatch.setattr(fasta, "_BLOCK", block)
    assert read(tmp_path, content) == (["a", "b"], [b"MKWVLLE", b"PQRSTW"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no sequence"),
        (">a\n>b\n", "holds no sequence"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-10], "truncated gzip"),
        (bz2.compress(CLEAN.encode()), "compressed with bzip2"),
        (">gene\n" + "ACGTN" * 20, "nucleotides"),
        (">modified bases\n" + "GCAUXGXC" * 8, "nucleotides"),
        (">masked\n" + "X" * 500 + "acgt" * 10, "nucleotides"),
        (">consensus\n" + "ACGTRACGTYWACGU" * 4, "nucleotides"),
        (">inosine\n" + "GCAUIGGC" * 8, "nucleotides"),
        ("@read\nACGT\n+\nIIII\n", "is not FASTA"),
        (">a\nMK{W\n", "'{' in sequence 1 \\(a\\)"),
        pytest.param(">a\n" + "W" * 1_000_001, "limit of 1,000,000", id="too long"),
    ],
)
def test_wrong_files_name_their_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize("protein", ["GAGAGS" * 20, "X" * 100 + "MKWVLLE", "GPPGAC" * 20, "GIVEQCCTSICSLYQLENYCN" * 2])
def test_unusual_proteins_are_no_nucleotides(tmp_path, protein):
    assert read(tmp_path, f">a\n{protein}") == (["a"], [protein.encode()])


@given(
    st.lists(
        st.sampled_from([b">", b"\n", b"\r", b";", b"W", b"k", b" ", b"*", b"\xff\xfe", b"\x1f\x8b"])
        | st.binary(max_size=3)
    )
)
def test_any_bytes_give_proteins_or_a_message(tmp_path_factory, pieces):
    try:
        names, sequences = read(tmp_path_factory.getbasetemp(), b"".join(pieces))
    except InputError:
        return
    assert len(names) == len(sequences) > 0
    assert all(sequence == b"" or (sequence.isalpha() and sequence.isupper()) for sequence in sequences)


def test_a_file_in_several_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(fasta, "_RECORDS_A_PART", 3)
    (tmp_path / "p.fa").write_text(CLEAN * 4)
    whole = load("query", str(tmp_path / "p.fa"), None)
    assert [(whole.name(index), whole.letters(index)) for index in range(8)] == [
        ("a", b"MKWVLLE"),
        ("b", b"PQRSTW"),
    ] * 4


def test_counts_cycle_through_the_file(tmp_path):
    (tmp_path / "p.fa").write_text(CLEAN)
    five = load("query", str(tmp_path / "p.fa"), 5)
    assert [five.name(index) for index in range(5)] == list("ababa")
    assert five[4].tolist() == five[0].tolist() != five[3].tolist()
    assert load("query", str(tmp_path / "p.fa"), 1).lengths.tolist() == [7]
