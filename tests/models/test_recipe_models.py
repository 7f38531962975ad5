"""The models that only published recipes use, each against its upstream.

data/recipes.json holds what upstream gives for the two voices: speechmos for P.808, and 3D-Speaker
on torchaudio's filter banks for an ERes2Net of reduced size, filled by `seeded`.
"""

import json
import re
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import voxgauge
from voxgauge.errors import InputError
from voxgauge.models import registry
from voxgauge.models.interfaces import ModelOptions, Utterance

DATA = Path(__file__).with_name("data")
UPSTREAM = json.loads((DATA / "recipes.json").read_text())
CPU = ModelOptions()
TINY = "openai/whisper-tiny"
OPENAI_NAMES = {
    r"^model\.": "",
    r"\.layers\.": ".blocks.",
    "encoder_attn": "cross_attn",
    "self_attn": "attn",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    **{"q_proj": "query", "k_proj": "key", "v_proj": "value", "out_proj": "out"},
    **{"fc1": "mlp.0", "fc2": "mlp.2"},
}
CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for c in m.content %}"
    "{{ c.text if c.type == 'text' else '<|audio_start|><|audio_pad|><|audio_end|>' }}"
    "{% endfor %}<|im_end|>{% endfor %}"
)


def seeded(name, shape):
    noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if len(shape) > 1:
        return torch.tensor(noise / np.sqrt(np.prod(shape[1:])), dtype=torch.float32)
    return torch.tensor(noise / 10 + name.endswith(("running_var", "weight")), dtype=torch.float32)


def heard(model, clips, lang="en"):
    return [text for _, text in sorted(model.transcribe(Utterance(c, lang) for c in clips))]


def test_dnsmos_p808(voices):
    model = registry.find("mos", "dnsmos-p808").load(CPU)
    assert [model.predict(v) for v in voices] == pytest.approx(UPSTREAM["p808"], abs=1e-4)


def test_eres2net(voices, tmp_path):
    weights = {name: seeded(name, shape) for name, shape in UPSTREAM["eres2net_shapes"].items()}
    torch.save(weights, file := tmp_path / "pretrained_eres2net.ckpt")
    spec = registry.find("speaker", str(file))
    model = spec.load(CPU)

    found = np.array([model.embed(voice) for voice in voices])
    assert found == pytest.approx(np.array(UPSTREAM["eres2net"]), abs=1e-4)
    assert np.isfinite(model.embed(voices[0][8000:8100])).all()
    assert model.embed(np.zeros(16000, "f")) is None
    assert not spec.is_copy_of("eres2net")

    torch.save({"conv1.weight": weights["conv1.weight"]}, file)
    with pytest.raises(InputError, match="another model's"):
        spec.load(CPU)


def test_faster_whisper_transcribes_as_f5_calls_it(voices, tmp_path):
    import faster_whisper as library
    from ctranslate2.converters import TransformersConverter

    source = str(registry.find("asr", TINY)._locate()[0])
    folder = str(tmp_path / "tiny")
    TransformersConverter(source, copy_files=["tokenizer.json"]).convert(folder)
    segments, _ = library.WhisperModel(
        folder, "cpu", compute_type="float32", cpu_threads=1
    ).transcribe(voices[0], beam_size=5, language="en")
    expected = "".join(segment.text for segment in segments).strip()

    row = {"text": expected, "lang": "en", "audio": DATA / "voice1.flac"}
    run = voxgauge.score([row], protocol="librispeech-pc", metrics="wer", asr=folder)
    assert len(expected.split()) > 3
    assert run.items[0].measurement.transcripts == {"tiny": expected}
    assert any("other models" in label for label in run.labels)

    # Whisper samples only where a transcript looks wrong, so here it is told to.
    model = registry.find("asr", folder).load(CPU)
    settings = {"temperature": 2.0, "best_of": 1, "max_new_tokens": 12}
    model._model.transcribe = partial(model._model.transcribe, **settings)
    first, second = heard(model, [voices[0], voices[0]])
    assert first == second != expected


def test_openai_whisper_transcribes_as_cv3_calls_it(voices, tmp_path):
    import whisper as library

    weights = transformers.WhisperModel.from_pretrained(TINY).state_dict()
    for old, new in OPENAI_NAMES.items():
        weights = {re.sub(old, new, name): tensor for name, tensor in weights.items()}
    sizes = {"state": 384, "head": 6, "layer": 4}
    dims = {f"n_{side}_{name}": n for side in ("audio", "text") for name, n in sizes.items()}
    dims |= {"n_mels": 80, "n_vocab": 51865, "n_audio_ctx": 1500, "n_text_ctx": 448}
    torch.save({"dims": dims, "model_state_dict": weights}, file := tmp_path / "tiny.pt")
    expected = library.load_model(str(file), "cpu").transcribe(voices[0], language="en", fp16=False)

    model = registry.find("asr", f"openai-whisper-large-v3={file}").load(CPU)
    state = torch.get_rng_state()
    assert heard(model, voices[:1]) == [expected["text"].strip()] != [""]
    assert torch.equal(state, torch.get_rng_state())
    with pytest.raises(InputError, match="cannot transcribe yue"):
        heard(model, voices, "yue")


@pytest.fixture
def qwen(tmp_path):
    """A tiny Qwen3-ASR with random weights, as `save_pretrained` writes one."""
    from tokenizers.pre_tokenizers import ByteLevel

    audio = {"audio_token": "pad", "audio_bos_token": "start", "audio_eos_token": "end"}
    tokenizer = transformers.Qwen2Tokenizer(
        vocab={letter: n for n, letter in enumerate(sorted(ByteLevel.alphabet()))},
        merges=[],
        extra_special_tokens={role: f"<|audio_{name}|>" for role, name in audio.items()},
    )
    extractor = transformers.Qwen3ASRFeatureExtractor()
    processor = transformers.Qwen3ASRProcessor(extractor, tokenizer, CHAT)
    text = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 16}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 1, "vocab_size": len(tokenizer)}
    encoder = {"d_model": 32, "encoder_layers": 1, "encoder_attention_heads": 2, "output_dim": 32}
    config = transformers.Qwen3ASRConfig(
        audio_config=encoder | {"encoder_ffn_dim": 32, "downsample_hidden_size": 8},
        text_config=text,
        audio_token_id=processor.audio_token_id,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        tie_word_embeddings=False,
    )
    model = transformers.Qwen3ASRForConditionalGeneration(config)
    model.load_state_dict({n: seeded(n, tensor.shape) for n, tensor in model.state_dict().items()})
    for part in (model, processor):
        part.save_pretrained(tmp_path / "qwen")
    return tmp_path / "qwen"


def test_qwen_transcribes_as_the_leaderboard_calls_it(qwen, voices, stand_in, monkeypatch):
    processor = transformers.AutoProcessor.from_pretrained(qwen)
    upstream = transformers.AutoModelForMultimodalLM.from_pretrained(qwen).eval()
    inputs = processor.apply_transcription_request(voices, language=["de", "de"])
    written = upstream.generate(**inputs, max_new_tokens=12)[:, inputs["input_ids"].shape[1] :]
    expected = processor.decode(written, return_format="transcription_only")
    assert all(expected)
    assert len(set(expected)) == 2

    stand_in.publish("Qwen/Qwen3-ASR-1.7B-hf", qwen, "bcd2b5b7f32b480ab5790554cfa8347f246a14f3")
    spec = registry.find("asr", "Qwen/Qwen3-ASR-1.7B-hf")
    assert not spec.is_downloaded()
    model = spec.load(ModelOptions(max_new_tokens=12))
    assert spec.is_downloaded()
    assert heard(model, voices, "de") == expected
    monkeypatch.setattr(model, "_batch_size", 3)  # as on a GPU
    assert heard(model, [voices[0], voices[0][:10], voices[1]], "de") == [
        expected[0],
        "",
        expected[1],
    ]
    assert len(heard(model, [voices[0][8000:9600]], "tl")) == 1
    with pytest.raises(InputError, match="cannot transcribe uk"):
        spec.check(frozenset({"uk", "tl"}))
