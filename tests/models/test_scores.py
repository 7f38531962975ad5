"""Each model against its upstream implementation.

data/upstream.json holds what the upstream packages named in docs/models.md give for `clips`: with
their published weights, or, for the two large models, in the reduced sizes of data/shapes.json
filled by `seeded`.
"""

import itertools
import json
import random
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr
import torch
from huggingface_hub import constants
from torch.utils._python_dispatch import TorchDispatchMode

import voxgauge
from voxgauge.engine.probes import Job
from voxgauge.metrics.similarity.embedding import Embedder
from voxgauge.models import batching, kernels, registry, resemblyzer, wav2vec, windows
from voxgauge.models.interfaces import ModelOptions, Utterance
from voxgauge.models.runtime import inference
from voxgauge.models.specs import BuiltInSpec

DATA = Path(__file__).with_name("data")
UPSTREAM = json.loads((DATA / "upstream.json").read_text())
SHAPES = json.loads((DATA / "shapes.json").read_text())
CPU = ModelOptions()
XVECTOR = {"tdnn_dim": [16] * 5, "xvector_output_dim": 8, "use_weighted_layer_sum": True}


@pytest.fixture(scope="module")
def clips(voices):
    first, second = voices
    return {
        "first": first,
        "second": second,
        "quiet": first / 50,
        "short": second[:12000],
        "long": np.concatenate(voices * 2),
    }


def seeded(name, shape):
    noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if len(shape) > 1:
        values = noise / np.sqrt(np.prod(shape[1:]))
    else:
        values = noise / 10 + name.endswith(("running_var", "weight"))
    return torch.tensor(values, dtype=torch.float32)


@pytest.fixture(scope="module")
def specs(tmp_path_factory, tiny_model, save_old_style, xlsr):
    folder = tmp_path_factory.mktemp("weights")
    ecapa, utmos = (
        {name: seeded(name, shape) for name, shape in SHAPES[model].items()}
        for model in ("wavlm-ecapa", "utmos22")
    )
    torch.save({"model": ecapa, "best_valid_eer": 100.0}, folder / "wavlm_large_finetune.pth")
    torch.save(utmos, folder / "utmos22_strong_step7459_v1.pt")
    xvector = save_old_style(tiny_model("WavLMForXVector", **XVECTOR), folder / "xvector")
    return {
        "resemblyzer": registry.find("speaker", "resemblyzer"),
        "wavlm-ecapa": registry.find("speaker", str(folder / "wavlm_large_finetune.pth")),
        "xvector": registry.find("speaker", str(xvector)),
        "distill-mos": registry.find("mos", "distill-mos"),
        "distill-mos-padded": registry.find("mos", "distill-mos-padded"),
        "dnsmos": registry.find("mos", "dnsmos"),
        "utmos22": registry.find("mos", str(folder / "utmos22_strong_step7459_v1.pt")),
        "ctc": registry.find("asr", str(save_old_style(xlsr, folder / "xlsr"))),
    }


MODELS = ["resemblyzer", "wavlm-ecapa", "xvector", "distill-mos", "dnsmos", "utmos22", "ctc"]


def apply(model, samples):
    if hasattr(model, "transcribe"):
        return dict(model.transcribe([Utterance(samples, "en")]))[0]
    return model.embed(samples) if hasattr(model, "embed") else model.predict(samples)


def test_resemblyzer(specs, clips):
    model = specs["resemblyzer"].load(CPU)
    similarities = {
        name: model.embed(clip) @ model.embed(clips["first"]) for name, clip in clips.items()
    }
    assert similarities == pytest.approx(UPSTREAM["resemblyzer"], abs=1e-4)
    assert similarities["second"] < specs["resemblyzer"].other_voice_below


def test_resemblyzer_is_unchanged_by_taking_a_long_clip_in_runs(specs, clips, monkeypatch):
    model = specs["resemblyzer"].load(CPU)
    whole = model.embed(clips["long"])
    monkeypatch.setattr(resemblyzer, "WINDOWS_PER_RUN", 3)
    assert model.embed(clips["long"]) == pytest.approx(whole, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "ours"), [("distill-mos", "distill-mos-padded"), ("dnsmos", "dnsmos")]
)
def test_mos_with_published_weights(name, ours, specs, clips):
    model = specs[ours].load(CPU)
    scores = {clip: model.predict(clips[clip]) for clip in UPSTREAM[name]}
    assert scores == pytest.approx(UPSTREAM[name], abs=1e-3)


def test_noise_lowers_mos(specs, voices):
    model = specs["distill-mos"].load(CPU)
    noise = np.random.default_rng(0).normal(0, voices[0].std(), len(voices[0])).astype(np.float32)
    assert model.predict(voices[0] + noise) < model.predict(voices[0]) - 1


@pytest.mark.parametrize("name", ["distill-mos", "dnsmos"])
def test_repeating_a_clip_leaves_its_mos(name, specs, voices):
    predict = specs[name].load(ModelOptions(fast=name == "dnsmos")).predict
    for voice in voices:
        scores = [predict(np.tile(voice, times)) for times in (1, 2, 3, 4)]
        assert scores == pytest.approx([scores[0]] * 4, abs=0.1)


def test_padding_the_demo_with_silence_gains_no_mos(specs):
    predict = specs["distill-mos"].load(CPU).predict
    files = sorted(Path(voxgauge.__file__).parent.glob("demo/good/*.flac"))
    clips = [soxr.resample(*soundfile.read(file, dtype="float32"), 16000) for file in files]
    gains = [predict(np.pad(clip, (0, 16000))) - predict(clip) for clip in clips]
    assert np.mean(gains) < 0.05


def test_looping_changes_the_revision_and_no_score_of_a_long_clip(specs, clips):
    looped, padded = specs["distill-mos"], specs["distill-mos-padded"]
    assert looped.fetch() != padded.fetch() == "b18b3ac60227"
    for clip in (clips["long"][:122_880], clips["long"][:130_000]):
        assert looped.load(CPU).predict(clip) == padded.load(CPU).predict(clip)


class Products(TorchDispatchMode):
    """Collects the types of the matrix products and convolutions that run."""

    def __init__(self):
        super().__init__()
        self.types = set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        if any(word in str(operator) for word in ("linear", "conv", "mm", "matmul")):
            self.types.add(str(result.dtype).removeprefix("torch."))
        return result


@pytest.mark.parametrize("name", [*(name for name in MODELS if name != "dnsmos"), "whisper"])
@pytest.mark.parametrize(("fast", "capable"), [(False, True), (True, False), (True, True)])
def test_the_precision_that_is_named_is_the_lowest_that_is_used(
    name, fast, capable, specs, voices, monkeypatch
):
    if not capable:
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    spec = specs.get(name) or registry.find("asr", "openai/whisper-tiny")
    model = spec.load(ModelOptions(fast=fast, max_new_tokens=2))
    with Products() as products:
        apply(model, voices[0][:16000])
    assert spec.precision("cpu", fast) == min(products.types - {"float64"})
    assert (fast and capable) or products.types <= {"float32", "float64"}


def test_precision_on_a_gpu(specs):
    specs = specs | {
        "whisper": registry.find("asr", "openai/whisper-tiny"),
        "utmosv2": registry.find("mos", "utmosv2"),
        "paraformer-zh": registry.find("asr", "paraformer-zh"),
    }

    def halved(device, fast):
        return {name for name, spec in specs.items() if spec.precision(device, fast) == "float16"}

    assert halved("cuda", False) == {"whisper", "utmosv2"}
    assert set(specs) - halved("cuda", True) == {"resemblyzer", "dnsmos", "paraformer-zh"}
    assert {spec.precision("mps", True) for spec in specs.values()} == {"float32"}


@pytest.mark.parametrize("name", ["wavlm-ecapa", "utmos22"])
def test_large_models_with_shared_random_weights(name, specs, voices):
    model = specs[name].load(CPU)
    results = np.array([apply(model, voice) for voice in voices])
    assert results == pytest.approx(np.array(UPSTREAM[name]), abs=2e-5)


def test_wav2vec2_keeps_double_letters(voices):
    model = registry.find("asr", "facebook/wav2vec2-base-960h").load(CPU)
    assert apply(model, voices[1]) == "SHE WROTE A LONG LETTER TO HER OLDEST FRIEND"


@pytest.mark.parametrize("architecture", ["Wav2Vec2", "WavLM", "UniSpeechSat", "Wav2Vec2Conformer"])
@pytest.mark.parametrize("norm", ["group", "layer"])
def test_xvectors_equal_transformers(
    architecture, norm, tiny_model, save_old_style, voices, tmp_path
):
    settings = {"feat_extract_norm": norm, "do_stable_layer_norm": norm == "layer", **XVECTOR}
    reference = tiny_model(f"{architecture}ForXVector", conv_bias=True, **settings)
    folder = save_old_style(reference, tmp_path, normalise=False)
    expected = reference(torch.tensor(voices[0])[None]).embeddings[0].detach()
    model = registry.find("speaker", str(folder)).load(CPU)
    embedding = model.embed(voices[0])
    assert bool(model._batches._run._batched) == ("Conformer" not in architecture)
    assert embedding == pytest.approx((expected / expected.norm()).numpy(), abs=1e-5)


@pytest.mark.parametrize(
    "architecture", ["Wav2Vec2", "Hubert", "UniSpeech", "Data2VecAudio", "SEW"]
)
def test_ctc_is_greedy_and_ignores_a_language_model(
    architecture, xlsr, tiny_model, save_old_style, voices, tmp_path
):
    reference = tiny_model(f"{architecture}ForCTC", vocab_size=xlsr.config.vocab_size)
    folder = save_old_style(reference, tmp_path, normalise=False)
    (folder / "language_model").mkdir()
    settings = json.loads((folder / "preprocessor_config.json").read_text())
    settings["processor_class"] = "Wav2Vec2ProcessorWithLM"
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))

    letters = list(json.loads((folder / "vocab.json").read_text()))
    best = reference(torch.tensor(voices[0])[None]).logits[0].argmax(-1).tolist()
    merged = "".join(letters[n] for n, _ in itertools.groupby(best) if n > 3)
    expected = " ".join(merged.replace("|", " ").split())
    assert len(expected) > 10
    assert apply(registry.find("asr", str(folder)).load(CPU), voices[0]) == expected


@pytest.mark.parametrize("name", MODELS)
def test_very_short_and_silent_clips_give_no_crash_or_nan(name, specs, voices):
    model = specs[name].load(ModelOptions(fast=name == "dnsmos"))
    lengths = (0, 400) if name == "dnsmos" else (0, 1, 399, 400, 1600, 4900, 5000, 5200)
    for length in lengths:
        result = apply(model, voices[0][8000 : 8000 + length])
        assert result is None or isinstance(result, str) or np.isfinite(result).all()
    if hasattr(model, "embed"):
        assert model.embed(np.zeros(16000, np.float32)) is None


SWAPPED = ["wavlm-ecapa", "xvector", "utmos22", "ctc"]


def assert_same(result, expected):
    assert result == (expected if isinstance(expected, str) else pytest.approx(expected, abs=1e-4))


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("name", ["xvector", "ctc"])
def test_our_layers_pass_their_trial(name, fast, specs, voices, monkeypatch):
    """The CTC model has the design of XLSR and HuBERT-large, with a norm after the last layer."""
    model, calls = specs[name].load(ModelOptions(fast=fast)), []
    encode = wav2vec.Wav2Vec.__call__
    monkeypatch.setattr(wav2vec.Wav2Vec, "__call__", lambda *a: calls.append(1) or encode(*a))
    apply(model, voices[0])
    assert calls


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        ("_feed_forward", lambda _, x: torch.zeros_like(x)),
        ("_feed_forward", lambda _, x: x * torch.nan),
        ("__init__", lambda _, parts, *__: parts.take("renamed")),
    ],
)
@pytest.mark.parametrize("name", ["xvector", "ctc"])
def test_a_layer_that_differs_or_fails_gives_way_to_the_original_model(
    name, method, fault, specs, voices, monkeypatch, caplog
):
    expected = apply(specs[name].load(CPU), voices[0])
    assert not caplog.text
    monkeypatch.setattr(wav2vec._Wav2VecLayer, method, fault)
    assert_same(apply(specs[name].load(CPU), voices[0]), expected)
    assert "runs one clip at a time" in caplog.text


BATCHED = ["resemblyzer", "distill-mos", *SWAPPED]


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Call it, and models that load from then on run a GPU's code, in batches full of padding."""

    def switch():
        monkeypatch.setattr(batching, "ON_CPU", batching.ON_GPU)
        monkeypatch.setattr(batching, "_PADDING_SHARE", 1)
        monkeypatch.setattr(
            "voxgauge.models.runtime.choose_backend",
            lambda *_: kernels.Backend(torch.device("cpu"), torch.float32, batched=True),
        )

    return switch


@pytest.fixture(scope="module")
def uneven(voices):
    first, second = voices
    return [second[4000:21003], first, first[:300], np.zeros(9000, np.float32), second[:30000] / 9]


def apply_to_all(model, clips):
    if hasattr(model, "listen"):
        return [heard for _, heard in model.listen(Utterance(clip, "en") for clip in clips)]
    return model.embed_all(clips) if hasattr(model, "embed") else model.predict_all(clips)


def assert_all_same(results, expected):
    for result, alone in zip(results, expected, strict=True):
        exact = alone is None or isinstance(alone, tuple)  # a transcript, with its times
        assert result == (alone if exact else pytest.approx(alone, abs=1e-4))


@pytest.mark.parametrize("name", [*BATCHED, "facebook/wav2vec2-base-960h"])
def test_a_batch_gives_each_clip_what_it_gets_alone(name, specs, uneven, as_on_a_gpu, monkeypatch):
    spec = specs.get(name) or registry.find("asr", name)
    clips = uneven if name in [*SWAPPED, "resemblyzer"] else uneven[:2]
    model = spec.load(CPU)
    alone = [apply_to_all(model, [clip])[0] for clip in clips]
    if name in SWAPPED:
        monkeypatch.setattr(batching, "_PADDING_SHARE", 1)
        model._batches.gathered = 10**9
        assert_all_same(apply_to_all(model, clips), alone)
    as_on_a_gpu()
    model, sizes = spec.load(CPU), []
    batches = model._batches
    run = batches._run
    batches._run = lambda pieces: sizes.append(len(pieces)) or run(pieces)
    assert_all_same(apply_to_all(model, clips), alone)
    assert len(sizes) == 1 < sizes[0]


def test_batches_shrink_until_they_fit_and_one_piece_that_does_not_is_an_error():
    sizes = []

    def run(pieces):
        sizes.append(len(pieces))
        if len(pieces) > 2 or len(pieces[0]) > 1000:
            torch.empty(1 << 60, dtype=torch.uint8)
        return map(len, pieces)

    batches = batching.Batches(run, "cpu")
    clips = [[np.ones(100 + n), np.ones(110 - n)] for n in range(4)]
    assert batches([*clips, []]) == [*([100 + n, 110 - n] for n in range(4)), []]
    assert sizes == [8, 4, 2, 2, 2, 2]
    with pytest.raises(RuntimeError, match="allocate memory"):
        batches([[np.ones(1001)]])


def test_the_parts_of_many_clips_share_a_batch_and_a_plain_encoder_gets_the_same(
    specs, voices, as_on_a_gpu
):
    wave = np.concatenate([*voices, np.zeros(16000, np.float32)])
    end = len(wave) / 16000
    jobs = [
        Job(b"parts", wave, parts=((0.2, 1.1), (end - 0.9, end), (1.0, 2.5))),
        Job(b"silent", wave * 0),
        Job(b"whole", voices[1]),
    ]
    plain = SimpleNamespace(embed=specs["xvector"].load(CPU).embed)
    expected = dict(Embedder().examine_all(plain, jobs))
    assert expected[b"silent"] is None
    assert expected[b"parts"][:, :2] == pytest.approx(np.array([(0.2, 1.1), (1.0, 2.5)]))
    as_on_a_gpu()
    found = dict(Embedder().examine_all(specs["xvector"].load(CPU), jobs))
    assert_all_same([found[key] for key in expected], expected.values())


@pytest.mark.parametrize(
    "operators",
    [
        {},
        {"_reorder_linear_weight": lambda weight, rows: weight},
        {"_reorder_linear_weight": lambda weight: weight, "_linear_pointwise": None},
        {
            "_reorder_linear_weight": lambda weight, rows: weight,
            "_linear_pointwise": SimpleNamespace(default=lambda x, *_: x, binary=lambda x, *_: x),
        },
    ],
)
def test_private_operators_that_are_gone_or_changed_go_unused(operators, monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace(**operators))
    assert not kernels.has_onednn()


@pytest.mark.parametrize("name", [*SWAPPED, "distill-mos-padded", "whisper"])
def test_scores_stand_without_torchs_private_names(name, specs, voices, monkeypatch):
    spec = specs.get(name) or registry.find("asr", "openai/whisper-tiny")
    expected = apply(spec.load(CPU), voices[0])
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported")
    assert spec.precision("cpu", fast=True) == "float32"
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace())
    assert_same(apply(spec.load(CPU), voices[0]), expected)


def callers_state():
    generators = random.getstate(), repr(np.random.get_state()), torch.get_rng_state().tolist()
    return generators, torch.get_num_threads(), torch.is_grad_enabled()


@pytest.mark.parametrize("name", MODELS)
def test_a_training_loop_and_the_model_leave_each_other_alone(name, specs, voices, capfd):
    clip = voices[0][:20000]
    expected = apply(specs[name].load(CPU), clip)
    before = callers_state()
    with torch.autocast("cpu", torch.bfloat16):
        assert np.array_equal(apply(specs[name].load(CPU), clip), expected)
    assert callers_state() == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", [name for name in MODELS if name != "dnsmos"])
@pytest.mark.parametrize("tolerance", [0, np.inf], ids=["stock", "ours"])
def test_every_tensor_is_on_the_gpu(name, tolerance, specs, voices, pretend_gpu, monkeypatch):
    monkeypatch.setattr("voxgauge.models.pretrained._TOLERANCES", {torch.float32: tolerance})
    model = specs[name].load(ModelOptions(pretend_gpu))
    calls, encode = [], wav2vec.Wav2Vec.__call__
    monkeypatch.setattr(wav2vec.Wav2Vec, "__call__", lambda *a: calls.append(1) or encode(*a))
    assert apply(model, voices[0]) is not None
    assert calls or not tolerance or name not in SWAPPED


def test_a_training_loops_faster_arithmetic_is_off_inside_and_back_after():
    def settings():
        return torch.get_float32_matmul_precision(), torch.backends.cuda.cudnn_sdp_enabled()

    torch.set_float32_matmul_precision("medium")
    try:
        with inference("cpu"):
            assert settings() == ("highest", False)
            assert not torch.backends.cuda.matmul.allow_tf32
            assert not torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction
        assert torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction
        assert settings() == ("medium", True)
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "conv"), reason="needs torch 2.9")
def test_faster_arithmetic_from_torchs_newer_switch_is_off_inside_too():
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        with inference("cpu"):
            assert matmul.fp32_precision == "ieee"
        assert matmul.fp32_precision == "tf32"
    finally:
        matmul.fp32_precision = before


@pytest.mark.parametrize("name", ["wavlm-ecapa", "xvector", "distill-mos", "utmos22"])
def test_fast_stays_close(name, specs, voices):
    exact, fast = (
        apply(specs[name].load(ModelOptions(fast=on)), voices[0]) for on in (False, True)
    )
    assert fast == pytest.approx(exact, abs=0.05)


def test_a_long_clip_is_the_mean_of_its_pieces(specs, voices, monkeypatch):
    monkeypatch.setattr(windows, "WHOLE_SECONDS", 2)
    halves = [voice[:30000] for voice in voices]
    mos, encoder = specs["utmos22"].load(CPU), specs["xvector"].load(CPU)
    assert mos.predict(np.concatenate(halves)) == pytest.approx(
        np.mean([*map(mos.predict, halves)])
    )
    total = sum(map(encoder.embed, halves))
    assert encoder.embed(np.concatenate(halves)) == pytest.approx(
        total / np.linalg.norm(total), abs=1e-6
    )


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("count", [1, 2, 6, 120, 121, 500, 3600])
def test_spread_windows_cover_the_whole_clip(count, fast):
    kept = windows.spread_starts(range(count), fast)
    assert (kept[0], kept[-1]) == (0, count - 1)
    assert all(0 < step <= 4 for step in np.diff(kept))
    assert fast or len(kept) >= min(count, 120)
    assert len(kept) <= max(120, count / 4 + 1)


def test_utmosv2_is_seeded_for_each_clip_and_gives_the_generators_back(
    voices, tmp_path, monkeypatch
):
    class Drawing(torch.nn.Linear):
        """Like the package's model, it takes its crops from NumPy's global generator."""

        def predict(self, *, data, sr, device, num_workers, remove_silent_section, verbose):
            assert (sr, device, num_workers, remove_silent_section) == (16000, "cpu", 0, False)
            return np.array([np.random.rand() + self.bias.item()])

    def create_model(pretrained):
        assert constants.is_offline_mode()
        return Drawing(1, 1)

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    package = SimpleNamespace(create_model=create_model)
    monkeypatch.setitem(sys.modules, "utmosv2", package)
    monkeypatch.setattr(BuiltInSpec, "check_packages", lambda _: None)
    monkeypatch.setattr("voxgauge.models.specs.snapshot", lambda *_: tmp_path)
    file = tmp_path / "fold0_s42_best_model.pth"
    torch.save({"weight": torch.zeros(1, 1), "bias": torch.tensor([3.0])}, file)
    before = callers_state()
    model = registry.find("mos", str(file)).load(CPU)
    assert [model.predict(voice) for voice in voices] == [3 + np.random.RandomState(42).rand()] * 2
    assert not constants.is_offline_mode()
    assert callers_state() == before
