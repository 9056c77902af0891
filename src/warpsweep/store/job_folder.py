"""A job's folder: the spec that it reads, and what it says back."""

from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.model.job import JobSpec, Progress
from warpsweep.store.files import CorruptError, load, load_if_present, replacing, save
from warpsweep.store.logs import read_end
from warpsweep.store.masked import masked_spec


class JobFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.spec = path / "spec.json"
        self.private_spec = path / "private-spec.json"
        self.result = path / "result.json"
        self.progress = path / "progress.json"
        self.log = path / "job.log"
        self.script = path / "warpsweep-job.sh"
        self.slurm_id = path / "slurm_id"
        self._waiting = path / "waiting"

    @property
    def results_root(self) -> Path:
        return self.path.parent.parent

    def write_spec(self, spec: JobSpec) -> None:
        """A spec with secrets is written twice: masked, and in a copy that only the user can read."""
        self.path.mkdir(parents=True, exist_ok=True)
        masked = masked_spec(spec)
        if masked.is_masked:
            save(self.private_spec, spec, mode=0o600)
        save(self.spec, masked)

    def read_whole_spec(self) -> JobSpec:
        spec = load(self.spec, JobSpec)
        whole = load_if_present(self.private_spec, JobSpec) if spec.is_masked else spec
        if whole is None:
            raise InputError(f"{self.private_spec} was removed when the job ended. Run the workflow again.")
        return whole

    def remove_secrets(self) -> None:
        self.private_spec.unlink(missing_ok=True)

    def read_progress(self) -> Progress | None:
        try:
            return load_if_present(self.progress, Progress)
        except (CorruptError, OSError):  # It is not synced to disk, and a network file system may be replacing it.
            return None

    def note_waiting(self, reason: str) -> None:
        """Why Slurm has not started the job, or has not accepted it yet."""
        if reason != self.why_waiting():
            with replacing(self._waiting) as draft:
                draft.write_text(reason, errors="replace")

    def why_waiting(self) -> str:
        return self._waiting.read_text() if self._waiting.exists() else ""

    def log_end(self) -> str:
        return read_end(self.log).strip()
