"""The manual's pages, and the blocks of code in them."""

import re

from support.study import ROOT

PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "config/README.md", "results/README.md")),
    *sorted((ROOT / "docs").rglob("*.md")),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text())
