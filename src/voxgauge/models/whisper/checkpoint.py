"""Reading a Whisper checkpoint's JSON files: its dimensions, its tokens and its prompts."""

import re
from dataclasses import dataclass
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.models.weights.local import read_json

_LANGUAGE_TOKEN = re.compile(r"<\|([a-z]{2,3})\|>")
_ENGLISH_ONLY_VOCABULARY = 51864


@dataclass(frozen=True, slots=True)
class WhisperDimensions:
    """The sizes of a Whisper network, from its config.json."""

    width: int
    mel_bins: int
    encoder_layers: int
    encoder_heads: int
    decoder_layers: int
    decoder_heads: int
    text_positions: int


@dataclass(frozen=True, slots=True)
class DecodingConfig:
    """The token ids and the attention heads that decoding needs."""

    prompts: dict[str, tuple[int, ...]]  # Each language code has the tokens that start decoding.
    end: int  # This token ends a transcript.
    first_timestamp: int
    suppressed: tuple[int, ...]
    suppressed_at_start: tuple[int, ...]
    # These are the (layer, head) pairs whose cross-attention follows the speech through time.
    alignment_heads: tuple[tuple[int, int], ...] = ()


def read_dimensions(folder: Path) -> WhisperDimensions:
    path = folder / "config.json"
    config = read_json(path)
    if config.get("activation_function", "gelu") != "gelu":
        raise InputError(
            f"{path} names the activation {config['activation_function']!r}, and only Whisper's "
            "own, gelu, is supported. Choose another recogniser with --asr."
        )
    return WhisperDimensions(
        width=config["d_model"],
        mel_bins=config["num_mel_bins"],
        encoder_layers=config["encoder_layers"],
        encoder_heads=config["encoder_attention_heads"],
        decoder_layers=config["decoder_layers"],
        decoder_heads=config["decoder_attention_heads"],
        text_positions=config["max_target_positions"],
    )


def read_added_tokens(folder: Path) -> dict[str, int]:
    """Return the id of each token outside the byte-pair vocabulary, such as "<|en|>"."""
    if (folder / "added_tokens.json").exists():
        added = read_json(folder / "added_tokens.json")
        # Older checkpoints keep the end token in the vocabulary, just before the start token.
        if "<|startoftranscript|>" in added:
            return {"<|endoftext|>": added["<|startoftranscript|>"] - 1} | added
    if (folder / "tokenizer.json").exists():
        tokens = read_json(folder / "tokenizer.json")["added_tokens"]
        return {token["content"]: token["id"] for token in tokens}
    if (folder / "tokenizer_config.json").exists():
        listed = read_json(folder / "tokenizer_config.json").get("added_tokens_decoder")
        if listed:
            return {token["content"]: int(number) for number, token in listed.items()}
    raise InputError(
        f"{folder} has no Whisper tokenizer. Copy tokenizer.json into it from the model that it "
        "was trained from."
    )


def read_decoding_config(folder: Path) -> DecodingConfig:
    """Return the prompts, special tokens and alignment heads of the checkpoint in a folder.

    The prompts are built from the tokenizer, because a stored `forced_decoder_ids` is often wrong.
    """
    config = read_json(folder / "config.json")
    generation_path = folder / "generation_config.json"
    generation = read_json(generation_path) if generation_path.exists() else config
    ids = read_added_tokens(folder)
    try:
        start, end = ids["<|startoftranscript|>"], ids["<|endoftext|>"]
        no_timestamps = ids["<|notimestamps|>"]
        if generation.get("is_multilingual", config.get("vocab_size") != _ENGLISH_ONLY_VOCABULARY):
            prompts: dict[str, tuple[int, ...]] = {
                match[1]: (start, number, ids["<|transcribe|>"], no_timestamps)
                for token, number in ids.items()
                if (match := _LANGUAGE_TOKEN.fullmatch(token))
            }
        else:
            prompts = {"en": (start, no_timestamps)}
    except KeyError as error:
        raise InputError(
            f"The tokenizer in {folder} is not Whisper's: it lacks {error}. Replace it with the "
            "tokenizer of the model that this one was trained from."
        ) from None
    return DecodingConfig(
        prompts=prompts,
        end=end,
        first_timestamp=no_timestamps + 1,
        suppressed=tuple(generation.get("suppress_tokens") or ()),
        suppressed_at_start=tuple(generation.get("begin_suppress_tokens") or ()),
        alignment_heads=tuple(map(tuple, generation.get("alignment_heads") or ())),
    )
