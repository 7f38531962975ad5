"""What would stop a model is named before its weights are downloaded."""

import json
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest

import voxgauge
from voxgauge.errors import InputError
from voxgauge.models import ctranslate2_gpu, devices, registry
from voxgauge.models.catalogue import BUILT_IN
from voxgauge.models.interfaces import ModelOptions

QWEN = "Qwen/Qwen3-ASR-1.7B-hf"
QWEN_CONFIG = {"model_type": "qwen3_asr", "architectures": ["Qwen3ASRForConditionalGeneration"]}


@pytest.fixture
def installed(monkeypatch):
    """A mapping from package to version, which overrides what is really installed."""
    versions, real = {}, metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: versions.get(name) or real(name))
    return versions


@pytest.fixture
def refusal(stand_in, demo_rows):
    """Score with a second recogniser, and return the error. Nothing may have been requested."""

    def score(recogniser, lang="en", **options):
        rows = [demo_rows[0] | {"lang": lang}]
        options.setdefault("asr", ["openai/whisper-tiny", recogniser])
        with pytest.raises(InputError) as caught:
            voxgauge.score(rows, **options)
        assert stand_in.requests == 0
        return str(caught.value)

    return score


@pytest.mark.parametrize(
    ("name", "package", "version", "needed"),
    [
        (QWEN, "transformers", "5.12.1", "transformers>=5.13"),
        (f"{QWEN}@main", "transformers", "4.57.6", "transformers>=5.13"),
        ("faster-whisper-large-v3", "ctranslate2", "4.9.2", "ctranslate2>=4.9.3"),
        ("faster-whisper-large-v3", "faster-whisper", "1.0.3", "faster-whisper>=1.2"),
        ("openai-whisper-large-v3", "openai-whisper", "20231117", "openai-whisper>=20250625"),
        ("paraformer-zh", "funasr", "1.2.6", "funasr>=1.4.16"),
    ],
)
def test_a_library_that_is_too_old(name, package, version, needed, installed, refusal):
    installed[package] = version
    message = refusal(name)
    assert f"needs {needed}, and version {version} is installed" in message
    assert "pip install" in message


def test_a_development_release_counts_by_its_number(installed):
    installed["transformers"] = "5.14.0.dev0"
    registry.find("asr", QWEN).check_packages()
    installed["transformers"] = "5.12.0.dev0"
    with pytest.raises(InputError):
        registry.find("asr", QWEN).check_packages()


def test_a_folder_is_checked_by_its_config(installed, refusal, xlsr_folder):
    installed["transformers"] = "5.12.1"
    (xlsr_folder / "config.json").write_text(json.dumps(QWEN_CONFIG))
    assert "needs transformers>=5.13" in refusal(str(xlsr_folder))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (QWEN_CONFIG, r"needs transformers>=5\.13"),
        ({"model_type": "yet_to_come", "architectures": ["NewForCTC"]}, "type 'yet_to_come'"),
    ],
)
def test_of_an_unknown_checkpoint_only_the_config_is_downloaded(
    config, cause, installed, stand_in, xlsr_folder
):
    installed["transformers"] = "5.12.1"
    (xlsr_folder / "config.json").write_text(json.dumps(config))
    stand_in.publish("someone/tuned", xlsr_folder)
    for name in ("someone/tuned", str(xlsr_folder)):
        with pytest.raises(InputError, match=f"{cause}.*--upgrade transformers"):
            registry.find("asr", name).load(ModelOptions())
    assert stand_in.downloads == ["config.json"]


@pytest.mark.parametrize("name", [QWEN, "paraformer-zh"])
def test_a_language_that_the_model_lacks(name, refusal):
    assert "cannot transcribe uk" in refusal(name, lang="uk", asr=name)


def test_the_floors_are_those_that_the_extras_install():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    extras = project["project"]["optional-dependencies"]
    for model in BUILT_IN.values():
        for requirement in model.versions:
            extra = model.install.partition(".[")[2].partition("]")[0]
            assert requirement in extras[extra]


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("device", ["cuda:99", "mps"])
def test_a_device_that_this_machine_lacks(device, workers, refusal):
    if device == "mps" and sys.platform == "darwin":
        pytest.skip("a Mac may have it")
    message = refusal(QWEN, device=device, workers=workers)
    assert "Use --device cpu" in message or "This machine has cuda:0" in message


@pytest.fixture
def gpu(monkeypatch):
    """Pretend that torch has a GPU. `.seen_by_ctranslate2` is how many that library finds."""
    import ctranslate2

    machine = SimpleNamespace(seen_by_ctranslate2=1)
    monkeypatch.setattr(devices, "_gpus", lambda: (1, None))
    monkeypatch.setattr(devices, "_torch_build", lambda: {"cuda": "13.0"})
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: machine.seen_by_ctranslate2)
    monkeypatch.setattr(ctranslate2_gpu, "CUBLAS_FILE", "libcublas.so.only-in-this-test")
    return machine


def test_a_ctranslate2_that_was_built_without_cuda(gpu, refusal):
    gpu.seen_by_ctranslate2 = 0
    message = refusal("faster-whisper-large-v3")
    assert "cannot use this GPU" in message
    assert "--device cpu" in message
    registry.check_before_download(registry.find("asr", "faster-whisper-large-v3"), "cpu")


def test_a_gpu_without_cublas_12(gpu, refusal):
    assert "pip install nvidia-cublas-cu12" in refusal("faster-whisper-large-v3")


@pytest.mark.skipif(sys.platform != "linux", reason="it builds a Linux shared library")
def test_cublas_from_pip_is_then_found_by_its_name_alone(tmp_path):
    """CTranslate2 asks for it by name, which does not look inside Python packages."""
    if not (compiler := shutil.which("cc")):
        pytest.skip("no C compiler")
    member = "nvidia/cublas/lib/libcublas.so.12"
    (tmp_path / member).parent.mkdir(parents=True)
    build = [compiler, "-shared", "-fPIC", "-xc", "-", "-Wl,-soname,libcublas.so.12"]
    source = "int stand_in(void) { return 12; }"
    subprocess.run([*build, "-o", tmp_path / member], input=source, text=True, check=True)
    (info := tmp_path / "nvidia_cublas_cu12-12.9.dist-info").mkdir()
    (info / "RECORD").write_text(f"{member},,\n")
    script = """
import ctypes, ctranslate2
from voxgauge.models.ctranslate2_gpu import prepare_gpu
ctranslate2.get_cuda_device_count = lambda: 1
prepare_gpu()
print(ctypes.CDLL("libcublas.so.12").stand_in())
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output == "12\n"
