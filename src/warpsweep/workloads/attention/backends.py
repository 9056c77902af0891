"""Chooses the attention backend. The run then restricts torch to it."""

import warnings

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from warpsweep import sdk
from warpsweep.workloads.attention import Params

# In the order in which `auto` tries them.
BACKENDS = {
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "math": SDPBackend.MATH,
}
# torch also warns of each backend that was switched off.
_NO_CAUSES = ("not used because", "runtime disabled")
_LONGEST_CAUSE = 600


def choose(params: Params, operand: torch.Tensor) -> str:
    """`operand` has the shape, the type and the place of the queries, the keys and the values."""
    # Only the math backend honours the tf32 setting.
    automatic = ["math"] if params.precision == "tf32" else list(BACKENDS)
    for name in automatic if params.backend == "auto" else [params.backend]:
        if (refusal := _refusal(name, operand, params.causal)) is None:
            detail = "torch takes it for these operands, and every other backend is switched off."
            sdk.report_evidence(sdk.Evidence(f"backend: {name}", "verified", detail))
            return name
    raise sdk.SkippedError(f"The {name} backend cannot run this point in {params.precision}. {refusal}")


def _refusal(name: str, operand: torch.Tensor, causal: bool) -> str | None:
    with sdpa_kernel(BACKENDS[name]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            # It launches nothing, so an error means that the backend refuses, and not that the GPU failed.
            taken = torch._fused_sdp_choice(operand, operand, operand, is_causal=causal)
        except RuntimeError as error:
            messages = (str(warning.message).partition(" (Triggered internally")[0] for warning in caught)
            causes = [text for text in messages if not any(phrase in text for phrase in _NO_CAUSES)]
            return f"torch says: {' '.join(causes) or error}"[:_LONGEST_CAUSE]
    return None if taken == BACKENDS[name].value else "torch would take another."
