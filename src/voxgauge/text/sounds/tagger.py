"""A small recurrent network that tells the part of speech of an English word from its context.

The word itself is hidden from the network, so a rare use of it is judged as a common one is.
scripts/build_english_tagger.py trains it.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxgauge.text.sounds.accent import DATA

TAGS = "NAVPO"  # noun, adjective or adverb, verb in the present, verb in the past, and all others
TOKEN = re.compile(r"[^\W\d_]+|(?<=\w)'[a-z]+|\d+|[^\w\s]")
HIDDEN, HIDDEN_WITH_S, EDGE = "<hidden>", "<hidden-s>", "<edge>"
ENDINGS = ("ing", "ed", "ly", "s", "al", "")
SPECIAL_TOKENS = (EDGE, HIDDEN, HIDDEN_WITH_S, "<number>", *(f"<-{end}>" for end in ENDINGS))


def token_number(token: str, vocabulary: Mapping[str, int]) -> int:
    """Return a token's row in the table of embeddings. An unknown word goes by its ending."""
    token = token.lower()
    if token in vocabulary:
        return vocabulary[token]
    if token.isdecimal():
        return vocabulary["<number>"]
    return vocabulary[next(f"<-{end}>" for end in ENDINGS if token.endswith(end))]


def hidden_token(word: str) -> str:
    """Return what the network sees in place of a word. Agreement depends on a final "s"."""
    return HIDDEN_WITH_S if re.search("[^sui]s$", word.lower()) else HIDDEN


def tag_probabilities(tokens: Sequence[str], place: int) -> dict[str, float]:
    """Return the probability of each tag for the token at `place`."""
    weights, vocabulary = _network()
    seen = [EDGE, *tokens[:place], hidden_token(tokens[place]), *tokens[place + 1 :], EDGE]
    inputs = weights["embeddings"][[token_number(token, vocabulary) for token in seen]]
    inputs = inputs * weights["embedding_step"]
    inputs += np.outer([token[0].isupper() for token in seen], weights["capital"])
    from_left = _last_state(inputs[: place + 2], weights, "")
    from_right = _last_state(inputs[:place:-1], weights, "_reverse")
    hidden = weights["hidden.weight"] @ np.concatenate([from_left, from_right])
    hidden = np.maximum(hidden + weights["hidden.bias"], 0)
    odds = np.exp(weights["output.weight"] @ hidden + weights["output.bias"])
    return dict(zip(TAGS, (odds / odds.sum()).tolist(), strict=True))


def _last_state(inputs: NDArray[Any], weights: Mapping[str, Any], direction: str) -> NDArray[Any]:
    """Run one direction of the gated recurrent unit over the inputs."""
    input_weight, input_bias, state_weight, state_bias = (
        weights[f"gru.{name}_l0{direction}"]
        for name in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
    )
    state = np.zeros(state_weight.shape[1], np.float32)
    for from_input in (inputs @ input_weight.T + input_bias).reshape(len(inputs), 3, -1):
        from_state = (state_weight @ state + state_bias).reshape(3, -1)
        reset, update = 1 / (1 + np.exp(-from_input[:2] - from_state[:2]))
        state = update * state + (1 - update) * np.tanh(from_input[2] + reset * from_state[2])
    return state


@cache
def _network() -> tuple[dict[str, Any], dict[str, int]]:
    """Load the network's weights, and the row of each token in its table of embeddings."""
    with (DATA / "en_tagger.npz").open("rb") as file:
        weights = dict(np.load(file))
    tokens = weights.pop("vocabulary").tobytes().decode().split("\n")
    for name, array in weights.items():
        if array.dtype == np.float16:
            weights[name] = array.astype(np.float32)
    return weights, {token: number for number, token in enumerate(tokens)}
