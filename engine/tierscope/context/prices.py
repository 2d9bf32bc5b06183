"""How many input tokens a model accepts, and their price, from the data that genai-prices ships."""

import re
from functools import cache
from typing import TYPE_CHECKING

from tierscope.context.tokens import bare_model_name
from tierscope_core.settings import Settings

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_MILLION = 1_000_000

_FROM_GPT_5 = re.compile(r"\bgpt-[5-9]\b")
_INPUT_SHARES = {400_000: 272_000, 1_000_000: 922_000, 1_050_000: 922_000}
"""From GPT-5 on, the listed window includes 128,000 tokens that only the output may use.

The window of 1,050,000 is sometimes listed as a round million.
"""
_INPUT_LIMITS = (
    (re.compile(r"\bgpt-5[\d.]*-chat\b"), 128_000),
    (re.compile(r"\bgpt-4\.1\b"), 1_047_576),
    (re.compile(r"\bgemini-([23][\d.]*-(pro|flash)(?!.*(image|tts|live|audio))|[a-z-]+-latest)"), 1_048_576),
)
"""The providers' own limits, for models where genai-prices has a rounded, missing or wrong one."""


def window_of(model: str | None, settings: Settings) -> int | None:
    """The most input tokens that one request may hold."""
    if settings.window:
        return settings.window
    if not model or not (listed := _listed(model)):
        return None
    name, window = model.lower(), listed.model.context_window
    if limit := next((limit for pattern, limit in _INPUT_LIMITS if pattern.search(name)), None):
        return limit
    return _INPUT_SHARES.get(window, window) if window and _FROM_GPT_5.search(name) else window


def token_price(request_tokens: int, model: str | None, settings: Settings) -> float | None:
    """The list price in US dollars of each input token in a request of this size; None if it is not known."""
    if settings.input_price is not None:
        return settings.input_price / _MILLION
    if not model or not (listed := _listed(model)):
        return None
    from genai_prices.types import TieredPrices

    price = listed.model_price.input_mtok
    if isinstance(price, TieredPrices):
        # A request that passes a threshold pays the higher price for all of its tokens.
        passed = [tier.price for tier in price.tiers if request_tokens > tier.start]
        price = passed[-1] if passed else price.base
    return float(price or 0) / _MILLION


def input_cost(tokens: int, model: str | None, settings: Settings) -> float | None:
    """The cost of one request. The tokens of several requests must not be added up first."""
    price = token_price(tokens, model, settings)
    return None if price is None else tokens * price


@cache
def _listed(model: str) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    for name, provider in ((model, None), (bare_model_name(model), None), (model, "aws")):
        try:
            return calc_price(Usage(), name, provider_id=provider)
        except LookupError:
            continue
    return None
