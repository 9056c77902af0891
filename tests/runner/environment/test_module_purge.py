import re
import subprocess
import sys
from pathlib import Path

import pytest

from warpsweep.runner.environment import program_env


@pytest.mark.parametrize("needs_it", [True, False])
def test_a_purged_library_path_comes_back_only_if_our_python_needs_it(study, monkeypatch, needs_it):
    libc = re.search(r"(/\S+)/libc[.-]", Path("/proc/self/maps").read_text())[1]
    python = study.write("python", f'#!/bin/sh\n[ -n "$LD_LIBRARY_PATH" ] || exit {int(needs_it)}')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/another/module:{libc}")
    argv = program_env.after_setup(["unset LD_LIBRARY_PATH"], ["sh", "-c", 'printf %s "$LD_LIBRARY_PATH"'])
    assert subprocess.check_output(argv, text=True) == (libc if needs_it else "")
