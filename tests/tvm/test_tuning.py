"""The tuner under the names of TVM's three."""

from dataclasses import replace

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, auto_scheduler, autotvm, te
from tenloom import meta_schedule as ms
from tenloom.passes.tuning.log import append_record, read_log
from tenloom.testing import assert_allclose


@auto_scheduler.register_workload
def column_sums(rows):
    x, k = te.placeholder((rows, 32), name="x"), te.reduce_axis((0, rows), "k")
    return [x, te.compute((32,), lambda j: te.sum(x[k, j], k), name="sums")]


def assert_sums(model):
    x, out = np.random.default_rng(0).random((16, 32), "float32"), np.zeros(32, "float32")
    model(x, out)
    assert_allclose(out, x.sum(0), rtol=1e-5)


@autotvm.template("tests/column_sums")
def template(rows):
    x, sums = column_sums(rows)
    s, cfg = te.create_schedule(sums.op), autotvm.get_config()
    cfg.define_split("j", sums.op.axis[0], num_outputs=2, filter=lambda it: it.size[-1] >= 8)
    outer, inner = cfg["j"].apply(s, sums, sums.op.axis[0])
    cfg.define_reorder("order", axes := [outer, inner, *sums.op.reduce_axis], "all")
    cfg["order"].apply(s, sums, axes)
    cfg.define_knob("lanes", [False, True])
    if cfg["lanes"].val:
        s[sums].vectorize(inner)
    return s, [x, sums]


def test_a_template_takes_the_quickest_of_its_trials(tmp_path):
    task = autotvm.task.create("tests/column_sums", args=(16,), target="llvm")
    assert len(task.config_space) == 3 * 6 * 2
    log = tmp_path / "log"
    autotvm.tuner.RandomTuner(task).tune(3, callbacks=[autotvm.callback.log_to_file(log)])
    records = read_log(log)
    assert len({each.trace for each in records}) in (2, 3)
    best = min(records, key=lambda each: each.ratio)
    append_record(log, replace(best, picks={}, trace="another space's", ratio=1e-6))
    with autotvm.apply_history_best(log):
        s, tensors = template(16)
    assert s.trace(tensors).mlir() == best.trace
    assert_sums(tenloom.build(s, tensors))


def test_a_search_task_goes_on_from_its_log(tmp_path):
    task = auto_scheduler.SearchTask(func="column_sums", args=(16,), target="llvm")
    log = tmp_path / "log"
    options = auto_scheduler.TuningOptions(1, measure_callbacks=[auto_scheduler.RecordToFile(log)])
    task.tune(options)
    task.tune(options)
    assert len({each.trace for each in read_log(log)}) == 2
    assert "sch.vectorize" in task.print_best(log)
    assert_sums(tenloom.build(*task.apply_best(log)))


def test_tune_tir_searches_a_space_and_applies_what_was_kept(tmp_path):
    def space(sch):
        j, _ = sch.get_loops(sch.get_block("sums", "main"))
        sch.split(j, sch.sample_perfect_tile(j, 2))

    kernel, target = te.create_prim_func(column_sums(16)), "llvm --num-cores=1"
    space = ms.space_generator.ScheduleFn(space)
    database = ms.tune_tir(kernel, target, tmp_path / "work", 2, space=space)
    record = read_log(database.log)[0]
    append_record(database.log, replace(record, status="kept"))
    sch = ms.tir_integration.compile_tir(database, kernel, target)
    assert sch.trace.mlir() == record.trace
    assert_sums(tenloom.build(sch.mod))


def test_mistakes(tmp_path):
    with pytest.raises(TenloomError, match="no template is called"):
        autotvm.task.create("none", (), "llvm")
    with pytest.raises(TenloomError, match="belongs in a function"):
        autotvm.get_config()
    with pytest.raises(TenloomError, match="positive integer"):
        ms.tune_tir(te.create_prim_func(column_sums(4)), "llvm", tmp_path, 0)
