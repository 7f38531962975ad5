"""Options mean what a user takes them to mean, and the run says how it was made."""

import csv
import json
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache

import voxgauge
from voxgauge.metrics.wer import Wer
from voxgauge.models import devices

TINY = "openai/whisper-tiny"


@pytest.mark.parametrize(
    "arguments",
    [
        "said.csv --metrics wer silence",
        "--metrics wer silence said.csv",
        "--metrics wer,silence said.csv",
        "--metrics wer --metrics silence said.csv",
    ],
)
def test_metrics_may_be_listed_in_any_usual_way(demo_copy, cli, arguments):
    Path("said.csv").write_text("text,lang,audio,transcript_ours\nHi.,en,good/price.flac,hi\n")
    assert cli("score", *arguments.split()).code == 0
    measured = [metric.name for metric in voxgauge.load_run("said_quick").setup.metrics]
    assert measured == ["wer", "silence", "defects"]


def test_columns_can_be_named_or_switched_off(demo_copy, cli):
    Path("own.csv").write_text("id,text,line,ref_audio\nprice,Wrong.,Right.,nowhere.wav\n")
    columns = ["--column", "text=line", "--column", "ref_audio=", "--lang", "en"]
    assert cli("manifest", "own.csv", *columns).code == 0
    listed = json.loads(Path("manifest.jsonl").read_text())
    assert (listed["text"], listed.get("ref_audio") or None) == ("Right.", None)
    assert cli("score", *columns, "own.csv", "--wav-dir", "good", "--metrics", "silence").code == 0
    (score,) = voxgauge.load_run("good_quick").items
    assert (score.item.text, score.item.ref_audio) == ("Right.", "")
    assert (
        next(csv.DictReader(Path("good_quick/per_sample.csv").read_text().splitlines()))["text"]
        == "Right."
    )
    refused = cli("score", "own.csv", "--column", "line")
    assert (refused.code, "text=line" in refused.err) == (2, True)


def test_a_scorer_takes_a_lexicon_as_a_mapping():
    rows = [{"text": "We run Nginx.", "lang": "en", "transcript_ours": "we run engine x"}]
    assert voxgauge.Scorer(lexicon={"Nginx": ["engine x"]}).score_items(rows).value("wer") == 0
    assert voxgauge.Scorer(lexicon={"Nginx": "engine x"}).score_items(rows).value("wer") == 0
    assert voxgauge.Scorer().score_items(rows).value("wer") > 0


def test_a_pinned_or_local_recogniser_is_still_the_protocols(demo_rows, tmp_path, monkeypatch):
    resamplers, prepare = [], Wer.prepare

    def recording(self, plan):
        prepare(self, plan)
        resamplers.extend(probe.resampler for probe in self.probes)

    monkeypatch.setattr(Wer, "prepare", recording)
    protocol = tmp_path / "paper.toml"
    protocol.write_text(
        f'extends = "quick"\nmetrics = ["wer"]\n[wer]\nasr = ["{TINY}"]\n'
        f'labels = {{ "{TINY}" = "theirs" }}\nresamplers = {{ "{TINY}" = "fourier" }}\n'
    )
    plain = voxgauge.score(demo_rows[:1], protocol=protocol)
    (model,) = plain.setup.metrics[0].models
    pinned = voxgauge.score(demo_rows[:1], protocol=protocol, asr=f"{TINY}@{model.revision}")
    assert (pinned.signature, pinned.labels) == (plain.signature, plain.labels)
    assert pinned.setup.recognisers == ["theirs"]
    (copy := tmp_path / "checkpoint").mkdir()
    for file in Path(try_to_load_from_cache(TINY, "config.json")).parent.iterdir():
        (copy / file.name).symlink_to(file)
    local = voxgauge.score(demo_rows[:1], protocol=protocol, asr=str(copy))
    assert (local.setup.recognisers, local.labels) == (["theirs"], plain.labels)
    assert resamplers == ["fourier"] * 3
    assert "precision:float32" in plain.signature


def test_a_run_names_its_device_and_a_gpu_that_it_could_not_use(
    demo_copy, cli, monkeypatch, shared_cache
):
    monkeypatch.setattr(devices, "_nvidia_driver", lambda: (1, 9, 2))
    monkeypatch.setattr(devices, "_gpus", devices._gpus.__wrapped__)
    options = ["--wav-dir", "good", "--subsets", "plain", "--metrics", "similarity"]
    shown = " ".join(cli("score", "items.csv", *options).out.split())
    assert "cpu" in shown.lower()
    assert "install a torch built for CUDA 9.2 or older" in shown
    assert json.loads(Path("good_quick/summary.json").read_text())["device"] == "cpu"
