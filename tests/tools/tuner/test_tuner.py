"""The tuner end to end, on kernels small enough that no test waits for a speed-up."""

import functools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, Future
from dataclasses import replace

import numpy as np
import pytest

import tenloom
from tenloom import relay, te, tir
from tenloom.passes.tuning.keys import Kernel
from tenloom.passes.tuning.log import read_log
from tenloom.tools.tuner import race
from tenloom.tools.tuner.session import is_clear_win
from tenloom.tools.tuner.trial import Outcome, Trial, Worker
from tenloom.tools.tuner.worker import _Runner, agrees, measure

LONG = 600
"""A budget that is never reached, as the small spaces here run out first."""


def column_sums(rows=48):
    x = te.placeholder((rows, 64), name="x")
    k = te.reduce_axis((0, rows), "k")
    return [x, te.compute((64,), lambda j: te.sum(x[k, j], k), name="sums")]


def two_widths(sch):
    j, k = sch.get_loops(sch.get_block("sums"))
    _, lanes = sch.split(j, [None, sch.sample_categorical([8, 16])])
    sch.reorder(k, lanes)
    sch.vectorize(lanes)


class Scripted(Executor):
    """Answers trials without running them."""

    def __init__(self, answer):
        self.answer, self.trials = answer, []

    def submit(self, fn, trial):
        self.trials.append(trial)
        future = Future()
        try:
            future.set_result(self.answer(trial))
        except RuntimeError as error:
            future.set_exception(error)
        return future


def ratio_of(ratio, default=lambda trial: 1e-3):
    def answer(trial):
        measured = ratio(trial) if trial.trace else 1.0
        return Outcome("measured", default(trial) * measured, (measured,) * trial.turns)

    return answer


def statuses(log):
    return [record.status for record in read_log(log)]


def test_real_trials_are_checked_timed_and_logged(tmp_path):
    log = tmp_path / "log.jsonl"
    result = tenloom.tune(column_sums(), LONG, log, space=two_widths)
    records = [record for record in read_log(log) if record.status == "measured"]
    assert sorted(record.picks.get("sample 0", 0) for record in records) == [0, 1]
    assert all(record.seconds > 0 and "schedule.vectorize" in record.trace for record in records)
    assert result.speedup >= 1


def test_a_kept_schedule_is_used_and_gives_the_same_result(tmp_path):
    log = tmp_path / "log.jsonl"
    faster_at_8 = Scripted(ratio_of(lambda trial: 0.5 if "8]" in trial.trace else 0.9))
    result = tenloom.tune(column_sums(), LONG, log, space=two_widths, executor=faster_at_8)
    assert result.speedup == pytest.approx(2)
    func, x = (
        te.create_prim_func(column_sums()),
        np.arange(48 * 64, dtype="float32").reshape(48, 64),
    )
    for model in (tenloom.compile(func, tuning_log=log), tenloom.build(func, tuning_log=log)):
        model(x, sums := np.empty(64, "float32"))
        np.testing.assert_array_equal(sums, x.sum(0))
        assert "<8 x float>" in model.get_source()
    assert "<8 x float>" not in tenloom.build(func).get_source()


def test_a_lead_that_does_not_repeat_is_not_kept(tmp_path):
    log = tmp_path / "log.jsonl"
    lucky = Scripted(ratio_of(lambda trial: 0.5 if trial.turns < 5 else 1.0))
    assert tenloom.tune(column_sums(), LONG, log, space=two_widths, executor=lucky).speedup == 1
    assert statuses(log) == ["measured", "rejected"] * 2


def test_a_lead_must_exceed_the_noise():
    assert is_clear_win([0.90, 0.91, 0.89] * 4, 1.0)
    assert not is_clear_win([0.7, 0.95, 1.2] * 4, 1.0)
    assert not is_clear_win([0.995] * 12, 1.0)


def test_a_later_run_resumes(tmp_path):
    log = tmp_path / "log.jsonl"
    tenloom.tune(
        column_sums(), LONG, log, space=two_widths, executor=Scripted(ratio_of(lambda _: 0.8))
    )
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:2]) + '{"version": 1, "ker')
    again = Scripted(ratio_of(lambda _: 1.1))
    with pytest.warns(UserWarning, match=r"log.jsonl:3:1: .*cut short"):
        result = tenloom.tune(column_sums(), LONG, log, space=two_widths, executor=again)
    assert sum(trial.trace is not None for trial in again.trials) == 1
    assert statuses(log) == ["measured", "kept", "measured"]
    assert result.speedup == pytest.approx(1.25)


def test_a_lost_trial_is_recorded_and_skipped(tmp_path):
    def answer(trial):
        if trial.trace is None:
            return Outcome("measured", 1e-3, (1.0,))
        raise RuntimeError("the worker died")

    log = tmp_path / "log.jsonl"
    tenloom.tune(column_sums(), LONG, log, space=two_widths, executor=Scripted(answer))
    assert statuses(log) == ["crashed"] * 2


def test_time_follows_each_kernels_share(tmp_path, monkeypatch):
    module = tenloom.IRModule(
        {name: te.create_prim_func(column_sums(n)) for name, n in (("a", 48), ("b", 50))}
    )
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def answer(trial):
        clock[0] += 1
        return Outcome("measured", 4.0 if "48x64" in trial.kernel else 1.0, (1.0,) * trial.turns)

    def many_widths(sch):
        sch.split(
            sch.get_loops(sch.get_block("sums"))[0], [None, sch.sample_categorical(range(1, 60))]
        )

    result = tenloom.tune(
        module, 22, tmp_path / "log.jsonl", space=many_widths, executor=Scripted(answer)
    )
    assert [kernel.trials for kernel in result.kernels] == [16, 4]


def test_the_default_space_offers_different_schedules(tmp_path, monkeypatch):
    a, b = te.placeholder((24, 32), name="a"), te.placeholder((32, 64), name="b")
    k = te.reduce_axis((0, 32), "k")
    c = te.compute((24, 64), lambda i, j: te.sum(a[i, k] * b[k, j], k), name="c")
    executor = Scripted(ratio_of(lambda _: 1.0))
    monkeypatch.setattr(time, "monotonic", lambda: len(executor.trials))
    tenloom.tune([a, b, c], 7, tmp_path / "log.jsonl", executor=executor)
    assert len({trial.trace for trial in executor.trials}) == 7


def test_a_crash_or_a_hang_costs_one_trial():
    forever = """tir.func @main(%A: memref<i32>) {
      scf.while () : () -> () {
        %x = tir.load %A[] : memref<i32>
        %limit = arith.constant 5 : i32
        %small = arith.cmpi slt, %x, %limit : i32
        scf.condition(%small)
      } do {
        scf.yield
      }
    }"""
    trial = Trial(forever, (), {}, "llvm", 1, None, 1, 1.0)
    assert Worker().run(trial).status == "timed out"
    worker = Worker()
    threading.Timer(0.2, os.kill, (worker._process.pid, signal.SIGSEGV)).start()
    outcome = worker.run(replace(trial, time_limit=LONG))
    assert (outcome.status, outcome.message) == ("crashed", signal.strsignal(signal.SIGSEGV))


def test_results_are_compared():
    exact = np.array([1000, np.nan, -np.inf], "float32")
    assert agrees(exact + np.float32(0.01), exact)
    assert not agrees(exact + 1, exact)
    assert not agrees(np.array([2**40 + 1]), np.array([2**40]))


def test_a_kernel_is_known_whatever_its_names():
    x = te.placeholder((48, 64), name="renamed")
    k = te.reduce_axis((0, 48), "k")
    renamed = te.create_prim_func([x, te.compute((64,), lambda j: te.sum(x[k, j], k), name="sums")])
    keys = [
        Kernel.of(func.op).key
        for func in (renamed, *map(te.create_prim_func, (column_sums(), column_sums(50))))
    ]
    assert keys[0] == keys[1] != keys[2]


def test_samples_outside_a_search():
    sch = tir.Schedule(te.create_prim_func(column_sums()))
    j, k = sch.get_loops(sch.get_block("sums"))
    assert sch.sample_perfect_tile(j, 3) == [2, 2, 16]
    assert sch.sample_perfect_tile(k, 2, decision=[16, 3]) == [16, 3]
    assert sch.sample_categorical([1, 2, 4], [0.2, 0.5, 0.3]) == 2
    with pytest.raises(tir.ScheduleError, match="not 2 factors of 48"):
        sch.sample_perfect_tile(k, 2, decision=[5, 10])


def test_a_symbolic_size_needs_a_value(tmp_path):
    with pytest.raises(tenloom.TenloomError, match="needs a value for the size 'n'"):
        tenloom.tune(
            column_sums(te.var("n")), LONG, tmp_path / "log.jsonl", executor=Scripted(None)
        )


def command(*args, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "tenloom", *map(str, args)],
        text=True,
        # A test run in the background ignores interrupts, and a child would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )


def wait_for_a_record(log, process):
    while not (log.exists() and log.read_text().endswith("\n")):
        assert process.poll() is None
        time.sleep(0.1)


def test_an_interrupted_command_keeps_its_trials(tmp_path):
    program, log = tmp_path / "model.relay", tmp_path / "log.jsonl"
    program.write_text(
        "def @main(%x: Tensor[(n, 64), float32], %w: Tensor[(64, 64), float32]) {nn.dense(%x, %w) }"
    )
    with command(
        "tune", program, "--budget", LONG, "--log", log, "--size", "n=9", stderr=subprocess.PIPE
    ) as process:
        wait_for_a_record(log, process)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert json.loads(log.read_text().splitlines()[0])["status"] == "measured"


def test_timing_on_a_server(tmp_path):
    log = tmp_path / "log.jsonl"
    with command("serve", "--port", 0, "--key", "secret", stdout=subprocess.PIPE) as server:
        try:
            port = int(server.stdout.readline().rpartition(":")[2])
            tenloom.tune(
                column_sums(), LONG, log, space=two_widths, remote=("127.0.0.1", port, "secret")
            )
        finally:
            server.terminate()
    assert statuses(log).count("measured") == 2


def test_a_cluster_that_loses_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    log = tmp_path / "log.jsonl"

    def six_widths(sch):
        sch.split(
            sch.get_loops(sch.get_block("sums"))[0], [None, sch.sample_categorical(range(2, 8))]
        )

    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **options
    ) as cluster:
        victim = next(iter(cluster.workers.values())).pid
        finished, killed_after = threading.Event(), []

        def kill_one():
            while not finished.wait(0.02):
                if log.exists() and log.read_text():
                    os.kill(victim, signal.SIGKILL)
                    killed_after.append(log.read_text().count("\n"))
                    return

        threading.Thread(target=kill_one).start()
        try:
            tenloom.tune(
                column_sums(), LONG, log, space=six_widths, scheduler=cluster.scheduler_address
            )
        finally:
            finished.set()
    assert statuses(log).count("measured") == 6
    assert killed_after[0] < 6


def test_a_kernel_is_timed_on_weights_as_cold_as_its_program_leaves_them(tmp_path):
    weights = [relay.const(np.full((32, 32), n, "float32")) for n in (2, 3, 4)]
    chain = functools.reduce(relay.matmul, weights, relay.var("x", shape=(8, 32)))
    executor = Scripted(ratio_of(lambda trial: 1.0))
    tenloom.tune(chain, 1, tmp_path / "log.jsonl", executor=executor)
    trial, calls = executor.trials[0], []
    assert measure(trial).status == "measured"
    arrays = [np.ones((32, 32), "float32") for _ in range(3)]
    _Runner(lambda *args: calls.append(tuple(map(id, args))), arrays, []).timer(trial)()
    assert [len(set(column)) for column in zip(*calls, strict=True)] == [1, 3, 1]


def test_options_that_change_nothing_do_not_end_the_search(tmp_path):
    def space(sch):
        for _ in range(12):
            sch.sample_categorical(range(8))
        j, _ = sch.get_loops(sch.get_block("sums"))
        sch.split(j, [None, sch.sample_categorical([2, 4, 8, 16])])

    executor = Scripted(ratio_of(lambda trial: 1.5))
    tenloom.tune(column_sums(), LONG, tmp_path / "log.jsonl", space=space, executor=executor)
    assert len({trial.trace for trial in executor.trials if trial.trace}) == 4


@pytest.mark.parametrize(("busy_races", "speedup"), [(2, 2), (100, 1)])
def test_a_race_on_a_busy_machine_is_run_again(tmp_path, busy_races, speedup):
    slowed = iter([3e-3] * busy_races)
    answer = ratio_of(lambda _: 0.5, lambda trial: next(slowed, 1e-3) if trial.turns > 5 else 1e-3)
    log = tmp_path / "log.jsonl"
    result = tenloom.tune(column_sums(), LONG, log, space=two_widths, executor=Scripted(answer))
    assert result.speedup == pytest.approx(speedup)
    assert [each.message for each in read_log(log)[1:3]] == ["the machine was busy"] * 2


@pytest.mark.parametrize(("ratio", "is_kept"), [(0.8, True), (1.1, False)])
def test_schedules_stay_only_if_the_whole_model_wins(tmp_path, monkeypatch, ratio, is_kept):
    x, log = relay.var("x", shape=("n", 64)), tmp_path / "log.jsonl"
    model = relay.Function([x], relay.Tuple([relay.exp(x), relay.tanh(x)]))
    timed, really_race = [], race.race
    monkeypatch.setattr(race, "_TURNS", 2)
    monkeypatch.setattr(race, "race", lambda *args: timed.extend(really_race(*args)) or [ratio] * 9)

    def space(sch):
        sch.vectorize(sch.split(sch.get_loops(sch.get_blocks()[-1])[-1], [None, 2])[1])

    executor = Scripted(ratio_of(lambda _: 0.5))
    result = tenloom.tune(model, LONG, log, sizes={"n": 3}, space=space, executor=executor)
    assert len(timed) == 2 and min(timed) > 0
    assert (result.speedup, result.model_speedup) == (2 if is_kept else 1, 1 / ratio)
    assert ("<2 x float>" in tenloom.compile(model, tuning_log=log).get_source()) == is_kept
