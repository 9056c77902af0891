"""The page in a real Chromium, offline."""

import csv
from urllib.parse import unquote, urlsplit

import pytest
from support import planted
from support.records import plant
from support.study import Study
from support.tools import need_program

from warpsweep.report.build import build_report

LABEL = "<script>alert(1)</script> $x^$ " + "long" * 5
SECONDS = {2: 1.5, 10: 0.02, 1000: 200}
OPEN_ALL = "document.querySelectorAll('details').forEach(fold => fold.open = true)"


@pytest.fixture(scope="module")
def browser():
    chromium = need_program("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    def labelled(study):
        def runs(point):
            if point == {"n": 10, "mode": "=1+1"}:
                return [{"status": "failed", "reason": f"It printed {LABEL}."}]
            seconds = (SECONDS[point["n"]] * (1 + run / 100) for run in range(6))
            return [{"metrics": {"wall_s": wall_s}, "command": ["true", point["mode"]]} for wall_s in seconds]

        return plant(study, planted.config(f"n: [1k, 2, 10], mode: ['{LABEL}', '=1+1']", repeats=6), runs)

    built = {}
    for name, make in {"labels": labelled, "traces": planted.halo, "fleet": planted.fleet}.items():
        folder = tmp_path_factory.mktemp(name)
        build_report(results := make(Study(folder / "my étude", folder)))
        built[name] = results.report
    return built


@pytest.fixture
def visit(browser, reports):
    """Fails the test on any request, message, error or dialog."""
    pages, happened = [], []

    def visit(name="labels", width=1300, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options))
        page.on("request", lambda request: request.is_navigation_request() or happened.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda thing: happened.append(thing))
        page.goto(reports[name].as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert happened == []


@pytest.mark.parametrize("name", ["traces", "fleet"])
def test_the_first_screen_has_the_findings_and_a_plot_and_each_link_arrives(visit, name):
    page = visit(name, width=1280)
    for shown in (page.locator(".overview .findings"), page.locator(".overview img")):
        box = shown.bounding_box()
        assert box["y"] + box["height"] <= 800
    links = page.locator("#findings .findings a").all()
    assert links
    for link in links:
        link.click()
        assert page.locator(link.get_attribute("href")).is_visible()


def points(page):
    return page.locator("details.table", has=page.locator("#s1-table-points"))


def column(page, number):
    return points(page).locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()


@pytest.mark.parametrize("name", ["labels", "traces", "fleet"])
def test_the_page_fits_a_phone_a_laptop_and_paper_and_its_links_lead_somewhere(visit, reports, name):
    page = visit(name, width=390)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")) == {True}
    for medium, width in (("screen", 1300), ("print", 720)):
        page.emulate_media(media=medium)
        page.set_viewport_size({"width": width, "height": 800})
        too_wide = (
            "[...document.querySelectorAll('html, .scroll')].filter(one => one.scrollWidth > one.clientWidth + 1)"
        )
        assert page.evaluate(f"{too_wide}.map(one => one.id)") == [], medium
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(one => one.id)")
    assert len(ids) == len(set(ids))
    for link in map(urlsplit, page.evaluate("[...document.links].map(link => link.getAttribute('href'))")):
        assert link.fragment in ids if link.fragment else (reports[name].parent / unquote(link.path)).exists(), link


def test_a_label_shows_as_typed(visit, reports):
    page = visit()
    assert LABEL in column(page, 2)
    assert f"It printed {LABEL}." in page.locator("#problems").inner_text()
    page.goto((reports["labels"].parent / "sweeps/a/wall_s.svg").as_uri())
    assert f"mode={LABEL}" in page.locator("text").all_text_contents()


def test_sorting_is_by_value_and_works_by_keyboard(visit):
    page = visit()
    points(page).get_by_role("button", name="n", exact=True).click()
    assert column(page, 1) == ["2", "2", "10", "10", "1k", "1k"]
    points(page).get_by_role("button", name="wall time").focus()
    page.keyboard.press("Enter")
    # 20 ms, 1.5 s, 3 min, and the point without a result.
    assert column(page, 1) == ["10", "2", "2", "1k", "1k", "10"]
    page.keyboard.press("Space")
    assert column(page, 1) == ["1k", "1k", "2", "2", "10", "10"]
    assert column(page, 3)[-1] == "failed"


def test_filtering_and_the_download_of_what_is_shown(visit):
    page = visit()
    box = points(page).get_by_role("searchbox")
    box.fill("FAILED")
    assert column(page, 1) == ["10"]
    box.fill("n=2")
    assert column(page, 1) == ["2", "2"]
    with page.expect_download() as download:
        points(page).get_by_role("button", name="Download TSV").click()
    assert download.value.suggested_filename == "a-points.tsv"
    rows = list(csv.DictReader(download.value.path().read_text().splitlines(), delimiter="\t"))
    assert [row["mode"] for row in rows] == [LABEL, "'=1+1"]
    assert [float(rows[0][f"wall_s{end} (s)"]) for end in (" low", "", " high")] == pytest.approx(
        [1.5, 1.5375, 1.575], rel=1e-15
    )


def test_a_finding_leads_to_its_plot_and_a_point_to_its_command(visit):
    page = visit("traces")
    page.locator("#findings").get_by_role("link", name="plot").nth(1).click()
    assert page.locator(":target h3").inner_text() == "Where the traced time went"
    page = visit()
    points(page).get_by_role("link").first.click()
    assert page.locator(":target").is_visible()
    assert f"true '{LABEL}'" in page.locator(":target").inner_text()


def test_all_can_be_read_without_javascript(visit):
    page = visit("traces", java_script_enabled=False)
    assert page.get_by_role("button").count() == 0
    assert "The best setting is exchange_every=15" in page.locator("#findings").inner_text()
    assert column(page, 1) == ["1", "5", "15"]
    page.get_by_text("The config", exact=True).press("Enter")
    assert "baseline: {exchange_every: 1}" in page.locator("#provenance").inner_text()
