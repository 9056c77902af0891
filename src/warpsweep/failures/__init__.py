"""Finds the line of a failed run's output that names the cause, and tells which lines name the same one."""

from warpsweep.failures.choice import MOST_LOGS, cause_of, find_cause
from warpsweep.failures.signatures import signature

__all__ = ["MOST_LOGS", "cause_of", "find_cause", "signature"]
