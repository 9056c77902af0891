"""`warpsweep init`: a study folder that uses the installed workflow."""

import shlex
import shutil
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.workflow import BUNDLED

_COPIED = ("config", "envs", "profiles", "scripts")
STUDY_SNAKEFILE = """\
try:
    from warpsweep.workflow import SNAKEFILE
except ModuleNotFoundError:
    raise SystemExit("Activate the Python environment that has warpsweep, and run snakemake from it.")


include: SNAKEFILE


rule study:
    input:
        rules.all.input,
"""
_WRITTEN = {"Snakefile": STUDY_SNAKEFILE, ".gitignore": "/.snakemake/\n/results/\n"}
# `--profile slurm` looks for ./slurm, and not in profiles/.
_PROFILE_LINK = "slurm"


def make_study_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder.")
    files = (path for name in _COPIED for path in sorted((BUNDLED / name).rglob("*")) if path.is_file())
    copied = [path.relative_to(BUNDLED) for path in files if "__pycache__" not in path.parts]
    for name in ("Snakefile", _PROFILE_LINK, *map(str, copied)):
        if (folder / name).exists() or (folder / name).is_symlink():
            raise InputError(f"{folder / name} exists already, and init overwrites nothing. Choose another folder.")
    for path in copied:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(BUNDLED / path, folder / path)
    for name, content in _WRITTEN.items():
        if not (folder / name).exists():
            (folder / name).write_text(content)
    (folder / _PROFILE_LINK).symlink_to("profiles/slurm")
    print(f"""Made a study in {folder}. Its sweeps are in config/config.yaml.

  cd {shlex.quote(str(folder))}
  snakemake --cores 1          # on this machine
  snakemake --profile slurm    # on the cluster""")
