"""Rebuild text/sounds/data/en_phonemes.txt.gz, the American and British pronunciations of words.

    python scripts/build_english_phonemes.py CMUDICT MISAKI BRITFONE

The arguments are checkouts of github.com/cmusphinx/cmudict at 0f8072f, github.com/hexgrad/misaki at
fba1236 and github.com/JoseLlarena/Britfone at 1062be1. A line of the table is a word, a tab, and
its pronunciations in ARPAbet, with commas between them. A "?" before them marks a word that only
CMUdict has, which is most often a surname.
"""

import gzip
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from voxgauge.text import arpabet_of

DATA = Path(__file__).parents[1] / "src/voxgauge/text/sounds/data"
WORD = re.compile(r"[a-z]+('[a-z]+)*")
Phonemes = tuple[str, ...]


def cmudict(checkout: Path) -> Iterator[tuple[str, Phonemes]]:
    for line in (checkout / "cmudict.dict").read_text("utf-8").splitlines():
        word, *phonemes = line.partition("#")[0].split()
        yield re.sub(r"\(\d\)", "", word), tuple(phonemes)


def misaki(checkout: Path, name: str) -> Iterator[tuple[str, Phonemes]]:
    entries = json.loads((checkout / f"misaki/data/{name}.json").read_text("utf-8"))
    for word, entry in entries.items():
        for phonemes in entry.values() if isinstance(entry, dict) else [entry]:
            if phonemes and not word.isupper():
                yield word.lower(), arpabet_of(phonemes, "misaki")


def britfone(checkout: Path) -> Iterator[tuple[str, Phonemes]]:
    for line in (checkout / "britfone.main.3.0.1.csv").read_text("utf-8").splitlines():
        word, phonemes = line.split(",")
        yield re.sub(r"\(\d\)", "", word).lower(), arpabet_of(phonemes, "ipa")


def inflections(word: str, phonemes: Phonemes) -> Iterator[tuple[str, Phonemes]]:
    """Yield the regular forms of a word. The British lists have few of them."""
    last = phonemes[-1]
    is_voiceless = last in ("P", "T", "K", "F", "TH", "S", "SH", "CH")
    plural: Phonemes = ("S",) if is_voiceless else ("Z",)
    if last in ("S", "Z", "SH", "ZH", "CH", "JH"):
        plural = ("IH0", "Z")
    past: Phonemes = ("T",) if is_voiceless else ("D",)
    if last in ("T", "D"):
        past = ("IH0", "D")
    yield word + ("es" if word.endswith(("s", "x", "z", "sh", "ch")) else "s"), phonemes + plural
    yield word + "'s", phonemes + plural
    if re.search("[^aeiou]y$", word):
        yield word[:-1] + "ies", phonemes + plural
        yield word[:-1] + "ied", phonemes + past
    if len(word) > 4:  # shorter stems lead to other words, as "hop" does to "hoped"
        stem = word.removesuffix("e")
        linking_r = ("R",) if stem.endswith("r") and last[-1].isdigit() else ()
        yield stem + "ed", phonemes + past
        yield stem + "ing", (*phonemes, *linking_r, "IH0", "NG")
        yield word + "ly", (*phonemes[: -1 if last == "L" else None], "L", "IY0")


def main(cmudict_folder: Path, misaki_folder: Path, britfone_folder: Path) -> None:
    entries: dict[str, list[Phonemes]] = defaultdict(list)
    for word, phonemes in cmudict(cmudict_folder):
        entries[word].append(phonemes)
    edited = [
        *misaki(misaki_folder, "us_gold"),
        *misaki(misaki_folder, "gb_gold"),
        *britfone(britfone_folder),
    ]
    edited = [(word, phonemes) for word, phonemes in edited if phonemes]
    headwords = {word for word, _ in edited}
    inflected = [form for entry in edited for form in inflections(*entry) if form[0] in entries]
    for word, phonemes in (*edited, *inflected):
        entries[word].append(phonemes)
    confirmed = headwords | {word for word, _ in inflected}

    lines = []
    for word, variants in entries.items():
        if WORD.fullmatch(word):
            distinct: dict[str, str] = {}
            for variant in map(" ".join, variants):
                variant = re.sub(r"\b([AEIOU][A-Z])\b", r"\g<1>0", variant)
                distinct.setdefault(variant.replace("IH0", "AH0").replace("2", "0"), variant)
            mark = "" if word in confirmed else "?"
            lines.append(f"{word}\t{mark}{','.join(distinct.values())}\n")
    table = "".join(sorted(lines)).encode()
    (DATA / "en_phonemes.txt.gz").write_bytes(gzip.compress(table, mtime=0))
    licences = [
        "The words from CMUdict are under the terms in en.LICENSE.",
        "Britfone:\n\n" + (britfone_folder / "LICENSE.txt").read_text("utf-8"),
        "misaki, by hexgrad:\n\n" + (misaki_folder / "LICENSE").read_text("utf-8"),
    ]
    (DATA / "en_phonemes.LICENSE").write_text("\n\n".join(licences), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
