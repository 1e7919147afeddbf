"""Models in int8 and bfloat16, beside ONNX Runtime, OpenVINO and our own float32."""

from __future__ import annotations

from collections.abc import Iterator

from harness import Call, Case, main, onnx_runtime
from model_zoo import MODELS
from models import compiled, openvino

from tenloom.passes.target import Target

HASWELL = "llvm -mcpu=haswell"
# Each layer rounds to 8 bits, so a tie that goes the other way spreads. Without VNNI the peers also
# saturate sums of pairs. The tests compare exactly.
INT8_TOLERANCE = 0.1
BFLOAT16_TOLERANCE = 0.05
# The title, the narrow model with the precision to compile it at, and the model in float32.
NARROW = [
    ("MiniLM, dynamic int8", "minilm_int8", None, "minilm"),
    ("ResNet-18, QDQ int8", "resnet18_int8", None, "resnet18"),
    ("MiniLM, bfloat16", "minilm", "bfloat16", "minilm"),
]


def peers(name: str, threads: int, first: str = "OpenVINO") -> dict[str, Call]:
    """Both runtimes. The ratio is to the `first`, which is the faster on this work."""
    model = MODELS[name]
    calls = {
        "ONNX Runtime": onnx_runtime(model.path(), model.feeds(), threads),
        "OpenVINO": openvino(name, threads),
    }
    return {first: calls.pop(first)} | calls


def cases(threads: int) -> Iterator[Case]:
    host = Target.parse("llvm")
    (minilm, *_), (resnet, *_), (halved, *_) = NARROW
    others = peers("minilm_int8", threads, "ONNX Runtime")
    yield Case(minilm, compiled("minilm_int8"), others, 0.85, tolerance=INT8_TOLERANCE)
    others = peers("resnet18_int8", threads)
    yield Case(resnet, compiled("resnet18_int8"), others, 0.95, tolerance=INT8_TOLERANCE)

    if "avx512bf16" in host.features:  # Elsewhere OpenVINO would compute in float32.
        ours = compiled("minilm", precision="bfloat16")
        others = {"OpenVINO": openvino("minilm", threads, "bf16")}
        yield Case(halved, ours, others, 0.9, tolerance=BFLOAT16_TOLERANCE)
    yield Case(
        "whisper-tiny's encoder, float32",
        compiled("whisper"),
        peers("whisper", threads),
        0.95,
        tolerance=1e-3,
    )

    for target in ["llvm", *([HASWELL] if "avx2" in host.features else [])]:
        for title, name, precision, wide in NARROW:
            yield Case(
                f"{title}, for {'Haswell' if target == HASWELL else 'this CPU'}",
                compiled(name, target=target, precision=precision),
                {"our float32": compiled(wide, target=target)},
                tolerance=None,
            )


if __name__ == "__main__":
    main(cases, __doc__)
