"""The search for the largest value of an axis that runs and keeps the bounds. Its candidates are in their order."""

from collections.abc import Sequence

from warpsweep.model.study import StudyPoint
from warpsweep.tuning.bisection import Bisection
from warpsweep.tuning.search import Action, Finished, Measure, Propose, SearchState, lacks_profiles
from warpsweep.tuning.trials import Stage, Trial


class Largest(SearchState):
    def last_stage(self, trial: Trial) -> Stage:
        final = trial.final()
        return final if final.runs or final.failure else trial.screening

    def shown_points(self) -> list[StudyPoint]:
        return sorted(super().shown_points(), key=lambda point: self.trials[point.id].candidate)

    @property
    def first_past_the_limit(self) -> Trial | None:
        edge = self._bisection().limit
        return next((trial for trial in self.trials.values() if trial.candidate == edge), None)

    def _bisection(self) -> Bisection:
        bisection, trials = Bisection(self.search.candidates), self.trials.values()
        for trial in (trial for trial in trials if not trial.screening.is_open):
            bisection.tell(trial.candidate, _passes(trial.screening), in_full=False)
        # Single runs narrow the range down first, even where some points have all their runs or need none.
        if (probe := bisection.ask()) is None or probe.in_full:
            told = {trial.candidate: trial.final() for trial in trials if not trial.final().is_open}
            if probe is None or told.keys() >= set(probe.candidates):
                for candidate, final in told.items():
                    bisection.tell(candidate, _passes(final), in_full=True)
        return bisection

    def _next_action(self) -> Action:
        by_candidate = {trial.candidate: trial for trial in self.trials.values()}
        bisection = self._bisection()
        if probe := bisection.ask():
            if new := tuple(candidate for candidate in probe.candidates if candidate not in by_candidate):
                return Propose(new)
            trials = (by_candidate[candidate] for candidate in probe.candidates)
            stages = (trial.final() if probe.in_full else trial.screening for trial in trials)
            return Measure([stage for stage in stages if stage.is_open])
        if bisection.largest is None:
            return Finished(None, self._why_nothing_is_left())
        final = by_candidate[bisection.largest].final()
        return Measure([final]) if lacks_profiles(final) else Finished(final)

    def _main_reason(self, stages: Sequence[Stage]) -> str:
        """The smallest value's, since the larger ones may well be past the limit."""
        return min(stages, key=lambda stage: self.trials[stage.point.id].candidate).why_no_result if stages else ""

    def runs_left(self) -> int:
        if not self.has_work:
            return 0
        full = sum(len(trial.final().runs) for trial in self.trials.values())
        return max(0, self.search.candidates.bit_length() - len(self.trials)) + max(1, 2 * self.tuning.repeats - full)


def _passes(stage: Stage) -> bool | None:
    """Where `infeasible` says what the limit looks like, another failure is no evidence of it."""
    failure = stage.failure
    if failure and failure.conditions.infeasible and failure.status in ("failed", "timeout", "invalid"):
        return None
    return stage.is_complete and stage.keeps_bounds
