"""Rebuild text/sounds/data/en_heteronyms.json.gz, the readings of heteronyms and their weights.

    python scripts/build_english_heteronyms.py WIKIPEDIA_HOMOGRAPH_DATA

The argument is a checkout of github.com/google-research-datasets/WikipediaHomographData. Only its
training half is read. Run this after build_english_phonemes.py and build_english_tagger.py.
"""

import csv
import gzip
import json
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import torch
from build_english_phonemes import inflections
from rapidfuzz.distance import Levenshtein

from voxgauge.text import arpabet_of
from voxgauge.text.sounds.accent import DATA
from voxgauge.text.sounds.english import dictionary_entry
from voxgauge.text.sounds.heteronyms import PARTICIPLE, context_of, shared_inputs, tokenised

ADDITIONS = tomllib.loads(Path(__file__).with_name("english_heteronyms.toml").read_text("utf-8"))
TAGS_IN_NAMES = {"nou": "N", "adj": "A", "vrb": "V"}
# Wikipedia seldom has some readings that are common elsewhere. The penalty keeps its bias small,
# and a rare reading's sentences count for more.
PENALTY, PENALTY_OF_BIAS, BALANCE = 0.5, 1.0, 0.5
NO_PLURAL = ("bass", "lead", "live", "read", "content", "house", "mouth", "minute", "polish")


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def labelled_sentences(paths: list[Path]) -> Iterator[tuple[list[str], int, str]]:
    """Yield the tokens of each sentence, the place of its heteronym, and the reading's name."""
    for row in (row for path in paths for row in rows_of(path)):
        sentence, start, end = row["sentence"].encode(), int(row["start"]), int(row["end"])
        before, after = (
            list(tokenised(part.decode(errors="ignore")))
            for part in (sentence[:start], sentence[end:])
        )
        word = sentence[start:end].decode(errors="ignore")
        if word.lower() != row["homograph"]:  # it has an accent
            word = row["homograph"].title() if word.istitle() else row["homograph"]
        yield [*before, word, *after], len(before), row["wordid"]


def distance(first: str, second: str) -> float:
    """Return how far apart two pronunciations are. The stressed syllable counts most."""
    stresses = [re.sub(r"\D", "", one).find("1") for one in (first, second)]
    phonemes = [re.sub(r"\d", "", one.replace("IH0", "AH0")).split() for one in (first, second)]
    return Levenshtein.distance(*phonemes) + 2.5 * (stresses[0] != stresses[1])


def share_out(word: str, readings: list[dict]) -> None:
    """Give each reading the pronunciations in the dictionary that are nearest to it."""
    own = [list(reading["accepted"]) for reading in readings]
    for variant in map(" ".join, dictionary_entry(word).pronunciations):
        distances = [min(distance(variant, one) for one in listed) for listed in own]
        for reading, own_distance in zip(readings, distances, strict=True):
            if own_distance == min(distances) and variant not in reading["accepted"]:
                reading["accepted"].append(variant)
    everything = list(dict.fromkeys(one for reading in readings for one in reading["accepted"]))
    for reading in readings:
        if reading["name"] in ADDITIONS["either_way"].split():
            reading["accepted"] = everything


def read_words(checkout: Path) -> dict[str, list[dict]]:
    words: dict[str, list[dict]] = {}
    for row in rows_of(checkout / "data/wordids.tsv"):
        name, ipa = row["wordid"], re.sub(r"\d", "", row["pronunciation"])
        named_tags = "".join(
            tag for part, tag in TAGS_IN_NAMES.items() if part in name.partition("_")[2]
        )
        phonemes = ADDITIONS["phonemes"].get(name) or " ".join(arpabet_of(ipa, "ipa"))
        reading = {
            "name": name,
            "weights": name,
            "tags": ADDITIONS["tags"].get(name) or named_tags or "N",
            "cues": ADDITIONS["cues"].get(name, "").split(),
            "accepted": phonemes.split(","),
        }
        words.setdefault(row["homograph"], []).append(reading)
    for word, readings in words.items():
        # The tagger does not see the word, so it may take a noun for an adjective, or a verb for
        # one in the past. That counts for the reading, unless another has that tag.
        used = "".join(reading["tags"] for reading in readings)
        for reading in readings:
            for tag, similar in ("NA", "VP"):
                if tag in reading["tags"] and similar not in used:
                    reading["tags"] += similar
            if ("P" if "P" in used else "A") in reading["tags"]:
                reading["tags"] += PARTICIPLE
        share_out(word, readings)
    return words


def plurals(words: dict[str, list[dict]]) -> Iterator[tuple[str, list[dict]]]:
    """Yield the forms in -s, such as "records". They use the weights of their stems."""
    for word, readings in words.items():
        plural = next(inflections(word, ("T",)))[0]
        inflected = [
            reading | {"accepted": [with_s(word, one) for one in reading["accepted"]]}
            for reading in readings
            if {"N", "V"} & set(reading["tags"]) and reading["name"].partition("_")[2] != "adj"
        ]
        is_new = plural not in words and word not in NO_PLURAL and not word.endswith("s")
        if is_new and len(inflected) > 1 and dictionary_entry(plural).pronunciations:
            share_out(plural, inflected)
            yield plural, inflected


def with_s(word: str, phonemes: str) -> str:
    return " ".join(next(inflections(word, tuple(phonemes.split())))[1])


def fit(words: dict[str, list[dict]], sentences: list) -> tuple[list[float], dict]:
    """Return the shared weights, and each reading's weight for each of its features."""
    numbers: dict[tuple[str, str], int] = {("", ""): 0}
    inputs = torch.zeros(len(sentences), 3, 2)
    features = torch.zeros(len(sentences), 3, 4, dtype=torch.long)
    absent = torch.full((len(sentences), 3), -1e4)
    answers, importance = [], []
    counts = Counter(name for *_, name in sentences)
    for row, (tokens, place, name) in enumerate(sentences):
        context, readings = context_of(tokens, place), words[tokens[place].lower()]
        for column, reading in enumerate(readings):
            inputs[row, column] = torch.tensor(shared_inputs(reading, context))
            absent[row, column] = 0
            for slot, feature in enumerate(context.features):
                number = numbers.setdefault((reading["name"], feature), len(numbers))
                features[row, column, slot] = number
        answers.append([reading["name"] for reading in readings].index(name))
        importance.append((45 / counts[name]) ** BALANCE)

    shared = torch.ones(2, requires_grad=True)
    own = torch.zeros(len(numbers), requires_grad=True)
    penalties = torch.tensor(
        [PENALTY_OF_BIAS if name == "bias" else PENALTY for _, name in numbers]
    )
    optimiser = torch.optim.LBFGS([shared, own], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        scores = inputs @ shared + (own[features] * (features > 0)).sum(dim=2) + absent
        losses = torch.nn.functional.cross_entropy(scores, torch.tensor(answers), reduction="none")
        total = losses @ torch.tensor(importance) + penalties @ own**2
        total.backward()
        return total

    optimiser.step(loss)
    by_reading: dict[str, dict[str, float]] = {}
    for (name, feature), weight in zip(numbers, own.tolist(), strict=True):
        if abs(weight) >= 0.05:
            by_reading.setdefault(name, {})[feature] = round(weight, 2)
    return [round(weight, 2) for weight in shared.tolist()], by_reading


def main(checkout: Path) -> None:
    words = read_words(checkout)
    sentences = list(labelled_sentences(sorted((checkout / "data/train").glob("*.tsv"))))
    weights, features = fit(words, sentences)
    table = {"weights": weights, "features": features, "words": words | dict(plurals(words))}
    encoded = json.dumps(table, separators=(",", ":")).encode()
    (DATA / "en_heteronyms.json.gz").write_bytes(gzip.compress(encoded, mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
