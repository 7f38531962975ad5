"""Tag the sentences that build_english_tagger.py trains its model on.

    pip install spacy && python -m spacy download en_core_web_md
    python scripts/tag_english_corpus.py NLTK_CORPORA WIKIPEDIA_HOMOGRAPH_DATA FOLDER

NLTK_CORPORA is the `corpora` folder of NLTK's data. FOLDER gets `tagged.jsonl`, with each sentence
and the tag that starts at each place in it, and `vectors.npz`, with the words' vectors.
"""

import csv
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import spacy

BOOKS = ("austen-emma", "austen-persuasion", "bryant-stories", "burgess-busterbrown",
         "carroll-alice", "chesterton-ball", "chesterton-brown", "chesterton-thursday",
         "edgeworth-parents", "melville-moby_dick")  # fmt: skip
SENTENCE_END = re.compile(r"(?<=[a-z]{2}[.?!])(?<!Mrs\.) (?=[A-Z])")
LONGEST_SENTENCE = 300  # characters
VOCABULARY = 24_000


def sentences(corpora: Path, homographs: Path) -> Iterator[str]:
    for path in sorted((homographs / "data/train").glob("*.tsv")):
        with path.open(encoding="utf-8") as file:
            yield from (row["sentence"] for row in csv.DictReader(file, delimiter="\t"))
    for path in sorted((corpora / "wordnet").glob("data.*")):
        for example in re.findall(r'"([^"\n]+)"', path.read_text("utf-8")):
            if example.count(" ") > 1:
                yield example[0].upper() + example[1:] + ("." if example[-1].isalpha() else "")
    masc = sorted((corpora / "masc_tagged").glob("*/*.txt"))
    books = [corpora / f"gutenberg/{name}.txt" for name in BOOKS]
    for path in (*masc, *books):
        text = path.read_text("utf-8", errors="ignore")
        if path in masc:
            text = re.sub(r"_\S+", "", text)
            text = re.sub(r" (?=[.,;:?!]|n't|'[a-z]{1,2}\b)", "", text)
        for paragraph in re.split(r"\n\s*\n", text):
            yield from SENTENCE_END.split(" ".join(paragraph.split()))


def main(corpora: Path, homographs: Path, folder: Path) -> None:
    tagger = spacy.load("en_core_web_md", enable=["tok2vec", "tagger"])
    texts = [text for text in sentences(corpora, homographs) if 8 < len(text) < LONGEST_SENTENCE]
    folder.mkdir(parents=True, exist_ok=True)
    counts = Counter(re.findall(r"'?[a-z]+|[^\w\s]", " ".join(texts).lower()))
    words = [word for word, _ in counts.most_common(VOCABULARY)]
    np.savez(folder / "vectors.npz", words=words, vectors=[tagger.vocab[w].vector for w in words])
    with (folder / "tagged.jsonl").open("w", encoding="utf-8") as file:
        for tagged in tagger.pipe(texts, batch_size=128):
            tags = {token.idx: token.tag_ for token in tagged}
            print(json.dumps({"text": tagged.text, "tags": tags}), file=file)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
