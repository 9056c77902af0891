"""What a workload imports. It is public, with its modules `reader`, `machine` and `templates`.

docs/reference/plugins.md describes it.
Whatever is imported here adds to the start-up of every run, so pydantic and NumPy stay out.
"""

from warpsweep.errors import InputError, suggest
from warpsweep.model.traits import Column, DetailTable, ReferenceExemption, Traits
from warpsweep.sdk.inputs import identity_of, prepared
from warpsweep.sdk.program import Devices, main
from warpsweep.sdk.protocol import (
    Evidence,
    Laps,
    SkippedError,
    WrongAnswerError,
    cache_dir,
    clients,
    is_first_client,
    is_fork,
    is_prepared,
    rank,
    ranks,
    report_evidence,
    report_input,
    report_metric,
    report_note,
    report_reference,
    report_status,
    report_wall_time,
    run_dir,
    run_kind,
    scratch_dir,
    service_dir,
    start_together,
)
from warpsweep.sdk.workload import READY, Values, Workload, param, size_param
from warpsweep.templates import ENV_PREFIX
from warpsweep.text import legible, open_text, quoted, readable
from warpsweep.units import format_number, format_size, format_time, parse_size, parse_time, plural

__all__ = [
    "ENV_PREFIX",
    "READY",
    "Column",
    "DetailTable",
    "Devices",
    "Evidence",
    "InputError",
    "Laps",
    "ReferenceExemption",
    "SkippedError",
    "Traits",
    "Values",
    "Workload",
    "WrongAnswerError",
    "cache_dir",
    "clients",
    "format_number",
    "format_size",
    "format_time",
    "identity_of",
    "is_first_client",
    "is_fork",
    "is_prepared",
    "legible",
    "main",
    "open_text",
    "param",
    "parse_size",
    "parse_time",
    "plural",
    "prepared",
    "quoted",
    "rank",
    "ranks",
    "readable",
    "report_evidence",
    "report_input",
    "report_metric",
    "report_note",
    "report_reference",
    "report_status",
    "report_wall_time",
    "run_dir",
    "run_kind",
    "scratch_dir",
    "service_dir",
    "size_param",
    "start_together",
    "suggest",
]
