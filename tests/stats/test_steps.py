import math
from random import Random

import pytest

from warpsweep.stats.contrast import paired
from warpsweep.stats.levels import levels_of
from warpsweep.stats.steps import find_steps


def steps(members, tolerance=0.01):
    return find_steps(levels_of(members, 0.02), tolerance, 0.05)


def history(random, levels, *, job="j", runs=5, noise=0.01):
    drift = [random.gauss(1, 0.05) for _ in range(runs)]
    return [[((job, n), level * drift[n] * random.gauss(1, noise)) for n in range(runs)] for level in levels]


def test_a_5_percent_step_among_50_commits_is_placed_right_and_a_flat_history_has_none():
    random, right, false = Random(1), 0, 0
    for _ in range(60):
        at = random.randrange(1, 50)
        right += [step.at for step in steps(history(random, [1 + 0.05 * (n >= at) for n in range(50)]))] == [at]
        false += bool(steps(history(random, [1] * 50)))
    assert right >= 54
    assert false <= 3


def test_a_slow_commit_that_is_reverted_and_releases_that_all_differ():
    found = steps(history(Random(2), [1] * 10 + [1.2] + [1] * 10))
    assert [(step.at, round(step.contrast.ratio, 1)) for step in found] == [(10, 1.2), (11, 0.8)]
    assert [step.at for step in steps(history(Random(3), [1.25**n for n in range(12)]))] == list(range(1, 12))


def test_two_commits_give_the_paired_ratio_and_no_narrower_interval():
    old, new = history(Random(4), [1, 1.1])
    (step,), expected = steps([old, new]), paired(*([value for _, value in runs] for runs in (new, old)))
    assert step.contrast.ratio == pytest.approx(expected.ratio)
    assert step.contrast.interval(0.05) == pytest.approx(expected.interval(0.05))


def test_a_later_job_on_a_slower_gpu_is_no_change_where_a_commit_links_the_two():
    random = Random(5)
    earlier, later = history(random, [1] * 6), history(random, [1.3] * 4, job="later")
    assert steps([earlier[0] + later[0], *earlier[1:], *later[1:]]) == []
    (step,) = steps([*earlier, *later])
    assert (step.at, step.contrast.is_paired) == (6, False)


def test_a_step_near_the_noise_is_given_as_a_range():
    found = [steps(history(Random(seed), [1] * 25 + [1.03] * 25, noise=0.03)) for seed in range(20)]
    single = [step for step, *more in filter(None, found) if not more]
    assert sum(step.at != 25 for step in single) >= 3
    assert sum(step.earliest <= 25 <= step.latest for step in single) >= len(single) - 1 >= 15


def test_a_change_within_the_tolerance_is_none_and_single_runs_of_few_commits_tell_nothing():
    members = history(Random(6), [1] * 5 + [1.02] * 5, noise=0.001)
    assert (len(steps(members)), steps(members, tolerance=0.03)) == (1, [])
    assert levels_of([[(("j", 1), math.e**n)] for n in range(3)], 0.02) is None
