import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tenloom.lowering.pipeline import all_steps
from tenloom.lowering.registry import own_passes
from tenloom.tools.opt.printed import compare_text

PASSES = Path(__file__).parents[2] / "lit/tools/Inputs/passes.py"
SCALARS = """func.func @main(%x: f32, %y: f32) -> f32 {
  %d = arith.subf %x, %y : f32
  %same = arith.subf %x, %y : f32
  %p = arith.mulf %d, %same : f32
  %r = arith.addf %p, %d : f32
  func.return %r : f32
}
"""


def test_every_pass_is_listed_with_a_description(command):
    rows = dict(re.findall(r"(?m)^([a-z-]+)  +(.+)$", command("tenloom-opt", "--list-passes").out))
    assert rows.keys() == own_passes().keys()
    assert {step.name for step in all_steps()} <= rows.keys()
    assert all(load().name == name for name, load in own_passes().items())


def test_ir_and_time_are_reported_for_each_pass_of_a_pipeline(command):
    flags = ["-p", "cse,lower-to-scf", "--print-ir-after-all", "--timing"]
    status, out, err = command("tenloom-opt", *flags, stdin=SCALARS)
    dumped = re.findall(r"IR after (\S+)", err)
    assert (status, out.count("subf"), dumped[0], dumped[-2]) == (0, 1, "cse", "affine-to-scf")
    assert re.findall(r"(?m)%  (\S+)$", err) == [*dumped, "total"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["-p", "lower-to-afine"], "did you mean 'lower-to-affine'?"),
        (["-p", "cse{"], "cannot read the pipeline"),
        (["-p", "cse{depth=1}"], "bad option for pass 'cse'"),
        (["-p", "lower-to-llvm", "--target", "rocm"], "rocm"),
        (["--disable-pass", "fuse-opz"], "did you mean 'fuse-ops'?"),
        (["-p", "func.fun(cse)"], "cannot nest passes under 'func.fun'"),
        (["-p", "func.func(cse"], "cannot read the pipeline"),
        (["--mlir-opt=executable=missing"], "cannot find 'missing'"),
        (["missing.mlir"], "cannot read 'missing.mlir'"),
        (["."], "cannot read '.'"),
        (["-o", "no/such/folder.mlir"], "cannot write 'no/such/folder.mlir'"),
        (["--load", "missing.py"], "cannot load 'missing.py'"),
    ],
)
def test_a_bad_command_line_gets_a_message(command, args, message):
    status, _, err = command("tenloom-opt", *args, stdin=SCALARS)
    assert status == 1 and message in err


def test_an_error_in_a_loaded_file_is_located(command):
    Path("rules.py").write_text("x = 1\ny = x + missing\n")
    err = command("tenloom-opt", "--load", "rules.py").err
    assert err.startswith("rules.py:2:9: error: NameError")


def test_a_failed_run_leaves_the_output_file_alone(command):
    Path("out.mlir").write_text("precious")
    assert command("tenloom-opt", "-o", "out.mlir", stdin="nonsense").status == 1
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [
        ("out.mlir", "precious")
    ]


def test_parts_keep_their_line_numbers_and_fail_alone(command):
    text = f"{SCALARS}// -----\n\nbad.op\n// -----\n{SCALARS}"
    status, out, err = command("tenloom-opt", "--split-input-file", stdin=text)
    assert (status, out.count("@main")) == (1, 2)
    assert err.startswith("<stdin>:10:1: error: unknown operation 'bad.op'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// expected-error {{boom}}\n" + SCALARS, 'expected error "boom" was not produced'),
        ("bad.op", "unexpected error: unknown operation"),
        ("// expected-error {{unknown operation}}\nbad.op", "unexpected error"),
        ("bad.op // expected-error {{another message}}", "was not produced"),
    ],
)
def test_verify_diagnostics_fails_unless_the_errors_are_as_written(command, text, message):
    status, _, err = command("tenloom-opt", "--verify-diagnostics", stdin=text)
    assert status == 1 and message in err


def test_a_pass_that_breaks_the_ir_is_named(command):
    err = command("tenloom-opt", "--load", PASSES, "-p", "sink-first-op", stdin=SCALARS).err
    assert "'%d' is used before it is defined" in err and "until pass 'sink-first-op'" in err


def test_ops_that_passes_build_point_into_the_input(command):
    program = "relay.func @main(%x: tensor<2xf32>) {\n%y = relay.exp(%x)\nrelay.return %y\n}"
    out = command("tenloom-opt", "-p", "lower-to-affine", "--print-debuginfo", stdin=program).out
    assert set(re.findall(r'loc\("(.*?)"', out)) == {"<stdin>"}


def test_a_crash_leaves_a_reproducer_that_crashes_again(command):
    flags = ["--load", PASSES, "-p", "cse,crash,dce", "--reproducer", "crash.mlir"]
    status, _, err = command("tenloom-opt", *flags, stdin=SCALARS)
    assert status == 1 and "Traceback" not in err
    assert re.match(r".*passes.py:\d+:9: error: pass 'crash' crashed: KeyError", err)
    reproducer = Path("crash.mlir").read_text()
    assert "-p crash,dce" in reproducer and reproducer.count("arith.subf") == 1
    again = command(*shlex.split(err.rpartition("run: ")[2]), "--reproducer", "again.mlir")
    assert again.err.split("\n")[0] == err.split("\n")[0]


@pytest.mark.parametrize("stage", ["", "lower-to-affine,", "lower-to-scf,"])
def test_check_results_names_the_first_wrong_pass(command, stage):
    flags = ["--load", PASSES, "-p", f"cse,{stage}swap-operands,dce", "-i", "x=3", "-i", "y=1"]
    status, _, err = command("tenloom-opt", "--check-results", *flags, stdin=SCALARS)
    assert status == 1
    assert "'swap-operands' changes the results of @main: result0 was 6.0, and is 2.0" in err
    assert re.search(r"(?s)before it:.*subf %x, %y.*after it:.*subf %y, %x", err)


def test_stock_xdsl_opt_knows_our_dialects_and_passes():
    program = "relay.func @main(%x: tensor<2xf32>) {\n%y = relay.add(%x, %x)\nrelay.return %y\n}"
    stock = [sys.executable, "-m", "xdsl.tools.xdsl_opt", "-p", "lower-to-scf"]
    result = subprocess.run(stock, input=program, capture_output=True, text=True)
    assert "arith.addf" in result.stdout, result.stderr


@pytest.mark.parametrize(
    ("args", "subtractions"),
    [
        (["--cse"], [1, 1]),
        (["-cse", "-split-input-file", "-O2"], [1, 1]),
        (["--pass-pipeline=builtin.module(cse, canonicalize)"], [1, 1]),
        (["-pass-pipeline=builtin.module(func.func(dce,cse))"], [1, 2]),
        (["--pass-pipeline", "builtin.module(builtin.module(func.func(cse)))"], [2, 1]),
        (["--pass-pipeline=any(any(cse))"], [1, 1]),
    ],
)
def test_passes_are_named_as_for_mlir_opt(command, args, subtractions):
    text = f"{SCALARS} builtin.module {{ {SCALARS} }}"
    status, out, _ = command("tenloom-opt", *args, stdin=text)
    assert status == 0
    assert [function.count("subf") for function in out.split("func.func")[1:]] == subtractions


def test_passes_given_as_flags_run_in_order_with_their_options(command):
    flags = ["--swap-operands", "-p", "cse", "--check-dialects=legal=func", "--load", PASSES]
    err = command("tenloom-opt", *flags, "--print-ir-after-all", stdin=SCALARS).err
    assert re.findall(r"IR after (\S+)", err) == ["swap-operands", "cse"]
    assert "cannot lower 'arith.subf'" in err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--canonicalise"], "did you mean --canonicalize?"),
        (["-split-input"], "did you mean --split-input-file?"),
        (["-t", "fortran"], "'fortran' is not one of"),
    ],
)
def test_an_unknown_flag_is_a_bad_command_line(command, capfd, args, message):
    with pytest.raises(SystemExit, match="2"):
        command("tenloom-opt", *args)
    assert message in capfd.readouterr().err


def test_a_target_of_xdsl_opt_prints_the_module(command):
    text = "llvm.func @same(%x: i32) -> i32 { llvm.return %x : i32 }"
    assert 'define i32 @"same"(i32' in command("tenloom-opt", "-t", "llvm", stdin=text).out
    status, _, err = command("tenloom-opt", "-t", "llvm", stdin=SCALARS)
    assert status == 1 and "cannot print the module as llvm" in err


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--parsing-diagnostics", "%0 = arith.constant 1 :", "type expected"),
        ("--verify-diagnostics", "// CHECK: x\nfunc.return", "Operation does not verify"),
        ("--verify-diagnostics", "// CHECK: x\n" + SCALARS.replace("%x, %y", "%r, %y"), "before"),
    ],
)
def test_errors_are_output_in_xdsls_convention(command, flag, text, message):
    status, out, _ = command("tenloom-opt", flag, stdin=text)
    assert status == 0 and message.lower() in out.lower()


def test_check_results_compares_what_is_printed_and_keeps_it_out_of_the_ir(command):
    text = SCALARS.replace("func.return %r : f32", "vector.print %r : f32 func.return %x : f32")
    flags = ["--check-results", "--load", PASSES, "-i", "x=3", "-i", "y=1"]
    status, out, _ = command("tenloom-opt", *flags, "--cse", stdin=text)
    assert status == 0 and out.startswith("builtin.module")
    status, out, err = command("tenloom-opt", *flags, "--swap-operands", stdin=text)
    assert (status, out) == (1, "")
    assert "@main: line 1 of what it prints was '6', and is '2'" in err


@pytest.mark.parametrize(
    ("old", "new", "agree"),
    [
        ("( 1.00001, nan )", "( 1, -nan )", True),
        ("base@ = 0x55aa rank = 1", "base@ = 0x7f01 rank = 1", True),
        ("1.001", "1", False),
        ("inf", "-inf", False),
        ("10000000001", "10000000002", False),
        ("1\n2", "1", False),
    ],
)
def test_printed_text_may_differ_only_in_rounding_and_addresses(old, new, agree):
    assert (compare_text(old, new) is None) == agree


def test_run_takes_passes(command):
    flags = ["-", "--load", PASSES, "-i", "x=3", "-i", "y=1"]
    assert (
        command(
            "tenloom", "run", *flags, "-p", "swap-operands,lower-to-scf", stdin=SCALARS
        ).out.split()[-1]
        == "2.0"
    )
