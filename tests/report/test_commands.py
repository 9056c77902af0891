"""A point's command is copied from the page in Chromium, and then run."""

import subprocess
import sys

import pytest
from support.records import plant
from support.study import Study
from support.tools import is_alive, need_program, wait_for

from warpsweep.hardware.gpus import read_inventory
from warpsweep.report.build import build_report

pytestmark = pytest.mark.slow

SECRET = "hunter2hunter2hunter2"
STAND_INS = {
    "nvidia-smi": "echo 'GPU 0: Stand-in (UUID: GPU-1)'; echo 'GPU 1: Stand-in (UUID: GPU-2)'",
    "nvidia-cuda-mps-control": """
        log=$CUDA_MPS_LOG_DIRECTORY/control.log
        if [ "$1" = -d ]; then
          echo started > "$log"
          sleep 300 >/dev/null 2>&1 & echo $! > "$log.pid"
        elif [ "$(cat)" = quit ]; then kill "$(cat "$log.pid")"
        else [ -e "$log.pid" ] && echo 4242
        fi
    """,
    "apptainer": 'while [ "$1" != docker://image ]; do shift; done; shift; INSIDE=image exec "$@"',
    "launch": 'for rank in $(seq 0 $(($1 - 1))); do PMI_RANK=$rank LAUNCHED=yes "${@:2}"; done',
    # What a run sees of its point.
    "note": """
        [ -d "$WARPSWEEP_RUN_DIR" ] && cat "${WARPSWEEP_SERVICE_DIR:-/nowhere}/served" "${CUDA_MPS_LOG_DIRECTORY:-/nowhere}/control.log" 2>/dev/null |
        echo "$* in ${PWD##*/}: $MODE $FROM_SETUP $INSIDE $LAUNCHED $OMP_NUM_THREADS $WARPSWEEP_CLIENT $WARPSWEEP_RANK" \
          "gpu$CUDA_VISIBLE_DEVICES $CUDA_MPS_ACTIVE_THREAD_PERCENTAGE $(head -1)" >> "$(dirname "$0")/../seen"
    """,
}
CONFIG = f"""
    defaults: {{repeats: 1, warmup: 0}}
    sweeps:
      surrounded:
        command: note {{n}} "it's $x"
        setup: ["export FROM_SETUP=v$n", "cd /"]
        workdir: work
        before: note before
        grid: {{n: [1, 2], env.MODE: ["a b"]}}
        params: {{cpus: 1}}
      served:
        shell: note $n $(ls $service_dir | grep served)
        service:
          shell: 'echo $$ > server; echo "size $n" > $service_dir/served; echo up; sleep 300'
          ready: ^up
        params: {{n: 3, clients: 2}}
      ranks:
        command: note
        launcher: launch {{ranks}}
        container: docker://image
        params: {{ranks: 2, gpus: 2}}
      shared:
        command: note
        params: {{mps: 25%, gpus: 1}}
      secret:
        command: echo --api-key {SECRET}
        params: {{env.HF_TOKEN: {SECRET}x}}
"""


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    if read_inventory().gpus:
        pytest.skip("the stand-ins are for machines without a GPU")
    folder = tmp_path_factory.mktemp("commands")
    study = Study(folder / "my étude", folder)
    for name, script in STAND_INS.items():
        study.write(f"bin/{name}", f"#!/bin/bash\n{script}").chmod(0o755)
    study.write("work/.keep", "")
    study.environment["PATH"] = f"{study.folder / 'bin'}:{study.environment['PATH']}"
    study.configure(CONFIG).measure()
    read_inventory.cache_clear()
    return study, study.lines("seen")


@pytest.fixture(scope="module")
def tab():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need_program("chromium"))
        yield browser.new_page(offline=True, permissions=["clipboard-read", "clipboard-write"])


def details(tab, study, number):
    tab.goto((study.results / "report.html").as_uri())
    tab.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    return tab.locator(".point").nth(number)


def run_copied(tab, study, number, folder):
    """What the point's runs have noted."""
    point = details(tab, study, number)
    point.get_by_role("button", name="Copy").click()
    point.get_by_role("button", name="Copied").wait_for()
    copied = tab.evaluate("navigator.clipboard.readText()")
    assert copied == point.locator("pre").inner_text()
    study.write("seen", "")
    subprocess.run(["bash"], input=copied, text=True, cwd=folder, env=study.environment, check=True, timeout=300)
    return sorted(" ".join(line.split()) for line in study.lines("seen"))


@pytest.mark.parametrize(
    ("number", "seen"),
    [
        (1, ["2 it's $x in work: a b v2 1 0 gpu", "before in work: a b v2 1 0 gpu"]),
        (2, [f"3 served in my étude: {client} gpu size 3" for client in (0, 1)]),
        (3, [f"in my étude: image yes 0 {rank} gpu{rank}" for rank in (0, 1)]),
        (4, ["in my étude: 0 gpuGPU-1 25 started"]),
    ],
    ids=["setup, variables and folder", "service and clients", "launcher and container", "MPS"],
)
def test_the_copied_command_runs_that_very_point(tab, measured, tmp_path, number, seen):
    study, under_warpsweep = measured
    assert run_copied(tab, study, number, tmp_path) == seen
    assert set(seen) <= {" ".join(line.split()) for line in under_warpsweep}
    wait_for(lambda: not is_alive(study.lines("server")[0]))


def test_secrets_stay_masked_and_a_silent_run_says_so(tab, measured):
    study, _ = measured
    assert "It printed nothing." in details(tab, study, 0).inner_text()
    shown = details(tab, study, 5).inner_text()
    assert ("HF_TOKEN='***" in shown, "--api-key '***" in shown, "printed nothing" in shown) == (True, True, False)
    assert not [path for path in study.results.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_a_quoted_value_after_a_secrets_name_leaves_the_script_whole(study):
    study.configure(f"""
        sweeps:
          a:
            shell: echo "c(api_key='EMPTY')" --password 'short1' > seen
            setup: ["export API_TOKEN='{SECRET}'"]
            repeats: 1
            warmup: 0
    """).measure()
    script = study.records()[0]["script"]
    assert (SECRET in script, "short1" in script) == (False, False)
    (study.folder / "seen").unlink()
    subprocess.run(["bash"], input=script, text=True, env=study.environment, check=True)
    (seen,) = study.lines("seen")
    assert seen.startswith("c(api_key='EMPTY') --password ***")


def test_a_record_without_a_script_shows_its_command_and_names_what_that_lacks(tab, study):
    command = [sys.executable, "-c", "import sys; print(sys.argv[1], file=open('seen', 'w'))", "a b"]
    study.write("work/.keep", "")
    text = """
        sweeps:
          a:
            command: 'true'
            setup: [export V=$n]
            workdir: work
            service: {command: sleep 9, ready: up}
            params: {env.MODE: a b, n: 7}
    """
    build_report(plant(study, text, lambda _: [{"status": "failed", "reason": "It failed.", "command": command}]))
    assert run_copied(tab, study, 0, study.folder) == ["a b"]
    lacks = "the command lacks the point's variables, 'setup', the working folder, the service."
    assert lacks in tab.locator(".point").inner_text()
    assert "It printed nothing." in tab.locator("#problems").inner_text()
