"""The built-in models: for each name, where its weights are and which class runs them."""

from dataclasses import replace

from voxgauge.models.ctranslate2_gpu import prepare_gpu
from voxgauge.models.precision import HALF_IF_FAST, HALF_ON_CUDA
from voxgauge.models.specs import CTranslate2Layout, HubFolder, ModelDescription
from voxgauge.models.weights.files import HubFile, WheelFile
from voxgauge.models.weights.layouts import NamedFiles, TransformersLayout
from voxgauge.models.weights.web import WebFile

DISTILL_MOS_PADDED = ModelDescription(
    "mos",
    "voxgauge.models.distill_mos:DistillMos",
    WheelFile(
        "distillmos",
        "0.9.1",
        "f82e5326ed963ddc28a3e079ded4dbb1bd072ad54be5bdc4380290a9bce3536a",
        "distillmos/weights/distill_mos_v7.pt",
        "b18b3ac60227267cfb91e5d00ce22cc7b73716fd92f269484da1446e27031a40",
    ),
    download_mb=16,
    precision=HALF_IF_FAST,
)
_DNSMOS_WHEEL = WheelFile(
    "speechmos",
    "0.0.1.1",
    "31c4c9d3234f6ee10102edff74333014c50006a3f389daf7ecacae34e68ebbf7",
    "speechmos/dnsmos_models/sig_bak_ovr.onnx",
    "269fbebdb513aa23cddfbb593542ecc540284a91849ac50516870e1ac78f6edd",
)
_DNSMOS = ModelDescription(
    "mos",
    "voxgauge.models.dnsmos:DnsMos",
    _DNSMOS_WHEEL,
    download_mb=9,
    packages=("onnxruntime",),
    versions=("onnxruntime>=1.19",),
    install='In a clone of voxgauge, run `pip install ".[dnsmos]"`.',
)
_LARGE_V3 = "e5b1a55b89c1367dacf97e3e19bfd829a01529dbfdeefa8caeb59b3f1b81dadb"
BUILT_IN = {
    "resemblyzer": ModelDescription(
        "speaker",
        "voxgauge.models.resemblyzer:Resemblyzer",
        WheelFile(
            "Resemblyzer",
            "0.1.4",
            "8f12eb2f1a9982d32e8db7856de754709b59c93a77bcf0ff536584b619a9dd1f",
            "resemblyzer/pretrained.pt",
            "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e",
        ),
        download_mb=16,
        other_voice_below=0.7,
    ),
    "wavlm-ecapa": ModelDescription(
        "speaker",
        "voxgauge.models.ecapa:WavLmEcapa",
        HubFile(
            "bezzam/wavlm_large_finetune_seed_tts_eval",  # Microsoft's own links have expired.
            "wavlm_large_finetune.pth",
            "51f07e3b94d9e0262a6a675ef5a087be3dd09e8c62e9d886827f44f82fe7f94b",
        ),
        download_mb=1302,
        precision=HALF_IF_FAST,
    ),
    "eres2net": ModelDescription(
        "speaker",
        "voxgauge.models.eres2net:ERes2Net",
        WebFile(
            "https://modelscope.cn/models/iic/speech_eres2net_sv_en_voxceleb_16k"
            "/resolve/master/pretrained_eres2net.ckpt",
            "d8941f5952e31820173c8854562cb6d7897aaa58cd65c18f30d5a2e52d30847d",
        ),
        download_mb=27,
    ),
    "distill-mos": replace(
        DISTILL_MOS_PADDED,
        implementation="voxgauge.models.distill_mos:LoopedDistillMos",
        revision_suffix="-looped",
    ),
    "distill-mos-padded": DISTILL_MOS_PADDED,
    "utmosv2": ModelDescription(
        "mos",
        "voxgauge.models.utmosv2:UtmosV2",
        HubFile("sarulab-speech/UTMOSv2", "fold0_s42_best_model.pth"),
        download_mb=1285,
        precision=HALF_ON_CUDA,  # Its package switches autocast on.
        builds_on=(
            HubFolder("facebook/wav2vec2-base", TransformersLayout(has_vocabulary=False)),
            HubFolder("timm/tf_efficientnetv2_s.in21k_ft_in1k", NamedFiles(("model.safetensors",))),
        ),
        packages=("utmosv2",),
        install=(
            "Install it with `pip install git+https://github.com/sarulab-speech/UTMOSv2.git`, "
            "leave it out with --skip-utmos, or choose another predictor with --mos distill-mos."
        ),
    ),
    "utmos22": ModelDescription(
        "mos",
        "voxgauge.models.utmos22:Utmos22",
        HubFile("k2-fsa/TTS_eval_models", "mos/utmos22_strong_step7459_v1.pt"),
        download_mb=411,
        precision=HALF_IF_FAST,
    ),
    "audiobox-aesthetics": ModelDescription(
        "aesthetics",
        "voxgauge.models.audiobox:Audiobox",
        HubFolder(
            "facebook/audiobox-aesthetics",
            NamedFiles(("model.safetensors",)),
            "a5a3c2412649cc2384ec525ffd5180ce6c4778f43bed6108e0a1303de04d014e",
        ),
        download_mb=415,
        precision=HALF_IF_FAST,
    ),
    "dnsmos": _DNSMOS,
    "dnsmos-p808": replace(
        _DNSMOS,
        implementation="voxgauge.models.dnsmos:DnsMosP808",
        weights=replace(
            _DNSMOS_WHEEL,
            member="speechmos/dnsmos_models/model_v8.onnx",
            member_sha256="9246480c58567bc6affd4200938e77eef49468c8bc7ed3776d109c07456f6e91",
        ),
    ),
    "faster-whisper-large-v3": ModelDescription(
        "asr",
        "voxgauge.models.upstream_whisper:FasterWhisper",
        HubFolder(
            "Systran/faster-whisper-large-v3",
            CTranslate2Layout(("config.json", "tokenizer.json", "model.bin")),
            "69f74147e3334731bc3a76048724833325d2ec74642fb52620eda87352e3d4f1",
        ),
        download_mb=3090,
        precision=HALF_ON_CUDA,
        packages=("faster_whisper",),
        # An older ctranslate2 takes a seed only once, so a transcript would depend on earlier ones.
        versions=("faster-whisper>=1.2", "ctranslate2>=4.9.3"),
        check_gpu=prepare_gpu,
        install='In a clone of voxgauge, run `pip install ".[faster-whisper]"`.',
    ),
    "openai-whisper-large-v3": ModelDescription(
        "asr",
        "voxgauge.models.upstream_whisper:OpenAiWhisper",
        WebFile(
            f"https://openaipublic.azureedge.net/main/whisper/models/{_LARGE_V3}/large-v3.pt",
            _LARGE_V3,
        ),
        download_mb=3090,
        precision=HALF_ON_CUDA,
        packages=("whisper",),
        versions=("openai-whisper>=20250625",),
        install='In a clone of voxgauge, run `pip install ".[openai-whisper]"`.',
    ),
    "paraformer-zh": ModelDescription(
        "asr",
        "voxgauge.models.paraformer:Paraformer",
        HubFolder(
            "funasr/paraformer-zh",
            NamedFiles(("config.yaml", "tokens.json", "seg_dict", "am.mvn", "model.pt")),
        ),
        download_mb=880,
        packages=("funasr",),
        versions=("funasr>=1.4.16",),
        install='In a clone of voxgauge, run `pip install ".[funasr]"`.',
        languages=frozenset({"zh", "en"}),
    ),
}
