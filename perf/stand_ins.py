"""Clips, and models with random weights, for timing voxgauge without a network.

A model with random weights writes nonsense, so each clip's transcript follows a script: the clip's
text with some words changed. The Whisper engine runs every step in full, and then takes the
script's token in place of the model's choice.
"""

import csv
import json
import random
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from voxgauge import demo

WHISPERS = {"large-v3": (1280, 32), "toy": (64, 2)}  # Each is (width, layers).
WAVLMS = {"wavlm-large": (1024, 24, 512), "wavlm-base": (768, 12, 512), "toy": (64, 2, 32)}
WORDS = ["".join(letters) for letters in product("bdfgklmnprstvz", "aeiou", "lmnrs")]
WORDS_PER_SECOND = 5  # Each is one token. English has about 3 a second, most languages more.
WRONG_WORDS = 0.12  # Drafts then supply about 62% of the tokens, as measured outside English.
RATE = 24_000
_VOCABULARY, _END = 51_866, 50_257
_CONTROLS = ("endoftext", "startoftranscript", "en", "transcribe", "notimestamps")


def write_clips(folder: Path, count: int, references: int, scripted: bool) -> Path:
    """Write `count` different clips of about 8 s and their manifest, and return its path.

    A clip is some of the demo's sentences, joined and played at another speed. The clips share
    `references` voice prompts. With `scripted`, the texts are made-up words of one token each.
    """
    rng = random.Random(0)
    with demo.MANIFEST.open(encoding="utf-8") as file:
        sentences = [
            (row["text"], *soundfile.read(demo.FOLDER / "good" / f"{row['id']}.flac"))
            for row in csv.DictReader(file)
        ]

    def write(name: str, n_sentences: int) -> tuple[str, float]:
        """Write one clip, and return its text and its duration in seconds."""
        chosen, speed = rng.sample(sentences, n_sentences), rng.uniform(0.93, 1.07)
        wave = np.concatenate([soxr.resample(s, rate * speed, RATE) for _, s, rate in chosen])
        soundfile.write(folder / name, 0.8 * wave, RATE)
        return " ".join(text for text, *_ in chosen), len(wave) / RATE

    for number in range(references):
        write(f"reference{number}.wav", 1)
    with (folder / "items.jsonl").open("w", encoding="utf-8") as manifest:
        for number in range(count):
            text, seconds = write(f"{number}.wav", rng.choice([1, 2, 3, 3, 3, 4]))
            if scripted:
                text = " ".join(rng.choices(WORDS, k=round(seconds * WORDS_PER_SECOND)))
            row = {"id": str(number), "text": text, "lang": "en", "audio": f"{number}.wav"}
            print(
                json.dumps(row | {"ref_audio": f"reference{number % references}.wav"}),
                file=manifest,
            )
    return folder / "items.jsonl"


def write_whisper(folder: Path, shape: str, device: str) -> None:
    """Save a Whisper checkpoint with random weights, in one of the sizes in `WHISPERS`."""
    import torch
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    merges = dict.fromkeys((f"Ġ{word[:n]}", word[n]) for word in WORDS for n in range(len(word)))
    pieces = [*sorted(ByteLevel.alphabet()), *map("".join, merges)]
    pieces += (
        f"Ġx{number:x}".translate(str.maketrans("0123456789", "ghijklmnop"))
        for number in range(_END - len(pieces))
    )
    ids = {name: _END + number for number, name in enumerate(_CONTROLS)}
    tokenizer = transformers.WhisperTokenizer({p: n for n, p in enumerate(pieces)}, list(merges))
    tokenizer.add_tokens([f"<|{name}|>" for name in _CONTROLS], special_tokens=True)

    width, layers = WHISPERS[shape]
    sizes = {"layers": layers, "attention_heads": width // 64, "ffn_dim": 4 * width}
    tokens = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), _END)
    tokens["decoder_start_token_id"] = ids["startoftranscript"]
    config = transformers.WhisperConfig(
        vocab_size=_VOCABULARY,
        d_model=width,
        num_mel_bins=128,
        **tokens,
        **{f"{part}_{n}": size for part in ("encoder", "decoder") for n, size in sizes.items()},
    )
    with torch.device(device):
        model = transformers.WhisperForConditionalGeneration(config).half()
    model.generation_config = transformers.GenerationConfig(
        **tokens,
        is_multilingual=True,
        lang_to_id={"<|en|>": ids["en"]},
        task_to_id={"transcribe": ids["transcribe"]},
        no_timestamps_token_id=ids["notimestamps"],
        # A chance pair of timestamps would make a clip be decoded again.
        suppress_tokens=list(range(_END + 1, _VOCABULARY)),
        alignment_heads=[[layer, 0] for layer in range(layers)[::-2][:10]],  # large-v3 has 10.
    )
    for part in (model, tokenizer, transformers.WhisperFeatureExtractor(feature_size=128)):
        part.save_pretrained(folder)


def write_wavlm(folder: Path, shape: str) -> None:
    """Save a WavLM with random weights and the x-vector head of wavlm-base-plus-sv."""
    from transformers import Wav2Vec2FeatureExtractor, WavLMConfig, WavLMForXVector

    (width, layers, channels), large = WAVLMS[shape], shape == "wavlm-large"
    config = WavLMConfig(
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        intermediate_size=4 * width,
        conv_dim=[channels] * 7,
        feat_extract_norm="layer" if large else "group",
        do_stable_layer_norm=large,
        use_weighted_layer_sum=True,
    )
    WavLMForXVector(config).save_pretrained(folder)
    Wav2Vec2FeatureExtractor(do_normalize=False, return_attention_mask=True).save_pretrained(folder)


def follow_scripts() -> None:
    """Patch the Whisper engine in this process, so that it writes each clip's script."""
    from voxgauge.models.whisper import session
    from voxgauge.models.whisper.decoder import Decoder
    from voxgauge.models.whisper.rows import DecodeRow
    from voxgauge.models.whisper.times import POSITION_SECONDS, token_times

    next_input, step = DecodeRow.next_input, Decoder.step
    with_cross_attention = Decoder._with_cross_attention
    scripts: dict[int, list[int]] = {}  # The key is the id of a row.
    next_tokens: dict[int, list[int]] = {}  # The key is the id of a step's input.

    def scripted_input(row: DecodeRow, max_guesses: int) -> Any:
        """Return the row's usual input, and note the tokens that the script has for that step."""
        if not row.tokens and row.later_pass is None:
            rng = random.Random(str(row.draft))
            script = [token + 1000 if rng.random() < WRONG_WORDS else token for token in row.draft]
            scripts[id(row)] = script + [_END] * 500
        step_input = next_input(row, max_guesses)
        start, count = len(row.tokens), len(step_input.guesses) + 1
        next_tokens[id(step_input)] = scripts[id(row)][start : start + count]
        return step_input

    def scripted(outputs: Any, inputs: Any) -> Any:
        """Return a step's outputs with the script's tokens in place of the model's."""
        return [
            output._replace(tokens=next_tokens[id(step_input)])
            for output, step_input in zip(outputs, inputs, strict=True)
        ]

    def even_times(cross_attention: np.ndarray) -> list[tuple[float, float]]:
        """Return evenly spaced times, because random ones would have every clip decoded again."""
        duration = cross_attention.shape[1] * POSITION_SECONDS
        edges = np.linspace(0, duration, len(token_times(cross_attention)))
        return list(pairwise(edges.tolist()))

    session.token_times = even_times
    DecodeRow.next_input = scripted_input
    Decoder.step = lambda self, batch, inputs: scripted(step(self, batch, inputs), inputs)
    Decoder._with_cross_attention = lambda self, outputs, inputs, *rest: with_cross_attention(
        self, scripted(outputs, inputs), inputs, *rest
    )
