"""`from_pytorch` and its kin, on each form of model, against eager PyTorch."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, relax
from tenloom.relay import frontend

torch = pytest.importorskip("torch")
nn = torch.nn


@pytest.fixture(autouse=True)
def fresh_torch():
    torch.manual_seed(0)
    torch.compiler.reset()


def assert_close(actual, expected):
    np.testing.assert_allclose(np.asarray(actual), expected.detach(), rtol=1e-4, atol=1e-5)


def convnet():
    layers = [nn.Conv2d(3, 5, 3, padding=1), nn.BatchNorm2d(5), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(), nn.Linear(80, 4))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.project = nn.LayerNorm(8), nn.Linear(8, 24)

    def forward(self, x):
        batch, length, _ = x.shape
        q, k, v = self.project(self.norm(x)).view(batch, length, 3, 2, 4).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return nn.functional.gelu(mixed.transpose(1, 2).reshape(batch, length, 8)), x.mean(1)


def test_a_module_with_example_inputs():
    module, x = convnet().eval(), torch.randn(2, 3, 8, 8)
    mod, params = frontend.from_pytorch(module, (x,))
    assert params == {}
    assert_close(tenloom.compile(mod)(x.numpy()), module(x))


def test_an_exported_program_keeps_its_dynamic_shapes():
    module, dim = Attention().eval(), torch.export.Dim
    sizes = {"x": {0: dim("batch"), 1: dim("length")}}
    program = torch.export.export(module, (torch.randn(2, 5, 8),), dynamic_shapes=sizes)
    model = tenloom.compile(frontend.from_pytorch(program)[0])
    for x in (torch.randn(1, 9, 8), torch.randn(3, 1, 8)):
        for actual, expected in zip(model(x=x.numpy()), module(x), strict=True):
            assert_close(actual, expected)


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.eval()

    def forward(self, a, b):
        return self.function(a, b)


def test_one_example_for_two_inputs_keeps_them_apart():
    x = torch.ones(2)
    mod, _ = frontend.from_pytorch(Calls(lambda a, b: a - 2 * b), (x, x))
    assert tenloom.compile(mod)([5, 6], [1, 2]).tolist() == [3, 2]


@pytest.mark.parametrize("exported", [False, True])
def test_sizes_that_take_another_branch_are_refused(exported):
    module = Calls(lambda a, b: a + b if a.shape[0] > 4 and a.shape[0] % 2 == 0 else a - b)
    examples, sizes = (torch.ones(6), torch.ones(1)), ({0: torch.export.Dim.AUTO}, None)
    if exported:
        mod, _ = frontend.from_pytorch(torch.export.export(module, examples, dynamic_shapes=sizes))
    else:
        mod, _ = frontend.from_pytorch(module, examples, dynamic_shapes=sizes)
    model = tenloom.compile(mod)
    assert model([1] * 8, [2]).tolist() == [3] * 8
    for length in (1, 4, 7):
        with pytest.raises(TenloomError, match="traced the model for other sizes"):
            model([1] * length, [2])


def test_a_module_that_changes_its_buffers_is_refused():
    with pytest.raises(TenloomError, match=r"(?s)running_mean.*eval\(\)"):
        frontend.from_pytorch(convnet(), torch.randn(2, 3, 8, 8))


def test_a_module_that_cannot_be_exported_gives_the_cause():
    with pytest.raises(TenloomError, match=r"PyTorch cannot export the model: .*reduction dim"):
        frontend.from_pytorch(nn.Linear(3, 2).eval(), torch.randn(2, 5))
    with pytest.raises(TenloomError, match="needs example inputs"):
        frontend.from_pytorch(nn.Linear(3, 2))
    sizes = ({1: torch.export.Dim("width")},)
    with pytest.raises(TenloomError, match=r"note: You marked width as dynamic .* constant"):
        frontend.from_pytorch(nn.Linear(3, 2), torch.randn(2, 3), dynamic_shapes=sizes)


class Stateful(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step, self.plain, self.count, self.seen = step, torch.zeros(3), 0, []
        self.weight = nn.Parameter(torch.zeros(3))
        self.register_buffer("total", torch.zeros(3))

    def forward(self, x):
        self.step(self, x)
        return x + self.weight + self.total + self.plain + sum(self.seen)


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("weight", lambda self, x: self.weight.add_(x)),
        ("total", lambda self, x: self.total.data.add_(x)),
        ("total", lambda self, x: setattr(self.total, "data", self.total + x)),
        ("plain", lambda self, x: setattr(self, "plain", self.plain + 1)),
        ("count", lambda self, x: setattr(self, "count", self.count + 1)),
        ("total", lambda self, x: setattr(self, "plain", self.total.add_(1) * 2)),
        ("seen", lambda self, x: self.seen.append(x + 1)),
    ],
)
def test_state_is_refused_by_name_and_left_alone(name, step):
    module = Stateful(step)
    with pytest.raises(TenloomError, match=f"the model changes {name}"):
        frontend.from_pytorch(module, torch.zeros(3))
    assert (module.count, module.seen) == (0, [])
    assert not (module.weight.any() or module.total.any() or module.plain.any())


def test_an_attribute_that_is_only_scratch_is_no_state():
    module = Stateful(lambda self, x: setattr(self, "plain", x * 2))
    mod, _ = frontend.from_pytorch(module, torch.zeros(3))
    assert tenloom.compile(mod)([1, 2, 3]).tolist() == [3, 6, 9]


@pytest.mark.parametrize("freeze", [True, False])
def test_weights_keep_their_names_and_are_copied(freeze):
    module, x = nn.Sequential(nn.Linear(20, 20)), torch.randn(2, 20)
    mod, params = frontend.from_pytorch(module, x, freeze_params=freeze)
    expected = module(x)
    module[0].weight.data.zero_()
    assert list(params) == ([] if freeze else ["0.weight", "0.bias"])
    assert_close(tenloom.compile(mod)(input=x.numpy(), **params), expected)


class Sized(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.layer = nn.Embedding(5, 4), nn.Linear(8, 3)

    def forward(self, x, tokens):
        y = (x + self.table(tokens)).view(x.size(0) // 2, -1)
        for _ in range(x.size(1)):
            y = y * 2
        return self.layer(y)


@pytest.mark.parametrize("form", ["traced", "scripted", "saved"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_torchscript_with_input_infos(form, tmp_path):
    module, x, tokens = Sized().eval(), torch.randn(6, 4), torch.randint(5, (6,))
    script = (
        torch.jit.script(module) if form == "scripted" else torch.jit.trace(module, (x, tokens))
    )
    if form == "saved":
        script.save(script := tmp_path / "model.pt")
    infos = [("input.0", (6, 4)), ("ids", (6,) if form == "traced" else ((6,), "int64"))]
    mod, params = frontend.from_pytorch(script, infos, freeze_params=False)
    assert set(params) >= set(module.state_dict())
    feeds = {"input.0": x.numpy(), "ids": tokens.numpy(), **params}
    assert_close(tenloom.compile(mod)(**feeds), module(x, tokens))


def scripted(source):
    return torch.jit.CompilationUnit(source + "\n").f


def test_input_infos_describe_nested_inputs():
    script = scripted("def f(x: Tuple[Tensor, Tensor]):\n  return x[0] - x[1]")
    model = tenloom.compile(frontend.from_pytorch(script, [("x", ((2,), (1,)))])[0])
    assert model(x_1=[1], x_0=[5, 7]).tolist() == [4, 6]


def test_torchscript_keeps_a_branch_on_values():
    script = scripted(
        "def f(x):\n  if x.sum() > 0:\n    y = x * 2\n  else:\n    y = x - 1\n  return y"
    )
    model = tenloom.compile(frontend.from_pytorch(script, input_infos=[("x", [2])])[0])
    assert (model([1, 2]).tolist(), model([1, -2]).tolist()) == ([2, 4], [0, -3])


@pytest.mark.parametrize(
    "body",
    [
        "while x.sum() < 9:\n    x = x * 2",
        "y = torch.zeros(3)\n  z = y[1:]\n  y[:2].copy_(x)\n  for i in range(int(z[0])):"
        "\n    x = -x",
    ],
)
def test_torchscript_that_loops_on_values_is_refused(body):
    with pytest.raises(TenloomError, match="with a loop"):
        frontend.from_pytorch(scripted(f"def f(x):\n  {body}\n  return x"), torch.ones(2))


@pytest.mark.parametrize("infos", [[("x", (1, "n"))], [("x", ((1,), "real"))], [(1, 3)]])
def test_bad_input_infos(infos):
    with pytest.raises(TenloomError, match=r"does not describe|no dtype|must list names"):
        frontend.from_pytorch(nn.ReLU(), input_infos=infos)


def test_differences():
    def function(a, b):
        return a.diff(2, prepend=b[:, :1], append=b), (a > 0).diff(dim=0), a.diff(0, append=b)

    a, b = torch.randn(3, 4), torch.randint(9, (3, 2))
    model = tenloom.compile(frontend.from_pytorch(Calls(function), (a, b))[0])
    for actual, expected in zip(model(a.numpy(), b.numpy()), function(a, b), strict=True):
        assert_close(actual, expected)


def test_a_pt2_file_compiles_and_the_commands_read_it(tmp_path, capsys):
    from tenloom.tools.main import main

    module, x, path = nn.Linear(3, 2), torch.randn(4, 3), tmp_path / "model.pt2"
    sizes = ({0: torch.export.Dim("batch", max=9)},)
    torch.export.save(torch.export.export(module, (x,), dynamic_shapes=sizes), path)
    model = tenloom.compile(path)
    assert_close(model(x[:3].numpy()), module(x[:3]))
    with pytest.raises(TenloomError, match="other sizes"):
        model(np.ones((10, 3), "float32"))
    assert main(["compile", str(path), "--shape", "input=4,3", "-o", f"{tmp_path}/a.tlm"]) == 0
    assert_close(tenloom.load(tmp_path / "a.tlm")(x.numpy()), module(x))
    path.write_bytes(path.read_bytes()[:200])
    assert main(["run", str(path)]) == 1
    assert "as a PyTorch model" in capsys.readouterr().err


def test_relax_importers_follow_tvm():
    module, x = nn.Sequential(nn.Linear(3, 2), nn.ReLU()), torch.randn(4, 3)
    program = torch.export.export(module, (x,))
    mod = relax.frontend.torch.from_exported_program(program, keep_params_as_input=True)
    mod, params = relax.frontend.detach_params(mod)
    assert isinstance(mod["main"], relax.Function)
    (result,) = relax.VirtualMachine(relax.build(mod))["main"](x.numpy(), *params["main"])
    assert_close(result.numpy(), module(x))
    mod = relax.frontend.torch.from_fx(torch.fx.symbolic_trace(module), [((4, 3), "float32")])
    assert_close(tenloom.compile(mod)(x.numpy()), module(x))


@pytest.mark.parametrize("order", ["torch, tenloom", "tenloom, torch"])
def test_either_order_of_imports(order):
    first, second = order.split(", ")
    use = {
        "torch": "import torch; assert (torch.ones(64, 64) @ torch.ones(64)).sum() == 4096",
        "tenloom": "import tenloom; from tenloom import relay; x = relay.var('x', shape=(2,)); "
        "assert tenloom.compile(x + x)([1, 2]).sum() == 6",
    }
    code = "\n".join([use[first], use[second], use[first]])
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("name", "count"), [("pytorch.md", 4), ("state.md", 1)])
def test_the_examples_in_the_manual(name, count):
    page = (Path(__file__).parents[3] / "docs" / name).read_text(encoding="utf-8")
    blocks = re.findall(r"^```py\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    assert len(blocks) == count
    exec("".join(blocks), {"np": np, "tenloom": tenloom})
