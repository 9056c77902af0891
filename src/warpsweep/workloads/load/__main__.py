"""One load: python -m warpsweep.workloads.load --gpus=1 '{"file": "model.safetensors", "loader": "kvikio"}'"""

from warpsweep import sdk
from warpsweep.workloads import forks
from warpsweep.workloads.load import GENERATED, Params, preparation


def _run_once(params: Params, devices: sdk.Devices) -> None:
    laps = sdk.Laps()
    preparation.refuse_missing_packages(params)
    if sdk.run_kind() == "prepare":
        preparation.prepare(params, devices)
        return
    if params.file == GENERATED:
        sdk.report_note("The model is generated: random bytes, in tensors shaped like a language model's.")
    model = preparation.model_of(params)
    # Only now: it imports torch, which takes seconds.
    from warpsweep.workloads.load import timing

    laps.end("import")
    timing.run(params, devices, model, laps)


sdk.main("The load", Params, _run_once)
forks.end_at_once()
