import importlib.util
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from support.slurm import CURRENT, Slurm
from support.study import Study
from support.tools import need

from warpsweep import masking
from warpsweep.hardware.gpus import read_inventory

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=150)
settings.register_profile("long", database=None, deadline=None, max_examples=10_000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
# Open MPI would otherwise listen on every interface.
os.environ |= {"OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_btl_tcp_if_include": "lo"}


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (read_inventory().gpus and importlib.util.find_spec("cupy")):
        pytest.skip("needs an NVIDIA GPU and CuPy")
    if item.get_closest_marker("accounting") and not CURRENT:
        pytest.skip("needs an accounting database: run it through .ci/with-current-slurm")


@pytest.fixture(autouse=True)
def _forget_process_state():
    yield
    read_inventory.cache_clear()
    masking.forget()


@pytest.fixture
def study(tmp_path):
    # The space and the accent are on purpose.
    study = Study(tmp_path / "my étude", tmp_path)
    yield study
    study.end_all()


@pytest.fixture
def start_slurm(study):
    programs = ("munged", "slurmctld", "slurmd", "sbatch")
    need("Slurm's daemons, and root to run them", os.geteuid() == 0 and all(map(shutil.which, programs)))
    clusters = []
    # Not under tmp_path: a socket's path must be short, and munge wants it readable by all.
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder:
        Path(folder).chmod(0o755)

        def start(**configuration):
            clusters.append(cluster := Slurm(Path(folder), **configuration))
            cluster.start()
            cluster.admit(study)
            return cluster

        yield start
        study.end_all()
        for cluster in clusters:
            cluster.stop()


@pytest.fixture
def slurm(start_slurm):
    return start_slurm()
