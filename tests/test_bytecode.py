"""Bytecode that Python cannot keep by itself."""

import os
import subprocess
import sys

import pytest

# Python gives this warning only while it compiles.
MODULE = "value = {}\nvalue is 1\n"


@pytest.fixture
def imported(tmp_path):
    def imported(*options, spare=(), cache=tmp_path / "cache"):
        """The module's value, and whether it was compiled."""
        code = f"from warpsweep.bytecode import *; keep_bytecode(*{list(map(str, spare))}); import m; print(m.value)"
        variables = {
            name: value
            for name, value in os.environ.items()
            if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")
        }
        argv, variables = [sys.executable, *options, "-c", code], variables | {"XDG_CACHE_HOME": str(cache)}
        ended = subprocess.run(argv, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True)
        return ended.stdout.strip(), "SyntaxWarning" in ended.stderr

    (tmp_path / "m.py").write_text(MODULE.format(1))
    return imported


def kept(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_module_is_compiled_once_and_again_after_any_edit(imported, tmp_path):
    assert [imported("-B"), imported("-B")] == [("1", True), ("1", False)]
    before = (module := tmp_path / "m.py").stat()
    module.write_text(MODULE.format(2))
    os.utime(module, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [imported("-B"), imported("-B")] == [("2", True), ("2", False)]
    assert len(kept(tmp_path)) == 1
    assert not (tmp_path / "__pycache__").exists()


def test_optimised_code_is_kept_apart(imported, tmp_path):
    (tmp_path / "m.py").write_text(MODULE.format("__debug__"))
    assert [imported(option)[0] for option in ("-B", "-BO", "-B", "-BO")] == ["True", "False"] * 2


def test_nothing_is_kept_where_python_keeps_it(imported, tmp_path):
    assert [imported(), imported("-B")] == [("1", True), ("1", False)]
    assert kept(tmp_path) == []


@pytest.mark.parametrize("length", [0, 8, 30])
def test_a_file_that_was_cut_short_is_made_again(imported, tmp_path, length):
    imported("-B")
    os.truncate(*kept(tmp_path), length)
    assert [imported("-B"), imported("-B")] == [("1", True), ("1", False)]


def test_a_cache_that_cannot_be_written_costs_only_time(imported, tmp_path):
    blocked = tmp_path / "m.py"
    assert [imported("-B", cache=blocked)[1] for _ in range(2)] == [True, True]
    assert [imported("-B", cache=blocked, spare=[tmp_path / "spare"])[1] for _ in range(2)] == [True, False]
