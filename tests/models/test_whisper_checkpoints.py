"""The engine against `generate` on small random checkpoints, of every kind and layout."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file
from transformers import (
    GenerationConfig,
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
    WhisperTokenizer,
)

from voxgauge.errors import InputError, RunError
from voxgauge.models.interfaces import ModelOptions, Utterance
from voxgauge.models.kernels import Backend, choose_backend
from voxgauge.models.runtime import loading
from voxgauge.models.whisper.checkpoint import read_decoding_config
from voxgauge.models.whisper.encoder import AudioWindow
from voxgauge.models.whisper.recogniser import WhisperRecogniser
from voxgauge.models.whisper.rows import DecodeRow

CPU = torch.device("cpu")
BACKENDS = {
    "default": choose_backend("cpu", "float32", fast=False),
    "plain": Backend(CPU, torch.float32),
    "padded": Backend(CPU, torch.float32, batched=True),
}
LIMIT = 12
TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "merges.txt", "added_tokens.json")
CLIPS = [
    (np.sin(np.arange(length) * pitch) * 0.3).astype(np.float32)
    for length, pitch in ((9_000, 0.1), (31_700, 0.7), (480_000, 0.3), (70_000, 1.9))
]


class Checkpoint:
    """A random model on disk, with what `generate` makes of CLIPS."""

    def __init__(self, folder, source="openai/whisper-tiny", only=None, limit=LIMIT, **changes):
        source = Path(snapshot_download(source, allow_patterns=["*.json", "*.txt"]))
        config = WhisperConfig.from_pretrained(source, d_model=16, init_std=0.5, **changes)
        for part in ("encoder", "decoder"):
            sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
            config.update({f"{part}_{name}": size for name, size in sizes.items()})
        config.update(changes)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.model = WhisperForConditionalGeneration(config).eval()
            for name, parameter in self.model.named_parameters():
                if name.endswith("bias"):
                    parameter.data.normal_(0, 0.1)
        generation = self.model.generation_config = GenerationConfig.from_pretrained(source)
        if only:
            generation.suppress_tokens = sorted(set(range(config.vocab_size)) - set(only))
        self.model.save_pretrained(folder)
        for name in TOKENIZER_FILES:
            shutil.copy(source / name, folder)

        self.folder, self.limit = folder, limit
        extractor = WhisperFeatureExtractor(feature_size=config.num_mel_bins)
        settings = {"language": "en", "task": "transcribe"} if generation.is_multilingual else {}
        self.tokens = [
            self.model.generate(
                extractor(clip, sampling_rate=16_000, return_tensors="pt").input_features,
                max_new_tokens=limit,
                **settings,
            )[0].tolist()
            for clip in CLIPS
        ]
        tokenizer = WhisperTokenizer.from_pretrained(source)
        self.texts = [tokenizer.decode(t, skip_special_tokens=True).strip() for t in self.tokens]
        assert len(set(self.texts)) > 1, "a model that ignores the audio would prove little"
        self.utterances = [Utterance(c, "en", t) for c, t in zip(CLIPS, self.texts, strict=True)]

    def engine(self, backend="default", folder=None):
        options = ModelOptions(max_new_tokens=self.limit)
        return WhisperRecogniser(folder or self.folder, options, BACKENDS[backend])

    def check(self, engine):
        assert sorted(engine.transcribe(self.utterances)) == list(enumerate(self.texts))

    def check_every_backend(self):
        for backend in BACKENDS:
            self.check(self.engine(backend))


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return Checkpoint(tmp_path_factory.mktemp("whisper"))


@pytest.fixture
def copy(stock, tmp_path):
    return Path(shutil.copytree(stock.folder, tmp_path / "copy"))


def test_the_token_limit(stock):
    assert {len(tokens) for tokens in stock.tokens} == {LIMIT}
    stock.check_every_backend()


def test_without_a_limit_decoding_stops_at_the_last_position(tmp_path):
    checkpoint = Checkpoint(tmp_path, limit=None, max_target_positions=24)
    assert {len(tokens) for tokens in checkpoint.tokens} == {20}
    checkpoint.check_every_backend()
    checkpoint.check(WhisperRecogniser(tmp_path, ModelOptions(max_new_tokens=256)))


def test_128_mel_bins_and_a_shallower_untied_decoder(tmp_path):
    changes = {"num_mel_bins": 128, "decoder_layers": 1, "tie_word_embeddings": False}
    Checkpoint(tmp_path, **changes).check_every_backend()


def test_english_only(tmp_path):
    checkpoint = Checkpoint(tmp_path, "openai/whisper-tiny.en")
    checkpoint.check(checkpoint.engine())
    config = read_decoding_config(tmp_path)
    (tmp_path / "generation_config.json").unlink()
    assert read_decoding_config(tmp_path).prompts == config.prompts
    assert set(read_decoding_config(tmp_path).prompts) == {"en"}


def test_timestamps_are_dropped_and_a_pair_restarts_from_its_time(tmp_path):
    words, timestamps = range(1000, 1030), range(50364 + 500, 50364 + 1500, 20)
    checkpoint = Checkpoint(tmp_path, only=[*words, *timestamps])
    assert max(map(len, checkpoint.tokens)) > LIMIT
    checkpoint.check_every_backend()


def test_a_pair_of_timestamps_at_zero_ends_the_clip(stock):
    config = read_decoding_config(stock.folder)
    zero = config.first_timestamp
    row = DecodeRow(0, CLIPS[0], (), [], LIMIT, tokens=[7, zero, zero, 8])
    assert not row.next_window(config)
    assert row.earlier_tokens == [7]


def test_the_end_token_is_suppressed_only_at_the_start(tmp_path):
    checkpoint = Checkpoint(tmp_path, only=[50257, 220, 1003, 1004])
    assert 0 < min(map(len, checkpoint.tokens)) < LIMIT
    checkpoint.check_every_backend()


def test_half_precision_runs_the_gpu_s_path(stock):
    options = ModelOptions(max_new_tokens=1)
    half = WhisperRecogniser(stock.folder, options, Backend(CPU, torch.float16, batched=True))
    for index, text in half.transcribe(stock.utterances):
        assert text and stock.texts[index].startswith(text)


def test_every_tensor_is_on_the_gpu(stock, pretend_gpu):
    backend = Backend(torch.device(pretend_gpu), torch.float16, batched=True)
    engine = WhisperRecogniser(stock.folder, ModelOptions(max_new_tokens=3), backend)
    engine.limits = engine.limits.with_rows(3)
    assert sorted(index for index, _ in engine.transcribe(stock.utterances)) == [0, 1, 2, 3]


def test_an_encoder_that_overflows_half_precision_is_clamped(stock, copy):
    weights = {k: v.clone() for k, v in load_file(copy / "model.safetensors").items()}
    for layer in (0, 1):
        weights[f"model.encoder.layers.{layer}.fc2.bias"][0] = 60_000
    save_file(weights, copy / "model.safetensors")
    half = WhisperRecogniser(copy, ModelOptions(), Backend(CPU, torch.float16, batched=True))
    (encoded,) = half.encoder([AudioWindow(CLIPS[0])])
    reference = WhisperForConditionalGeneration.from_pretrained(copy, dtype=torch.float16)
    features = WhisperFeatureExtractor()(CLIPS[0], sampling_rate=16_000, return_tensors="pt")
    expected = reference.model.encoder(features.input_features.half()).last_hidden_state[0]
    torch.testing.assert_close(encoded.states, expected, atol=0.01, rtol=0)


@pytest.mark.parametrize("zipped", [True, False])
def test_bin_weights_and_an_old_tokenizer(stock, copy, zipped):
    for name in ("model.safetensors", "tokenizer.json"):
        (copy / name).unlink()
    weights = stock.model.state_dict()
    torch.save(weights, copy / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    added = json.loads((copy / "added_tokens.json").read_text())
    untimed = {token: number for token, number in added.items() if 50257 < number <= 50363}
    (copy / "added_tokens.json").write_text(json.dumps(untimed))
    stock.check(stock.engine(folder=copy))


def test_shards_and_a_lone_tokenizer_json(stock, copy):
    for name in ("model.safetensors", *TOKENIZER_FILES[1:]):
        (copy / name).unlink()
    stock.model.save_pretrained(copy, max_shard_size="100KB")
    assert len(list(copy.glob("*.safetensors"))) > 1
    stock.check(stock.engine(folder=copy))


def test_the_prompt_ignores_stale_or_missing_generation_settings(stock, copy):
    path = copy / "generation_config.json"
    settings = json.loads(path.read_text()) | {"forced_decoder_ids": [[1, 50261], [2, 50358]]}
    del settings["lang_to_id"], settings["task_to_id"], settings["is_multilingual"]
    path.write_text(json.dumps(settings))
    assert read_decoding_config(copy) == read_decoding_config(stock.folder)
    path.unlink()
    assert read_decoding_config(copy).prompts["vi"] == (50258, 50278, 50359, 50363)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "model.safetensors").unlink(), "has no tensor"),
        (lambda f: (f / "model.safetensors").write_text("version https://git-lfs"), "be damaged"),
        (lambda f: save_file({"x": torch.ones(1)}, f / "model.safetensors"), "has no tensor"),
        (lambda f: [(f / name).unlink() for name in TOKENIZER_FILES], "no Whisper tokenizer"),
        (lambda f: (f / "config.json").write_text("{"), r"config\.json"),
    ],
)
def test_a_damaged_checkpoint_is_refused_with_the_cause(stock, copy, damage, message):
    damage(copy)
    with pytest.raises(InputError, match=message), loading(copy):
        stock.engine(folder=copy)


def test_a_model_that_gives_nan_stops_the_run(stock, copy):
    weights = {k: v.clone() for k, v in load_file(copy / "model.safetensors").items()}
    weights["model.encoder.layer_norm.bias"][0] = torch.nan
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(RunError, match="NaN"):
        list(stock.engine(folder=copy).transcribe(stock.utterances))


@pytest.mark.parametrize("backend", ["default", "padded"])
def test_out_of_memory_halves_the_batch_and_loses_no_row(stock, backend):
    engine = stock.engine(backend)
    step, sizes = engine.decoder.step, []

    def tight_step(batch, inputs):
        sizes.append(len(inputs))
        if len(inputs) > 1 and any(one.start for one in inputs):
            torch.empty(1 << 60, dtype=torch.uint8)
        return step(batch, inputs)

    engine.decoder.step = tight_step
    stock_without_drafts = [replace(utterance, draft="") for utterance in stock.utterances]
    assert sorted(engine.transcribe(stock_without_drafts)) == list(enumerate(stock.texts))
    assert sizes[:5] == [4, 4, 2, 2, 1]


def test_out_of_memory_for_one_clip_is_left_to_the_runner(stock):
    def no_room(windows):
        raise torch.OutOfMemoryError

    engine = stock.engine()
    engine.encoder = no_room
    with pytest.raises(torch.OutOfMemoryError):
        list(engine.transcribe(stock.utterances))


def test_it_reads_no_further_ahead_than_its_batch(stock):
    engine, unread = stock.engine(), iter(stock.utterances)
    engine.limits = engine.limits.with_rows(2)
    next(engine.transcribe(unread))
    assert len(list(unread)) == 2
