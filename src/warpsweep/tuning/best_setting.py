"""The search for the best setting: screening, paired rounds of the finalists, and fresh runs of the winner.

Whatever a run has helped to choose looks better in that run than it is. So no stage uses the runs of an earlier one.
"""

import math
from collections.abc import Sequence
from functools import cached_property

from warpsweep.model.searches.step import SearchStep, Shortlist
from warpsweep.store.files import digest
from warpsweep.tuning.agreement import Consensus, consensus_of
from warpsweep.tuning.mistakes import why_to_stop
from warpsweep.tuning.search import Action, Finished, Measure, Propose, SearchState, lacks_profiles
from warpsweep.tuning.trials import Stage, Trial

# Skipped candidates cost no budget, so this ends a search among nothing else.
_MOST_SKIPPED = 1000


class BestSetting(SearchState):
    def read_again(self, point_id: str) -> None:
        super().read_again(point_id)
        self._forget()

    def _take(self, step: SearchStep) -> None:
        super()._take(step)
        self._forget()

    def _forget(self) -> None:
        for name in ("_consensus", "ranking", "_shortlists", "_since", "_by_series"):
            vars(self).pop(name, None)

    @property
    def baseline(self) -> Trial | None:
        return self.trials.get(self.search.baseline[0]) if self.search.baseline else None

    @property
    def exhaustion(self) -> str:
        return digest([self.search.space, sorted(self._by_series)])

    @property
    def points_left(self) -> int:
        """To be screened at most, within the budget."""
        tuning, untried = self.tuning, self.search.candidates - len(self.trials)
        skipped = sum(trial.point.skip_reason is not None for trial in self.trials.values())
        marks = [step.exhausted for step in self._steps if step.exhausted]
        if skipped >= _MOST_SKIPPED or (marks and self.exhaustion in marks):
            return 0
        if tuning.budget_s is None:
            return max(0, min(untried, (tuning.budget_points or 0) - self.spent_points))
        # Until a point has been timed, a tenth of the budget stands in for its time.
        each_s = self.spent_s / max(1, self.spent_points) or tuning.budget_s / 10
        return max(0, min(untried, math.ceil((tuning.budget_s - self.spent_s) / each_s)))

    @cached_property
    def _by_series(self) -> dict[str, Trial]:
        return {trial.point.series: trial for trial in self.trials.values()}

    @cached_property
    def _consensus(self) -> list[Consensus]:
        baseline = self.baseline.point.id if self.baseline else None
        found = (
            consensus_of(name, agree, {key: one.screening.values(name) for key, one in self.trials.items()}, baseline)
            for name, agree in self.sweep.agreements.items()
        )
        return list(filter(None, found))

    def _objection(self, stages: Sequence[Stage]) -> str:
        found = (one.objection_to(stage.values(one.metric)) for one in self._consensus for stage in stages)
        return next(filter(None, found), "")

    def objection_to(self, trial: Trial) -> str:
        return self._objection([trial.screening, *self._later_stages(trial)])

    def screened_cost(self, trial: Trial) -> float | None:
        """None for a failure, and for a wrong answer."""
        return None if self._objection([trial.screening]) else trial.screening.cost

    @cached_property
    def ranking(self) -> list[Trial]:
        """Those that can win, by screening alone. The best comes first."""
        eligible = (
            trial
            for trial in self.trials.values()
            if self.screened_cost(trial) is not None and trial.screening.keeps_bounds
        )
        return sorted(eligible, key=lambda trial: (trial.screening.cost, trial.point.id))

    @property
    def _top(self) -> list[str]:
        return sorted(trial.point.series for trial in self.ranking[: self.tuning.confirm])

    @property
    def _baseline_series(self) -> str | None:
        return self.baseline.point.series if self.baseline and self.baseline.screening.is_complete else None

    @cached_property
    def _shortlists(self) -> list[Shortlist]:
        """Those that were drawn up for the present ranking. The last one counts."""
        holding: list[Shortlist] = []
        for shortlist in (step.shortlist for step in self._steps if step.shortlist):
            is_current = (shortlist.top, shortlist.baseline) == (self._top, self._baseline_series)
            if is_current and shortlist.since.keys() <= self._by_series.keys():
                holding.append(shortlist)
        since = {series: number for shortlist in holding for series, number in shortlist.since.items()}
        # A finalist that is tried again needs the others beside it, so all start afresh.
        stages = (stage for series in since for stage in _stages_since(self._by_series[series], since[series]))
        return [] if any(stage.is_retried for stage in stages) else holding

    @cached_property
    def _since(self) -> dict[str, int]:
        return {series: number for shortlist in self._shortlists for series, number in shortlist.since.items()}

    def _later_stages(self, trial: Trial) -> list[Stage]:
        since = self._since.get(trial.point.series)
        return [] if since is None else _stages_since(trial, since)

    def last_stage(self, trial: Trial) -> Stage:
        confirmation, final = self._later_stages(trial) or (None, None)
        if confirmation is None or final is None:
            return trial.screening
        return final if confirmation.is_complete and (final.runs or final.failure) else confirmation

    def is_out(self, trial: Trial) -> bool:
        """Whether something since its screening keeps it from winning."""
        stages = self._later_stages(trial)
        has_failed = any(stage.failure or (stage.is_complete and not stage.keeps_bounds) for stage in stages)
        return has_failed or bool(self.objection_to(trial) or trial.screening.history.wrong_answer())

    @property
    def confirmations(self) -> list[Stage]:
        """Of the finalists and the baseline that can still win. The best comes first."""
        trials = (self._by_series[series] for shortlist in self._shortlists[-1:] for series in shortlist.since)
        stages = (self._later_stages(trial)[0] for trial in trials if not self.is_out(trial))
        ranked = (stage for stage in stages if stage.is_complete and stage.cost is not None)
        return sorted(ranked, key=lambda stage: (stage.cost, stage.point.id))

    def _next_action(self) -> Action:
        if self.search.baseline and self.baseline is None:
            return Propose((self.search.baseline[1],))
        screenings = [trial.screening for trial in self.trials.values()]
        if waiting := next((stage for stage in screenings if stage.is_open), None):
            return Measure([waiting])
        # Or a setting that stops after its first row would win.
        if table := next((stage for stage in screenings if stage.has_several_rows), None):
            return Finished(None, table.unrankable)
        unrankable = next((stage.unrankable for stage in screenings if stage.unrankable), "")
        if unrankable and all(stage.cost is None for stage in screenings):
            return Finished(None, unrankable)
        if not self.points_left:
            return self._confirm()
        return Finished(None, why) if (why := why_to_stop(screenings)) else Propose()

    def _confirm(self) -> Action:
        if not self._shortlists:
            return self._next_shortlist() or Finished(None, self._why_nothing_is_left())
        shortlist = self._shortlists[-1]
        confirmations = (self._later_stages(self._by_series[series])[0] for series in shortlist.since)
        if waiting := [stage for stage in confirmations if stage.is_open]:
            return Measure(waiting)
        are_all_out = all(self.is_out(self._by_series[series]) for series in shortlist.finalists)
        if are_all_out and (further := self._next_shortlist()):
            return further
        if not (ranked := self.confirmations):
            return Finished(None, self._why_nothing_is_left())
        final = self._later_stages(self.trials[ranked[0].point.id])[1]
        of_baseline = self._later_stages(self.baseline) if self.baseline else []
        is_beside = of_baseline and of_baseline[1] is not final and not any(stage.failure for stage in of_baseline)
        baseline = of_baseline[1] if is_beside else None
        if any(stage.is_open or lacks_profiles(stage) for stage in (final, baseline) if stage):
            return Measure([final], baseline)
        return Finished(final)

    def _next_shortlist(self) -> Shortlist | None:
        left = (trial for trial in self.ranking if trial.point.series not in self._since and not self.is_out(trial))
        if not (finalists := [trial.point.series for trial in left][: self.tuning.confirm]):
            return None
        baseline = self._baseline_series
        members = (self._by_series[series] for series in (*finalists, *filter(None, [baseline])))
        since = {trial.point.series: trial.screening.history.next_sequence for trial in members}
        return Shortlist(top=self._top, finalists=finalists, baseline=baseline, since=since)

    def runs_left(self) -> int:
        repeats = self.tuning.repeats
        if not self.has_work:
            return 0
        screens = self.points_left + sum(trial.screening.is_open for trial in self.trials.values())
        with_baseline = self.search.baseline is not None
        if screens or not self._shortlists:
            finalists = min(self.search.candidates, self.tuning.confirm + with_baseline)
            return screens + repeats * (finalists + 1 + with_baseline)
        stages = [self._later_stages(self._by_series[series]) for series in self._shortlists[-1].since]
        confirming = sum(repeats - len(first.runs) for first, _ in stages if first.is_open)
        return confirming + max(1, repeats * (1 + with_baseline) - sum(len(final.runs) for _, final in stages))


def _stages_since(trial: Trial, since: int) -> list[Stage]:
    return [trial.confirmation(since), trial.final(since)]
