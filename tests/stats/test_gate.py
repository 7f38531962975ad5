import pytest

from voxgauge.errors import InputError
from voxgauge.gate import Gate


def passes(run, *requirements, baseline=None):
    return Gate.of(requirements, baseline).check(run).passed


@pytest.fixture(scope="module")
def run(clip, make_run):
    """One wrong word in twenty, and dead air in one clip of two."""
    wrong = clip(0, heard=lambda text: text.replace("dark", "bark"))
    return make_run("system", [wrong, clip(1, pause=3.0)])


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        ("wer<0.05", False),
        ("wer<=0.05", True),
        (" WER <= 5 % ", True),
        ("wer<5.1%", True),
        ("wer<1e-2", False),
        ("similarity>.8", True),
        ("similarity>=0.85", True),
        ("similarity>0.85", False),
        ("loudness>-23", True),
        ("truncated<=0", True),
        ("dead_air<=0", False),
        ("defects<=50%", True),
        ("defects<50%", False),
        ("failed<=0", True),
    ],
)
def test_thresholds(run, requirement, expected):
    assert passes(run, requirement) == expected


def test_every_requirement_gets_a_line(run):
    result = Gate.of(["wer<1%", "mos>3"]).check(run)
    assert not result.passed
    assert result.lines == ("FAIL  wer<1%: WER is 5.00%", "PASS  mos>3: Predicted MOS is 4.000")


@pytest.mark.parametrize("text", ["wer", "wer=0.05", "wer<", "wer<nan", "wer<0,05", "wer<1,mos>3"])
def test_bad_syntax_is_refused(text):
    with pytest.raises(InputError, match="Cannot read the requirement"):
        Gate.of([text])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wre<0.05", "The choices are wer, cer"),
        ("wer<5", "would mean 500%. Write 5% or 0.05"),
        ("mos>4%", "not a percentage"),
    ],
)
def test_requirements_that_cannot_be_meant_are_refused(run, text, message):
    with pytest.raises(InputError, match=message):
        Gate.of([text]).check_ahead(None, run.setup)


def test_a_protocols_column_names_work(clip, make_run):
    assert passes(make_run("a", [clip(0)], protocol="zerobench"), "ssim>0.8", "similarity>0.8")


def test_what_was_not_measured_never_passes(clip, make_run):
    measured = clip(0, heard={}, reference_digest="")
    run = make_run("a", [measured], measured=["similarity", "silence"])
    for requirement in ("similarity>0", "similarity<1", "truncated<=0", "wrong_voice<=0"):
        assert not passes(run, requirement)
    assert passes(run, "dead_air<=0")
    with pytest.raises(InputError, match="names nothing that this run measures"):
        passes(run, "wer<0.05")


def test_broken_clips_do_not_dilute_dead_air(clip, make_run):
    clips = [clip(0, pause=1.0), *(clip(at, status="empty file") for at in range(1, 10))]
    assert not passes(make_run("a", clips), "excess_silence<0.5")
    assert not passes(make_run("a", clips), "failed<=0")
    assert not passes(make_run("a", clips[1:]), "excess_silence<0.5")


def test_only_a_significant_loss_fails_against_a_baseline(clip, make_run):
    def system(shift, wobble):
        return make_run("a", (clip(at, mos=4 + shift + wobble * (-1) ** at) for at in range(30)))

    baseline = system(0, 0)
    assert passes(baseline, baseline=baseline)
    assert passes(system(-0.01, 0.2), baseline=baseline)
    assert passes(system(0.5, 0.2), baseline=baseline)
    result = Gate(baseline=baseline).check(system(-0.5, 0.2))
    assert not result.passed
    (failure,) = (line for line in result.lines if line.startswith("FAIL"))
    assert "MOS is significantly worse" in failure


def test_a_single_item_cannot_pass_against_a_baseline(clip, make_run):
    assert not passes(make_run("b", [clip(0, mos=1.0)]), baseline=make_run("a", [clip(0)]))
