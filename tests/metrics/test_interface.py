"""What a plug-in's metric can be: about a whole set, about some clips, or on its own recogniser."""

import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import voxgauge
from voxgauge.metrics import Column, ErrorCounts, Metric, Scores, TranscriptMetric, registry

TINY = "openai/whisper-tiny"


@pytest.fixture
def installed():
    @contextmanager
    def install(**classes):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(registry, "load_plugin", lambda kind, name, base: classes.get(name))
            yield

    return install


class FromTheManifest(Metric):
    """Its evidence is the manifest's column `x`, so that a test can choose it."""

    def measure(self, takes, ask):
        return [float(x) if (x := take.item.extra.get("x")) else None for take in takes]


class Spread(FromTheManifest):
    def columns(self):
        return [Column("spread", "Spread", better="lower", headline=True, aggregate=np.std)]

    def score(self, item, evidence, context):
        return Scores(statistics={"spread": (evidence,)})


class Rating(FromTheManifest):
    def columns(self):
        return [Column("rating", "Rating", better="higher", limits=(1, 5), headline=True)]

    def score(self, item, evidence, context):
        return Scores(values={"rating": evidence})


def with_x(rows, values):
    return [
        rows[0] | {"id": str(at), "text": f"Text {at}", "x": "" if x is None else str(x)}
        for at, x in enumerate(values)
    ]


def test_a_figure_of_the_whole_set_gets_an_honest_interval_and_test(installed, demo_rows, tmp_path):
    one, other = np.random.default_rng(0).normal(size=(2, 40))
    samples = {"a": 2 * one / one.std(), "b": 2.02 * other / other.std(), "c": 8 * other}
    with installed(spread=Spread):
        for name, x in samples.items():
            voxgauge.score(
                with_x(demo_rows, x), metrics="spread", name=name, out_dir=tmp_path / name
            )
        run = voxgauge.load_run(tmp_path / "a")
        comparison = voxgauge.compare(*(tmp_path / name for name in samples), out_dir=tmp_path)
    low, high = run.summary.overall.figures["spread"].interval
    assert 1.4 < low < run.value("spread") == pytest.approx(2)
    assert 2 < high < 2.6
    near, far = (comparison.pairs["a", name][0] for name in "bc")
    assert (near.better, far.better) == (None, "a")
    assert near.p_value > 0.5
    assert near.interval.low < 0 < near.interval.high
    assert json.loads((tmp_path / "a" / "summary.json").read_text())["overall"]["spread"] == (
        pytest.approx(2)
    )

    assert voxgauge.rescore(tmp_path / "a").value("spread") == pytest.approx(2)
    with pytest.raises(voxgauge.InputError, match="needs the plug-in"):
        voxgauge.compare(tmp_path / "a", tmp_path / "b")


def test_a_clip_without_a_rating_is_left_out_and_a_failed_one_is_not(installed, demo_rows):
    rows = with_x(demo_rows, [4.5, None] * 6)
    with installed(rating=Rating):
        figure = voxgauge.score(rows, metrics="rating").summary.overall.figures["rating"]
        assert (figure.value, figure.n, figure.n_missing) == (4.5, 6, 6)
        rows[0]["audio"] = (np.zeros(16_000), 16_000)
        assert voxgauge.score(rows, metrics="rating").value("rating") == (5 * 4.5 + 1) / 6


def test_an_error_rate_of_a_plug_in_is_not_taken_for_wer(installed, demo_rows):
    class Tones(FromTheManifest):
        def columns(self):
            options = {"headline": True, "aggregate": "pooled", "counted": True}
            return [Column("ter", "Tone errors", "%", "lower", (0, None), 1.0, **options)]

        def score(self, item, evidence, context):
            return Scores(values={"ter": 0.6}, counts={"ter": ErrorCounts(3, 0, 0, 5)})

    with installed(tones=Tones):
        run = voxgauge.score(with_x(demo_rows, [1] * 4), metrics="tones")
    assert run.value("ter") == 0.6
    assert "word" not in str(run).lower().replace("the first word", "")


def test_metrics_share_the_runs_transcripts_or_have_a_recogniser_of_their_own(
    installed, demo_rows, model_work
):
    class Words(TranscriptMetric):
        def columns(self):
            return [Column(self.name, self.name)]

        def measure(self, takes, ask):
            transcriptions = (
                next(iter(by_label.values())) for by_label in self.transcribe(takes, ask)
            )
            return [[len(one.words), len(one.tokens)] for one in transcriptions]

        def score(self, item, evidence, context):
            return Scores(values={self.name: evidence[0]})

    class OwnWords(Words):
        recognisers = ("facebook/wav2vec2-base-960h",)

    with installed(words=Words, own=OwnWords):
        run = voxgauge.score(demo_rows[:1], metrics="wer,words,own", asr=TINY, no_cache=True)
    assert model_work == [("whisper_tiny", 1), ("wav2vec2_base_960h", 1)]
    assert run.setup.recognisers == ["whisper_tiny"]
    assert run.value("words") == len(run.items[0].words)
    assert run.value("own") > 5


def test_a_name_that_is_taken_is_refused_before_any_measuring(installed, demo_rows, model_work):
    class Twin(Rating):
        def columns(self):
            return [Column("similarity", "Mine")]

    with installed(twin=Twin), pytest.raises(voxgauge.InputError, match=r"twin.*'similarity'"):
        voxgauge.score(demo_rows, metrics="similarity,twin")
    assert not model_work


def test_a_column_of_the_manifest_is_a_metric_with_percentiles(demo_copy, cli):
    waits = {"quick": np.linspace(0.1, 0.3, 100), "stalls": np.r_[np.full(90, 0.2), np.full(10, 2)]}
    for name, values in waits.items():
        rows = [f"Text {at},good/price.flac,{wait}" for at, wait in enumerate(values)]
        Path(f"{name}.csv").write_text(
            "\n".join(["text,audio,Wait", *rows, "More,good/year.flac,"])
        )
        options = ["--metrics", "silence", "--column-metric", "wait:lower", "--out-dir", name]
        result = cli("score", f"{name}.csv", *options, "--require", "wait_p95<0.4")
        assert result.code == {"quick": 0, "stalls": 1}[name]
        run = voxgauge.load_run(name)
        assert run.value("wait") == pytest.approx(values.mean())
        assert run.value("wait_p95") == pytest.approx(np.percentile(values, 95))
    (tail,) = voxgauge.compare("quick", "stalls", metrics="wait_p95").differences
    assert tail.better == "quick"
    assert cli("gate", "stalls", "--not-worse-than", "quick").code == 1
    assert cli("gate", "stalls", "--not-worse-than", "quick", "--metrics", "defects").code == 0


@pytest.mark.parametrize(
    ("option", "cell", "message"),
    [
        ("wait", "1", "lower or higher"),
        ("delay:lower", "1", "no column 'delay'. Its own columns are: wait"),
        ("wait:lower", "0,4", "'0,4', which is not a number"),
        ("wait:lower", "", "no row has a number"),
    ],
)
def test_a_wrong_column_metric_is_refused(demo_rows, option, cell, message):
    with pytest.raises(voxgauge.InputError, match=message):
        voxgauge.score([demo_rows[0] | {"wait": cell}], metrics="silence", column_metric=option)


def test_the_thresholds_of_defects_are_set_in_the_protocol_and_signed(demo_rows, tmp_path):
    (strict := tmp_path / "strict.toml").write_text(
        'extends = "quick"\n[defects]\nloudness_lufs = -5\nbandwidth_hz = 20000\n'
    )
    usual, own = (
        voxgauge.score(demo_rows[:1], metrics="signal", protocol=protocol)
        for protocol in ("quick", strict)
    )
    assert (usual.items[0].flags, own.items[0].flags) == ((), ("narrowband", "too_quiet"))
    for one, other in zip(usual.setup.metrics, own.setup.metrics, strict=True):
        assert one.signature["thresholds"] != other.signature["thresholds"]
