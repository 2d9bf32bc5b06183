"""A model's context window and the price of its input, from the data that genai-prices ships."""

from functools import cache
from typing import TYPE_CHECKING

from tierscope_core.settings import Settings
from tierscope_core.tokens import bare_model_name

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_MILLION = 1_000_000
# Small enough to fall in every model's lowest price tier.
_SAMPLE_TOKENS = 1000


def window_of(model: str | None, settings: Settings) -> int | None:
    if settings.window:
        return settings.window
    listed = _listed(model) if model else None
    return listed.model.context_window if listed else None


def input_cost(tokens: int, model: str | None, settings: Settings) -> float | None:
    """In US dollars at the list price; None if that is not known."""
    if settings.input_price is not None:
        return tokens * settings.input_price / _MILLION
    listed = _listed(model) if model else None
    return float(listed.input_price * tokens / _SAMPLE_TOKENS) if listed else None


@cache
def _listed(model: str) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    for name, provider in ((model, None), (bare_model_name(model), None), (model, "aws")):
        try:
            return calc_price(Usage(input_tokens=_SAMPLE_TOKENS), name, provider_id=provider)
        except LookupError:
            continue
    return None
