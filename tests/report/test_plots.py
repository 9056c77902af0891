"""The plots as Chromium shows and saves them."""

import base64
import re
import shutil
import struct

import pytest
from support import planted
from support.records import real_study
from support.study import Study
from support.tools import need_program

from warpsweep.report.build import build_report

# Each text that lies outside the picture, or on another.
MISPLACED = """() => {
  const frame = document.querySelector('svg').getBoundingClientRect();
  const texts = [...document.querySelectorAll('text')].map(text => [text.textContent, text.getBoundingClientRect()]);
  const isOutside = box => box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom;
  const overlap = (a, b) => a !== b && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  return texts.filter(([, box]) => isOutside(box) || texts.some(([, other]) => overlap(box, other))).map(([text]) => text);
}"""
# Of each legend's entry, by its text.
COLOURS = """() => Object.fromEntries([...document.querySelectorAll('#legend_1 text')].map(text => {
  let key = text.parentNode.previousElementSibling;
  while (!key.querySelector('use')) key = key.previousElementSibling;
  return [text.textContent, getComputedStyle(key.querySelector('use')).fill];
}))"""


@pytest.fixture(scope="module")
def tab():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need_program("chromium")).new_page(offline=True)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The baseline's line comes first, and the plot of ratios leaves it out."""
    folder = tmp_path_factory.mktemp("plots")
    built = planted.timed(
        Study(folder / "study", folder),
        "kind: [loop, simd, gpu], n: [1, 2]",
        lambda point: {"loop": 9, "simd": 3, "gpu": 1}[point["kind"]],
        "x: n, params: {dim: 7}, baseline: {kind: loop}, labels: {n: problem size, kind=gpu: the CUDA kernel}",
    )
    build_report(built)
    return built.root


def texts_of(tab, path):
    tab.goto(path.as_uri())
    return " ".join(tab.locator("text").all_text_contents())


def test_a_plot_is_saved_from_a_page_that_was_mailed_alone(tab, results, tmp_path):
    tab.goto(shutil.copyfile(results / "report.html", tmp_path / "mailed.html").as_uri())
    figure = tab.locator("#s1-plot-change")
    for name in ("SVG", "PNG"):
        with tab.expect_download() as download:
            figure.get_by_role("button", name=f"Save {name}").click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    shown = figure.locator("img").bounding_box()
    width, height = struct.unpack(">II", (tmp_path / "a-change.png").read_bytes()[16:24])
    # The page has the title and the caption as HTML, and the saved picture has them in it.
    assert height / width > 1.1 * shown["height"] / shown["width"]
    assert texts_of(tab, results / "sweeps/a/change.svg") == texts_of(tab, tmp_path / "a-change.svg")
    assert tab.evaluate(MISPLACED) == []


def test_an_exported_ratio_names_its_metric_its_baseline_and_its_source(tab, results):
    said = texts_of(tab, results / "sweeps/a/change.svg")
    for part in ("Wall time as a multiple of the baseline, kind=loop", "Sweep a. dim=7.", "Problem size", "95%"):
        assert part in said


def test_a_series_has_one_colour_in_all_plots(tab, results):
    colours = []
    for name in ("wall_s", "change"):
        tab.goto((results / f"sweeps/a/{name}.svg").as_uri())
        colours.append(tab.evaluate(COLOURS))
    assert len(set(colours[0].values())) == 3
    assert len(colours[1]) == 2
    assert colours[1].items() <= colours[0].items()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "wide_plots"), [("triton-matmul", 0), ("seaice-study", 2)])
def test_no_text_is_clipped_or_covered_or_too_small_for_a_phone(tab, tmp_path, name, wide_plots):
    build_report(results := real_study(name, tmp_path))
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(results.report.as_uri())
    shown = tab.evaluate("[...document.images].map(image => [image.currentSrc, image.src, image.width])")
    narrow = {source for source, whole, _ in shown if source != whole}
    assert len(narrow) == wide_plots
    for source, _, pixels in shown:
        points = float(re.search(rb'width="([\d.]+)pt"', base64.b64decode(source.partition(",")[2]))[1])
        assert 0.9 * points < pixels <= 390
    for source in [*narrow, *(path.as_uri() for path in results.root.glob("sweeps/*/*.svg"))]:
        tab.goto(source)
        assert tab.evaluate(MISPLACED) == [], source[-60:]
