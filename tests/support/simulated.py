"""Runs a study's jobs in this process, with a function in place of the program. All else is the real code."""

import math
from contextlib import chdir, suppress
from unittest import mock

from warpsweep.analysis.comparisons.baseline import compare_with_baselines
from warpsweep.analysis.comparisons.best import choices_of
from warpsweep.analysis.dataset import read_outcome
from warpsweep.model.measurement import Measurement
from warpsweep.planning.jobs import job_specs
from warpsweep.runner.clock import JobClock
from warpsweep.runner.context import JobContext
from warpsweep.runner.point import PointRunner
from warpsweep.runner.rounds import Rounds
from warpsweep.runner.search import SearchRunner
from warpsweep.store.folder import Results


class KilledError(Exception):
    pass


def simulate(study, program, *, kill_after=math.inf, **options):
    """`program(kind, **params)` returns the metric `ms`, a dict of metrics, or a status. Returns each run made.

    A metric is a value, or a value and its unit.
    """
    made = []

    def carry_out(runner, run):
        if len(made) >= kill_after:
            raise KilledError
        params = results.point_record(runner.task.series).params
        made.append((run.kind, *params.values()))
        answer = program(run.kind, **params)
        if isinstance(answer, str):
            run.status, run.reason = answer, f"It is {answer}."
            return
        run.process.exit_code = 0
        metrics = {"wall_s": 1} | (answer if isinstance(answer, dict) else {"ms": answer})
        run.measurements = [
            Measurement(metric=name, value=value, unit=unit)
            for name, own in metrics.items()
            for value, unit in [own if isinstance(own, tuple) else (own, {"ms": "ms", "wall_s": "s"}.get(name, ""))]
        ]

    invocation = study.next_invocation()
    plan, results = study.plan(**options), Results(study.results, writer=invocation)
    results.root.mkdir(exist_ok=True)
    with (
        chdir(study.folder),
        mock.patch.object(PointRunner, "_carry_out", carry_out),
        mock.patch.object(Rounds, "_save_progress"),
        mock.patch("os.fdatasync"),
        suppress(KilledError),
    ):
        results.save_study(plan.study)
        for spec in job_specs(plan, invocation, is_forced=False):
            for task in spec.tasks:
                results.open_series(task.series, plan.records[task.series])
            others = dict.fromkeys(JobContext.__match_args__[2:-1]) | {"clock": JobClock(math.inf)}
            rounds = Rounds(job := JobContext(spec, results, **others))
            rounds.measure_tasks(spec.tasks)
            for search in spec.searches:
                SearchRunner(job, rounds, search).run()
    return made


def outcome_of(study):
    results = Results(study.results)
    return read_outcome(results, results.study())


def choices(study):
    (sweep,) = outcome_of(study).sweeps
    return choices_of(sweep, compare_with_baselines(sweep, sweep.key_metrics))
