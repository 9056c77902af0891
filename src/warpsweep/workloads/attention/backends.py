"""Finds the one backend that torch is then held to."""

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
    # The others would ignore the switch.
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
            # It launches nothing, so its error is never the card's.
            taken = torch._fused_sdp_choice(operand, operand, operand, is_causal=causal)
        except RuntimeError as error:
            said = (str(warning.message).partition(" (Triggered internally")[0] for warning in caught)
            causes = [text for text in said if not any(words in text for words in _NO_CAUSES)]
            return f"torch says: {' '.join(causes) or error}"[:_LONGEST_CAUSE]
    return None if taken == BACKENDS[name].value else "torch would take another."
