import codecs
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tenloom

PROGRAM = """// Adds a row to every row.
relay.func @main(%x: !relay.tensor<[n, 3], f32>, %b: tensor<3xf32>) {
  %y = relay.add(%x, %b)
  relay.return %y
}
"""
X = np.arange(6, dtype="float32").reshape(2, 3)
B = np.array([0.5, -1, 2], "float32")
PRINTED = "result0: float32[2, 3]\n[[0.5, 0.0, 4.0],\n [3.5, 3.0, 7.0]]\n"


@pytest.fixture
def run(command):
    Path("add.mlir").write_text(PROGRAM)
    np.save("x.npy", X)
    np.save("b.npy", B)
    return lambda *args: command("tenloom", "run", *args)


@pytest.mark.parametrize(
    "inputs",
    [
        ["-i", "x.npy", "-i", "b.npy"],
        ["-i", "b=b.npy", "-i", "x.npy"],
        ["-i", "named.npz"],
        ["-i", "unnamed.npz"],
        ["-i", "x.npy", "-i", "b=[0.5, -1, 2]"],
        ["-i", "x.npy", "-i", "b=[.5, -1., +2e0]"],
        ["-i", "x.npy", "-i", f"b=[0.5,{' ' * 300} -1, 2]"],
        ["-i", "fortran.npy", "-i", "big endian=é.npy"],
    ],
)
def test_ways_to_give_inputs(run, inputs):
    np.savez("named.npz", b=B, x=X)
    np.savez_compressed("unnamed.npz", X, B)
    np.save("fortran.npy", np.asfortranarray(X))
    np.save("big endian=é.npy", B.astype(">f4"))
    assert run("add.mlir", *inputs) == (0, PRINTED, "")


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + PROGRAM.replace("\n", "\r\n").encode(),
        PROGRAM.replace("\n", "\r").encode(),
        PROGRAM.replace("  ", "\t").rstrip().encode(),
        PROGRAM.replace("Adds", "加法").encode(),
        PROGRAM.replace("Adds", "加法").encode("gbk"),
        PROGRAM.encode("utf-16"),
    ],
    ids=["bom-crlf", "cr", "tabs-no-newline", "chinese", "gbk", "utf-16"],
)
def test_files_as_people_save_them(run, content):
    Path("mon modèle.mlir").write_bytes(content)
    assert run("mon modèle.mlir", "-i", "x.npy", "-i", "b.npy") == (0, PRINTED, "")


def test_random_inputs_follow_the_seed_and_the_sizes(run):
    first = run("add.mlir", "--size", "n=5")
    assert first.out.startswith("result0: float32[5, 3]")
    assert first == run("add.mlir", "--size", "n=5", "--seed", 0)
    assert first != run("add.mlir", "--size", "n=5", "--seed", 1)
    assert "taking n = 4" in run("add.mlir").err
    assert "random values stand in for b" in run("add.mlir", "-i", "x.npy").err


def test_large_results_are_summarised_unless_asked_for(run):
    assert "\nmin " in run("add.mlir", "--size", "n=400").out
    assert run("add.mlir", "--size", "n=400", "--full").out.count("\n") == 401


def test_results_are_saved(run):
    for name in ("y.npy", "y.npz"):
        run("add.mlir", "-i", "x.npy", "-i", "b.npy", "-o", name)
    np.testing.assert_array_equal(np.load("y.npy"), X + B, strict=True)
    with np.load("y.npz") as archive:
        np.testing.assert_array_equal(archive["result0"], X + B, strict=True)


def test_a_written_buffer_is_saved_under_any_name(run):
    store = "affine.store %x, %file[] : memref<f32>"
    Path("f.mlir").write_text(f"func.func @f(%x: f32, %file: memref<f32>) {{ {store} return }}")
    run("f.mlir", "-i", "x=-inf", "-o", "f.npz")
    with np.load("f.npz") as archive:
        assert archive["file"] == -np.inf


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["-i", "double.npy"], "astype('float32')"),
        (["-i", "b.npy"], "'x' must have shape (n, 3)"),
        (["-i", "z=x.npy"], "no input named 'z'"),
        (["-i", "x=x.npy", "-i", "x=x.npy"], "given twice"),
        (["-i", "x.npy", *["-i", "b.npy"] * 2], "3 inputs were given for 2"),
        (["-i", "missing.npy"], "cannot read 'missing.npy'"),
        (["-i", "cut.npy"], "not a whole .npy"),
        (["-i", "header.npy"], "not a whole .npy"),
        (["-i", "b=1,2,3"], "cannot read '1,2,3' as numbers"),
        (["-i", "x.npy", "--size", "n=3"], "gives n as 3, but an input has 2"),
        (["-i", "pickled.npy"], "not a whole .npy"),
        (["-i", "add.mlir"], "not a whole .npy"),
        (["--size", "m=3"], "no symbolic size named 'm'"),
        (["--size", "n=99999999999"], "cannot make a random 'x'"),
        (["--entry", "other"], "no function 'other'"),
        (["--shape", "x=2x4"], "'x'"),
    ],
)
def test_bad_inputs_get_a_message(run, args, message):
    np.save("double.npy", X.astype("float64"))
    np.save("pickled.npy", np.array([{}]))
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-4])
    Path("header.npy").write_bytes(Path("x.npy").read_bytes().replace(b"3)", b"3 "))
    status, out, err = run("add.mlir", *args)
    assert (status, out) == (1, "") and message in err


def test_a_binary_file_is_not_taken_for_text(run):
    assert "'x.npy' is not a text file" in run("x.npy").err


def test_a_saved_model_runs_without_the_compiler(run):
    tenloom.compile("add.mlir").save("add.tlm")
    code = (
        "import sys; from tenloom.tools.main import main;"
        "main(['run', 'add.tlm', '-i', 'x.npy', '-i', 'b.npy']);"
        "assert 'xdsl' not in sys.modules"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, PRINTED), result.stderr


def test_options_for_the_compiler_rebuild_a_saved_model(run):
    tenloom.compile("add.mlir").save("add.tlm")
    assert "missing.jsonl" in run("add.tlm", "--tuning-log", "missing.jsonl").err


def test_results_keep_the_names_that_a_model_gives_them(command):
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> '
        "g (float[3] x) => (float[3] minus, float[3] b) { minus = Neg(x) b = Relu(x) }"
    )
    model.graph.output[1].name = model.graph.node[1].output[0] = "head/out:0"
    onnx.save(model, "two.onnx")
    command("tenloom", "compile", "two.onnx", "-o", "two.tlm")
    Path("two.relay").write_text(str(tenloom.relay.frontend.from_onnx(model)[0]))
    for file in ("two.onnx", "two.tlm", "two.relay"):
        out = command("tenloom", "run", file, "-i", "x=[1, -2, 3]", "-o", "all.npz").out
        assert out.startswith("minus: float32[3]")
        saved = {name: array.tolist() for name, array in np.load("all.npz").items()}
        assert saved == {"minus": [-1, 2, -3], "head/out:0": [1, 0, 3]}


def test_names_must_match_the_results(command):
    program = 'def @main(%x: float32, output_tensor_names=["a", "b"]) { %x }'
    err = command("tenloom", "run", "-", stdin=program).err
    assert "error: 'output_tensor_names' must give one name to each result" in err
