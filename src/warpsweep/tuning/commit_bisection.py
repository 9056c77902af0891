"""The search for the commit at which the main metric changed. Its candidates are the commits, in their order.

Every commit runs in rounds with the first one, so each has a paired ratio to it, whichever job measured it.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

from warpsweep.model.run import in_same_rounds
from warpsweep.model.study import StudyPoint
from warpsweep.stats import ALPHA_WHEN_STOPPING_EARLY
from warpsweep.stats.contrast import FEWEST_RUNS, Contrast, paired, t_quantile, unpaired
from warpsweep.stats.verdicts import decide
from warpsweep.tuning.search import Action, Finished, Measure, Propose, SearchState, lacks_profiles
from warpsweep.tuning.trials import Stage, Trial

# Where a verdict is unclear, the runs are doubled, up to this many times.
_DOUBLINGS = 3
# A wrong step loses the commit, so each is held to a stricter level than a single comparison.
_ALPHA_A_STEP = 0.002
# A commit that lies between the two levels cannot be put on either side. This share of their gap is precise enough.
_PRECISE = 1 / 8
_FIRST = Contrast(0, 0, is_paired=True, error=0, freedom=math.inf)


class CommitBisection(SearchState):
    def last_stage(self, trial: Trial) -> Stage:
        """It is complete with the first runs. Further ones count as they come."""
        return trial.with_runs(self._repeats(trial))

    def _repeats(self, trial: Trial) -> int:
        return max(FEWEST_RUNS, trial.point.goal.repeats)

    def _trial(self, candidate: int) -> Trial | None:
        return next((trial for trial in self.trials.values() if trial.candidate == candidate), None)

    def shown_points(self) -> list[StudyPoint]:
        first, trials = self._trial(0), sorted(self.trials.values(), key=lambda trial: trial.candidate)
        baseline = first.point.id if first else None
        return [self._with_profiles(trial).point.model_copy(update={"baseline": baseline}) for trial in trials]

    def _next_action(self) -> Action:
        last = self.search.candidates - 1
        first, end = self._trial(0), self._trial(last)
        if first is None or end is None:
            return Propose(tuple(candidate for candidate in (0, last) if self._trial(candidate) is None))
        for stage in map(self.last_stage, (first, end)):
            if not (stage.is_open or _has_result(stage)):
                return Finished(None, f"Bisecting needs a result at both ends. {_why_no_result(stage)}")
        if self.last_stage(end).is_open:
            return self._measure(first, [self.last_stage(end)])
        if self.last_stage(first).is_open:
            return Measure([self.last_stage(first)])
        return self._compare_ends(first, end)

    def _compare_ends(self, first: Trial, end: Trial) -> Action:
        """Of a metric with rows, the one that has changed most is followed."""
        rows = self.last_stage(end).by_row
        contrasts = {row: found for row in rows if (found := self._contrast(first, end, row))}
        if not contrasts:
            metric = self.last_stage(end).objective
            return Finished(None, f"Bisecting needs values of '{metric}' above zero at both ends.")
        tests = decide(list(contrasts.values()), self.sweep.tolerance, ALPHA_WHEN_STOPPING_EARLY)
        changed = [row for row, test in zip(contrasts, tests, strict=True) if test.change in ("higher", "lower")]
        if changed:
            return self._narrow(first, end, max(changed, key=lambda row: abs(contrasts[row].log_ratio)))
        is_unclear = any(test.change == "unclear" for test in tests)
        return (is_unclear and self._more_runs(first, [end])) or Finished(self.last_stage(end))

    def _narrow(self, first: Trial, end: Trial, row: Hashable) -> Action:
        """Where there are several changes, it follows the larger one."""
        contrast_of = partial(self._contrast, first, row=row)
        gaps = {
            trial.candidate
            for trial in self.trials.values()
            if not (stage := self.last_stage(trial)).is_open and not (_has_result(stage) and contrast_of(trial))
        }
        low, high = first, end
        while (candidate := self._middle(low.candidate, high.candidate, gaps)) is not None:
            if (middle := self._trial(candidate)) is None:
                return Propose((candidate,))
            if self.last_stage(middle).is_open:
                return self._measure(first, [self.last_stage(middle)])
            before, own, after = (contrast_of(trial) or _FIRST for trial in (low, middle, high))
            gap = after.log_ratio - before.log_ratio
            past_halfway = own.log_ratio - before.log_ratio - gap / 2
            margin = _margin([(before, 0.5), (own, 1), (after, 0.5)])
            is_clear = margin < max(abs(past_halfway), _PRECISE * abs(gap))
            if not is_clear and (more := self._more_runs(first, [low, middle, high])):
                return more
            low, high = (low, middle) if past_halfway * gap > 0 else (middle, high)
        before, after = (contrast_of(trial) or _FIRST for trial in (low, high))
        # Twice as sure as a step, so that changes.tsv can tell the two commits apart by themselves.
        is_clear = 2 * _margin([(before, 1), (after, 1)]) < abs(after.log_ratio - before.log_ratio)
        if not is_clear and (more := self._more_runs(first, [low, high])):
            return more
        untraced = [final for trial in (low, high) if lacks_profiles(final := self._with_profiles(trial))]
        return Measure(untraced) if untraced else Finished(self.last_stage(high))

    def _with_profiles(self, trial: Trial) -> Stage:
        return trial.with_runs(self._repeats(trial), with_profiles=True)

    def _middle(self, low: int, high: int, gaps: set[int]) -> int | None:
        """A commit that has been built costs less than a new one, so a branch that has moved is not bisected anew."""
        tried = {trial.candidate for trial in self.trials.values()}
        inner = [candidate for candidate in range(low + 1, high) if candidate not in gaps]
        return min(inner, key=lambda candidate: (candidate not in tried, abs(2 * candidate - low - high)), default=None)

    def _contrast(self, first: Trial, trial: Trial, row: Hashable) -> Contrast | None:
        """Against the first commit."""
        if trial is first:
            return _FIRST
        own, reference = (self.last_stage(side).by_row.get(row, []) for side in (trial, first))
        pairs = in_same_rounds(own, reference)
        values, references = ([value for _, value in side] for side in (own, reference))
        found = paired(*pairs) if len(pairs[0]) >= FEWEST_RUNS else unpaired(values, references)
        if found is None or found.runs < FEWEST_RUNS:
            return None
        # Values that are all the same leave no doubt.
        return found if found.error else replace(found, error=1e-12, freedom=found.runs - 1)

    def _more_runs(self, first: Trial, trials: Sequence[Trial]) -> Measure | None:
        """For those that have the fewest. None once all have had their doublings, or fail."""
        for doubling in range(1, _DOUBLINGS + 1):
            stages = (trial.with_runs(self._repeats(trial) << doubling) for trial in trials if trial is not first)
            if wanted := [stage for stage in stages if stage.is_open]:
                return self._measure(first, wanted)
        return None

    def _measure(self, first: Trial, stages: Sequence[Stage]) -> Measure:
        return Measure(stages, self.last_stage(first))

    def runs_left(self) -> int:
        if not self.has_work:
            return 0
        steps = max(1, 1 + (self.search.candidates - 2).bit_length() - max(0, len(self.trials) - 2))
        return 2 * steps * max(FEWEST_RUNS, self.tuning.repeats)


def _margin(weighted: Sequence[tuple[Contrast, float]]) -> float:
    """The half-width of the interval of a weighted sum."""
    variances = [((weight * (contrast.error or 0)) ** 2, contrast.freedom) for contrast, weight in weighted]
    total = sum(variance for variance, _ in variances)
    # Welch and Satterthwaite's degrees of freedom.
    freedom = total**2 / sum(variance**2 / own for variance, own in variances)
    return t_quantile(round(freedom, 1), _ALPHA_A_STEP) * math.sqrt(total)


def _has_result(stage: Stage) -> bool:
    """A run that fails now and then does not make a commit a gap."""
    return len(stage.runs) >= FEWEST_RUNS and not stage.history.wrong_answer()


def _why_no_result(stage: Stage) -> str:
    return stage.failure.reason if stage.failure else stage.point.skip_reason or ""
