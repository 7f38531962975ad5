"""The engine against transformers' `generate`, with whisper-tiny's real weights."""

import csv
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import snapshot_download
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperProcessor

from voxgauge import demo
from voxgauge.audio.decode import decode
from voxgauge.audio.resample import resample
from voxgauge.errors import InputError
from voxgauge.models.interfaces import (
    LikelihoodQuery,
    ModelOptions,
    RedecodeQuery,
    RepetitionQuery,
    Utterance,
)
from voxgauge.models.kernels import Backend, choose_backend, has_onednn
from voxgauge.models.whisper.features import LogMel
from voxgauge.models.whisper.recogniser import WhisperRecogniser
from voxgauge.text import match

CPU = torch.device("cpu")
LIMIT = 40
OPTIONS = ModelOptions(max_new_tokens=LIMIT)


def noise(samples, level=0.1):
    return np.random.default_rng(samples).normal(0, level, samples).astype(np.float32)


def transcribe(engine, utterances):
    return [text for _, text in sorted(engine.transcribe(utterances))]


@pytest.fixture(scope="module")
def folder():
    patterns = ["*.json", "*.txt", "model.safetensors"]
    return Path(snapshot_download("openai/whisper-tiny", allow_patterns=patterns))


@pytest.fixture(scope="module")
def engine(folder):
    return WhisperRecogniser(folder, OPTIONS)


@pytest.fixture(scope="module")
def speech():
    with demo.MANIFEST.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    clips = [decode(next((demo.FOLDER / "good").glob(f"{row['id']}.*"))) for row in rows]
    return [
        Utterance(resample(clip, "sinc"), "en", row["text"])
        for clip, row in zip(clips, rows, strict=True)
    ]


@pytest.fixture(scope="module")
def utterances(speech):
    whole_window = np.resize(np.concatenate([u.samples for u in speech]), 480_000)
    return [
        *speech[:3],
        replace(speech[3], lang="de"),
        Utterance(whole_window, "en", " ".join(u.draft for u in speech)),  # meets the limit
        Utterance(noise(48_000), "vi", speech[0].draft),
        Utterance(np.zeros(1, np.float32), "en", speech[0].draft),
    ]


@pytest.fixture(scope="module")
def expected(folder, utterances):
    processor = WhisperProcessor.from_pretrained(folder)
    model = WhisperForConditionalGeneration.from_pretrained(folder)
    texts = []
    for utterance in utterances:
        features = processor(utterance.samples, sampling_rate=16_000, return_tensors="pt")
        tokens = model.generate(
            features.input_features,
            language=utterance.lang,
            task="transcribe",
            max_new_tokens=LIMIT,
        )
        texts.append(processor.batch_decode(tokens, skip_special_tokens=True)[0].strip())
    return texts


def test_transcripts_are_those_of_generate(engine, utterances, expected):
    assert transcribe(engine, utterances) == expected


def test_padded_batches_give_the_transcripts_of_generate(folder, utterances, expected):
    engine = WhisperRecogniser(folder, OPTIONS, Backend(CPU, torch.float32, batched=True))
    engine.limits = replace(engine.limits, rows=3, encoded_together=2)
    assert transcribe(engine, utterances) == expected


def recover_spoken_form(transcript):
    log_likelihood = yield LikelihoodQuery(transcript[:12] + " never", is_complete=True)
    spelt = yield RedecodeQuery("", frozenset())
    return f"{spelt} {log_likelihood:.1f} {sorted((yield RepetitionQuery(-12)))}"


def test_padded_batches_give_the_same_times_and_answers(folder, engine, speech):
    asked = [
        replace(u, recover_spoken_form=recover_spoken_form if n % 2 else None)
        for n, u in enumerate(speech[:4])
    ]
    padded = WhisperRecogniser(folder, OPTIONS, Backend(CPU, torch.float32, batched=True))
    padded.limits = replace(padded.limits, rows=3, encoded_together=2)
    expected = sorted(engine.listen(asked))
    assert all(result.words for _, result in expected) and expected[1][1].spoken
    assert sorted(padded.listen(asked)) == expected


def test_a_likelihood_is_that_of_the_words_after_the_given_ones(engine, speech):
    def recover_spoken_form(transcript):
        start = " ".join(transcript.split()[:3])
        rest = yield LikelihoodQuery(transcript, True, given=len(start))
        first = yield LikelihoodQuery(start, False, given=0)
        assert rest < 0 > first
        assert (yield LikelihoodQuery(transcript, True, given=0)) == pytest.approx(
            first + rest, abs=1e-3
        )
        return "scored"

    ((_, result),) = engine.listen([replace(speech[0], recover_spoken_form=recover_spoken_form)])
    assert result.spoken == "scored"


def test_no_text_pulls_the_transcript_toward_itself(engine, speech, expected):
    words = expected[0].split()
    drafts = [
        "",
        speech[1].draft,
        " ".join([*words[:2], "never", *words[3:]]),
        " ".join(words[:2] + words[3:]),
        " ".join(words[:3]),
        expected[0] + " And then some more.",
        expected[0].upper(),
        f"{words[0]}<|endoftext|><|0.00|> 你好 \ud800" * 5000,
    ]
    result = transcribe(engine, [replace(speech[0], draft=draft) for draft in drafts])
    assert result == [expected[0]] * len(drafts)


def test_a_right_draft_saves_steps(engine, speech, expected, monkeypatch):
    steps, step = [], engine.decoder.step
    monkeypatch.setattr(engine.decoder, "step", lambda *a: steps.append(1) or step(*a))
    transcribe(engine, [replace(speech[0], draft=expected[0])])
    assert len(steps) <= 2 < len(expected[0].split())


def test_fast_transcribes_nearly_the_same_whatever_shares_the_batch(folder, speech, expected):
    engine = WhisperRecogniser(folder, replace(OPTIONS, fast=True))
    result = transcribe(engine, speech)
    errors = [match(exact, result[n], "en").words.errors for n, exact in enumerate(expected[:3])]
    assert sum(errors) <= 1
    assert transcribe(engine, [replace(u, draft="") for u in speech[2::-1]]) == result[2::-1]


def test_the_caller_s_state_is_untouched_even_between_results(engine, speech, expected):
    random_state, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.autocast("cpu"):
        for index, text in engine.transcribe(speech[:2]):
            assert text == expected[index]
            assert torch.is_grad_enabled() and not torch.is_inference_mode_enabled()
            assert torch.is_autocast_enabled("cpu")
    assert torch.equal(torch.get_rng_state(), random_state)
    assert torch.get_num_threads() == threads


def test_an_unknown_language_is_refused_with_the_choices(engine, speech):
    with pytest.raises(InputError, match=r"'xx'.*de, el, en"):
        transcribe(engine, [replace(speech[0], lang="xx")])


def test_languages_need_no_torch_and_transcripts_no_transformers(folder):
    program = f"""
import pathlib, sys
from voxgauge.models.whisper.checkpoint import read_decoding_config
languages = set(read_decoding_config(pathlib.Path({str(folder)!r})).prompts)
assert {{"en", "vi", "haw", "no"}} <= languages and "yue" not in languages
assert "torch" not in sys.modules
import voxgauge.models.whisper.recogniser
assert "transformers" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("bins", [80, 128])
@pytest.mark.parametrize("length", [1, 199, 16_000, 16_121, 479_500, 479_999, 480_000])
def test_log_mel_is_the_feature_extractor_s(bins, length):
    extractor = WhisperFeatureExtractor(feature_size=bins)
    theirs = extractor(noise(length), sampling_rate=16_000, return_tensors="pt").input_features[0]
    ours = LogMel(bins, CPU)([noise(length), noise(300, level=9)])[0]
    torch.testing.assert_close(ours.T, theirs, atol=1e-5, rtol=0)


@pytest.mark.skipif(not has_onednn(), reason="needs an x86 processor")
@pytest.mark.parametrize("loudness", [1, 12], ids=["ordinary", "overflowing"])
@pytest.mark.parametrize("weighted", [False, True])
def test_attention_by_head_is_softmax_attention(loudness, weighted):
    generator = torch.Generator().manual_seed(0)
    qkv = torch.randn(2, 70, 3, 2, 16, generator=generator)
    qkv[:, :, :2, 1] *= loudness
    bias = torch.rand(70, generator=generator) * 3 if weighted else None
    exact = Backend(CPU, torch.float64).attend(qkv.double(), bias.double() if weighted else None)
    ours = choose_backend("cpu", "float32", fast=False).attend(qkv, bias)
    torch.testing.assert_close(ours.double(), exact, atol=2e-4, rtol=0)
