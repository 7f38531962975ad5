"""The numbers behind naturalness, which perf/listeners.py fits."""

from functools import cache
from importlib.resources import files

from pydantic import BaseModel, ConfigDict

WEIGHTS_FILE = "fitted.json"


class FittedWeights(BaseModel):
    model_config = ConfigDict(frozen=True)

    signals: dict[str, float]  # the weight of each signal in naturalness
    offset: float
    likeness_offset: float
    likeness: list[float]  # the weight of each of the speech model's features in human likeness


@cache
def fitted_weights() -> FittedWeights:
    return FittedWeights.model_validate_json((files(__package__) / WEIGHTS_FILE).read_bytes())
