"""How often changes across commits and nights are placed right, and how often one is reported where there is none.

python benchmarks/changes.py [STUDIES]

The histories are simulated, from fixed seeds. Each round also drifts by 3%, for all commits alike.
"""

import math
import sys
from random import Random

from warpsweep.stats import ALPHA
from warpsweep.stats.levels import levels_of
from warpsweep.stats.steps import find_steps

STUDIES = int(sys.argv[1]) if sys.argv[1:] else 1000
COMMITS = {"tolerance": 0.01, "most_scatter": 0.02}
NIGHTS = {"tolerance": 0.05, "most_scatter": 0.05, "has_rounds": False}
# The last column says whether the thresholds apply: 90% placed right, and 5% false.
CASES = [
    ("50 commits, 5 runs, 1% noise", COMMITS, True),
    ("50 commits, 3 runs, 1% noise", COMMITS | {"runs": 3}, True),
    ("50 commits, 1 run, 1% noise", COMMITS | {"runs": 1}, True),
    ("50 commits, each 1% off as well", COMMITS | {"scatter": 0.01}, True),
    ("50 commits, 2% of runs 30% slow", COMMITS | {"outliers": 0.02}, True),
    ("5 commits, 5 runs, 1% noise", COMMITS | {"count": 5}, False),
    ("2 commits, 5 runs, 1% noise", COMMITS | {"count": 2}, False),
    ("30 nights, 2% drift, a 10% step", NIGHTS | {"count": 30, "scatter": 0.02, "step": 0.1}, False),
    ("4 nights, 1.5% drift, a 10% step", NIGHTS | {"count": 4, "scatter": 0.015, "step": 0.1}, False),
]


def steps_in(random, at, tolerance, most_scatter, count=50, runs=5, scatter=0, outliers=0, step=0.05, has_rounds=True):
    drift = [random.gauss(0, 0.03) if has_rounds else 0 for _ in range(runs)]

    def member(number):
        level = math.log1p(step) * (number >= at) + random.gauss(0, scatter)
        noise = (random.gauss(0, 0.01) + math.log(1.3) * (random.random() < outliers) for _ in range(runs))
        return [(("job", n) if has_rounds else None, math.exp(level + drift[n] + own)) for n, own in enumerate(noise)]

    return find_steps(levels_of([member(number) for number in range(count)], most_scatter), tolerance, ALPHA)


def main():
    print(f"{STUDIES:,} histories each. The step is 5% unless it is named.")
    print(f"{'':36}{'placed right':>14}{'within range':>14}{'false, if flat':>16}")
    is_met = True
    for name, case, has_thresholds in CASES:
        random, count = Random(name), case.get("count", 50)
        right = within = false = 0
        for _ in range(STUDIES):
            found = steps_in(random, at := random.randrange(1, count), **case)
            right += [step.at for step in found] == [at]
            within += len(found) == 1 and found[0].earliest <= at <= found[0].latest
            false += bool(steps_in(random, count, **case))
        print(f"{name:36}{right / STUDIES:14.1%}{within / STUDIES:14.1%}{false / STUDIES:16.1%}", flush=True)
        is_met &= not has_thresholds or (right >= 0.9 * STUDIES and false <= 0.05 * STUDIES)
    sys.exit(0 if is_met else "A threshold is missed.")


if __name__ == "__main__":
    main()
