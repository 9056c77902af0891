"""Writes LoadGen's user.conf, runs the site's command, and checks that it ran the test that the point names."""

import math
import sys
from pathlib import Path
from typing import TextIO

from warpsweep import sdk
from warpsweep.metrics.readers import loadgen, mllog
from warpsweep.sdk import InputError, templates
from warpsweep.sdk.reader import Reading
from warpsweep.workloads import site_params, site_program
from warpsweep.workloads.mlperf import AUTO, HEADLINES, SCENARIO, TRAINING, USER_CONF, Params

_SUMMARY = "*mlperf_log_*summary*.txt"
_AXES = {"target_qps": "target_qps", "min_query_count": "min_queries", "min_duration": "duration"}
_NOTHING = Reading(
    "failed",
    "There is no LoadGen summary and no training log, in the output or in the run's folder. "
    "Have the command write its logs to {run_dir}. An accuracy run writes no summary.",
)


def _settings(params: Params) -> dict[str, float]:
    """By LoadGen's names, and in its units."""
    duration_ms = math.ceil(1000 * site_params.seconds_in(params.duration)) if params.duration else None
    given = {"target_qps": params.target_qps, "min_query_count": params.min_queries, "min_duration": duration_ms}
    return {name: value for name, value in given.items() if value}


def run_once(params: Params, devices: sdk.Devices) -> None:
    if sdk.run_kind() == "prepare":
        return
    if not params.command:
        raise InputError("mlperf needs the parameter 'command'.")
    folder = site_program.folder()
    conf = folder / "user.conf"
    if params.scenario != TRAINING:
        site_program.write_input(conf, "".join(f"*.*.{name} = {value}\n" for name, value in _settings(params).items()))
    values = {
        templates.PYTHON: sys.executable,
        templates.RUN_DIR: str(folder),
        SCENARIO: params.scenario,
        USER_CONF: str(conf),
    }
    argv = [templates.fill(word, values) for word in templates.split(params.command)]
    with site_program.run(argv, None, devices.gpus, params.visible_gpus) as finished:
        if finished:
            _report(params, finished, folder)


def _read(text: TextIO) -> Reading:
    readings = []
    for marks, reader in ((loadgen.MARKS[:1], loadgen.read_loadgen), (mllog.MARKS, mllog.read_mllog)):
        text.seek(0)
        if any(mark in line for line in text for mark in marks):
            text.seek(0)
            readings.append(reader(text))
    good = [reading for reading in readings if reading.status != "failed"]
    return next(iter(good or readings), _NOTHING)


def _report(params: Params, finished: site_program.Finished, folder: Path) -> None:
    summaries = sorted(folder.rglob(_SUMMARY))
    logs = sorted(path for path in folder.rglob("*") if path.suffix in (".log", ".txt", ".out"))
    # Unrelated files are left out, so that their error does not hide that of a truncated log.
    candidates = [path for path in (*summaries, *logs, finished.output) if path.is_file() and _holds_a_result(path)]
    reading, source = finished.result(_read, candidates)
    if mllog.TIME_TO_TRAIN not in reading.metrics:
        if len(tests := [path for path in summaries if site_program.read(path, _read).status == "ok"]) > 1:
            raise InputError(f"The command ran {len(tests)} tests of LoadGen, and a point is one. Make each a point.")
        scenario, echoed = site_program.read(source, loadgen.settings_in)
    else:
        scenario, echoed = TRAINING, {}
    if params.scenario != AUTO:
        holds = scenario == params.scenario if scenario else None
        site_program.report_setting(f"scenario: {params.scenario}", holds, f"The command ran {scenario}.")
    for name, wanted in _settings(params).items():
        _check_setting(name, wanted, scenario, echoed)
    site_program.report(reading, sorted(reading.metrics, key=lambda name: name != HEADLINES.get(scenario)))
    for note in reading.notes:
        sdk.report_note(note)


def _holds_a_result(path: Path) -> bool:
    return "mlperf_log_detail" not in path.name and site_program.read(path, _read) is not _NOTHING


def _check_setting(name: str, wanted: float, scenario: str, echoed: dict[str, float]) -> None:
    # Offline has one query, which holds at least as many samples.
    is_a_floor = name == "min_query_count" and scenario == "Offline"
    key = "samples_per_query" if is_a_floor else name
    found = echoed.get(key)
    # LoadGen prints six digits.
    holds = None if found is None else found >= wanted if is_a_floor else math.isclose(found, wanted, rel_tol=1e-5)
    hint = "" if holds else " Does the command pass {user_conf} to LoadGen?"
    site_program.report_setting(_AXES[name], holds, f"LoadGen used {key} = {found or 0:.12g}.{hint}")
