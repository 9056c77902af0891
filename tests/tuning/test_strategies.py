import random

import numpy as np
import pytest

from warpsweep.tuning.bisection import Bisection
from warpsweep.tuning.model_based import ModelBased

AXES = [range(1, 13), range(1, 13), ["a", "b", "c"], range(6)]
SETTINGS = np.indices(list(map(len, AXES))).reshape(len(AXES), -1).T


def bowl(x, y, kind, _idle):
    return 1 + (x - 8) ** 2 / 20 + (y - 3) ** 2 / 20 + 0.3 * (kind != 1)


def searched(result_of, budget, seed=0, settings=SETTINGS, **options):
    strategy, tried = ModelBased(AXES, settings, seed, **options), []
    while len(tried) < budget and (batch := strategy.ask()):
        for candidate in batch:
            strategy.tell(candidate, *result_of(*settings[candidate]))
        tried += batch
    return tried


@pytest.mark.parametrize("shift", [0, -100, -2], ids=["positive", "negative", "both signs"])
def test_the_best_of_2592_is_found_within_50_points(shift):
    tried = searched(lambda *setting: [bowl(*setting) + shift if shift != -100 else -1 / bowl(*setting)], 50)
    assert min(bowl(*SETTINGS[candidate]) for candidate in tried) == 1


def test_every_candidate_is_proposed_once_and_then_none():
    assert sorted(searched(lambda *setting: [bowl(*setting)], 99, settings=SETTINGS[::70])) == list(range(38))
    assert sorted(searched(lambda *setting: [None], 99, settings=SETTINGS[::70])) == list(range(38))


def test_proposals_follow_from_the_seed_and_the_results_alone():
    tried = searched(lambda *setting: [bowl(*setting)], 22, seed=3)
    resumed = ModelBased(AXES, SETTINGS, 3)
    for candidate in reversed(tried[:20]):
        resumed.tell(candidate, bowl(*SETTINGS[candidate]))
    assert resumed.ask() == tried[20:] != []
    assert searched(lambda *setting: [bowl(*setting)], 22, seed=4) != tried


def test_it_learns_where_settings_fail():
    """By chance, 17 of the last 40 would fail."""
    searches = (searched(lambda x, *rest: [None if x < 6 else bowl(x, *rest)], 50, seed) for seed in range(8))
    assert np.mean([sum(SETTINGS[tried[10:50], 0] < 6) for tried in searches]) <= 8


def test_it_finds_the_best_that_keeps_a_bound():
    tried = searched(lambda x, y, *rest: [bowl(x, y, *rest), (x - 4) / 4], 60)
    assert min(bowl(*SETTINGS[candidate]) for candidate in tried if SETTINGS[candidate][0] <= 4) == bowl(4, 3, 1, 0)


def test_it_starts_with_what_did_best_elsewhere():
    assert ModelBased(AXES, SETTINGS, 0, [[9, 5], [70, 9]]).ask()[:3] == [9, 70, 5]


def bisected(count, passes):
    bisection, tried = Bisection(count), set()
    while probe := bisection.ask():
        for candidate in probe.candidates:
            bisection.tell(candidate, passes(candidate, probe.in_full), in_full=probe.in_full)
        tried.update(probe.candidates)
    return bisection.largest, len(tried)


def test_bisection_finds_each_edge_of_512_values_in_10_points():
    for edge in range(-1, 512):
        largest, tried = bisected(512, lambda candidate, _, edge=edge: candidate <= edge)
        assert (largest, tried <= 10) == (None if edge < 0 else edge, True)


def test_bisection_steps_around_what_says_nothing():
    chance = random.Random(2)
    for edge in range(-1, 40):
        for unclear in (set(chance.sample(range(40), 8)), set(range(1, 40, 2)), set(range(edge + 1, 40))):

            def passes(candidate, _in_full, edge=edge, unclear=unclear):
                return None if candidate in unclear else candidate <= edge

            assert bisected(40, passes)[0] == max(set(range(edge + 1)) - unclear, default=None)
    largest, tried = bisected(512, lambda candidate, _: candidate <= 200 or None)
    assert (largest, tried <= 30) == (200, True)


def test_bisection_is_not_misled_by_single_runs():
    chance = random.Random(1)
    for edge in range(-1, 100):

        def passes(candidate, in_full, edge=edge):
            return (candidate <= edge) ^ (not in_full and chance.random() < 0.2)

        assert bisected(100, passes)[0] == (None if edge < 0 else edge)
