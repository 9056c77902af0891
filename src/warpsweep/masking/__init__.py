"""Finds secrets such as tokens and passwords, and masks them in whatever is stored or shown."""

from warpsweep.masking.finding import find_secrets
from warpsweep.masking.names import LONGEST_SECRET, SHORTEST_SECRET, is_secret_name
from warpsweep.masking.replacing import (
    forget,
    mask,
    mask_output,
    mask_remembered,
    mask_value,
    remember,
    remember_text,
    remember_values,
    remembered,
)
from warpsweep.masking.stream import StreamMasker

__all__ = [
    "LONGEST_SECRET",
    "SHORTEST_SECRET",
    "StreamMasker",
    "find_secrets",
    "forget",
    "is_secret_name",
    "mask",
    "mask_output",
    "mask_remembered",
    "mask_value",
    "remember",
    "remember_text",
    "remember_values",
    "remembered",
]
