"""The builder replaces and removes only what warpsweep wrote."""

import io

import pytest
from matplotlib.figure import Figure
from support import planted

from warpsweep.errors import InputError
from warpsweep.report.build import build_report
from warpsweep.report.stamp import read_stamp
from warpsweep.store.ownership import is_ours


def users_plot(suffix, **metadata):
    figure, content = Figure((1, 1)), io.BytesIO()
    figure.text(0, 0, "mine")
    figure.savefig(content, format=suffix, metadata=metadata)
    return content.getvalue()


@pytest.fixture
def results(study):
    planted_results = planted.timed(study, "n: [1, 2]", lambda point: point["n"], "baseline: {n: 1}", repeats=1)
    (study.results / "sweeps/a").mkdir(parents=True)
    return planted_results


def plots(results):
    return sorted(path.name for path in results.root.glob("sweeps/a/wall_s*"))


@pytest.mark.parametrize("suffix", ["svg", "pdf"])
def test_a_plot_of_the_users_stays_and_ours_gets_another_name(results, suffix):
    own, content = results.root / f"sweeps/a/wall_s.{suffix}", users_plot(suffix)
    own.write_bytes(content)
    build_report(results)
    assert all(is_ours(results.root / file) for file in read_stamp(results).files)
    # People copy results folders without their hidden files.
    results.report_stamp.unlink()
    build_report(results)
    assert own.read_bytes() == content
    assert plots(results) == ["wall_s-2.pdf", "wall_s-2.svg", own.name]


def test_a_dropped_sweep_loses_only_our_files(results):
    build_report(results)
    for name in ("wall_s.svg", "timings.tsv", "notes.txt"):
        (results.root / "sweeps/a" / name).write_text("my own work")
    results.save_study(results.study().model_copy(update={"sweeps": []}))
    build_report(results)
    assert sorted(path.name for path in results.root.glob("sweeps/a/*")) == ["notes.txt", "timings.tsv", "wall_s.svg"]


def test_the_plots_of_format_1_are_ours(tmp_path):
    pdf = tmp_path / "wall_s.pdf"
    pdf.write_bytes(users_plot("pdf", CreationDate=None))
    assert not is_ours(pdf)
    pdf.with_suffix(".svg").write_text("<svg><text style=\"font: 9px 'DejaVu Sans', Arial, Helvetica, sans-serif\">")
    assert is_ours(pdf)


@pytest.mark.parametrize("name", ["report.html", "summary.tsv", "sweeps/a/summary.tsv", "sweeps/a"])
def test_a_file_in_the_way_is_an_error_before_anything_is_written(results, name):
    (results.root / "sweeps/a").rmdir()
    own = results.root / name
    own.parent.mkdir(exist_ok=True)
    own.write_text("my own work")
    with pytest.raises(InputError, match=name):
        build_report(results)
    assert own.read_text() == "my own work"
    assert not (results.root / "results.sqlite").exists()
