"""Microsoft's DNSMOS, from its published ONNX models: P.835's overall score, and P.808."""

from pathlib import Path

import numpy as np
import onnxruntime
import torch
from numpy.lib.stride_tricks import sliding_window_view
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.interfaces import ModelOptions
from voxgauge.models.mel import mel_filters
from voxgauge.models.windows import repeated_to, spread_starts

WINDOW_SECONDS = 9.01
WINDOW = int(WINDOW_SECONDS * MODEL_RATE)
OVERALL_CURVE = (-0.06766283, 1.11546468, 0.04602535)  # This polynomial maps the output to MOS.
AS_PUBLISHED_SECONDS = 20  # Up to this length, a clip has exactly the published code's windows.
ERRORS_ONLY = 3  # This is a log level of onnxruntime.
P808_BANDS, P808_FRAME, P808_HOP = 120, 321, 160


class DnsMos:
    """Predicts the overall quality of DNSMOS P.835, which measures noise and distortion."""

    def __init__(self, file: Path, options: ModelOptions) -> None:
        onnxruntime.disable_telemetry_events()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = torch.get_num_threads()
        settings.log_severity_level = ERRORS_ONLY
        device = torch.device(options.device)
        providers: list[object] = ["CPUExecutionProvider"]
        if (
            device.type == "cuda"
            and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
        ):
            providers.insert(0, ("CUDAExecutionProvider", {"device_id": device.index or 0}))
        try:
            self._session = onnxruntime.InferenceSession(file.read_bytes(), settings, providers)
        except (Fail, InvalidArgument, InvalidProtobuf) as error:
            raise ValueError("it is not an ONNX model") from error
        self._fast = options.fast

    def predict(self, samples: Samples) -> float:
        """Return the mean MOS of the clip's windows. A short clip is doubled until it fills one."""
        samples = repeated_to(1, samples)
        while len(samples) < WINDOW:
            samples = np.tile(samples, 2)
        starts = spread_starts(_window_starts(len(samples)), self._fast)
        return float(
            np.mean([self._rate_window(samples[start : start + WINDOW]) for start in starts])
        )

    def _rate_window(self, window: Samples) -> float:
        """Return the MOS of one window."""
        _signal, _background, overall = self._session.run(None, {"input_1": window[None]})[0][0]
        return float(np.polyval(OVERALL_CURVE, float(overall)))


class DnsMosP808(DnsMos):
    """Predicts DNSMOS P.808, whose network takes a log-mel spectrogram and not the samples."""

    def __init__(self, file: Path, options: ModelOptions) -> None:
        super().__init__(file, options)
        # The bins of an FFT of odd size are every other bin of one twice as long.
        self._filters = mel_filters(P808_BANDS, 2 * P808_FRAME)[:, ::2]

    def _rate_window(self, window: Samples) -> float:
        """Return the MOS of one window, from its log-mel spectrogram."""
        padded = np.pad(window[:-P808_HOP], P808_FRAME // 2)
        frames = sliding_window_view(padded, P808_FRAME)[::P808_HOP]
        power = np.abs(np.fft.rfft(frames * np.hanning(P808_FRAME + 1)[:-1])) ** 2
        decibels = 10 * np.log10(np.maximum(power @ self._filters.T, 1e-10))
        features = (np.maximum(decibels - decibels.max(), -80) + 40) / 40
        return float(self._session.run(None, {"input_1": features[None].astype("f")})[0][0, 0])


def _window_starts(length: int) -> list[int]:
    """Return the first sample of each window, a second apart, for a clip of this length."""
    seconds = list(range(int(length // MODEL_RATE - WINDOW_SECONDS) + 1))
    if length <= AS_PUBLISHED_SECONDS * MODEL_RATE:
        # The published code drops the windows that rounding leaves one sample short. Ordinary
        # clips keep its scores; a longer one would lose whole sentences.
        seconds = [
            at
            for at in seconds
            if int((at + WINDOW_SECONDS) * MODEL_RATE) >= at * MODEL_RATE + WINDOW
        ]
    return [at * MODEL_RATE for at in seconds]
