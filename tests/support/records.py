"""Results folders with planted values or a real GPU's, for testing what is made from records."""

import tarfile
from pathlib import Path
from statistics import fmean

from warpsweep.hardware.inventory import Gpu
from warpsweep.model.machine import Fingerprint
from warpsweep.model.measurement import Measurement
from warpsweep.model.run import Conditions, Event, Run, new_record_name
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


def measured(value, unit="", better=None, **more):
    """For `plant`, which gives it its name."""
    return Measurement(metric="", value=value, unit=unit, better=better, **more)


def _measurement(name, value):
    """A list has each rank's value."""
    if isinstance(value, Measurement):
        return value.model_copy(update={"metric": name})
    each = value if isinstance(value, list) else []
    unit = "s" * name.endswith("_s") or "s" * (name.startswith("nsys.") and "_s." in name)
    return Measurement(metric=name, value=fmean(each) if each else value, unit=unit, each=each)


def run_of(sequence, *, metrics=None, model=None, **fields):
    """`fields` are those of a Run, of its process and of its profile."""
    fields = {"kind": "timed", "status": "ok", "invocation": "i", "job": "j", "fingerprint": node(model)} | fields
    own = {
        "name": new_record_name(fields["kind"], sequence),
        "conditions": Conditions(timeout_s=1),
        "measurements": [_measurement(name, value) for name, value in (metrics or {}).items()],
        "process": fields,
        "profile": fields,
    }
    return (Event if fields["kind"] == "event" else Run).model_validate(own | fields)


def plant(study, config, runs_of):
    """`runs_of(params)` gives the arguments of `run_of` for each run. `metrics` has numbers, and `model` is a GPU."""
    plan, results = study.configure(config).plan(), Results(study.results)
    for series, record in plan.records.items():
        results.open_series(series, record)
        for sequence, fields in enumerate(runs_of(record.params), start=1):
            results.add_record(series, run_of(sequence, **fields), durable=False)
    results.save_study(plan.study)
    return results
