"""Cost is tokens times a fixed table. litellm's own sums are not used: some depend on the time of day."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Self, TypedDict

from pydantic import NonNegativeFloat, PositiveInt, model_validator

from wikibench_lib.files import Json, read_yaml
from wikibench_lib.locations import DATA
from wikibench_lib.schema import Settings


class Usage(TypedDict):
    """The tokens of one call. `input` includes `cached` and `cache_write`; `output` includes reasoning."""

    input: int
    cached: int
    cache_write: int
    output: int


class Rates(Settings):
    """US dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class Price(Rates):
    long_after: PositiveInt | None = None
    long: Rates | None = None

    @model_validator(mode="after")
    def _whole_tier(self) -> Self:
        if (self.long is None) != (self.long_after is None):
            raise ValueError("give `long` and `long_after` together")
        return self

    def cost(self, usage: Usage) -> float:
        rates = self.long if self.long and self.long_after and usage["input"] > self.long_after else self
        return (
            max(0, usage["input"] - usage["cached"] - usage["cache_write"]) * rates.input
            + usage["cached"] * (rates.input if rates.cached is None else rates.cached)
            + usage["cache_write"] * (rates.input if rates.cache_write is None else rates.cache_write)
            + usage["output"] * rates.output
        ) / 1e6


def total_cost(price: Price | None, usages: Iterable[Usage | None]) -> float | None:
    """None, never 0, if the price or any call's token count is unknown."""
    total = 0.0
    for usage in usages:
        if price is None or usage is None:
            return None
        total += price.cost(usage)
    return total


def total_tokens(usages: list[Usage | None]) -> dict[str, int | None]:
    known = [usage for usage in usages if usage]
    sums = {
        "input_tokens": sum(usage["input"] for usage in known),
        "cached_tokens": sum(usage["cached"] for usage in known),
        "output_tokens": sum(usage["output"] for usage in known),
    }
    return {name: count if len(known) == len(usages) else None for name, count in sums.items()}


def find_price(model: str, own: Mapping[str, Price]) -> Price | None:
    """From the study, else data/prices.yaml, else the table bundled with the installed litellm."""
    table = {name: Price.parse(row, name) for name, row in read_yaml(DATA / "prices.yaml").items()} | dict(own)
    if price := table.get(model) or table.get(model.removeprefix("openai/")):
        return price
    entry = catalogue_entry(model)
    if not (entry.get("input_cost_per_token") and entry.get("output_cost_per_token")):
        return None  # a listed price of 0 is often a placeholder

    def rates(suffix: str) -> Json:
        names = {"input": "input_cost_per_token", "output": "output_cost_per_token"}
        names |= {"cached": "cache_read_input_token_cost", "cache_write": "cache_creation_input_token_cost"}
        return {ours: round(entry[key + suffix] * 1e6, 9) for ours, key in names.items() if entry.get(key + suffix)}

    for key in entry:
        if tier := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key):
            return Price(**rates(""), long_after=int(tier[2]) * 1000, long=Rates(**rates("") | rates(tier[1])))
    return Price(**rates(""))


def catalogue_entry(model: str) -> Json:
    """What litellm's bundled table says of a model. A reseller never gets the maker's entry."""
    provider, _, name = model.partition("/")
    bare = _catalogue().get(name, {})
    return _catalogue().get(model) or (bare if bare.get("litellm_provider") == provider else {})


@cache
def _catalogue() -> dict[str, Json]:
    spec = find_spec("litellm")  # found, not imported: the import takes seconds
    path = Path(spec.origin if spec and spec.origin else "").with_name("model_prices_and_context_window_backup.json")
    return json.loads(path.read_bytes()) if path.is_file() else {}
