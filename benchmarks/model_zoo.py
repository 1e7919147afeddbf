"""The ONNX models that the benchmarks and the slow tests use, fetched or exported once.

    pip install ".[models]"
    python benchmarks/model_zoo.py

Exports are kept in `~/.cache/tenloom-models`, and downloads in Hugging Face's cache.
"""

from __future__ import annotations

import itertools
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

IMAGE = (1, 3, 224, 224)
SPECTROGRAM = (1, 80, 3000)
TOKEN_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


@dataclass(frozen=True)
class ZooModel:
    """A model's file, and the input shapes at which it is timed."""

    path: Callable[[], Path]
    shapes: Mapping[str, tuple[int, ...]]

    def feeds(self, seed: int = 0) -> dict[str, np.ndarray]:
        """Seeded inputs of those shapes."""
        random = np.random.default_rng(seed)
        makers = {
            "image": lambda shape: random.standard_normal(shape, np.float32),
            "features": lambda shape: random.uniform(-1, 1, shape).astype(np.float32),
            "input_ids": lambda shape: random.integers(1000, 20000, shape),
            "attention_mask": lambda shape: np.ones(shape, np.int64),
            "token_type_ids": lambda shape: np.zeros(shape, np.int64),
        }
        return {name: makers[name](shape) for name, shape in self.shapes.items()}


def minilm() -> Path:
    """MiniLM as its publisher exported it: opset 11, with a symbolic batch and length."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def minilm_int8() -> Path:
    """The same with int8 weights, and activations that are quantised as they come."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"))


def piper() -> Path:
    """A voice of Piper, from phonemes to speech. Its table of phonemes is beside it, in JSON."""
    from huggingface_hub import hf_hub_download

    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    hf_hub_download("rhasspy/piper-voices", f"{name}.json")
    return Path(hf_hub_download("rhasspy/piper-voices", name))


def kokoro() -> Path:
    """Kokoro, from phonemes and a style to speech."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))


def detr() -> Path:
    """`facebook/detr-resnet-50` for one image of any size, and then NonMaxSuppression."""
    return cached("detr", _export_detr)


def resnet50() -> Path:
    """`microsoft/resnet-50`, for one image."""
    return _exported("resnet50", resnet50_module, "image")


def resnet18() -> Path:
    """`timm/resnet18.a1_in1k`, for one image."""
    return _exported("resnet18", _resnet18_module, "image")


def resnet18_int8() -> Path:
    """The same in QDQ form, from ONNX Runtime's static quantiser, with a scale for each filter."""
    return cached("resnet18_int8", _quantise_resnet18)


def distilgpt2() -> Path:
    """`distilbert/distilgpt2`: the logits of every position, for a symbolic length."""
    return _exported("distilgpt2", distilgpt2_module, "input_ids")


def smollm() -> Path:
    """`HuggingFaceTB/SmolLM2-135M-Instruct`: every position's logits, for a symbolic length."""
    return _exported("smollm", smollm_module, "input_ids")


def whisper_encoder() -> Path:
    """The encoder of `openai/whisper-tiny`, for 30 seconds of sound."""
    return cached("whisper_encoder", _export_whisper_encoder)


def mobilenet() -> Path:
    """Inverted residual blocks with depthwise convolutions, with seeded random weights."""
    return _exported("mobilenet", lambda: _seeded("MobileNet"), "image")


def mixed_cnn() -> Path:
    """Grouped convolutions, concatenations and odd channel counts, with seeded random weights."""
    return _exported("mixed_cnn", lambda: _seeded("MixedCNN"), "image")


def resnet50_module() -> Any:
    """ResNet-50 as an `nn.Module` from an image to logits."""
    from torch_networks import Logits
    from transformers import ResNetForImageClassification

    return Logits(ResNetForImageClassification.from_pretrained("microsoft/resnet-50")).eval()


def distilgpt2_module() -> Any:
    """distilgpt2 as an `nn.Module` from tokens to logits."""
    return _language_model("distilbert/distilgpt2")


def smollm_module() -> Any:
    """SmolLM2-135M as an `nn.Module` from tokens to logits."""
    return _language_model("HuggingFaceTB/SmolLM2-135M-Instruct")


def minilm_module() -> Any:
    """MiniLM as `transformers` defines it."""
    from transformers import AutoModel

    return AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").eval()


def _language_model(name: str) -> Any:
    """In float32, with no cache of keys and values."""
    from torch_networks import Logits
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32", use_cache=False)
    return Logits(model).eval()


def _resnet18_module() -> Any:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file
    from torch_networks import ResNet18

    network = ResNet18()
    network.load_state_dict(
        load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    )
    return network.eval()


def _quantise_resnet18(path: Path) -> None:
    from onnxruntime.quantization import CalibrationDataReader, QuantFormat, quantize_static

    samples = map(MODELS["resnet18"].feeds, range(4))

    class Samples(CalibrationDataReader):
        def get_next(self) -> Any:
            return next(samples, None)

    quantize_static(resnet18(), path, Samples(), QuantFormat.QDQ, per_channel=True)


def _detr_module() -> Any:
    """The checkpoint names its ResNet's weights as timm does. This one needs no timm."""
    from torch_networks import Detections
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    name, block = "facebook/detr-resnet-50", r"model.encoder.stages.{}.layers.\1"
    renamed = {r"conv_encoder.model.conv1": "model.embedder.embedder.convolution"}
    renamed[r"conv_encoder.model.bn1"] = "model.embedder.embedder.normalization"
    parts = {"downsample.0": "shortcut.convolution", "downsample.1": "shortcut.normalization"}
    parts |= {f"conv{at + 1}": f"layer.{at}.convolution" for at in range(3)}
    parts |= {f"bn{at + 1}": f"layer.{at}.normalization" for at in range(3)}
    for stage, (old, new) in itertools.product(range(4), parts.items()):
        renamed[rf"conv_encoder.model.layer{stage + 1}.(\d).{old}"] = f"{block.format(stage)}.{new}"
    backbone = ResNetConfig(out_features=["stage4"])
    config = DetrConfig.from_pretrained(name, backbone_config=backbone)
    model = DetrForObjectDetection.from_pretrained(name, config=config, key_mapping=renamed)
    return Detections(model).eval()


def _export_detr(path: Path) -> None:
    import onnx
    import torch

    torch.onnx.export(
        _detr_module(),
        (torch.zeros(IMAGE),),
        path,
        input_names=["image"],
        output_names=["boxes", "scores"],
        dynamic_axes={"image": {2: "height", 3: "width"}},
        dynamo=False,
    )
    tail = onnx.parser.parse_graph("""
        tail () => (int64[count, 3] selected) {
            most = Constant<value = int64[1] {20}>()
            overlap = Constant<value = float[1] {0.5}>()
            least = Constant<value = float[1] {0.5}>()
            selected = NonMaxSuppression<center_point_box = 1>(boxes, scores, most, overlap, least)
        }""")
    model = onnx.load(path)
    model.graph.MergeFrom(tail)
    onnx.save(model, path)


def _export_whisper_encoder(path: Path) -> None:
    import torch
    from transformers import WhisperModel

    encoder = WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval()
    names = {"input_names": ["features"], "output_names": ["states"]}
    program = torch.onnx.export(encoder, (torch.zeros(SPECTROGRAM),), **names, verbose=False)
    program.save(path, external_data=False)


def _seeded(name: str) -> Any:
    import torch_networks

    return torch_networks.seeded(getattr(torch_networks, name), IMAGE)


def cached(name: str, write: Callable[[Path], None], suffix: str = ".onnx") -> Path:
    """The file that `write` makes, which is kept for later runs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "tenloom-models" / f"{name}{suffix}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            write(Path(folder) / path.name)
            (Path(folder) / path.name).replace(path)
    return path


def _exported(name: str, make_module: Callable[[], Any], input_name: str) -> Path:
    return cached(name, lambda path: _export(make_module(), input_name, path))


def _export(module: Any, input_name: str, path: Path) -> None:
    import torch

    example, dynamic_shapes = torch.zeros(IMAGE), None
    if input_name == "input_ids":
        example = torch.zeros((1, 8), dtype=torch.int64)
        dynamic_shapes = ({1: torch.export.Dim("length", max=1024)},)
    program = torch.onnx.export(
        module,
        (example,),
        input_names=[input_name],
        output_names=["logits"],
        dynamic_shapes=dynamic_shapes,
        dynamo=True,
        verbose=False,
    )
    program.save(path, external_data=False)


MODELS = {
    "resnet50": ZooModel(resnet50, {"image": IMAGE}),
    "minilm": ZooModel(minilm, dict.fromkeys(TOKEN_INPUTS, (1, 128))),
    "minilm_int8": ZooModel(minilm_int8, dict.fromkeys(TOKEN_INPUTS, (1, 128))),
    "resnet18": ZooModel(resnet18, {"image": IMAGE}),
    "resnet18_int8": ZooModel(resnet18_int8, {"image": IMAGE}),
    "distilgpt2": ZooModel(distilgpt2, {"input_ids": (1, 64)}),
    "whisper": ZooModel(whisper_encoder, {"features": SPECTROGRAM}),
    "mobilenet": ZooModel(mobilenet, {"image": IMAGE}),
    "mixed_cnn": ZooModel(mixed_cnn, {"image": IMAGE}),
}
TITLES = {"resnet50": "ResNet-50", "minilm": "MiniLM"}

if __name__ == "__main__":
    for name, model in MODELS.items():
        print(f"{name}: {model.path()} {dict(model.shapes)}")
