"""Chooses the constants of the model-based search, on generated spaces only.

    OMP_NUM_THREADS=1 python benchmarks/tuning_constants.py

Each constant starts at its first candidate: a textbook value, "off", or the cheapest. In the order listed, it moves to
the candidate with the best mean score, if that is ahead by more than one standard error of the paired differences.
A second pass does the same on new spaces. A search's score is the mean of its scores at 25, 50, 100 and 200 points.
"""

import argparse
from dataclasses import replace

import numpy as np
from tuning import Space, by_warpsweep, score
from tuning_spaces import generated

from warpsweep.tuning.model_constants import Constants

BUDGETS = (25, 50, 100, 200)
CANDIDATES = {
    "power": (1, 0.5, 2, 4),
    "smoothness": (2, 1),
    "reach": (0.5, 0.25, 1),
    "odd_size_weight": (0, 0.3, 1),
    "constant_weight": (1, 4, 16),
    "axis_freedom": (1, 0, 0.5, 2),
    "shared_freedom": (1, 0, 2),
    "noise": (0.01, 0.001, 0.1),
    "optimism": (1, 0.5, 2, 4),
    "neighbour_every": (0, 2, 4),
    "offers": (1, 8, 64),
    "odd_size_penalty": (0, 0.1, 0.3, 1),
    "first_settings": (10, 5, 20),
    "pool": (2048, 8192),
    "batch": (10, 5, 3),
}


def scores(constants: Constants, spaces: dict[int, Space]) -> np.ndarray:
    searches = ((space, by_warpsweep(space, max(BUDGETS), seed, constants)) for seed, space in spaces.items())
    return np.array([np.mean([score(space, tried[:budget]) for budget in BUDGETS]) for space, tried in searches])


def improved(constants: Constants, spaces: dict[int, Space]) -> Constants:
    standing = scores(constants, spaces)
    for name, values in CANDIDATES.items():
        held = getattr(constants, name)
        rivals = {value: scores(replace(constants, **{name: value}), spaces) for value in values if value != held}
        gains = {value: found - standing for value, found in rivals.items()}
        errors = {value: gain.std(ddof=1) / np.sqrt(len(gain)) for value, gain in gains.items()}
        listed = ", ".join(f"{value}: {gain.mean():+.4f} ± {errors[value]:.4f}" for value, gain in gains.items())
        best = max(gains, key=lambda value: gains[value].mean())
        line = f"{name} {held} scores {standing.mean():.4f}; {listed}"
        if gains[best].mean() > errors[best]:
            constants, standing = replace(constants, **{name: best}), rivals[best]
        print(f"{line}; chosen: {getattr(constants, name)}", flush=True)
    return constants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spaces", type=int, default=180, help="for each pass")
    count = parser.parse_args().spaces
    constants = Constants(**{name: values[0] for name, values in CANDIDATES.items()})
    for first in (0, count):
        constants = improved(constants, {seed: generated(seed) for seed in range(first, first + count)})
        print(constants, flush=True)


if __name__ == "__main__":
    main()
