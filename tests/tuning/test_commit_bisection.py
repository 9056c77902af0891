import re
import shutil
from collections import Counter
from dataclasses import replace
from random import Random
from unittest.mock import Mock

import pytest
from support.repositories import commit, repository
from support.simulated import outcome_of, simulate
from support.study import Study
from support.tools import need

from warpsweep.analysis.changes.commits import commit_lines
from warpsweep.cli.progress.searches import describe_runs
from warpsweep.errors import InputError
from warpsweep.execution.snakemake.progress import count_runs
from warpsweep.execution.snakemake.resubmission import Resubmitter
from warpsweep.model.job import Progress
from warpsweep.report.terminal import describe_sweeps

CONFIG = """
    sweeps:
      a:
        git: {{repo: solver, commits: v1.0..main, bisect: true}}
        command: "{{source_dir}}/solve"
        metric: ms
        warmup: 0
        {more}
"""


class Bisected:
    """64 commits, whose program is `level(number of the commit, **other axes)` with noise and drift."""

    def __init__(self, study, level, noise=0.01, more="", count=64):
        self.study, self.level, self.noise = study.configure(CONFIG.format(more=more)), level, noise
        self.hashes, self.random, self.drift = repository(study.folder / "solver", [{}] * count), Random(1), 1

    def program(self, _kind, commit, **others):
        self.drift *= self.random.gauss(1, 0.002)
        level = self.level(self.hashes.index(commit), **others)
        return level if isinstance(level, str) else level * self.drift * self.random.gauss(1, self.noise)

    def run(self, **options):
        """The runs of each commit, by its number."""
        return Counter(self.hashes.index(made[1]) for made in simulate(self.study, self.program, **options))

    @property
    def ranges(self):
        (sweep,) = outcome_of(self.study).sweeps
        changes = (change for line in commit_lines(sweep, ["ms"]) for change in line.changes or ())
        return [(self.hashes.index(change.after.hash), self.hashes.index(change.until.hash)) for change in changes]


@pytest.mark.parametrize(("at", "ratio"), [(1, 1.1), (40, 0.9), (63, 1.1)])
def test_it_finds_the_commit_with_eight_and_then_has_nothing_to_do(study, at, ratio):
    bisected = Bisected(study, lambda number: ratio if number >= at else 1)
    assert len(bisected.run()) <= 8
    assert bisected.ranges == [(at - 1, at)]
    assert outcome_of(study).why_not_a_success() is None
    assert not study.plan().batches


def test_its_counts_of_runs_agree_and_it_ends_as_done_beside_a_commit_that_fails(study):
    bisected = Bisected(study, lambda number: "failed" if number == 3 else 1.1 if number >= 6 else 1, count=8)
    (batch,) = study.plan().batches
    planned = batch.members[0].runs
    assert describe_runs(batch) == f"about {planned} runs"
    with_warm_ups = replace(batch, members=[replace(batch.members[0], warm_ups=6)])
    assert describe_runs(with_warm_ups) == f"about {planned} runs and 6 warm-ups"

    job = Mock(read_progress=lambda: Progress(runs_done=11), why_waiting=str)
    results, resubmitter = Mock(job=lambda _: job), Resubmitter(None, batch, [Mock()], print)
    assert str(count_runs(results, [resubmitter])) == f"11 of about {planned} runs"
    assert str(count_runs(results, [replace(resubmitter, has_ended=True)])) == "11 of 11 runs"

    bisected.run()
    assert re.search(r"a +all done +\d ok, 1 failed", describe_sweeps(outcome_of(study).sweeps))


def test_noise_gets_more_runs(study):
    bisected = Bisected(study, lambda number: 1.1 if number >= 21 else 1, noise=0.05)
    runs = bisected.run()
    assert bisected.ranges == [(20, 21)]
    assert min(runs[20], runs[21]) > 7


def test_a_seeded_simulation_makes_the_same_runs_in_the_same_order(tmp_path):
    twins = (Bisected(Study(tmp_path / name, tmp_path), lambda number: 1 + number // 5, count=8) for name in "ab")
    first, second = (simulate(twin.study, twin.program) for twin in twins)
    assert first == second


def test_ends_that_agree_end_it_until_the_branch_moves(study):
    bisected = Bisected(study, lambda number: 1.2 if number >= 66 else 1, noise=0.002)
    assert (bisected.run(), bisected.ranges) == ({0: 7, 63: 7}, [])
    assert outcome_of(study).why_not_a_success() is None
    bisected.hashes += [commit(study.folder / "solver", {}) for _ in range(4)]
    assert bisected.run().keys() <= {0, 64, 65, 66, 67}
    assert bisected.ranges == [(65, 66)]


def test_commits_that_fail_are_stepped_around_and_give_a_range_beside_the_change(study):
    bisected = Bisected(study, lambda number: "failed" if number in (31, 32, 44) else 1.1 if number >= 45 else 1)
    bisected.run()
    assert bisected.ranges == [(43, 45)]
    assert outcome_of(study).why_not_a_success() is None
    assert not study.plan().batches


def test_an_end_that_fails_is_a_failure_and_is_tried_again(study):
    Bisected(study, lambda number: "failed" if number == 63 else 1).run()
    assert outcome_of(study).why_not_a_success() == "Bisecting needs a result at both ends. It is failed."
    assert study.plan().batches


def test_a_killed_bisection_goes_on_in_a_job_on_a_slower_gpu(study):
    bisected = Bisected(study, lambda number: 1.1 if number >= 10 else 1, noise=0.003)
    before = bisected.run(kill_after=40)
    assert outcome_of(study).why_not_a_success() == "a is not yet bisected."
    bisected.drift = 1.3
    after = bisected.run()
    assert bisected.ranges == [(9, 10)]
    assert {runs for number, runs in (before + after).items() if number} == {7}


def test_each_setting_is_bisected_and_the_larger_of_two_changes_is_followed(study):
    def level(number, size):
        return (1.04 if number >= 5 else 1) * (1.3 if number >= {1: 12, 2: 25}[size] else 1)

    bisected = Bisected(study, level, noise=0.002, more="grid: {size: [1, 2]}", count=32)
    bisected.run()
    assert {(11, 12), (24, 25)} <= set(bisected.ranges)
    assert all(after < 5 <= until for after, until in set(bisected.ranges) - {(11, 12), (24, 25)})


def test_the_two_commits_around_the_change_are_traced(study):
    bisected = Bisected(study, lambda number: 1.2 if number >= 5 else 1, more="profile: nsys", count=8)
    traced = [commit for kind, commit in simulate(study, bisected.program) if kind == "nsys"]
    assert traced == bisected.hashes[4:6]
    assert not study.plan().batches


@pytest.mark.slow
def test_the_row_that_has_changed_is_followed(study):
    scripts = (f"#!/bin/sh\necho 4 100.00\necho 8 {150 if number >= 5 else 100}.00" for number in range(8))
    hashes = repository(study.folder / "solver", [{"solve": text} for text in scripts])
    rows = r"rows: {pattern: '^(?P<size>\d+) (?P<ms>\S+)$', axes: [size]}"
    study.configure(CONFIG.format(more=rows)).measure()
    (row,) = study.table("sweeps/a/changes.tsv", metric="ms")
    assert (row["range.after"], row["commit"], row["size"]) == (hashes[4], hashes[5], "8")


@pytest.mark.parametrize(
    ("more", "count", "message"), [("baseline: {commit: main}", 3, "takes no baseline"), ("", 1, "holds no commit")]
)
def test_mistakes(study, more, count, message):
    with pytest.raises(InputError, match=message):
        Bisected(study, None, more=more, count=count).run()


SOLVER = """
#include <stdio.h>
#include <time.h>
static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}
int main(void) {
    double start = now_ms();
    nanosleep(&(struct timespec){0, %d * 1000000L}, NULL);
    printf("ms=%%.4f\\n", now_ms() - start)%s
}
"""


def bisect_a_real_repository(study, *arguments):
    """Commit 41 makes the program 10% slower, and commit 31, which is the first to be tried, does not compile."""
    need("a C compiler", all(map(shutil.which, ("cc", "make"))))
    makefile = 'all:\n\techo built >> "$$BUILDS"\n\tcc -o "$(O)/solve" solve.c\n'
    sources = (SOLVER % (110 if number >= 41 else 100, "" if number == 31 else ";") for number in range(64))
    hashes = repository(study.folder.parent / "solver", [{"Makefile": makefile, "solve.c": text} for text in sources])
    study.environment["BUILDS"] = str(study.folder / "builds")
    study.configure("""
        sweeps:
          solver:
            git: {repo: ../solver, commits: v1.0..main, bisect: true}
            build: make -C {source_dir} O={build_dir}
            command: "{build_dir}/solve"
            params: {gpus: 0}
            metrics: {ms: {pattern: 'ms=(\\S+)', unit: ms}}
    """)
    output = study.snakemake(*arguments)
    assert f'at commit {hashes[41][:8]} (2023-12-25, "Change 41")' in output
    (row,) = study.table("sweeps/solver/changes.tsv", metric="ms")
    assert (row["commit"], row["range.after"], row["verdict"]) == (hashes[41], hashes[40], "worse")
    assert [row["commit"] for row in study.table(status="failed")] == [hashes[31]]
    assert len(study.lines("builds")) <= 12


@pytest.mark.slow
def test_a_real_repository(study):
    bisect_a_real_repository(study, "--cores", "1")


@pytest.mark.cluster
def test_a_real_repository_through_slurm(study, slurm):
    bisect_a_real_repository(study, "--profile", "slurm")
