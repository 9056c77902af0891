"""The sentence on what ncu saw."""

from warpsweep.analysis.findings.traces.counters import LongestKernel
from warpsweep.model.profile import Coverage, Roofline
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.wording import listed, percent, rounded
from warpsweep.traces.kernel_names import distinct_names

_KERNELS = {
    "all": "the program's kernels, which may not be those that matter",
    "matching": "the kernels that the config chooses",
    "leading": "the kernels that lead the trace",
}


@worded.register
def _longest_kernel(finding: LongestKernel, words: Words) -> Sentence:
    kernel, seen = finding.kernel, finding.kernel.percentages
    claim = (
        f"the kernel {distinct_names([kernel.name])[kernel.name]} reaches {seen['memory_pct']:.0f}% of the GPU's peak "
        f"in memory throughput, and {seen['compute_pct']:.0f}% in compute."
    )
    detail = ""
    if {"occupancy_pct", "occupancy_possible_pct"} <= seen.keys():
        detail += f" Its occupancy is {seen['occupancy_pct']:.0f}% of a possible {seen['occupancy_possible_pct']:.0f}%"
        detail += f", limited by {listed(kernel.limited_by).replace('_', ' ')}." if kernel.limited_by else "."
    detail += _on_roofline(kernel.roofline) if kernel.roofline else ""
    detail += _on_coverage(finding.coverage, finding.launches) if finding.coverage else ""
    return words.sentence(claim, "counters", where=finding.setting, detail=detail, source="under ncu")


def _on_roofline(roofline: Roofline) -> str:
    roof = "the memory bandwidth" if roofline.is_under_memory_roof else "the peak rate of that arithmetic"
    return (
        f" With {rounded(roofline.intensity)} {roofline.pipe} operations per byte, its roof is {roof}, "
        f"and it reaches {percent(roofline.share_of_roof)} of that."
    )


def _on_coverage(coverage: Coverage, launches: int) -> str:
    if coverage.kernels == "leading and steady":
        return f" ncu ran {launches:,} launch{'es' * (launches > 1)} of {_KERNELS['leading']}, from its steady state."
    first, last = coverage.skip + 1, coverage.skip + launches
    which = f"launches {first:,} to {last:,}" if launches > 1 else f"launch {first:,}"
    return f" ncu ran {which} of {_KERNELS[coverage.kernels]}."
