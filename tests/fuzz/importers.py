"""Random ONNX, PyTorch and MXNet models, against ONNX Runtime and eager PyTorch.

A layer is a template whose blanks are filled at random. It is kept if the reference runs it.
"""

import json
import random
import re
from types import SimpleNamespace

import numpy as np

from tenloom import relay

from .trial import assert_close, tolerance_of

DTYPES = ["float32"] * 6 + ["float64", "float16", "int32", "int64", "int8", "uint8", "bool"]


class Network:
    """A growing model. A subclass has the templates, and runs them in its framework."""

    exact: str
    """Layers that round nothing."""
    rounding: str
    deciding: str
    """Layers that jump with their input, which therefore must be exact."""
    dtypes = DTYPES

    def __init__(self, trial):
        self.random, self.numbers = random.Random(trial.seed), np.random.default_rng(trial.seed)
        rank, dtype = self.random.choice([2, 3, 4, 4]), self.random.choice(self.dtypes)
        self.values = [self.array(self.random.choices([1, 2, 3, 4, 5, 8, 17], k=rank), dtype)]
        self.layers, self.weights, self.is_exact = [], {}, True
        for step in trial.steps:
            self.random.seed(step)
            any(self.try_layer() for _ in range(20))

    def try_layer(self):
        group = self.random.choice([self.exact, self.rounding, self.rounding, self.deciding])
        if group is self.deciding and not self.is_exact:
            return False
        template, weights = self.random.choice(group.strip().splitlines()), dict(self.weights)
        layer = re.sub(r"\$(\w+)", lambda blank: str(self.fill(blank[1])), template.strip())
        result = self.reference([*self.layers, layer])
        if result is None or not result.ndim or not 0 < result.size < 20_000:
            self.weights = weights
            return False
        self.layers.append(layer)
        self.values.append(result)
        self.is_exact &= group is not self.rounding or "float" not in result.dtype.name
        return True

    def fill(self, blank):
        x, choose = self.values[-1], self.random.choice
        units, channels = choose([1, 3, 8, 17]), x.shape[min(1, x.ndim - 1)]
        shapes = {
            "row": x.shape[-1:],
            "channels": [channels],
            "matrix": [x.shape[-1], units],
            "dense": [8, x.shape[-1]],
            "filter": [8, channels, 3, 3],
            "depthwise": [channels, 1, 3, 3],
            "partner": [choose([size, 1]) for size in x.shape],
        }
        if blank in shapes:
            name = f"w{len(self.weights)}"
            self.weights[name] = self.array(shapes[blank], x.dtype.name)
            return name
        return {
            "x": f"v{len(self.layers)}",
            "earlier": f"v{self.random.randrange(len(self.values))}",
            "axis": self.random.randrange(-x.ndim, x.ndim),
            "order": self.random.sample(range(x.ndim), x.ndim),
            "groups": channels,
            "flag": choose([0, 1]),
            "count": choose([1, 2, 3]),
            "offset": choose([-100, -2, -1, 0, 1, 2, 100]),
        }[blank]

    def array(self, shape, dtype):
        if "float" in dtype:
            return self.numbers.standard_normal(shape).astype(dtype)
        return self.numbers.integers(0 if dtype == "bool" else -4, 5, shape).astype(dtype)

    def reference(self, layers):
        """The framework's result, or None if it refuses the last layer."""
        raise NotImplementedError

    def imported(self):
        raise NotImplementedError

    @classmethod
    def check(cls, trial, shown):
        network = cls(trial)
        first, values = network.values[0], network.values
        shown += [f"v0: {first.dtype}{list(first.shape)}", *network.layers]
        if network.layers:
            result = trial.compile(network.imported())(first)
            assert_close(result, values[-1], tolerance_of(it.dtype.name for it in values))


class Onnx(Network):
    """In a template, `[...]` among the operands is a constant of int64, and `^` the last result."""

    exact = """
        Transpose<perm = $order>($x)
        Slice($x, [$offset], [$offset], [$axis], [$count])
        Slice($x, [$offset], [$offset], [$axis], [-$count])
        Gather<axis = $axis>($x, [0, -1, $flag])
        Reshape($x, [0, -1, $count])
        Flatten<axis = $axis>($x)
        Unsqueeze($x, [$axis])
        Squeeze($x)
        Concat<axis = $axis>($x, $earlier)
        Shape($earlier); Expand($x, ^)
        Shape($earlier); Reshape($x, ^)
        Tile($x, [$count, $count, $count])
        Pad($x, [$count, $flag], , [$axis])
        Pad<mode = "edge">($x, [$flag, $count], , [$axis])
        Trilu<upper = $flag>($x)
        SpaceToDepth<blocksize = 2>($x)
        DepthToSpace<blocksize = 2, mode = "CRD">($x)
        Max($x, $partner, $earlier)
        Relu($x)
        Neg($x)
        ReduceMax<keepdims = $flag>($x, [$axis])
        MaxPool<kernel_shape = [2, 3], pads = [1, 1, $flag, 1], strides = [$count, $count]>($x)
        Cast<to = 1>($x)
    """
    rounding = """
        Add($x, $earlier)
        Sub($partner, $x)
        Mul($x, $partner)
        Sigmoid($x); Mul($x, ^)
        Tanh($x)
        Gelu($x)
        HardSwish($x)
        Softplus($x)
        PRelu($x, $row)
        MatMul($x, $matrix)
        Gemm<transB = 1, alpha = 0.5>($x, $dense)
        Einsum<equation = "...ij,...kj->...ik">($x, $earlier)
        Conv<pads = [$flag, $flag, $count, $flag], strides = [$count, $count]>($x, $filter)
        Conv<group = $groups, pads = [1, 1, 1, 1], dilations = [$count, 1]>($x, $depthwise)
        ConvTranspose<group = $groups, strides = [$count, $count]>($x, $depthwise)
        AveragePool<kernel_shape = [2, 3], pads = [$flag, 1, 0, 1], count_include_pad = $flag>($x)
        GlobalAveragePool($x)
        Cast<to = 1>($x); Resize<mode = "linear", axes = [2, 3]>(^, , , [$count, 7])
        Softmax<axis = $axis>($x)
        LogSoftmax<axis = $axis>($x)
        LayerNormalization<epsilon = 0.1>($x, $row, $row)
        InstanceNormalization<epsilon = 0.1>($x, $channels, $channels)
        Abs($channels); BatchNormalization<epsilon = 0.1>($x, $channels, $channels, $channels, ^)
        Tanh($x); ReduceSum<keepdims = $flag>(^, [$axis])
        Tanh($x); ReduceL2(^, [$axis])
    """
    deciding = """
        Less($x, $earlier); Where(^, $x, $partner)
        ArgMax<axis = $axis, select_last_index = $flag>($x)
        Round($x)
        Floor($x)
        Sign($x)
        Cast<to = 10>($x)
        Cast<to = 7>($x)
        Cast<to = 9>($x)
    """

    def reference(self, layers):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        content = self.proto(layers, self.values[0].shape).SerializeToString()
        try:
            return onnxruntime.InferenceSession(content, options).run(None, {"v0": self.values[0]})[
                0
            ]
        except Exception:  # Its errors have no closer base.
            return None

    def imported(self):
        first, *rest = self.values[0].shape
        # A symbolic size is taken not to broadcast.
        batch = self.random.choice([first, "n"]) if first > 1 else 1
        return self.proto(self.layers, [batch, *rest])

    def proto(self, layers, shape):
        from onnx import helper, numpy_helper, parser

        weights, nodes = dict(self.weights), []

        def constant(found):
            name = f"c{len(weights)}"
            weights[name] = np.array(json.loads(found[0]), "int64")
            return name

        for number, layer in enumerate(layers, 1):
            parts = layer.split("; ")
            for result, part in zip(
                [f"t{number}", f"v{number}"][-len(parts) :], parts, strict=True
            ):
                head, operands = part.replace("^", f"t{number}").rsplit("(", 1)
                operands = re.sub(r"\[.*?\]", constant, operands)
                nodes.append(parser.parse_node(f"{result} = {head}({operands}"))
        dtype = helper.np_dtype_to_tensor_dtype(self.values[0].dtype)
        graph = helper.make_graph(
            nodes,
            "random",
            [helper.make_tensor_value_info("v0", dtype, shape)],
            [helper.make_empty_tensor_value_info(f"v{len(layers)}")],
            [numpy_helper.from_array(array, name) for name, array in weights.items()],
        )
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])


class PyTorch(Network):
    exact = """
        $x.permute($order)
        $x[..., $offset : $offset : $count]
        $x.select($axis, -1)
        $x.flip($axis)
        $x.roll($offset, $axis)
        $x.reshape(-1, $count)
        $x.expand($count, *$x.shape)
        $x.repeat_interleave($count, $axis)
        $x.unfold($axis, 2, $count)
        $x.diagonal($flag)
        $x.triu($offset)
        $x.chunk($count, $axis)[-1]
        $x.amax($axis, bool($flag))
        $x.sort($axis).values
        $x.clamp($flag, $count)
        $x.float()
        torch.cat([$x, $earlier], $axis)
        torch.maximum($x, $partner)
        F.pad($x, [$count, -$flag])
        F.pad($x, [$flag, $count], "reflect")
        F.max_pool2d($x, $count, $count, ceil_mode=bool($flag))
    """
    rounding = """
        $x + $earlier
        $x * $partner - $count
        $x / ($earlier.abs() + 1.5)
        $x.tanh().cumsum($axis)
        $x.tanh().var($axis, correction=0)
        $x.sum($axis, bool($flag))
        $x.logsumexp($axis)
        $x.softmax($axis)
        $x @ $matrix
        $x.clone().add_($partner).relu_()
        F.gelu($x)
        F.silu($x)
        F.linear($x, $dense)
        F.layer_norm($x, $x.shape[-1:], $row, $row, 0.1)
        F.group_norm($x, $count, $channels, $channels, 0.1)
        F.conv2d($x, $filter, None, $count, $flag)
        F.conv_transpose2d($x, $depthwise, None, $count, groups=$groups)
        F.avg_pool2d($x.float(), 2, $count, $flag, bool($flag), bool($flag))
        F.adaptive_avg_pool2d($x, $count)
        F.interpolate($x.float(), scale_factor=$count + 0.5, mode="bilinear")
        F.scaled_dot_product_attention($x.tanh(), $x.tanh(), $x, is_causal=bool($flag))
    """
    deciding = """
        torch.where($x > $earlier, $x, $partner)
        $x.masked_fill($partner > 0, $count)
        $x.argmax($axis)
        $x.round()
        $x // -$count
        $x % $count
        $x.half()
        $x.long()
    """

    def module(self, layers):
        import torch

        weights = {name: torch.from_numpy(array) for name, array in self.weights.items()}
        scope = {"torch": torch, "F": torch.nn.functional, **weights}
        body = "".join(f"  v{number} = {layer}\n" for number, layer in enumerate(layers, 1))
        exec(f"def forward(self, v0):\n{body}  return v{len(layers)}", scope)
        module = type("Random", (torch.nn.Module,), {"forward": scope["forward"]})()
        return module, torch.from_numpy(self.values[0])

    def reference(self, layers):
        module, argument = self.module(layers)
        try:
            return module(argument).numpy()
        except (RuntimeError, IndexError, ValueError, NotImplementedError):
            return None

    def imported(self):
        import torch

        from tenloom.frontend.torch.importer import import_program

        module, argument = self.module(self.layers)
        return import_program(torch.export.export(module, (argument,)))


class MXNet(PyTorch):
    """MXNet does not load beside NumPy 2, so a layer has its meaning in PyTorch after `=>`.

    `s` and `p` stand for a stride and a padding that are the same on both sides.
    """

    dtypes = ("float32", "float32", "float64")
    exact = """
        Flatten($x) => a.flatten(1)
        Concat($x, $earlier, dim=p) => torch.cat([a, b], p)
        clip($x, a_min=-1, a_max=s) => a.clamp(-1, s)
        Dropout($x) => a
    """
    rounding = """
        elemwise_add($x, $x) => a + b
        broadcast_add($x, $partner) => a + b
        Activation($x, act_type="sigmoid") => a.sigmoid()
        softmax($x, axis=p) => a.softmax(p)
        FullyConnected($x, $dense, num_hidden=8, no_bias=1, flatten=0) => F.linear(a, b)
        Convolution($x, $filter, kernel=(3, 3), stride=(s, s), pad=(p, p), num_filter=8, no_bias=1)\
            => F.conv2d(a[:, :, :, :], b, None, s, p)
        Pooling($x, kernel=(2, 3), stride=(s, s), pad=(p, p), pool_type="avg")\
            => F.avg_pool2d(a[:, :, :, :], (2, 3), s, p)
    """
    deciding = """
        Activation($x, act_type="relu") => a.relu()
        Pooling($x, kernel=(3, 2), stride=(s, 1), pad=(p, 0))\
            => F.max_pool2d(a[:, :, :, :], (3, 2), (s, 1), (p, 0))
    """

    def parts(self, layers):
        """For each layer: the operator, its operands, its attributes and its meaning."""
        for number, layer in enumerate(layers):
            layer = re.sub(r"\bs\b", str(1 + number % 3), re.sub(r"\bp\b", str(number % 2), layer))
            pattern = r"(\w+)\(((?:[vw]\d+(?:, )?)+)(.*)\)\s*=> (.*)"
            op, operands, attributes, meaning = re.fullmatch(pattern, layer).groups()
            yield op, re.findall(r"\w+", operands), eval(f"dict({attributes})"), meaning

    def module(self, layers):
        calls = [(", ".join(operands), it) for _, operands, _, it in self.parts(layers)]
        return super().module([f"(lambda a, b=None: {it})({operands})" for operands, it in calls])

    def imported(self):
        nodes = [{"op": "null", "name": name, "inputs": []} for name in ["v0", *self.weights]]
        for number, (op, operands, attributes, _) in enumerate(self.parts(self.layers), 1):
            names = [node["name"] for node in nodes]
            inputs = [[names.index(it), 0, 0] for it in operands]
            attrs = {key: str(value) for key, value in attributes.items()}
            nodes.append({"op": op, "name": f"v{number}", "inputs": inputs, "attrs": attrs})
        text = json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0, 0]]})
        first, symbol = self.values[0], SimpleNamespace(tojson=lambda: text)
        module, weights = relay.frontend.from_mxnet(
            symbol, {"v0": first.shape}, first.dtype.name, self.weights
        )
        return relay.build_module.bind_params_by_name(module["main"], weights)
