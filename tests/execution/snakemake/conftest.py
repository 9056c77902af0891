import os
import shlex
import shutil

import pytest


@pytest.fixture
def slurm_for_rules(study, slurm, tmp_path):
    """The plugin drops SLURM_CONF in the job of an ordinary rule, and the test cluster is found by that alone."""
    conf, real = shlex.quote(slurm.environment["SLURM_CONF"]), shlex.quote(shutil.which("srun"))
    (folder := tmp_path / "srun-with-conf").mkdir()
    (folder / "srun").write_text(f'#!/bin/sh\nSLURM_CONF={conf} exec {real} "$@"\n')
    (folder / "srun").chmod(0o755)
    study.environment["PATH"] = f"{folder}{os.pathsep}{study.environment['PATH']}"
    return slurm
