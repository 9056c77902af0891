import json
import os
from pathlib import Path

import pytest

from warpsweep.hardware import gds
from warpsweep.workloads.load.loaders.cufile import Counters, PrivateCuFile, judge_path, read_counters

# The first GPU has the layout that NVIDIA documents, and the second that of the cuFile of CUDA 13.0.
LOG = """
GLOBAL STATS:
Read: ok = 50 err = 0
PER_GPU STATS:
GPU 0 Read: bw=1.5 util(%)=90 n=30 posix=0 unalign=2 dr=0 err=0 MiB=120 Write: bw=0 util(%)=0 n=9 posix=9 err=0 MiB=0
GPU 1(UUID: 0a1b) Read: bw=0.5 util(%)=10 n=20 pcie p2pdma=0 nvfs=16 posix=4 unalign=0 dr=0 r_sparse=0 r_inline=0 err=0 MiB=80 Write: n=0 posix=0
PER_GPU POSIX POOL BUFFER STATS:
PER_GPU RDMA STATS:
GPU 0000:00:06.0(UUID: 0a1b) :
"""


def test_only_reads_count_and_only_the_last_listing():
    assert read_counters(LOG) == read_counters(LOG + LOG) == Counters(reads=50, by_fallback=4)
    assert read_counters("INFO cufio:1 CUFile initialization complete") is None
    assert read_counters(LOG.replace("posix=", "other=")) is None


@pytest.mark.parametrize(
    ("mode", "posix", "cufile", "counters", "path", "verdict"),
    [
        ("ON", 9, 0, None, "POSIX", "verified"),
        ("ON", 0, 9, Counters(5, 0), "cuFile", "contradicted"),
        ("AUTO", 9, 0, Counters(0, 0), "POSIX", "verified"),
        ("AUTO", 0, 9, Counters(5, 5), "cuFile fallback", "verified"),
        ("AUTO", 3, 6, Counters(5, 0), "mixed", "verified"),
        ("AUTO", 0, 9, Counters(5, 0), "DMA", "verified"),
        ("OFF", 0, 9, Counters(5, 0), "DMA", "verified"),
        ("OFF", 0, 9, Counters(5, 1), "cuFile fallback", "contradicted"),
        ("OFF", 0, 9, Counters(0, 5), "cuFile fallback", "contradicted"),
        ("OFF", 9, 0, None, "POSIX", "contradicted"),
        ("OFF", 1, 8, Counters(5, 0), "mixed", "contradicted"),
        ("OFF", 0, 9, None, "cuFile", "unverified"),
        ("OFF", 0, 9, Counters(0, 0), "cuFile", "unverified"),
    ],
)
def test_only_counted_dma_is_called_gds(mode, posix, cufile, counters, path, verdict):
    evidence = judge_path(mode, posix, cufile, counters)
    assert (evidence.label, evidence.verdict) == (f"path: {path}", verdict)


@pytest.mark.parametrize("is_strict", [True, False])
def test_the_private_settings_keep_the_sites(tmp_path, monkeypatch, is_strict):
    (tmp_path / "site.json").write_text("""{
        // A "comment"
        "properties": {"allow_compat_mode": true, /* more */ "rdma_dev_addr_list": ["rdma://10.0.0.1"],},
        "logging": {"level": "ERROR"}
    }""")
    variables = {"CUFILE_ENV_PATH_JSON": str(tmp_path / "site.json"), "WARPSWEEP_SCRATCH_DIR": str(tmp_path)}
    monkeypatch.setattr(os, "environ", os.environ | variables)
    cufile = PrivateCuFile(is_strict=is_strict)
    settings = json.loads(Path(os.environ["CUFILE_ENV_PATH_JSON"]).read_text())
    assert settings["properties"] == {"allow_compat_mode": not is_strict, "rdma_dev_addr_list": ["rdma://10.0.0.1"]}
    assert (settings["profile"], settings["logging"]["level"]) == ({"cufile_stats": 3}, "INFO")
    Path(os.environ["CUFILE_LOGFILE_PATH"]).write_text(f" 01-01 [pid=1] ERROR  cufio-fs:204 no NVMe driver\n{LOG}")
    assert cufile.counters() == Counters(50, 4)
    monkeypatch.setattr(gds, "_DRIVER", tmp_path / "absent")
    why = cufile.explain(RuntimeError("failed"), Path("/dev/shm"))
    assert why.startswith("cuFile says: no NVMe driver. The nvidia-fs module is not loaded")
    assert "The file is on tmpfs" in why
