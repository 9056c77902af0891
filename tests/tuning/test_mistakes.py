"""Failures that come from the config, with real programs."""

import pytest
from support.simulated import outcome_of

SWEEP = "sweeps:\n  s:\n    repeats: 1\n    warmup: 0\n"


def configure(study, *keys):
    return study.configure(SWEEP + "".join(f"    {key}\n" for key in keys))


def search(study, *keys):
    configure(study, "grid: {a: {from: 1, to: 30, step: 1}}", "tune: {budget: 25}", *keys).measure(exits=1)
    (sweep,) = outcome_of(study).sweeps
    return len(sweep.points), sweep.searches[0].next_action().why_none


@pytest.mark.slow
def test_a_missing_command_stops_a_search(study):
    tried, why = search(study, "shell: no-such-program $a")
    assert (tried, "stopped early" in why, "code 127" in why) == (20, True, True)
    assert ("a mistake in the config" in why, "an 'infeasible' pattern" in why) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize(("shared", "tried", "waits"), [("", 3, 3), (", restart_on: []", 20, 1)])
def test_a_wrong_ready_pattern_is_waited_for_only_a_few_times(study, shared, tried, waits):
    found, why = search(study, "command: echo {a}", f"service: {{command: sleep 300, ready: up, timeout: 1s{shared}}}")
    assert (found, "stopped early" in why, "printed no 'up'" in why) == (tried, True, True)
    assert sum("not started again" not in point.reason for point in outcome_of(study).sweeps[0].points) == waits


@pytest.mark.slow
def test_a_corrected_infeasible_applies_to_stored_failures(study):
    keys = (
        "shell: echo $a >> ran; case $a in 1) echo t=1;; 2) echo no room; exit 1;; 3) echo no room;; *) exit 1;; esac",
        "grid: {a: [1, 2, 3, 4]}",
        "metrics: {t: {pattern: 't=(.)', unit: s}}",
        "tune: {}",
    )

    def statuses():
        return {point.params["a"]: point.status for point in outcome_of(study).sweeps[0].points}

    configure(study, *keys, "infeasible: no rom").measure()
    assert statuses() == {1: "ok", 2: "failed", 3: "failed", 4: "failed"}
    ran = (study.folder / "ran").read_text()
    configure(study, *keys, "infeasible: no room").measure()
    assert statuses() == {1: "ok", 2: "infeasible", 3: "infeasible", 4: "failed"}
    assert (study.folder / "ran").read_text() == ran
