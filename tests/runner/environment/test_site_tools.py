"""Sweeps through a real Lmod and a real Apptainer."""

import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.tools import need


@pytest.fixture
def site_tools():
    need("SITE_TOOLS, a conda environment with apptainer and lmod", "SITE_TOOLS" in os.environ)
    return Path(os.environ["SITE_TOOLS"])


@pytest.mark.slow
def test_modules_of_a_real_lmod_are_an_axis(study, site_tools):
    home = str(site_tools / "lmod/lmod")
    for version in (1, 2):
        study.write(f"modules/solver/{version}.lua", f'setenv("SOLVER_SPEED", "{version}00")')
    # As in a batch shell, which has Lmod's variables but not its function.
    study.environment |= {"MODULESHOME": home, "MODULEPATH": str(study.folder / "modules"), "HOME": str(study.folder)}
    study.configure("""
        sweeps:
          a:
            setup: [module purge, module load solver/$version]
            shell: echo speed=$SOLVER_SPEED
            grid: {version: [1, 2]}
            metrics: {speed: 'speed=(\\d+)'}
            repeats: 1
            warmup: 0
    """).measure()
    assert {row["version"]: float(row["median"]) for row in study.table(metric="speed")} == {"1": 100, "2": 200}


@pytest.fixture
def image(study, tmp_path, site_tools):
    apptainer, root = site_tools / "bin/apptainer", tmp_path / "root"
    study.environment["PATH"] += f":{apptainer.parent}"
    programs = [shutil.which(name) for name in ("sh", "bash", "env", "cat")]
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *programs], text=True))
    copies = {path: root / path.lstrip("/") for path in libraries} | {
        path: root / "bin" / Path(path).name for path in programs
    }
    for source, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    (root / "only-inside").write_text("size=42\n")
    recipe = study.write(
        "image.def",
        f"Bootstrap: scratch\n%setup\n  cp -r {root}/. $APPTAINER_ROOTFS\n%environment\n  export MODE=image\n",
    )
    # An Apptainer that is not setuid needs this as root.
    study.environment |= {"APPTAINER_USERNS": "1", "APPTAINER_CONFIGDIR": str(tmp_path / "apptainer")}
    subprocess.run([apptainer, "build", study.folder / "image.sif", recipe], env=study.environment, check=True)
    return study.folder / "image.sif"


@pytest.mark.slow
def test_a_sweep_inside_a_real_image(study, tmp_path, image):
    (home := tmp_path / "home").mkdir()
    study.configure(f"""
        sweeps:
          a:
            container: image.sif
            shell: 'cat /only-inside; echo mode=$MODE; echo $MODE >> "$HOME/seen"'
            params: {{gpus: 0, env.HOME: {home}}}
            grid: {{env.MODE: [1, 2]}}
            metrics: {{size: 'size=(\\d+)', mode: 'mode=(\\d+)'}}
            repeats: 1
            warmup: 0
    """).measure()
    assert [float(row["median"]) for row in study.table(metric="size")] == [42, 42]
    assert {row["env.MODE"]: float(row["median"]) for row in study.table(metric="mode")} == {"1": 1, "2": 2}
    assert sorted((home / "seen").read_text().split()) == ["1", "2"]


@pytest.fixture
def address(study, tmp_path, image):
    study.environment |= {"APPTAINER_CACHEDIR": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=image.parent)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/{image.name}"
        server.shutdown()


@pytest.mark.slow
def test_runs_of_two_images_behind_one_address_never_share_a_table(study, image, address):
    config = f"""
        defaults: {{repeats: 1, warmup: 0}}
        sweeps: {{a: {{container: "{address}", shell: echo $n, params: {{gpus: 0}}, grid: {{n: %s}}}}}}
    """
    study.configure(config % [1]).measure()
    study.configure(config % [1, 2]).measure()
    # Apptainer tells the images at a web address apart by their time.
    os.utime(image, (0, 10**9))
    assert "another image than the earlier runs used" in study.configure(config % [1, 2, 3]).measure(exits=1)
    assert study.by("n") == {"1": "ok", "2": "ok", "3": "failed"}
    study.measure(force=True)
    assert study.by("n", "runs") == {"1": "1", "2": "1", "3": "1"}
