"""Results folders with planted values or a real GPU's, for testing what is made from records."""

import tarfile
from pathlib import Path
from statistics import fmean

from warpsweep.hardware.inventory import Gpu
from warpsweep.model.machine import Fingerprint
from warpsweep.model.measurement import Metric
from warpsweep.model.run import Conditions, Run, new_run_name
from warpsweep.store.files import save
from warpsweep.store.folder import Results

STUDIES = Path(__file__).parents[1] / "data/studies"


def real_study(name, folder):
    with tarfile.open(STUDIES / f"{name}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Since Python 3.11.4.
        archive.extractall(folder)
    return Results(folder / "results")


def node(model):
    gpus = [Gpu(index=0, model=model, uuid="GPU-planted")] if model else []
    unknown = dict.fromkeys(("cuda", "slurm_job", "git_commit", "git_dirty"))
    texts = dict.fromkeys(("host", "cpu", "kernel", "python", "warpsweep"), "planted")
    return Fingerprint(gpus=gpus, driver="1" if model else None, cpus=1, **unknown, **texts)


def metric(name, value):
    """A list has each rank's value."""
    if isinstance(value, Metric):
        return value
    each = value if isinstance(value, list) else []
    unit = "s" * name.endswith("_s") or "s" * (name.startswith("nsys.") and "_s." in name)
    return Metric(value=fmean(each) if each else value, unit=unit, each=each)


def plant(study, config, runs_of):
    """`runs_of(params)` gives a dict of Run fields for each run; `metrics` has numbers or Metrics, `model` a GPU."""
    plan, results = study.configure(config).plan(), Results(study.results)
    for series, record in plan.records.items():
        results.open_series(series, record)
        for sequence, fields in enumerate(runs_of(record.params), start=1):
            values = fields.pop("metrics", {})
            metrics = {name: metric(name, value) for name, value in values.items()}
            run = {"kind": "timed", "status": "ok", "fingerprint": node(fields.pop("model", None))} | fields
            name, conditions = new_run_name(run["kind"], sequence), Conditions(timeout_s=1)
            results.save_run(
                series, Run(name=name, invocation="i", job="j", conditions=conditions, metrics=metrics, **run)
            )
    save(results.study_file, plan.study)
    return results
