"""`memory theorem`: Theorem 1 of Asghar et al. (2020), by Monte Carlo."""

from typing import Any

from pydantic import Field

from ida_nmt.stages.common import Result
from ida_nmt.workspace.errors import IdaError
from ida_nmt.workspace.settings import Settings

_WEIGHTS_AT_ONCE = 4_000_000


class TheoremSettings(Settings):
    hidden: int = Field(32, gt=0, le=2000, description="D: the units of the RNN.")
    width: int = Field(16, gt=0, le=2000, description="d: the width of a slot's value, and the number of new units.")
    slots: int = Field(20, gt=0, le=5000, description="N: the old slots.")
    new_slots: int = Field(10, gt=0, le=5000, description="M: the new slots.")
    sigma: float = Field(0.5, ge=1e-4, le=100, description="The standard deviation of all weights and states.")
    trials: int = Field(20_000, ge=100, le=10**7, description="Random networks to draw.")
    seed: int = Field(1, ge=0, le=2**32, description="Seeds the draws.")


def memory_theorem(**options: Any) -> Result:
    """Measures how far new slots, and new hidden units, move the next state of a linear RNN with memory."""
    settings = TheoremSettings.given(options)
    import torch

    from ida_nmt.models.memory.theorem import draw_errors

    sizes = settings.hidden, settings.width, settings.slots, settings.new_slots
    at_once = max(_WEIGHTS_AT_ONCE // (2 * sum(sizes[:2]) * sum(sizes)), 1)
    draws = [
        draw_errors(min(at_once, settings.trials - done), *sizes, settings.sigma, settings.seed * 10**7 + done)
        for done in range(0, settings.trials, at_once)
    ]
    errors = torch.cat(draws, 1).double()
    if errors.shape[1] < 2:
        raise IdaError("The new slots took over half of the attention in nearly every trial. Lower --new-slots.")
    memory, state, predicted = errors.mean(1).tolist()
    ratio = memory / state
    return {
        "memory_error": memory,
        "state_error": state,
        "ratio": ratio,
        "ratio_standard_error": float((errors[0] - ratio * errors[1]).std()) / state / errors.shape[1] ** 0.5,
        "predicted_ratio": predicted,
        "trials": errors.shape[1],
        "premise_failed": settings.trials - errors.shape[1],
    }
