"""tenloom on an NVIDIA GPU, beside PyTorch on the same one. It needs a build of PyTorch for CUDA.

Both sides get the same tensors on the same stream, and are timed by the clock around a run of calls
and a wait, so that launching counts. PyTorch multiplies float32 without TF32, as tenloom does.
The networks have their published architectures and seeded random weights, so nothing is downloaded.

With --simulate nothing is timed: each row is checked at a small size against PyTorch on the CPU.

A script called `cuda.py` would hide NVIDIA's package from PyTorch, in every script of this folder.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from harness import OURS, Call, Case, Row, check, table
from model_zoo import IMAGE, MODELS
from torch_networks import HiddenStates, Logits, seeded

import tenloom
from tenloom import relay
from tenloom.driver.dynamo.devices import target_for
from tenloom.frontend.torch.tensors import dtype_name

OF_COPY_BANDWIDTH = 0.85


@dataclass(frozen=True)
class Bench:
    device: torch.device
    size: int
    """The side of the matrices."""

    def random(self, *shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(self.device, dtype)

    def compiled(self, source, tensors) -> Call:
        gpu = self.device if self.device.type == "cuda" else None
        model = tenloom.compile(source, target_for(gpu, None if gpu else "cuda"))
        return partial(model, *tensors)

    def operator(self, define: Callable, *tensors: torch.Tensor) -> Call:
        params = [
            relay.var(f"x{at}", shape=tuple(it.shape), dtype=dtype_name(it))
            for at, it in enumerate(tensors)
        ]
        return self.compiled(relay.Function(params, define(*params)), tensors)

    def memory_bound(self, name: str, define: Callable, peer: Callable) -> Case:
        """It reads and writes as much as a copy does, and far more than the L2 cache holds."""
        x = self.random(4 * self.size, self.size)
        ours = self.operator(define, x)
        check(on_host(Case(name, ours, {"PyTorch": partial(peer, x)})))
        peers = {"copy": x.clone, "PyTorch": partial(peer, x)}
        return Case(name, ours, peers, round(1 / OF_COPY_BANDWIDTH, 2), tolerance=None)

    def product(self, dtype: torch.dtype, at_most: float, tolerance: float) -> Case:
        a = self.random(self.size, self.size, dtype=dtype)
        b = a.T.contiguous()
        name, flops = f"{self.size}³ product, {dtype_name(dtype)}", 2 * self.size**3
        ours = self.operator(relay.nn.matmul, a, b)
        return Case(name, ours, {"cuBLAS": partial(torch.matmul, a, b)}, at_most, flops, tolerance)

    def network(self, name: str, title: str, make_module: Callable, at_most: float) -> Case:
        module, inputs = make_module(), tuple(map(torch.from_numpy, MODELS[name].feeds().values()))
        imported, _ = relay.frontend.from_pytorch(module, inputs)
        inputs = [it.to(self.device) for it in inputs]
        eager = partial(module.to(self.device), *inputs)
        return Case(
            title, self.compiled(imported, inputs), {"eager": eager}, at_most, tolerance=1e-3
        )

    def cases(self) -> dict[str, Callable[[], Case]]:
        return {
            "elementwise": partial(self.memory_bound, "tanh(x) * x", _gated, _torch_gated),
            "softmax": partial(self.memory_bound, "softmax", relay.nn.softmax, _torch_softmax),
            "float32": partial(self.product, torch.float32, 1.25, 1e-4),
            "bfloat16": partial(self.product, torch.bfloat16, 1.7, 2e-2),
            "minilm": partial(self.network, "minilm", "MiniLM, 128 tokens", _minilm, 0.5),
            "resnet50": partial(self.network, "resnet50", "ResNet-50", _resnet50, 1.0),
        }


def _minilm() -> torch.nn.Module:
    from transformers import BertConfig, BertModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 384, "intermediate_size": 1536}
    config = BertConfig(num_hidden_layers=6, num_attention_heads=12, **sizes)
    return HiddenStates(BertModel(config, add_pooling_layer=False)).eval()


def _resnet50() -> torch.nn.Module:
    from transformers import ResNetConfig, ResNetForImageClassification

    config = ResNetConfig(num_labels=1000)
    return seeded(lambda: Logits(ResNetForImageClassification(config)), IMAGE)


def _gated(x):
    return relay.tanh(x) * x


def _torch_gated(x):
    return torch.tanh(x) * x


def _torch_softmax(x):
    return torch.softmax(x, -1)


def on_host(case: Case) -> Case:
    """The case with each side's first result as float32 in NumPy, to compare them."""

    def fetched(call: Call) -> np.ndarray:
        result = call()
        result = result[0] if isinstance(result, tuple) else result
        if isinstance(result, torch.Tensor):
            return result.float().numpy(force=True)
        return np.asarray(result, np.float32)

    peers = {name: partial(fetched, call) for name, call in case.peers.items()}
    return replace(case, ours=partial(fetched, case.ours), peers=peers)


def seconds_per_call(call: Call, count: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def interleave(calls: dict[str, Call], turns: int, seconds: float = 0.1) -> dict[str, float]:
    """The median time of each call, over turns of about `seconds` each."""
    for call in calls.values():
        seconds_per_call(call, 5)
    counts = {name: max(3, int(seconds / seconds_per_call(it, 5))) for name, it in calls.items()}
    samples = [[seconds_per_call(calls[it], counts[it]) for it in calls] for _ in range(turns)]
    return dict(zip(calls, np.median(samples, axis=0).tolist(), strict=True))


def rows(bench: Bench, names: list[str], turns: int) -> Iterator[Row]:
    for name in names:
        check(on_host(case := bench.cases()[name]()))
        print(f"{case.name}: the results agree", flush=True)
        if bench.device.type == "cuda":
            seconds = interleave({OURS: case.ours, **case.peers}, turns)
            yield Row(case.name, 1, seconds, case.at_most, case.flops)


def main() -> None:
    names = list(Bench(torch.device("cpu"), 0).cases())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=names, default=names)
    parser.add_argument("--turns", type=int, default=15, help="how often each side is timed")
    parser.add_argument("--simulate", action="store_true", help="check the results, with no GPU")
    args = parser.parse_args()
    if not args.simulate and not torch.cuda.is_available():
        parser.exit(1, "PyTorch finds no GPU; --simulate checks the rows without one\n")
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    bench = Bench(torch.device("cpu"), 64) if args.simulate else Bench(torch.device("cuda:0"), 4096)
    with torch.no_grad(), tenloom.simulate_cuda() if args.simulate else nullcontext():
        timed = list(rows(bench, args.rows, args.turns))
    if timed:
        print(f"\n{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n\n{table(timed)}")


if __name__ == "__main__":
    main()
