"""The small names that a TVM program starts with."""

import importlib
import shutil
from pathlib import Path

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, relax, relay, te
from tenloom.contrib import cc, utils
from tenloom.contrib.download import download_testdata
from tenloom.frontend.absent import ABSENT
from tenloom.target import Target


def doubling(size=8):
    a = te.placeholder((size,), name="a")
    b = te.compute((size,), lambda i: a[i] * 2, name="b")
    return te.create_schedule(b.op), [a, b]


def assert_doubles(model):
    x, out = np.arange(8, dtype="float32"), np.zeros(8, "float32")
    model(x, out)
    tenloom.testing.assert_allclose(out, x * 2)


def test_the_innermost_target_is_the_default():
    with Target("cuda", host="llvm") as gpu, Target("llvm -mcpu=generic --num-cores=4"):
        assert tenloom.build(*doubling()).target == "llvm -mcpu=generic"
        assert gpu.kind.name == "cuda"
    assert Target.current() is None
    assert Target({"kind": "cuda", "arch": "sm_90"}) == tenloom.target.cuda(arch="sm_90")
    assert Target("llvm -num-cores 4") == "llvm"
    arm = "llvm -mtriple=aarch64-linux-gnu"
    assert Target({"kind": "cuda", "host": arm}) == Target("cuda", arm) != Target("cuda")
    with pytest.raises(tenloom.TVMError, match="unknown target 'metal'"):
        Target("metal")


def test_a_whole_float_is_a_size():
    assert_doubles(tenloom.build(*doubling(16 / 2)))
    with pytest.raises(TenloomError, match=r"not 7\.5"):
        doubling(15 / 2)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_saved_model_is_linked_and_loaded():
    temp = utils.tempdir()
    model = tenloom.build(*doubling())
    model.save(temp.relpath("twice.o"))
    cc.create_shared(temp.relpath("twice.so"), [temp.relpath("twice.o")])
    model.export_library(temp / "twice.tar")
    assert temp.listdir() == ["twice.o", "twice.so", "twice.tar"]
    for name in ("twice.so", "twice.tar"):
        loaded = tenloom.runtime.load_module(temp / name)
        assert isinstance(loaded, tenloom.runtime.Module)
        assert_doubles(loaded)
    temp.remove()
    assert not Path(temp.temp_dir).exists()


def test_allclose_does_not_broadcast():
    with pytest.raises(AssertionError, match="shape"):
        tenloom.testing.assert_allclose(np.ones(3), 1)


def test_a_capsule_shares_memory_once():
    source = tenloom.nd.array(np.zeros(3, "float32"))
    capsule = source.to_dlpack()
    shared = tenloom.nd.from_dlpack(capsule)
    source.copyfrom(np.ones(3))
    assert shared.numpy().tolist() == [1, 1, 1]
    with pytest.raises(TenloomError, match="used already"):
        tenloom.nd.from_dlpack(capsule)


def test_a_global_var_of_either_language():
    names = [tenloom.ir.GlobalVar("f"), relay.GlobalVar("f"), relax.GlobalVar("f")]
    assert all(isinstance(it, tenloom.ir.GlobalVar) and it == names[0] for it in names)
    assert not isinstance(relay.var("f"), tenloom.ir.GlobalVar)


def test_an_absent_method_or_construct_gives_our_way():
    sch = tenloom.tir.Schedule(te.create_prim_func(doubling()[1]))
    with pytest.raises(TenloomError, match="use transform_block_layout"):
        sch.reorder_block_iter_var("b", [0])
    assert not hasattr(sch, "spilt")
    with pytest.raises(TenloomError, match=r"(?s):2:\d+: error: .*left out.*T\.thread_binding"):
        tenloom.script.from_source("@T.prim_func\ndef f(): T.launch_thread('threadIdx.x', 4)")


@pytest.mark.parametrize("module", [it for it in ABSENT if it.islower()])
def test_an_absent_name_gives_our_way(module):
    for names, advice in ABSENT[module].items():
        for name in names.split():
            assert not hasattr(importlib.import_module(module), name)
            with pytest.raises(TenloomError, match="left out on purpose") as caught:
                getattr(importlib.import_module(module), name)
            assert caught.value.notes == [advice]
            with pytest.raises(ImportError, match="left out on purpose"):
                exec(f"from {module} import {name}")


@pytest.mark.parametrize("module", ["arith", "contrib.nvcc", "tir.tensor_intrin.cuda"])
def test_importing_an_absent_module_gives_our_way(module):
    with pytest.raises(ImportError, match="left out on purpose"):
        importlib.import_module(f"tenloom.{module}")


def test_a_download_is_kept(tmp_path):
    (source := tmp_path / "labels.txt").write_text("cat")
    path = download_testdata(source.as_uri(), "labels.txt", module="data")
    source.unlink()
    assert Path(download_testdata(source.as_uri(), "labels.txt", module="data")) == Path(path)
    assert Path(path).read_text() == "cat"
    with pytest.raises(TenloomError, match="cannot download"):
        download_testdata(source.as_uri(), "other.txt")
