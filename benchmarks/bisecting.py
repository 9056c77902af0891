"""How often `bisect` names the right commit, and what that costs.

python benchmarks/bisecting.py [STUDIES]

The planner, the job's loop and the analysis are the real ones. A seeded function stands in for the program.
"""

import statistics
import sys
import tempfile
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.repositories import repository
from support.simulated import outcome_of, simulate
from support.study import Study

from warpsweep.analysis.changes.commits import commit_lines

STUDIES = int(sys.argv[1]) if sys.argv[1:] else 100
COMMITS, STEP = 64, 1.1
CONFIG = """
    sweeps:
      a: {git: {repo: ../solver, commits: v1.0..main, bisect: true}, command: "{source_dir}/solve", metric: ms}
"""


def bisect(study, hashes, random, noise):
    """Whether it is named or lies in the range, and the builds and runs. Another commit, not beside it, fails."""
    at = random.randrange(1, COMMITS)
    broken = random.choice([number for number in range(1, COMMITS - 1) if number not in (at - 1, at)])

    def program(_kind, commit):
        number = hashes.index(commit)
        return "failed" if number == broken else (STEP if number >= at else 1) * random.lognormvariate(0, noise)

    runs = simulate(study.configure(CONFIG), program)
    (line,) = commit_lines(outcome_of(study).sweeps[0], ["ms"])
    ranges = [(hashes.index(change.after.hash), hashes.index(change.until.hash)) for change in line.changes]
    is_within = len(ranges) == 1 and ranges[0][0] < at <= ranges[0][1]
    return ranges == [(at - 1, at)], is_within, len({commit for _, commit in runs}), len(runs)


def main():
    print(f"{STUDIES:,} histories each, of {COMMITS} commits with a step of {STEP - 1:.0%}.")
    print(f"{'noise':8}{'named':>8}{'in range':>10}{'most builds':>13}{'median runs':>13}")
    with tempfile.TemporaryDirectory() as name:
        hashes = repository((folder := Path(name)) / "solver", [{}] * COMMITS)
        for noise in (0.01, 0.05):
            studies = (Study(folder / f"{noise}-{number}", folder) for number in range(STUDIES))
            found = [bisect(study, hashes, Random(study.folder.name), noise) for study in studies]
            named, within, builds, runs = zip(*found, strict=True)
            shares = f"{statistics.fmean(named):8.0%}{statistics.fmean(within):10.0%}"
            print(f"{noise:<8.0%}{shares}{max(builds):13}{statistics.median(runs):13.0f}", flush=True)


if __name__ == "__main__":
    main()
