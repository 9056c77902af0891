"""One load: python -m warpsweep.workloads.load --gpus=1 '{"file": "model.safetensors", "loader": "kvikio"}'"""

from warpsweep import sdk
from warpsweep.workloads.load import GENERATED, Params, preparing


def _carry_out(params: Params, devices: sdk.Devices) -> None:
    laps = sdk.Laps()
    preparing.refuse_missing_packages(params)
    if sdk.run_kind() == "prepare":
        preparing.prepare(params, devices)
        return
    if params.file == GENERATED:
        sdk.report_note("The model is generated: random bytes, in tensors shaped like a language model's.")
    model = preparing.model_of(params)
    # Only now: it imports torch, which takes seconds.
    from warpsweep.workloads.load import timing

    laps.end("import")
    timing.run(params, devices, model, laps)


sdk.main("The load", Params, _carry_out)
