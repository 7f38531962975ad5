"""The fitted numbers behind naturalness and the leaderboard's order. perf/listeners.py fits them."""

from functools import cache
from importlib.resources import files

from pydantic import BaseModel, ConfigDict

WEIGHTS_FILE = "fitted.json"


class FittedWeights(BaseModel):
    model_config = ConfigDict(frozen=True)

    signals: dict[str, float]  # the weight of each signal in naturalness
    offset: float
    distance: float  # in the leaderboard's order, in points of naturalness
    likeness_offset: float
    likeness: list[float]  # the weight of each of the speech model's features in human likeness


@cache
def fitted_weights() -> FittedWeights:
    return FittedWeights.model_validate_json((files(__package__) / WEIGHTS_FILE).read_bytes())
