"""Joins the planner, the jobs and the report to Snakemake. SNAKEFILE is public: a study's Snakefile includes it."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries the workflow, the profile and the examples inside the package; a clone has them at its root.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent.parent
SNAKEFILE = str(BUNDLED / "workflow" / "Snakefile")

# `warpsweep run` passes its options here. Snakemake would parse a --configfile or a --config value as its own YAML.
OPTIONS_VARIABLE = "WARPSWEEP_OPTIONS"
