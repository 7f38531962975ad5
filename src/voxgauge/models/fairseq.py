"""Loading wav2vec 2.0 and WavLM encoders whose weights have fairseq's names."""

import re

from voxgauge.models.interfaces import ModelOptions
from voxgauge.models.runtime import Weights, backend_for
from voxgauge.models.wav2vec import Wav2Vec, Wav2VecConfig

# Each pair is a pattern in fairseq's names, and what transformers has in its place.
RENAMES = (
    (r"(conv_layers\.\d+)\.0\.", r"\1.conv."),
    (r"(conv_layers\.\d+)\.2\.(1\.)?", r"\1.layer_norm."),
    (r"^layer_norm\.", "feature_projection.layer_norm."),
    (r"^post_extract_proj\.", "feature_projection.projection."),
    (r"^mask_emb$", "masked_spec_embed"),
    (r"pos_conv\.0\.", "pos_conv_embed.conv."),
    (r"weight_g$", "parametrizations.weight.original0"),
    (r"weight_v$", "parametrizations.weight.original1"),
    (r"self_attn_layer_norm\.", "layer_norm."),
    (r"self_attn\.", "attention."),
    (r"grep_linear\.", "gru_rel_pos_linear."),
    (r"grep_a$", "gru_rel_pos_const"),
    (r"relative_attention_bias\.", "rel_attn_embed."),
    (r"fc1\.", "feed_forward.intermediate_dense."),
    (r"fc2\.", "feed_forward.output_dense."),
)
HEAD_SIZE = 64
MIN_SAMPLES = 720  # The encoder makes two frames of this many samples.


def build_encoder(weights: Weights, prefix: str, options: ModelOptions, *, large: bool) -> Wav2Vec:
    """Return an encoder built from the weights under `prefix`, which are removed from `weights`.

    `large` selects the normalisation of the large models. Raise ValueError if a weight is left
    unused.
    """
    names = [name for name in weights if name.startswith(prefix)]
    own = {_renamed(name.removeprefix(prefix)): weights.pop(name) for name in names}
    heads = len(own["feature_projection.projection.weight"]) // HEAD_SIZE
    return Wav2Vec(
        own, Wav2VecConfig(heads, norm_first=large, group_norm=not large), backend_for(options)
    )


def _renamed(name: str) -> str:
    """Return the name that transformers gives to a weight of fairseq."""
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
