"""Forks, files, containers and other platforms."""

import os
import re
import subprocess
import sys
import threading

import numpy as np
import pytest
from llvmlite import binding

import tenloom
from tenloom.lowering.cpu.backend import CPU
from tenloom.passes.target import Target
from tenloom.runtime import host, threads
from tenloom.runtime.files import atomic_write, read_text
from tenloom.runtime.function import Function

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("held", ["LLVM", "a first call"])
def test_a_child_is_not_left_with_another_threads_lock(saved_kernels, check_main, held):
    lock = binding.ffi.lib._lock if held == "LLVM" else vars(Function)["_native"].lock
    taken, forked = threading.Event(), threading.Event()

    def hold():
        with lock:
            taken.set()
            forked.wait(0.2)

    model, thread = tenloom.load(saved_kernels), threading.Thread(target=hold)
    thread.start()
    taken.wait()
    if not (child := os.fork()):
        threading.Timer(60, os._exit, [2]).start()
        try:
            check_main(model)
            os._exit(0)
        finally:
            os._exit(1)
    forked.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


@linux_only
def test_a_file_has_no_name_until_it_is_whole(tmp_path):
    with atomic_write(tmp_path / "model.tlm") as file:
        file.write(b"whole")
        assert not list(tmp_path.iterdir())
    assert [it.read_bytes() for it in tmp_path.iterdir()] == [b"whole"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "text").write_text("é\nb\n", encoding, newline="\r\n")
    assert read_text(tmp_path / "text") == "é\nb\n"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/not/mounted", {"cpu.max": "50000 100000"}, 1),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "20", "cpu/a/cpu.cfs_period_us": "10"}, 2),
        ("3:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "10"}, 256),
    ],
)
def test_quotas_of_control_groups(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert threads._container_quota(tmp_path) == expected


@pytest.mark.parametrize(
    ("triple", "cpu"), [("aarch64-linux-gnu", "neoverse-n1"), ("arm64-apple-darwin", "apple-m1")]
)
def test_an_arm_cpu_has_features_that_llvm_does_not_report(monkeypatch, triple, cpu):
    needed = Target.parse(f"llvm -mtriple={triple} -mcpu={cpu}").features
    monkeypatch.setattr(host, "host_triple", lambda: triple)
    monkeypatch.setattr(binding, "get_host_cpu_features", lambda: {"crc": True, "lse": True})
    monkeypatch.setattr(host.Path, "read_text", lambda *_, **__: "Features : fp asimdhp asimddp")
    assert host.host_features.__wrapped__() == needed


def test_rounding_needs_no_function_that_only_glibc_has():
    text = "def @main(%x: Tensor[(4), float32]) { round(%x) }"
    model = tenloom.compile(tenloom.parse(text), "llvm -mcpu=generic")
    assert "roundeven" not in model.get_source("asm")
    assert model(np.array([0.5, 1.5, 2.5, -3.5], "float32")).tolist() == [0, 2, 2, -4]


@pytest.mark.parametrize(("system", "register"), [("apple-darwin", "di"), ("linux-gnu", "xmm0")])
def test_a_float16_is_taken_from_where_it_is_passed(system, register):
    target = Target.parse(f"llvm -mtriple=x86_64-{system}")
    text = 'def @main(%x: float16) { cast(%x, dtype="float32") }'
    caller = tenloom.compile(tenloom.parse(text), target).get_source("asm")
    assert re.search(rf"{register}\n\s*callq\s+_*extendhfsf2", caller)
    callee = CPU.support(target).listing("asm").partition("extendhfsf2:")[2]
    assert re.search(r"%[er]?(di|xmm0)", callee)[1] == register


def test_windows_is_told_what_to_do():
    code = "import sys, tenloom; sys.platform = 'win32'; import tenloom.__main__"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 1 and re.fullmatch(r"error: .* under WSL\.\n", done.stderr)
