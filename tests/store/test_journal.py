import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.records import run_of

from warpsweep.errors import InputError
from warpsweep.store.compaction import remove_from_journals
from warpsweep.store.folder import Results

A, B = "a1/r1", "b2/r1"


def write(results, series, sequence, log=b""):
    run = run_of(sequence, metrics={"wall_s": sequence / 10})
    if log:
        results.make_series_folder(series)
        results.log_path(series, run).write_bytes(log)
    results.add_record(series, run, packs_logs=True, durable=False)
    return run


def reread(root, series=A):
    results = Results(root)
    return [run.metrics["wall_s"].value for run in results.records(series)], list(results.damaged.values())


@pytest.fixture
def journal(tmp_path):
    results = Results(tmp_path)
    for sequence in (1, 2, 3):
        write(results, A, sequence, b"output %d\n" % sequence)
    return results.journal.path


def test_runs_and_their_logs_come_back_from_two_files(tmp_path, journal):
    results = Results(tmp_path)
    assert [results.read_log(A, run) for run in results.records(A)] == [b"output 1\n", b"output 2\n", b"output 3\n"]
    logs = journal.with_suffix(".logs.gz")
    assert {path for path in results.points.rglob("*") if path.is_file()} == {journal, logs}
    assert gzip.decompress(logs.read_bytes()) == b"output 1\noutput 2\noutput 3\n"


def test_a_changed_digit_is_noticed_and_costs_one_run(tmp_path, journal):
    journal.write_bytes(journal.read_bytes().replace(b'"value":0.2', b'"value":0.7'))
    assert reread(tmp_path) == ([0.1, 0.3], [f"Line 3 of {journal} is damaged: its checksum does not match."])


@given(data=st.data())
def test_no_cut_or_changed_byte_gives_a_wrong_number(tmp_path_factory, data):
    results = Results(root := tmp_path_factory.mktemp("results"))
    for sequence in (1, 2, 3):
        write(results, A, sequence)
    content = bytearray(results.journal.path.read_bytes())
    place = data.draw(st.integers(content.index(b"\n") + 1, len(content) - 2))
    if is_cut := data.draw(st.booleans()):
        del content[place:]
    else:
        content[place] ^= data.draw(st.integers(1, 255))
    results.journal.path.write_bytes(content)
    values, damage = reread(root)
    assert set(values) <= {0.1, 0.2, 0.3}
    assert values == [0.1, 0.2, 0.3][: len(values)] if is_cut else values
    assert damage or is_cut


def test_a_line_that_is_still_being_written_is_read_once_it_is_whole(tmp_path, journal):
    whole = journal.read_bytes()
    journal.write_bytes(whole[:-40])
    results = Results(tmp_path)
    assert len(results.records(A)) == 2
    journal.write_bytes(whole)
    results.refresh()
    assert (len(results.records(A)), results.damaged) == (3, {})


def test_line_endings_from_git_and_a_second_copy_change_nothing(tmp_path, journal):
    journal.with_name("copy.jsonl").write_bytes(journal.read_bytes().replace(b"\n", b"\r\n"))
    assert reread(tmp_path) == ([0.1, 0.2, 0.3], [])
    journal.unlink()
    assert reread(tmp_path) == ([0.1, 0.2, 0.3], [])


def test_a_journal_of_a_newer_format_is_refused(tmp_path, journal):
    journal.write_text('{"format": 99, "laid out": "differently"}\n')
    with pytest.raises(InputError, match="has format 99, and this warpsweep reads up to 2"):
        reread(tmp_path)


@pytest.mark.parametrize("keeps_records", [True, False])
def test_removing_a_series_leaves_the_others_whole(tmp_path, keeps_records):
    results = Results(tmp_path)
    old, kept = write(results, A, 1, b"old"), write(results, B, 2, b"kept")
    remove_from_journals(results.points, {A}, keeps_records=keeps_records)
    results = Results(tmp_path)
    assert (results.records(A), results.records(B)) == ([old] * keeps_records, [kept])
    assert (results.read_log(A, old), results.read_log(B, kept)) == (None, b"kept")
    assert len(list(results.points.glob("*.*"))) == 2


def test_a_point_costs_no_file_of_its_own(study):
    study.configure("sweeps: {a: {command: 'echo {n}', grid: {n: {from: 1, to: 12, step: 1}}, repeats: 2}}").measure()
    assert len(study.records()) == 24
    jobs = len(list((study.results / "jobs").iterdir()))
    assert len(list((study.results / "points").rglob("*"))) == 2 * jobs + 1 < 12
