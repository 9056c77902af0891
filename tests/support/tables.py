"""Reads a text as a config would have it read."""

from warpsweep.metrics.tables.reading import Source, read_metric, read_rows
from warpsweep.model.wanted import WantedMetric, WantedRows


def rows(text, axes=("size",), metrics=None, **keys):
    axes = axes.items() if isinstance(axes, dict) else zip(axes, axes, strict=True)
    wanted = [WantedMetric(name=name, **spec) for name, spec in (metrics or {}).items()]
    found = read_rows(WantedRows(axes=tuple(axes), **keys), wanted, Source(text))
    return {(measurement.metric, *measurement.row.values()): measurement.value for measurement in found}


def metric(text, **keys):
    return read_metric(WantedMetric(name="t", **keys), Source(text))
