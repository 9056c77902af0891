"""Keeps a results folder to one image for each address, though a tag such as `latest` may move."""

import platform
import re
from pathlib import Path

from warpsweep.model.job import JobSpec
from warpsweep.runner.errors import failed
from warpsweep.store.files import digest, replacing

# Apptainer and Singularity name a fetched image by its digest, and give its path in this variable.
PRINT_IMAGE_PATH = ("sh", "-c", 'echo "image=$SINGULARITY_CONTAINER"')
_DIGEST = re.compile(r"^image=.*?([0-9a-f]{64})[^/\n]*$", re.MULTILINE)


def refuse_changed_image(folder: Path, address: str, output: str, job: JobSpec) -> None:
    """Stores the address's first digest in `folder`, and refuses any other.

    `output` is that of PRINT_IMAGE_PATH. It has no digest where Apptainer's cache is off, or the image has no shell.
    """
    if not (found := _DIGEST.search(output)):
        return
    record = folder / digest([address, platform.machine()])
    stored, _, invocation = (record.read_text() if record.exists() else "").partition(" ")
    # Only the first job of a forced run may choose anew.
    if not stored or (job.is_forced and invocation != job.invocation):
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(record) as temporary:
            temporary.write_text(f"{found[1]} {job.invocation}")
    elif stored != found[1]:
        raise failed(
            f"{address} now gives another image than the earlier runs used. "
            "Name the image by its digest, or measure all points anew with --forceall."
        )
