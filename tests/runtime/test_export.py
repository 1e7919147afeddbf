"""Libraries for C and C++, here and on an emulated CPU."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError
from tenloom.runtime import load_module
from tenloom.runtime.export.c_interface import identifier

CLIENT = Path(__file__).with_name("client.c")
EXPECTED = """\
0.5 24.5 3
4 3 4
unlucky
recursion is too deep: the stack would overflow
these sizes give an array a negative dimension
"""


def needs(*tools):
    missing = sys.platform != "linux" or not all(map(shutil.which, tools))
    return pytest.mark.skipif(missing, reason=f"needs Linux and {', '.join(tools)}")


pytestmark = needs("cc")


def run(command, folder):
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(kernels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    for name in ("net.so", "net.o", "other.o"):
        kernels.export_library(folder / name)
    shutil.copy(CLIENT, folder)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "cc -std=c99 -pedantic client.c ./net.so",
        "cc client.c net.o other.o -pthread -lm",
        pytest.param("c++ -x c++ client.c -x none ./net.so", marks=needs("c++")),
    ],
)
def test_a_program_without_python(folder, command):
    run(f"{command} -Wall -Werror -o client", folder)
    assert run("./client", folder) == EXPECTED


@needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
def test_a_program_for_aarch64(kernels_path, tmp_path):
    model = tenloom.compile(kernels_path, "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a72")
    model.export_library(tmp_path / "net.so")
    shutil.copy(CLIENT, tmp_path)
    run("aarch64-linux-gnu-gcc client.c ./net.so -o client", tmp_path)
    assert run("qemu-aarch64 -L /usr/aarch64-linux-gnu ./client", tmp_path) == EXPECTED


@needs("x86_64-linux-gnu-gcc", "qemu-x86_64")
def test_an_older_cpu_gets_an_error_and_no_illegal_instruction(kernels_path, tmp_path):
    model = tenloom.compile(kernels_path, "llvm -mtriple=x86_64-linux-gnu -mcpu=haswell")
    model.export_library(tmp_path / "net.o")
    (tmp_path / "old.c").write_text(
        '#include <stdio.h>\n#include "net.h"\nint main() { puts(net_main(0, 0, 0, 0, 0)); }'
    )
    run("x86_64-linux-gnu-gcc -static old.c net.o -pthread -lm -o old", tmp_path)
    assert run("qemu-x86_64 -cpu Nehalem ./old", tmp_path) == "this CPU lacks the feature avx\n"


@pytest.mark.parametrize("name", ["net.so", "net.o"])
def test_load_module(folder, check_main, name):
    model = load_module(folder / name)
    check_main(model, 100)
    assert model["iota"](3)[0].tolist() == [0, 1, 2]
    with pytest.raises(TenloomError, match="cannot be written again"):
        model.save(folder / "again.tlm")


def test_a_library_that_is_exported_again_is_loaded_again(tmp_path):
    for value in (1, 2):
        text = f'func.func @"a b"() -> i8 {{ %0 = arith.constant {value} : i8 return %0 : i8 }}'
        tenloom.compile(tenloom.parse(text)).export_library(tmp_path / "1 é.so")
        assert load_module(tmp_path / "1 é.so")() == np.int8(value)


def test_other_files_are_refused(folder, kernels, tmp_path):
    (tmp_path / "short.so").write_bytes((folder / "net.so").read_bytes()[:-2000])
    (tmp_path / "empty.so").touch()
    for path in (tmp_path / "short.so", tmp_path / "empty.so", shutil.which("cc"), "none"):
        with pytest.raises(TenloomError, match=r"truncated|not a library|cannot read"):
            load_module(path)
    with pytest.raises(TenloomError, match=r"end it in \.so"):
        kernels.export_library(tmp_path / "net.dll")
    with pytest.raises(TenloomError, match="cannot run 'no-such-cc'"):
        kernels.export_library(tmp_path / "net.so", cc="no-such-cc")
    assert not (tmp_path / "net.h").exists()


@needs("gcc", "g++")
def test_a_header_compiles_whatever_the_inputs_are_called(tmp_path):
    names = ["SIZE_MAX", "INT8_C", "nullptr", "not_eq", "static_cast", "typeof", "TENLOOM_net_H"]
    params = ", ".join(f"%{name}: float32" for name in names)
    tenloom.compile(tenloom.parse(f"def @main({params}) {{ 1f }}")).export_library(
        tmp_path / "net.SO"
    )
    assert run("g++ -x c++ -fsyntax-only net.h", tmp_path) == ""


def test_names_become_identifiers():
    names = ["input.1", "0", "class", "size_t", "tenloom_error", "a*/b", "x"]
    expected = ["input_1", "v0", "class_", "size_t_", "vtenloom_error", "a__b", "x_"]
    assert [identifier(name, {"x"}) for name in names] == expected
    assert identifier("tenloom") == "vtenloom"
