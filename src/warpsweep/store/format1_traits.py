"""Format 1 stored no traits. These are the ones that its built-in workloads had."""

from warpsweep.model.traits import Column, DetailTable, ReferenceExemption, Traits, combined

_LOADING = DetailTable(
    name="loading",
    title="Loading",
    caption="Times of load_s, and the median rate.",
    columns=(
        Column("tensors", "tensors"),
        Column("size", "bytes"),
        Column("min", "load_s", "min"),
        Column("mean", "load_s", "mean"),
        Column("max", "load_s", "max"),
    ),
    headline="gb_per_s",
    evidence="path",
)
_BY_WORKLOAD = {
    "burn": Traits(work_time_param="duration", plots_telemetry=True),
    "load": Traits(
        tables=(_LOADING,),
        reference_exemptions=(ReferenceExemption("disk", "cache", "warm", unless_most=("disk_bytes", "bytes")),),
    ),
}


def traits_of(program: str) -> Traits:
    """`program` is a stored sweep's: the workload or command of each case, one a line."""
    return combined(_BY_WORKLOAD.get(line, Traits()) for line in program.split("\n"))
