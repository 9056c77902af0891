"""What the file system of a folder allows: control of the page cache, and GPUDirect Storage."""

import os
import tempfile
from pathlib import Path

from warpsweep.doctor.checks import Check
from warpsweep.doctor.devices import Machine
from warpsweep.errors import InputError
from warpsweep.hardware.filesystems import file_system
from warpsweep.hardware.gds import why_no_dma
from warpsweep.runner.observers.page_cache.control import prepare

_TRIAL_BYTES = 2**20


def page_cache(folder: Path) -> Check:
    name, data = "page cache", {"folder": str(folder), "file_system": file_system(folder)}
    try:
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".warpsweep-doctor-") as trial:
            trial.write(os.urandom(_TRIAL_BYTES))
            trial.flush()
            seen = [prepare("cold", [trial.name]), prepare("warm", [trial.name])]
    except OSError as error:
        found = f"No file could be tried in {folder}: {error.strerror}."
        return Check(name, "unknown", found, remedy="Run this in a folder of yours, beside the data.", data=data)
    remedy = "Put the files on a local disk, and run this there."
    if wrong := [one for one in seen if one.verdict == "contradicted"]:
        rules_out = f"{' and '.join(f'`{one.label}`' for one in wrong)} for files in {folder}."
        return Check(name, "gap", wrong[0].detail.replace(trial.name, "a file here"), rules_out, remedy, data)
    if unsure := [one for one in seen if one.verdict == "unverified"]:
        rules_out = f"Proof of {' and '.join(f'`{one.label}`' for one in unsure)}. Such points run, marked unverified."
        return Check(name, "gap", unsure[0].detail, rules_out, remedy, data)
    return Check(name, "ok", f"A file in {folder}, on {data['file_system']}, was made cold and warm.", data=data)


def gds(machine: Machine, folder: Path) -> Check:
    if unseen := machine.unseen("gds"):
        return unseen
    rules_out = f"Reading files in {folder} straight into the GPU. cuFile would go through host memory."
    try:
        causes = why_no_dma(folder)
    except (InputError, OSError) as error:
        return Check("gds", "gap", "cuFile's settings cannot be read.", rules_out, f"Mend them: {error}")
    if causes:
        return Check("gds", "gap", "GPUDirect Storage is not set up.", rules_out, " ".join(causes), {"causes": causes})
    return Check("gds", "ok", f"Nothing was seen in its way for {folder}. Only a read can prove it.")
