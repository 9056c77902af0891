import pytest
from support.findings import found
from support.planted import config, rates
from support.records import plant

from warpsweep.analysis.findings.checks import Discovery, ErrorCount
from warpsweep.analysis.findings.finding import Setting
from warpsweep.model.run import Evidence


def test_evidence_that_no_axis_claims_is_a_finding(study):
    evidence = [
        Evidence(label="path: POSIX", verdict="verified", detail="AUTO used POSIX reads, not GDS."),
        Evidence(label="mode: AUTO", verdict="verified", detail="It is as the config says."),
        Evidence(label="route: DMA", verdict="unverified", detail="There were no counters."),
    ]
    runs = [{"metrics": {"wall_s": 1}, "evidence": evidence}]
    results = plant(study, config("mode: AUTO", repeats=1), lambda _: runs)
    assert found(results, Discovery) == [Discovery("path: POSIX", ("AUTO used POSIX reads, not GDS.",))]


@pytest.mark.parametrize(("counts", "failing"), [([0, 3], (Setting((("n", 1),)),)), ([0, None], ())])
def test_a_count_of_errors(study, counts, failing):
    def rate(point):
        return None if counts[point["n"]] is None else 1

    results = rates(study, "n: [0, 1]", rate, others=lambda point: {"errors": counts[point["n"]]})
    assert found(results)[1] == ErrorCount(total=2, clean=1, failing=failing)
