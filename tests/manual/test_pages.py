"""The manual as a whole: its links lead somewhere, and the task pages stay short."""

import re

import pytest
from support.manual import PAGES, prose
from support.study import ROOT


def anchors(page):
    """As GitHub makes them: a heading that comes again gets a number."""
    slugs = [
        re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    ]
    return {slug + (f"-{n}" if (n := slugs[:place].count(slug)) else "") for place, slug in enumerate(slugs)}


def links(page):
    """Each link as typed, the file that it leads to, and its anchor."""
    for link in re.findall(r"\]\((?!https://)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    broken = [
        link for link, file, anchor in links(page) if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_pages_that_code_and_configs_name_exist():
    files = [file for folder in ("src", "config", "workflow", "benchmarks") for file in (ROOT / folder).rglob("*")]
    texts = (file.read_text() for file in files if file.suffix in (".py", ".yaml", ".json", ".smk", ".j2", ".html"))
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_index_leads_to_every_page():
    index = ROOT / "docs/README.md"
    assert set((ROOT / "docs").rglob("*.md")) - {file for _, file, _ in links(index)} == {index}


def test_the_readme_and_the_task_pages_stay_short():
    tasks = (ROOT / "docs/README.md").read_text().partition("## Reference")[0]
    pages = [ROOT / "README.md", *(ROOT / "docs" / name for name in re.findall(r"\]\((\S+\.md)\)", tasks))]
    assert len(pages) > 1
    assert sum(len(page.read_text().split()) for page in pages) <= 8000


def test_the_source_files_that_the_manual_names_exist():
    named = {name for page in PAGES for name in re.findall(r"`(\w+/[\w/]+\.(?:py|cu))`", prose(page))}
    assert named
    assert [name for name in named if not ((ROOT / name).exists() or (ROOT / "src/warpsweep" / name).exists())] == []
