"""Whisper's tokenizer, which turns text into token ids and back."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from voxgauge.errors import InputError
from voxgauge.models.weights.local import read_json
from voxgauge.models.whisper.checkpoint import read_added_tokens


class Vocabulary:
    """The byte-pair vocabulary of the checkpoint in a folder."""

    def __init__(self, folder: Path) -> None:
        # The tokenizer has no control tokens, so a text that contains "<|en|>" stays plain text.
        self._tokenizer = Tokenizer(_read_byte_pairs(folder))
        self._tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        self._decoder = decoders.ByteLevel()
        # Control and timestamp tokens have no text; words that a fine-tune added do.
        self._added = {
            number: "" if token.startswith("<|") and token.endswith("|>") else token
            for token, number in read_added_tokens(folder).items()
        }
        self.word_start = cache(self._word_start)

    def encode(self, text: str) -> list[int]:
        """Return the token ids of a text. Characters that are not valid Unicode are dropped."""
        return list(self._tokenizer.encode(text.encode(errors="ignore").decode()).ids)

    def byte_lengths(self, tokens: Iterable[int]) -> list[int]:
        """Return how many bytes of text each token holds. A piece has one character per byte."""
        return [len(piece or "") for piece in self._pieces(tokens)]

    def digits_and_starts_of(self, words: Iterable[str]) -> list[int]:
        """Return the tokens that hold a digit, and the first tokens of `words` in any case."""
        starts = set()
        for word in words:
            # A code such as "USD" is taken only in capitals. In lower case it begins other words.
            is_code = word.isupper() and len(word) > 2
            forms = [word] if is_code else [word, word.lower(), word.upper(), word.title()]
            for form in forms:
                starts |= {self.encode(form)[0], self.encode(f" {form}")[0]}
        return [*self._digit_tokens, *starts]

    def _word_start(self, token: int) -> tuple[int, ...]:
        """Return the token and the first token of its lower-case form, if it begins a word.

        For any other token, return an empty tuple.
        """
        text = self.text([token])
        return (token, self.encode(text.lower())[0]) if text.startswith(" ") else ()

    @cached_property
    def _digit_tokens(self) -> list[int]:
        has_digit = re.compile("[0-9]").search
        return [n for piece, n in self._tokenizer.get_vocab().items() if has_digit(piece)]

    def _pieces(self, tokens: Iterable[int]) -> list[str | None]:
        """Return each token's entry in the vocabulary, or None for an unknown id."""
        return [self._added.get(token, self._tokenizer.id_to_token(token)) for token in tokens]

    def decode(self, tokens: Iterable[int]) -> str:
        """Return the text of the tokens, without spaces at its ends."""
        return self.text(tokens).strip()

    def text(self, tokens: Iterable[int]) -> str:
        """Return the text of the tokens, with all of its spaces."""
        return str(self._decoder.decode([piece for piece in self._pieces(tokens) if piece]))


def _read_byte_pairs(folder: Path) -> models.BPE:
    """Read the byte-pair model from tokenizer.json, or from vocab.json and merges.txt."""
    if (folder / "tokenizer.json").exists():
        model = read_json(folder / "tokenizer.json")["model"]
        pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
        return models.BPE(model["vocab"], [(left, right) for left, right in pairs])
    if (folder / "vocab.json").exists() and (folder / "merges.txt").exists():
        return models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
    raise InputError(
        f"The Whisper model in {folder} has neither tokenizer.json nor vocab.json with merges.txt. "
        "Copy tokenizer.json into it from the model that it was trained from."
    )
