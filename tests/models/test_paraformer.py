"""Paraformer, in a reduced size with random weights, against FunASR's own loader."""

import json

import pytest
import torch
import yaml

from voxgauge.errors import InputError
from voxgauge.models import registry
from voxgauge.models.interfaces import ModelOptions, Utterance

SMALL = {"attention_heads": 2, "linear_units": 64, "num_blocks": 2}
PREDICTOR = {"idim": 64, "l_order": 1, "r_order": 1, "tail_threshold": 0.45}
PLAIN = {
    "model": "Paraformer",
    "model_conf": {"ctc_weight": 0.0, "predictor_bias": 1},
    "encoder": "SANMEncoder",
    "encoder_conf": {"output_size": 64, "input_layer": "pe", **SMALL},
    "decoder": "ParaformerSANMDecoder",
    "decoder_conf": {"att_layer_num": 2, **SMALL},
    "predictor": "CifPredictorV2",
    "predictor_conf": PREDICTOR,
    "frontend": "WavFrontend",
    "frontend_conf": {"fs": 16000, "n_mels": 80, "lfr_m": 7, "lfr_n": 6},
    "tokenizer": "CharTokenizer",
    "tokenizer_conf": {"unk_symbol": "<unk>", "split_with_space": True},
}
SEACO = PLAIN | {
    "model": "SeacoParaformer",
    "model_conf": PLAIN["model_conf"] | {"inner_dim": 64, "bias_encoder_type": "lstm"},
    "seaco_decoder": "ParaformerSANMDecoder",
    "seaco_decoder_conf": {"use_output_layer": False, "wo_input_layer": True, **SMALL},
    "predictor": "CifPredictorV3",
    "predictor_conf": PREDICTOR | {"upsample_times": 3, "upsample_type": "cnn_blstm"},
}


@pytest.mark.parametrize("config", [PLAIN, SEACO], ids=["plain", "seaco"])
def test_transcripts_equal_funasrs_own(config, voices, tmp_path):
    import funasr  # here, so that only the process that runs this test pays for it

    tokens = ["<blank>", "<s>", "</s>", *map(chr, range(0x4E00, 0x4F00)), "<unk>"]
    (tmp_path / "config.yaml").write_text(yaml.dump(config))
    (tmp_path / "tokens.json").write_text(json.dumps(tokens))
    (tmp_path / "seg_dict").write_text("a a\n")
    (tmp_path / "am.mvn").write_text(
        f"<AddShift>\n<LearnRateCoef> 0 [ {'-12 ' * 560}]\n"
        f"<Rescale>\n<LearnRateCoef> 0 [ {'0.15 ' * 560}]\n"
    )
    torch.save({}, tmp_path / "model.pt")
    spec = registry.find("asr", str(tmp_path))
    with pytest.raises(InputError, match="has no weights for"):
        spec.load(ModelOptions())

    reference = funasr.AutoModel(
        model=str(tmp_path),
        device="cpu",
        ncpu=torch.get_num_threads(),
        frontend_conf={"dither": 0.0},
        disable_update=True,
    )
    torch.save(reference.model.state_dict(), tmp_path / "model.pt")
    expected = [reference.generate(input=voice)[0]["text"] for voice in voices]
    state = torch.get_rng_state()
    clips = [*voices, voices[0][:100], voices[0][8000:9600]]
    heard = dict(spec.load(ModelOptions()).transcribe(Utterance(clip, "zh") for clip in clips))
    assert all(expected)
    assert [heard[0], heard[1], heard[2]] == [*expected, ""]
    assert torch.equal(torch.get_rng_state(), state)

    parallel = {f"module.{name}": tensor for name, tensor in reference.model.state_dict().items()}
    for key in ("state_dict", "model_state_dict", "model"):
        torch.save({key: parallel, "epoch": 3}, tmp_path / "model.pt")
        heard = dict(spec.load(ModelOptions()).transcribe([Utterance(voices[0], "zh")]))
        assert heard == {0: expected[0]}


def test_a_config_cannot_name_a_part_that_loads_its_own_model(tmp_path):
    for name in ("tokens.json", "seg_dict", "am.mvn", "model.pt"):
        (tmp_path / name).touch()
    (tmp_path / "config.yaml").write_text(
        yaml.dump(PLAIN | {"encoder": "OpenAIWhisperEncoderWarp"})
    )
    with pytest.raises(InputError, match="not SANMEncoder"):
        registry.find("asr", str(tmp_path)).load(ModelOptions())
