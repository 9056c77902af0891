"""`warpsweep import nvprobe`: the config on standard output, and what it lacks there and on standard error."""

import sys
from pathlib import Path

from warpsweep.nvprobe import import_config
from warpsweep.text import legible, printable

_ORIGIN = "Imported from nvprobe. Each point runs once, as it did there. A median's interval needs 'repeats: 6'."
_LOSSES = "Not carried over, or not as it was:"


def print_imported(path: Path) -> None:
    imported = import_config(path)
    remarks = [_LOSSES, *(f"  {legible(str(remark))}" for remark in imported.remarks)] if imported.remarks else []
    blocks = (imported.heading, [_ORIGIN], remarks)
    # Without `printable`, a line break in the user's text would end the comment.
    comments = "#\n".join("".join(f"# {printable(line)}\n" for line in block) for block in blocks if block)
    # UTF-8, whatever the locale.
    sys.stdout.buffer.write(f"{comments}\n{imported.config}".encode())
    sys.stdout.buffer.flush()
    for line in remarks:
        print(line, file=sys.stderr)
