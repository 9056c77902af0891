import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support.study import ROOT


@pytest.mark.parametrize("extra", ["cpu", "cuda12", "cuda13"])
def test_the_pins_are_in_step_with_pyproject(extra):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    optional = [line for name in ("test", "lint", extra) for line in project["optional-dependencies"][name]]
    wanted = list(map(Requirement, project["dependencies"] + optional))
    text = (ROOT / f"requirements/{extra}.txt").read_text()
    pins = re.findall(r"^([\w.-]+)==(\S+).*\(pyproject\.toml\)", text, re.MULTILINE)
    assert {name for name, _ in pins} == {canonicalize_name(need.name) for need in wanted}, "Run `make lock`."
    outside = [
        f"{name}=={version}"
        for name, version in pins
        for need in wanted
        if canonicalize_name(need.name) == name and version not in need.specifier
    ]
    assert not outside, "Run `make lock`."
    assert "://" not in text
