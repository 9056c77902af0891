"""Each table's columns and their types. The TSVs, the database, the export and `warpsweep.load` all follow this.

docs/reference/results.md says what the columns mean.
A new column needs a dot in its name, since an axis may have any other.
"""

from collections.abc import Mapping

Columns = Mapping[str, type]


def _of(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


_POINT = _of(str, "sweep point")
_MEASUREMENT = _of(str, "metric unit") | _of(float, "value")
_KERNEL = _of(str, "kernel_name") | _of(int, "calls") | _of(float, "total_s")
_RUN = {
    **_POINT,
    **_of(str, "revision point.status"),
    "run": int,
    **_of(str, "run.kind run.name run.started"),
    "warmup": bool,
    **_of(str, "status reason job"),
}
FINGERPRINT: Columns = {
    **_of(str, "host gpu gpu_model driver cpu_model"),
    "fingerprint.gpu_memory_bytes": int,
    **_of(str, "fingerprint.pci_bus_id fingerprint.cuda"),
    "fingerprint.cpus": int,
    **_of(str, "fingerprint.kernel fingerprint.git_commit"),
    "fingerprint.git_dirty": bool,
    **_of(str, "fingerprint.python fingerprint.warpsweep"),
}

# Tables that also get a column for each axis, except in the database.
TABLES: Mapping[str, Columns] = {
    "summary": {
        **_POINT,
        **_of(str, "status reason metric unit"),
        "runs": int,
        **_of(float, "median ci_low ci_high min mean max ratio ratio_low ratio_high"),
        "verdict": str,
        "paired": bool,
        **_of(str, "gpu_model driver revision"),
    },
    "timings": {
        **_POINT,
        "run": int,
        "warmup": bool,
        **_of(str, "status job host gpu"),
        **_MEASUREMENT,
        "run.kind": str,
    },
    "kernels": {
        **_POINT,
        **_KERNEL,
        **_of(float, "mean_s min_s max_s kernel_share"),
        **_of(str, "kernel.label kernel.kind"),
    },
    "counters": {
        **_POINT,
        **_KERNEL,
        **_of(float, "ncu.occupancy_pct ncu.occupancy_possible_pct"),
        "ncu.limited_by": str,
        **_of(float, "ncu.compute_pct ncu.memory_pct ncu.dram_pct"),
        "ncu.registers": int,
        "ncu.pipe": str,
        **_of(float, "ncu.flop_per_byte ncu.flop_per_s ncu.roof_pct"),
    },
    "ranks": {**_POINT, "mpi.rank": int, **_MEASUREMENT},
    "scaling": {**_of(str, "sweep metric x gpu_model driver quantity"), **_of(float, "value ci_low ci_high")},
    "changes": {
        **_of(str, "sweep metric"),
        **_of(float, "ratio ratio_low ratio_high"),
        "verdict": str,
        "paired": bool,
        **_of(str, "range.after range.until commit.date commit.subject gpu_model driver"),
    },
    "runs": {**_RUN, **FINGERPRINT},
    "export": {**_RUN, **_MEASUREMENT, **FINGERPRINT},
}
# What `export --all` adds to each run.
SERIES: Columns = {**_of(str, "point.series point.config point.site"), "point.shown": bool}
# The tables that have a TSV file, and the same name in the database and in `warpsweep.load`.
RESULT_TABLES = ("summary", "timings", "kernels", "counters", "ranks", "scaling", "changes")
DATABASE: Mapping[str, Columns] = {
    "points": _POINT | _of(str, "program params status reason revision"),
    **{name: TABLES[name] for name in RESULT_TABLES},
    **{name: {**TABLES[name], "row": str} for name in ("summary", "timings", "ranks")},
    "scaling": {**TABLES["scaling"], "params": str},
    "changes": {**TABLES["changes"], "params": str},
    "runs": {**_POINT, "run": int, **_of(str, "kind name started status reason job"), "fingerprint": int},
    "fingerprints": {"fingerprint": int}
    | {name.removeprefix("fingerprint."): kind for name, kind in FINGERPRINT.items()},
}
# No axis may take one of these names. An axis `x` is allowed, and the scaling table calls it `axis.x`.
RESERVED_NAMES = frozenset(name for columns in TABLES.values() for name in columns if "." not in name) - {"x"}


def place_of_axes(columns: Columns) -> int:
    return list(columns).index(next(name for name in ("point", "x", "metric") if name in columns)) + 1


def axis_column(axis: str, columns: Columns) -> str:
    return f"axis.{axis}" if axis in columns else axis
