import hashlib
import json
import threading
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import soundfile

DATA = Path(__file__).with_name("data")
LETTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", *"abcdefghijklmnopqrstuvwxyzäöü'"]
TINY = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "conv_dim": [16] * 7,
    "conv_kernel": [10, 3, 3, 3, 3, 2, 2],
    "conv_stride": [5, 2, 2, 2, 2, 2, 2],
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 2,
}


@pytest.fixture(scope="session")
def voices():
    """Two short sentences at 16 kHz, by two of Piper's public-domain voices."""
    return [soundfile.read(DATA / f"voice{n}.flac", dtype="float32")[0] for n in (1, 2)]


@pytest.fixture(scope="session")
def tiny_model():
    """Build a transformers model with seeded random weights, none of them left at 0 or 1."""
    import torch
    import transformers

    def build(architecture, **settings):
        model_class = getattr(transformers, architecture)
        with torch.random.fork_rng(), torch.no_grad():
            torch.manual_seed(0)
            model = model_class(model_class.config_class(**TINY | settings)).eval()
            for parameter in model.parameters():
                parameter += 0.1 * torch.randn_like(parameter)
        return model

    return build


@pytest.fixture(scope="session")
def save_old_style():
    """Save a checkpoint as repositories of 2021 hold it: .bin weights with `weight_g` names."""
    import torch
    from transformers import Wav2Vec2FeatureExtractor

    def save(model, folder, normalise=True):
        model.config.architectures = [type(model).__name__]
        model.config.save_pretrained(folder)
        old = "parametrizations.weight.original"
        weights = {
            name.replace(f"{old}0", "weight_g").replace(f"{old}1", "weight_v"): tensor
            for name, tensor in model.state_dict().items()
        }
        torch.save(weights, folder / "pytorch_model.bin")
        extractor = Wav2Vec2FeatureExtractor(do_normalize=normalise, return_attention_mask=True)
        extractor.save_pretrained(folder)
        if hasattr(model, "lm_head"):
            vocabulary = {letter: n for n, letter in enumerate(LETTERS)}
            (folder / "vocab.json").write_text(json.dumps(vocabulary))
        return folder

    return save


@pytest.fixture(scope="session")
def xlsr(tiny_model):
    return tiny_model(
        "Wav2Vec2ForCTC",
        vocab_size=len(LETTERS),
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
        conv_bias=True,
    )


@pytest.fixture
def xlsr_folder(xlsr, save_old_style, tmp_path):
    return save_old_style(xlsr, tmp_path / "xlsr")


@pytest.fixture
def pretend_gpu(monkeypatch):
    """The name of a device that, like a GPU, refuses to mix with the CPU. It reads as all ones."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    aten = torch.ops.aten

    class Apart(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            kwargs, kind = kwargs or {}, operator.overloadpacket
            tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
            if any(tensor.is_meta for tensor in tensors):
                if kind in (aten.item, aten._local_scalar_dense, aten.is_nonzero):
                    return operator(torch.ones((), dtype=args[0].dtype))
                if kind in (aten.to, aten._to_copy) and torch.device("cpu") in (
                    kwargs.get("device"),
                    *(x for x in args if isinstance(x, torch.device)),
                ):
                    return torch.ones(args[0].shape, dtype=args[0].dtype)
                strays = [tensor.shape for tensor in tensors if tensor.ndim and not tensor.is_meta]
                assert kind is aten.copy_ or not strays, f"{operator} has a tensor on the CPU"
            return operator(*args, **kwargs)

    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    with Apart():
        yield "meta"


class StandIn(ThreadingHTTPServer):
    """Enough of the Hub, and of a package index, to download from."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.downloads, self.requests = {}, [], 0
        self.cut_short = None  # the name of a file whose download breaks off
        self.refuses = {}  # a file's name -> (status, the Hub's error code)

    def publish(self, repo, folder, revision="main"):
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        commit = hashlib.sha1(b"".join(files.values())).hexdigest()
        siblings = [{"rfilename": name, "size": len(files[name])} for name in files]
        info = {"id": repo, "sha": commit, "siblings": siblings}
        self.pages[f"/api/models/{repo}/revision/{revision}"] = json.dumps(info).encode(), commit
        for name, content in files.items():
            self.pages[f"/{repo}/resolve/{revision}/{name}"] = content, commit
        return commit

    def publish_wheel(self, project, wheel):
        link = f'<a href="/files/{wheel.name}">{wheel.name}</a>'
        self.pages[f"/simple/{project}/"] = link.encode(), ""
        self.pages[f"/files/{wheel.name}"] = wheel.read_bytes(), ""

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        content, commit = self.server.pages.get(self.path.partition("?")[0], (b"", None))
        refused, cause = self.server.refuses.get(self.path.rpartition("/")[2], (None, None))
        self.send_response(refused or (404 if commit is None else 200))
        if cause:
            self.send_header("X-Error-Code", cause)
        elif commit is None:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", commit or "")
        self.end_headers()
        return content

    def do_GET(self):
        content, name = self.do_HEAD(), self.path.rpartition("/")[2]
        if "/resolve/" in self.path or "/files/" in self.path:
            self.server.downloads.append(name)
        self.wfile.write(content[: len(content) // 2] if name == self.server.cut_short else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Point every download at a server of our own, with empty caches."""
    from huggingface_hub import close_session, constants

    monkeypatch.setattr("voxgauge.models.weights.network.PAUSE_SECONDS", 0)
    server = StandIn()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
    monkeypatch.setenv("VOXGAUGE_MODELS", str(tmp_path / "models"))
    yield server
    server.stop()
    close_session()  # it keeps the proxy settings that it was made with
