import hashlib
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import voxgauge
from voxgauge.engine.model_resolver import ModelResolver
from voxgauge.errors import InputError, RunError
from voxgauge.models import devices, registry
from voxgauge.models.catalogue import BUILT_IN
from voxgauge.models.interfaces import ModelOptions


def test_naming_a_model_downloads_nothing_and_the_spec_pickles(stand_in):
    specs = [registry.find(model.kind, name) for name, model in BUILT_IN.items()]
    specs.append(registry.find("asr", "openai/whisper-small@main"))
    assert all(spec.download_mb for spec in specs)
    assert pickle.loads(pickle.dumps(specs)) == specs
    assert stand_in.requests == 0


@pytest.mark.parametrize(
    ("kind", "name", "advice"),
    [
        ("speaker", "resemblizer", "Did you mean resemblyzer"),
        ("asr", "whisper-base", "Did you mean openai/whisper-base"),
        ("asr", "./no/such/folder", "no such file or folder"),
        ("asr", "", "a Hub id such as"),
        ("mos", "resemblyzer", "distill-mos, distill-mos-padded, dnsmos, dnsmos-p808, utmos22"),
        ("mos", "some/repo", "distill-mos"),
        ("mos", "dnsmos=absent.onnx", "absent.onnx does not exist"),
        ("mos", __file__, "write NAME="),
    ],
)
def test_a_wrong_name_gets_the_choices(kind, name, advice):
    with pytest.raises(InputError, match=advice):
        registry.find(kind, name)


@pytest.mark.parametrize(
    ("kind", "name", "advice"),
    [
        ("mos", "utmosv2", r"git\+https.*--skip-utmos"),
        ("mos", "dnsmos", r'pip install "\.\[dnsmos\]"'),
        ("asr", "paraformer-zh", r'pip install "\.\[funasr\]"'),
    ],
)
def test_an_absent_package_is_named_with_its_install_command(kind, name, advice, monkeypatch):
    monkeypatch.setitem(sys.modules, BUILT_IN[name].packages[0], None)
    with pytest.raises(InputError, match=advice):
        registry.find(kind, name).check_packages()


@pytest.mark.parametrize("name", ["paraformer-zh", "openai/whisper-tiny"])
def test_a_language_that_the_recogniser_lacks_is_refused(name):
    spec = registry.find("asr", name)
    spec.check(frozenset({"zh"}))
    with pytest.raises(InputError, match="cannot transcribe zu"):
        spec.check(frozenset({"zh", "zu"}))


def test_a_vocabulary_for_each_language_is_refused(xlsr_folder):
    (xlsr_folder / "vocab.json").write_text(json.dumps({"eng": {"a": 0}, "deu": {"a": 0}}))
    with pytest.raises(InputError, match="for each language"):
        registry.find("asr", str(xlsr_folder)).check(frozenset({"de"}))


def test_models_on_disk_are_found_without_heavy_imports():
    script = """
import sys
from voxgauge.models import devices, registry
registry.find("speaker", "resemblyzer").fetch()
whisper = registry.find("asr", "openai/whisper-tiny")
whisper.fetch(), whisper.check(frozenset({"en"})), devices.expected_device(None)
whisper.precision("cpu", False), whisper.precision("cuda", False), devices.device_note(None)
whisper.is_copy_of("openai/whisper-large-v3")
print(*{"torch", "transformers", "unearth", "huggingface_hub.hf_api"} & set(sys.modules))
"""
    registry.find("speaker", "resemblyzer").fetch()
    registry.find("asr", "openai/whisper-tiny").fetch()
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_the_device_is_foreseen_without_torch():
    import torch

    assert devices.gpu_count() == torch.cuda.device_count()
    assert devices.choose_device(None).startswith(devices.expected_device(None))
    assert (devices.choose_device("CPU"), devices.expected_device("cuda:3")) == ("cpu", "cuda")


@pytest.fixture
def machine(monkeypatch):
    """Pretend to have two GPUs, under a driver and a torch of the given CUDA versions."""

    def answering(value):
        return lambda pointer: setattr(pointer.contents, "value", value)

    def pretend(driver_cuda, torch_cuda, status=0):
        driver = SimpleNamespace(
            cuInit=lambda _: status,
            cuDriverGetVersion=answering(driver_cuda),
            cuDeviceGetCount=answering(2),
        )
        monkeypatch.setattr(devices.ctypes, "CDLL", lambda _: driver)
        monkeypatch.setattr(devices.runpy, "run_path", lambda _: {"cuda": torch_cuda})
        monkeypatch.setattr(devices, "_gpus", devices._gpus.__wrapped__)

    return pretend


@pytest.mark.parametrize(
    ("status", "version", "usable"), [(0, 13000, 2), (0, 12040, 2), (100, 13000, 0), (100, 0, 0)]
)
def test_a_working_driver_or_none_at_all_needs_no_note(status, version, usable, machine):
    machine(version, "12.8", status)
    assert (devices.gpu_count(), devices.device_note(None)) == (usable, None)


@pytest.mark.parametrize(
    ("torch_cuda", "advice"),
    [
        ("13.0", r"driver for CUDA 13\.0.*built for CUDA 12\.4 or older.*update the NVIDIA driver"),
        (None, r"built without CUDA.*built for CUDA 12\.4 or older"),
    ],
)
def test_a_gpu_that_torch_cannot_use_gets_a_note(torch_cuda, advice, machine, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    machine(12040, torch_cuda)
    assert devices.choose_device(None) == "cpu"
    assert re.search(advice, devices.device_note(None))
    assert devices.device_note("cpu") is None
    with pytest.raises(InputError, match=advice):
        devices.choose_device("cuda")


@pytest.mark.parametrize("device", ["gpu", "cuda:x", "cpu:1", "cuda:99"])
def test_a_wrong_or_absent_device_is_refused(device):
    with pytest.raises(InputError, match=r"cuda:N|--device cpu|This machine has"):
        devices.choose_device(device)


@pytest.fixture
def example_plugin(tmp_path, monkeypatch):
    """The example, built by its own pyproject.toml. A wheel can be imported as it is."""
    from hatchling.builders.wheel import WheelBuilder

    source = Path(__file__).parents[2] / "examples" / "plugin"
    (wheel,) = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    monkeypatch.syspath_prepend(wheel)


def test_a_plugin_adds_a_model(example_plugin, demo_rows, voices, tmp_path):
    assert "spectrum" in registry.model_names("speaker")
    encoder = registry.find("speaker", "spectrum").load(ModelOptions())
    first, second = map(encoder.embed, voices)
    assert first @ encoder.embed(voices[0][8000:] / 2) > first @ second

    out = tmp_path / "run"
    voxgauge.score(demo_rows[:2], speaker="spectrum", metrics=["similarity"], out_dir=out)
    summary = json.loads((out / "summary.json").read_text())
    assert "spectrum" in summary["signature"]
    assert 0.5 < summary["overall"]["similarity_mean"] < 1


@pytest.mark.parametrize(
    ("target", "cause"), [("absent:Spec", "imported"), ("json:loads", "subclass")]
)
def test_a_broken_plugin_is_named(target, cause, tmp_path, monkeypatch):
    info = tmp_path / "broken-1.dist-info"
    info.mkdir()
    (info / "entry_points.txt").write_text(f"[voxgauge.mos]\nbroken = {target}\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=f"plug-in broken.*{cause}"):
        registry.find("mos", "broken")


EMOTION_PLUGIN = """
from voxgauge.models.interfaces import ModelSpec
from voxgauge.models.specs import ModelDescription
from voxgauge.models.weights.web import WebFile

class Calm(ModelSpec):
    def fetch(self):
        return "v1"
    def load(self, options):
        return "calm"

def build(weights, options):
    return weights.read_text(), options.device

def described(url, digest):
    return ModelDescription("emotion", "emotion_plugin:build", WebFile(url, digest), 1)
"""


@pytest.fixture
def emotion_plugin(stand_in, tmp_path, monkeypatch):
    """A package with three models of a new kind. Two have weights in files of one name."""
    source, entries = EMOTION_PLUGIN, ["[voxgauge.emotion]", "calm = emotion_plugin:Calm"]
    for name in ("happy", "sad"):
        path = f"/files/{name}/model.pt"
        stand_in.pages[path] = name.encode(), ""
        digest = hashlib.sha256(name.encode()).hexdigest()
        source += f"{name} = described({stand_in.url + path!r}, {digest!r})\n"
        entries.append(f"{name} = emotion_plugin:{name}")
    (tmp_path / "emotion_plugin.py").write_text(source)
    (tmp_path / "emotion-1.dist-info").mkdir()
    (tmp_path / "emotion-1.dist-info" / "entry_points.txt").write_text("\n".join(entries))
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("emotion_plugin", None)


def test_a_new_kind_of_model_is_found_downloaded_and_loaded(emotion_plugin, stand_in, tmp_path):
    assert registry.model_names("emotion") == ["calm", "happy", "sad"]
    assert registry.find("emotion", "calm").load(ModelOptions()) == "calm"

    assert not registry.find("emotion", "happy").is_downloaded()
    model = ModelResolver("cpu", fast=False).fetch("emotion", "happy")
    assert model.revision == hashlib.sha256(b"happy").hexdigest()[:12]
    assert pickle.loads(pickle.dumps(model)).spec.load(ModelOptions()) == ("happy", "cpu")
    assert stand_in.downloads == ["model.pt"]

    (mine := tmp_path / "mine.pt").write_text("mine")
    assert registry.find("emotion", f"happy={mine}").load(ModelOptions()) == ("mine", "cpu")


def test_one_model_never_gets_the_weights_of_another_with_its_file_name(emotion_plugin):
    registry.find("emotion", "happy").fetch()
    with pytest.raises(RunError, match=r"model\.pt is not the file that is published at .*sad"):
        registry.find("emotion", "sad").fetch()


@pytest.mark.parametrize(
    ("kind", "name", "advice"),
    [
        ("emotion", "hapy", "no emotion model named 'hapy'.*Did you mean happy.*calm, happy, sad"),
        ("emotion", __file__, "which emotion model.*write NAME="),
        ("accent", "any", r"no accent model named 'any'.*group voxgauge\.accent"),
        ("accent", __file__, r"group voxgauge\.accent"),
    ],
)
def test_a_wrong_name_of_a_new_kind_gets_the_choices(kind, name, advice, emotion_plugin):
    with pytest.raises(InputError, match=advice):
        registry.find(kind, name)
