"""Summarises an Nsight Systems trace from its SQLite export."""

from warpsweep.traces.nsys.summary import read_trace
from warpsweep.traces.nsys.trace import Trace

__all__ = ["Trace", "read_trace"]
