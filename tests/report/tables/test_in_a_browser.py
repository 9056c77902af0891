"""The tables of the report, the compare page and the inspect page, in a real Chromium."""

import io
from urllib.parse import unquote

import pytest
from pypdf import PdfReader

# A filter for each page, and the number of rows that it keeps.
FILTERED = [("report", "queries=500 mode=fast", 8), ("compare", "n=1", 2), ("inspect", "launches>9", 3)]


@pytest.mark.parametrize(("name", "query", "count"), FILTERED)
def test_the_filter_the_order_and_the_download_outlast_back_and_reload(visit, name, query, count):
    table = visit(name)
    table.box.fill(query)
    for _ in range(2):
        table.fold.locator("th.number").first.get_by_role("button").click()
    shown, saved = table.rows.all_inner_texts(), table.download()
    assert len(shown) == len(saved) == count
    table.page.evaluate("new Promise(done => { addEventListener('hashchange', () => done()); location.hash = 'x' })")
    table.page.goto("about:blank")
    for come_back in (table.page.go_back, table.page.reload):
        come_back()
        table.settle()
        assert (table.box.input_value(), table.rows.all_inner_texts(), table.download()) == (query, shown, saved)


def kept(table, queries, column):
    """For each query, the values of the column in the rows that it keeps."""
    script = """(fold, [queries, column]) => queries.map(query => {
        const box = Object.assign(fold.querySelector("input"), { value: query });
        box.dispatchEvent(new Event("input"));
        const rows = fold.querySelectorAll("tbody tr:not([hidden])");
        return [...rows].map(row => row.cells[column].firstChild.textContent);
    })"""
    found = table.fold.evaluate(script, [list(queries), column])
    return {query: sorted(set(values)) for query, values in zip(queries, found, strict=True)}


def test_a_filter_takes_a_value_as_typed_or_as_shown(visit):
    table = visit()
    by_column = [
        {
            "exchange_every=1": ["1"],
            "EXCHANGE_EVERY == 10": ["10"],
            "exchange_every != 1": ["10"],
            "dim = 512": ["1", "10"],
            "dim=51": [],
            "change<-50%": ["10"],
            "change < 0.5x": ["10"],
            "change<0": ["10"],
            "verdict=baseline": ["1"],
            "exchange_every=": ["1", "10"],
        },
        {
            **{f"queries={text}": ["1k"] for text in ("1000", "1,000", "1k", "1K", "1e3", "1_000")},
            "queries>500": ["1k"],
            "queries>=500 queries<1k": ["500"],
            "queries=500|1000": ["1k", "500"],
            "queries=500, queries=1000": ["1k", "500"],
            "step_s>200ms": ["1k"],
            "step_s > 0.2": ["1k"],
            "time for a step > 200 ms": ["1k"],
            "step_s=334.2 ms": ["1k"],
            "rate > 7 GB/s queries=500": ["500"],
            "count_7=7 queries=500": ["500"],
        },
        {"size=4Mi": ["4Mi"], "size=4194304": ["4Mi"], "size=4 MiB": ["4Mi"], "size=4M": ["4M"], "size>4M": ["4Mi"]},
        {
            "mode=fast": ["fast"],
            "mode=fast path": ["fast path"],
            "mode = fast path queries=500": ["fast path"],
            'mode="fast path"': ["fast path"],
            "mode=fast baseline": ["fast"],
            "mode!=fast mode!=-O3": ["=1+1", "fast path"],
            "mode==1+1": ["=1+1"],
            "FAST": ["fast", "fast path"],
        },
        {"version=1.1": ["1.1"], "version=1.10": ["1.10"]},
    ]
    for column, wanted in enumerate(by_column):
        assert kept(table, wanted, column) == wanted


def test_a_filter_finds_an_axis_within_a_points_name(visit):
    table = visit(title="Effects")
    table.box.fill("exchange_every=1")
    assert (table.column(0), table.column(2)) == (["memory: 1 GiB"], ["exchange_every=1"])
    queries = ("memory=108 MiB", "memory=108MiB", "memory=108M", "memory<1GiB", "memory=113246208")
    assert kept(table, queries, 2) == {query: ["memory: 108 MiB"] for query in queries}
    wanted = {"n=1 mode=a long name": ["s n=1 mode=a long name"], "mode=b n=1,000": ["s n=1k mode=b"]}
    assert kept(visit("compare"), wanted, 0) == wanted
    wanted = {"segments_2": ["2"], "time<1 ms": ["1", "2"], "launches=1 DRAM>=80%": ["1"]}
    assert kept(visit("inspect"), wanted, 1) == wanted


def test_a_commit_is_found_and_saved_by_its_hash_and_not_by_its_position(visit):
    table = visit("inspect", "Commits")
    wanted = {"commit=aaaaa": ["a"], "commit=1": [], "commit>=33333": ["3", "a"], f"commit={'f' * 40}": ["f"]}
    assert {query: [text[0] for text in texts] for query, texts in kept(table, wanted, 0).items()} == wanted
    (row,) = table.download()
    assert row["commit"] == "f" * 40
    assert row["commit note"].startswith('2026-01-01 -"a"')


def test_a_filter_that_keeps_nothing_says_why(visit):
    table = visit()
    for query, said in {
        "querys=500": "No column is named “querys”. The columns are exchange_every, queries, size,",
        "queries=7": "No row has queries=7. The column has 500, 1k.",
        "nonsense": "No row has “nonsense”.",
        "mode>3": "mode has no numbers.",
        "step_s>3 GiB": "“3 GiB” is not a value of step_s.",
        "exchange_every=1 verdict=better": "No row meets all of these terms.",
    }.items():
        table.box.fill(query)
        assert table.rows.count() == 0
        assert said in table.message.inner_text()


def test_a_download_has_every_column_with_its_unit_and_all_digits(visit):
    table = visit()
    table.box.fill("exchange_every=10 queries=1k size=4Mi version=1.10")
    rows = table.download()
    assert [row["mode"] for row in rows] == ["fast path", "fast", "'-O3", "'=1+1"]
    wanted = {"queries": "1000", "size": "4194304", "version": "1.10", "dim": "512", "count_7": "7"}
    wanted |= {"baseline": "exchange_every=1", "verdict": "better", "rate low (GB/s)": "7"}
    assert {name: rows[0].get(name) for name in wanted} == wanted
    assert float(rows[0]["step_s (s)"]) == pytest.approx(1.0025 / 30, rel=1e-14)
    assert float(rows[0]["change (ratio)"]) == pytest.approx(0.1, rel=1e-12)

    row = visit("compare").download()[0]
    assert (row["n"], row["mode"], row["A unit"], row["B note"]) == ("10", "a long name", "s", "6 runs")
    assert float(row["B"]) == pytest.approx(3 * (1 + 2.5 / 3000), rel=1e-14)
    row = visit("inspect").download()[-1]
    assert (float(row["time (s)"]), row["occupancy note"]) == (1 / 3000, "of a possible 50%")


@pytest.mark.parametrize(("name", "query"), [("report", "queries>1"), ("compare", "n>1"), ("inspect", "launches>1")])
def test_in_a_pdf_each_page_has_the_whole_header_and_the_filter_is_stated(visit, name, query):
    table = visit(name, width=390)
    table.box.fill(query)
    words = [word for head in table.fold.locator("th").all_inner_texts() for word in head.split() if len(word) < 25]
    last_cells = table.column("row.cells.length - 1")
    # Only this table, on pages so low that it needs several.
    table.page.add_style_tag(content="body { visibility: hidden }")
    table.fold.evaluate("fold => fold.style.visibility = 'visible'")
    height = "50mm" if name == "compare" else "100mm"
    pdf = table.page.pdf(width="210mm", height=height, margin={"left": "15mm", "right": "15mm"})
    texts = [page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages]
    with_rows = [text for text in texts if any(cell in text for cell in last_cells)]
    assert len(with_rows) > 1
    for text in with_rows:
        assert [word for word in words if word not in text] == []
    # What lies beyond the paper's edge is not in the PDF.
    assert all(cell in "".join(texts) for cell in last_cells)
    assert f"Filter: {query}" in "".join(texts)


def test_in_a_pdf_a_table_that_is_wider_than_the_paper_loses_nothing(visit):
    pdf = visit("inspect").page.pdf(format="A4", margin={"left": "15mm", "right": "15mm"})
    text = "".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    wanted = [f"{word}_{n}_of_{count}" for word in ("head", "cell") for count in (12, 40) for n in range(count)]
    assert [word for word in wanted if word not in text] == []


@pytest.mark.parametrize(("name", "width"), [("report", 390), ("compare", 390), ("inspect", 390), ("inspect", 1000)])
def test_a_rows_name_and_its_results_are_in_view_together(visit, name, width):
    table = visit(name, width=width)
    edges = table.rows.first.evaluate("row => [...row.cells].map(cell => cell.getBoundingClientRect().right)")
    assert max(edges) <= width
    assert table.page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_compare_page_has_the_worst_first_in_one_notation_and_a_crashs_log(visit, pages):
    table = visit("compare")
    table.box.fill("mode=b")
    assert table.column(4) == ["3.00x", "1.46x", "1.20x", "0.800x", "1.00x"]
    assert "%" not in "".join(table.rows.all_inner_texts())
    table.fold.get_by_role("button", name="change").click()
    assert table.column(4) == ["0.800x", "1.00x", "1.20x", "1.46x", "3.00x"]
    assert table.page.get_by_text("RuntimeError: <b>no memory</b>").first.is_visible()
    link = table.page.get_by_role("link", name="The whole log").first.get_attribute("href")
    assert "RuntimeError" in (pages["compare"].parent / unquote(link)).read_text()
