"""What the file system of a folder allows: control of the page cache, and GPUDirect Storage."""

import os
import tempfile
from pathlib import Path

from warpsweep.doctor.checks import Check
from warpsweep.doctor.devices import Machine
from warpsweep.errors import InputError
from warpsweep.hardware.filesystems import file_system
from warpsweep.hardware.gds import why_no_dma
from warpsweep.model.run import Evidence
from warpsweep.runner.observers.page_cache.control import prepare

_PROBE_BYTES = 2**20


def page_cache(folder: Path) -> Check:
    name, data = "page cache", {"folder": str(folder), "file_system": file_system(folder)}
    try:
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".warpsweep-doctor-") as probe:
            probe.write(os.urandom(_PROBE_BYTES))
            probe.flush()
            attempts = [prepare("cold", [probe.name]), prepare("warm", [probe.name])]
    except OSError as error:
        found = f"No file could be tried in {folder}: {error.strerror}."
        return Check(name, "unknown", found, remedy="Run this in a folder of yours, beside the data.", data=data)
    remedy = "Put the files on a local disk, and run this there."
    if wrong := [evidence for evidence in attempts if evidence.verdict == "contradicted"]:
        rules_out = f"{_labels(wrong)} for files in {folder}."
        return Check(name, "gap", wrong[0].detail.replace(probe.name, "a file here"), rules_out, remedy, data)
    if unverified := [evidence for evidence in attempts if evidence.verdict == "unverified"]:
        rules_out = f"Evidence for {_labels(unverified)}. Such points run, marked unverified."
        return Check(name, "gap", unverified[0].detail, rules_out, remedy, data)
    return Check(name, "ok", f"A file in {folder}, on {data['file_system']}, was made cold and warm.", data=data)


def _labels(evidence: list[Evidence]) -> str:
    return " and ".join(f"`{item.label}`" for item in evidence)


def gds(machine: Machine, folder: Path) -> Check:
    if unknown := machine.unknown_without_gpu("gds"):
        return unknown
    rules_out = f"Reading files in {folder} straight into the GPU. cuFile would go through host memory."
    try:
        causes = why_no_dma(folder)
    except (InputError, OSError) as error:
        return Check("gds", "gap", "cuFile's settings cannot be read.", rules_out, f"Fix them: {error}")
    if causes:
        return Check("gds", "gap", "GPUDirect Storage is not set up.", rules_out, " ".join(causes), {"causes": causes})
    return Check("gds", "ok", f"No obstacle was found for {folder}. Only a read can prove it.")
