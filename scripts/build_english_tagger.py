"""Train text/sounds/data/en_tagger.npz: python scripts/build_english_tagger.py FOLDER

FOLDER is what tag_english_corpus.py wrote. Training takes a few minutes on one core.
"""

import json
import random
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

from voxgauge.text.sounds.accent import DATA
from voxgauge.text.sounds.tagger import SPECIAL_TOKENS, TAGS, TOKEN, hidden_token, token_number

EMBEDDING, STATE, EPOCHS, BATCH = 48, 80, 7, 64
SHARE_HIDDEN, WEIGHT_OF_VISIBLE = 0.25, 0.1
AUXILIARIES = set("be is are was were am been being have has had do does did not don didn".split())  # noqa: SIM905
OUR_TAGS = {"NN": "N", "JJ": "A", "VB": "V", "VBD": "P", "VBN": "P"}


class Tagger(nn.Module):
    def __init__(self, embeddings: torch.Tensor) -> None:
        super().__init__()
        self.embeddings = nn.Embedding.from_pretrained(embeddings, freeze=False)
        self.capital = nn.Parameter(torch.zeros(EMBEDDING))
        self.gru = nn.GRU(EMBEDDING, STATE, batch_first=True, bidirectional=True)
        self.hidden, self.output = nn.Linear(2 * STATE, STATE), nn.Linear(STATE, len(TAGS))

    def forward(self, tokens: torch.Tensor, capitals: torch.Tensor) -> torch.Tensor:
        inputs = self.embeddings(tokens) + capitals[..., None] * self.capital
        states, _ = self.gru(nn.functional.dropout(inputs, 0.1, self.training))
        return self.output(self.hidden(states).relu())


def first_embeddings(vectors: np.ndarray) -> torch.Tensor:
    """Return the main components of the word vectors, after random rows for the special tokens."""
    centred = torch.tensor(vectors - vectors.mean(axis=0))
    components = torch.linalg.svd(centred, full_matrices=False)[0][:, :EMBEDDING]
    rows = torch.cat([torch.randn(len(SPECIAL_TOKENS), EMBEDDING), components / components.std()])
    return rows * 0.5


def encoded(line: str, vocabulary: dict[str, int]) -> list[tuple[int, int, int, int]]:
    """Return each token's number, capital and tag, and the number that hides it, or 0."""
    sentence, rows = json.loads(line), []
    for token in TOKEN.finditer(sentence["text"]):
        word, penn = token[0], sentence["tags"].get(str(token.start()), "")
        tag = OUR_TAGS.get(penn) or OUR_TAGS.get(penn[:2], "O")
        # The words in question are common nouns, adjectives and plain forms of full verbs.
        can_hide = tag != "O" and penn not in ("NNP", "NNPS", "VBG") and word.isalpha()
        can_hide = can_hide and word.lower() not in AUXILIARIES
        hidden = vocabulary[hidden_token(word)] if can_hide else 0
        rows.append((token_number(word, vocabulary), word[0].isupper(), TAGS.index(tag), hidden))
    edge = (0, 0, TAGS.index("O"), 0)
    return [edge, *rows, edge]


def main(folder: Path) -> None:
    torch.manual_seed(0)
    random.seed(0)
    stored = np.load(folder / "vectors.npz")
    tokens = [*SPECIAL_TOKENS, *stored["words"].tolist()]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    by_length: dict[int, list] = {}
    for line in (folder / "tagged.jsonl").read_text("utf-8").splitlines():
        rows = encoded(line, vocabulary)
        by_length.setdefault(len(rows), []).append(rows)
    groups = [torch.tensor(sentences) for sentences in by_length.values()]

    model = Tagger(first_embeddings(stored["vectors"]))
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    n_steps = EPOCHS * sum(len(group.split(BATCH)) for group in groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, n_steps, pct_start=0.05)
    for epoch in range(EPOCHS):
        batches = [b for group in groups for b in group[torch.randperm(len(group))].split(BATCH)]
        random.shuffle(batches)
        right = total = 0
        for batch in batches:
            numbers, capitals, tags, hidden = batch.unbind(dim=2)
            is_hidden = (hidden > 0) & (torch.rand(hidden.shape) < SHARE_HIDDEN)
            logits = model(torch.where(is_hidden, hidden, numbers), capitals * ~is_hidden)
            losses = nn.functional.cross_entropy(logits.transpose(1, 2), tags, reduction="none")
            optimiser.zero_grad()
            (losses * torch.where(is_hidden, 1, WEIGHT_OF_VISIBLE)).sum().div(100).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            right += int((logits.argmax(dim=2) == tags)[is_hidden].sum())
            total += int(is_hidden.sum())
        print(f"Epoch {epoch + 1}: {right / total:.1%} of the hidden words are right.", flush=True)

    weights = {name: value.numpy() for name, value in model.state_dict().items()}
    embeddings = weights.pop("embeddings.weight")
    step = embeddings.std() / 6  # coarse steps compress well
    np.savez_compressed(
        DATA / "en_tagger.npz",
        vocabulary=np.frombuffer("\n".join(tokens).encode(), np.uint8),
        embeddings=np.round(embeddings / step).clip(-127, 127).astype(np.int8),
        embedding_step=step,
        **{name: value.astype(np.float16) for name, value in weights.items()},
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
