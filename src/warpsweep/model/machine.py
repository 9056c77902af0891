"""What a run ran on, and what its sensors showed."""

from pydantic import BaseModel

from warpsweep.hardware.inventory import Gpu


class Fingerprint(BaseModel):
    host: str
    gpus: list[Gpu]
    driver: str | None
    cuda: str | None
    cpu: str
    cpus: int
    kernel: str
    slurm_job: str | None
    git_commit: str | None
    git_dirty: bool | None
    python: str
    warpsweep: str

    @property
    def gpu_model(self) -> str:
        return " + ".join(sorted({gpu.name for gpu in self.gpus}))


class Bucket(BaseModel):
    """Means over a part of a run, which began where the one before ended."""

    until_s: float
    clock_mhz: float | None = None
    temperature_c: float | None = None
    power_w: float | None = None
    # The share of the samples, by any cause.
    throttled: float


class GpuTelemetry(BaseModel):
    """Under MIG, all but the memory and the processes are the whole GPU's."""

    samples: int
    lowest_clock_mhz: int | None = None
    highest_clock_mhz: int | None = None
    # For each cause, the share of the samples.
    throttled: dict[str, float]
    peak_temperature_c: int | None = None
    peak_power_w: float | None = None
    peak_memory_bytes: int | None = None
    other_processes: int
    # Empty for a short run.
    time_series: list[Bucket] = []


class Telemetry(BaseModel):
    gpus: list[GpuTelemetry] = []
    # The share of the machine's CPU time that went to other work.
    other_cpu_load: float | None = None
