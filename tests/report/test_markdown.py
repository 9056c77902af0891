import re
from html.parser import HTMLParser
from random import Random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.planted import timed
from support.records import plant
from support.repositories import repository

from warpsweep.cli.report import exit_if_worse, print_markdown
from warpsweep.errors import InputError
from warpsweep.report.build import build_report
from warpsweep.report.markdown import text

HOSTILE = "<img src=x> | **b** [a](http://x) @someone #12 `c` :tada: $x$ _i_ \\| &amp; ~~s~~"


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text, self.outside_code, self._is_code = [], "", "", False
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self._is_code = tag == "code"

    def handle_endtag(self, _):
        self._is_code = False

    def handle_data(self, data):
        self.text += data
        self.outside_code += "" if self._is_code else data


@given(st.text("ab1 \n\\`*_[]()\"',?<>|~&@#$!:-+=./;", min_size=1, max_size=30).filter(str.strip))
@example(HOSTILE)
@example("1. a")
@example("---")
def test_any_text_stays_text_in_a_list_and_in_a_table(typed):
    for markdown, tags in (
        (text.bullets([typed]), {"ul", "li"}),
        (text.table([""], [[typed]]), {"table", "thead", "tbody", "tr", "th", "td"}),
        (text.table([""], [[typed]], bold=[0]), {"table", "thead", "tbody", "tr", "th", "td", "strong"}),
    ):
        rendered = Rendered(markdown)
        assert set(rendered.tags) - {"code"} == tags
        assert rendered.text.split() == typed.split()
        assert not re.search("[@#$]", rendered.outside_code)


@pytest.mark.parametrize(
    ("typed", "written"),
    [('("a | b (#412)").', '("a | b (`#412`)").'), ("(by @me), f(*x).", "(by `@me`), `f(*x)`."), ("a :)", "a `:)`")],
)
def test_punctuation_stays_outside_the_code(typed, written):
    assert text.inline(typed) == written


def test_the_commit_that_changed_it_stands_out_in_a_long_table(study, capsys):
    hashes = repository(study.folder / "solver", [{}] * 30, subjects={14: "Faster mod (#412)"})

    def runs(point):
        number = hashes.index(point["commit"])
        level = 1.001 if number < 3 else 2.002 if number < 26 else 8.008
        return [{"round": round_, "metrics": {"wall_s": level}} for round_ in range(3)]

    config = "sweeps: {a: {git: {repo: solver, commits: v1.0..main}, command: '{source_dir}/s'}}"
    print_markdown(plant(study, config, runs))
    rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    assert [row[4:12] for row in rows if "**worse (this commit changed it)**" in row] == [hashes[3][:8], hashes[26][:8]]
    assert any(
        hashes[14][:8] in row and "mod (`#412`))" in row and f"worse (like {hashes[3][:8]})" in row for row in rows
    )


def test_a_title_a_question_and_labels_stay_text(study, capsysbinary):
    more = f"question: '{HOSTILE}', labels: {{way=b: '{HOSTILE[:60]}', wall_s: '{HOSTILE[:60]}'}}"
    results = timed(study, "way: [a, b]", lambda point: {"a": 1, "b": 2}[point["way"]], more)
    results.save_study(results.study().model_copy(update={"title": HOSTILE}))
    print_markdown(results)
    rendered = Rendered(capsysbinary.readouterr().out.decode())
    assert rendered.text.startswith(f"{HOSTILE}\n{HOSTILE} (a: 2 ok)\n\n{HOSTILE[:60].strip()} raises the ")
    assert not {"img", "a", "strong", "em", "s"} & set(rendered.tags)
    build_report(results)
    assert "<img src=x" not in study.report
    assert "<h1>&lt;img src=x&gt;" in study.report


def pull_request(study, slowdown, repeats=5, noise=0.003):
    hashes, random = repository(study.folder / "solver", [{}, {}], subjects={1: HOSTILE[:70]}), Random(0)
    config = f"""
        # ``` </details> <script>
        sweeps: {{a: {{git: {{repo: solver, commits: v1.0..main}}, command: '{{source_dir}}/s', repeats: {repeats}}}}}
    """

    def runs(point):
        level = slowdown if point["commit"] == hashes[1] else 1
        own = ({"wall_s": level * random.lognormvariate(0, noise)} for _ in range(repeats))
        return [{"round": number, "model": "H100", "metrics": metrics} for number, metrics in enumerate(own)]

    return hashes, plant(study, config, runs)


def test_a_pull_requests_comment_and_gate(study):
    hashes, _ = pull_request(study, 1.1)
    markdown, _, reason = study.warpsweep("report", "--markdown", "--fail-if-worse", exits=1).rpartition("warpsweep: ")
    assert reason == f"Worse than the baseline: a commit={hashes[1][:8]}.\n"
    rendered = Rendered(markdown)
    assert re.search(rf"The wall time got worse at commit {hashes[1][:8]} .* by (9\.\d|10(\.\d)?)% ", rendered.text)
    for part in ("baseline", "worse", "H100", HOSTILE[:69], "# ``` </details> <script>"):
        assert part in rendered.text
    assert {"img", "script", "a"}.isdisjoint(rendered.tags)
    assert "**b**" in rendered.text
    assert "@" not in rendered.outside_code
    assert rendered.tags.count("table") == 2


def test_the_gate_passes_what_is_faster(study):
    exit_if_worse(pull_request(study, 0.9)[1])


@pytest.mark.parametrize(("repeats", "noise", "why"), [(1, 0.003, "cannot be tested"), (3, 1, "factor of two")])
def test_the_gate_does_not_pass_what_it_cannot_judge(study, repeats, noise, why):
    with pytest.raises(InputError, match=why):
        exit_if_worse(pull_request(study, 3, repeats, noise)[1])


def test_the_gate_needs_a_baseline(study):
    with pytest.raises(InputError, match="no point has a baseline"):
        exit_if_worse(timed(study, "n: [1, 2]", lambda _: 1))


def test_a_long_table_keeps_its_regression_and_a_long_text_fits_a_comment(study, capsys):
    grid = "n: {from: 1, to: 200, step: 1}"
    print_markdown(timed(study, grid, lambda point: 2 if point["n"] == 150 else 1, "baseline: {n: 1}"))
    markdown = capsys.readouterr().out
    assert re.search(r"^\| 150 \|.*worse", markdown, re.MULTILINE)
    assert "Not shown: 180 more rows." in markdown
    assert len(text.document(["a" * 1000] * 100, "the end")) < 65_536


def test_a_comparison(study):
    for name, seconds in (("before", 1), ("after", 1.2)):
        timed(study, "kind: ['<b>|x']", lambda _, seconds=seconds: seconds)
        study.results.rename(study.folder / name)
    markdown, _, page = study.warpsweep("compare", "before", "after", "--markdown", exits=1).rpartition("Page: ")
    rendered = Rendered(markdown)
    assert "A regression: 1 worse." in rendered.text
    assert "+20.0%" in rendered.text
    assert "b" not in rendered.tags
    assert page == "after/compare.html\n"
