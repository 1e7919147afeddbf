"""Reading tuning logs: the stored sample, files as people save them, and damage."""

import json
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tenloom
from tenloom.passes.manager.context import PassContext
from tenloom.passes.tuning.apply_log import ApplyTuningLog
from tenloom.passes.tuning.log import append_record, read_log

SAMPLES = Path(__file__).parent / "samples"
LOG = SAMPLES / "version_1.jsonl"
TARGET = "llvm -mtriple=x86_64-unknown-linux-gnu -mcpu=haswell"


def tuned_text(log, target=TARGET):
    module = tenloom.parse((SAMPLES / "version_1.mlir").read_text())
    with PassContext(tuning_log=log):
        ApplyTuningLog(target).apply(None, module.op)
    return module.mlir()


def test_a_version_1_log_opens_and_applies():
    assert [record.status for record in read_log(LOG)] == ["measured", "kept", "measured"]
    assert "to 8 vectorized" in tuned_text(LOG)


def test_another_cpus_records_are_not_applied():
    with pytest.warns(UserWarning, match="was tuned for x86_64.*haswell"):
        assert "vectorized" not in tuned_text(
            LOG, "llvm -mtriple=aarch64-linux-gnu -mcpu=cortex-a72"
        )


def test_a_trace_that_is_refused_leaves_the_kernel_alone(tmp_path):
    (log := tmp_path / "log.jsonl").write_text(LOG.read_text().replace('\\"sums\\"', '\\"gone\\"'))
    with pytest.warns(UserWarning, match=r"log.jsonl:2:1: .*no block is called 'gone'"):
        assert "vectorized" not in tuned_text(log)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_an_editor_saves_it(tmp_path, encoding):
    log = tmp_path / "réglage final.jsonl"
    log.write_bytes(LOG.read_text().replace("\n", "\r\n\r\n").rstrip().encode(encoding))
    records = read_log(LOG)
    append_record(log, records[0])
    assert read_log(log) == [*records, records[0]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("my notes", "not JSON"),
        ("[]", "has no version"),
        ('{"version": 2}', "has version 2"),
        ('{"version": 1}', "the field 'kernel' is missing"),
        (
            '{"version": 1, "kernel": "", "target": "", "name": "", "status": "rejected", '
            '"threads": 1, "picks": {}, "trace": "", "seconds": 1, "ratio": 0, "message": ""}',
            "needs a positive 'ratio'",
        ),
    ],
)
def test_a_bad_line_is_located(tmp_path, line, message):
    (log := tmp_path / "log.jsonl").write_text(LOG.read_text() + line)
    with pytest.raises(tenloom.TenloomError, match=f"log.jsonl:4:1: error: .*{message}"):
        read_log(log)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@st.composite
def damaged(draw):
    record = json.loads(LOG.read_text().splitlines()[1])
    if draw(st.booleans()):
        record[draw(st.sampled_from(sorted(record)))] = draw(values)
    text = json.dumps(record).encode() + b"\n"
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(st.binary(max_size=3)) + text[start + draw(st.integers(0, 6)) :]


def check_damage(tmp_path, content):
    (log := tmp_path / "log.jsonl").write_bytes(content)
    with warnings.catch_warnings(action="ignore"):
        try:
            assert "tir.func" in tuned_text(log)
        except tenloom.TenloomError as error:
            assert error.location is not None


FUZZ = {"deadline": None, "derandomize": True, "suppress_health_check": list(HealthCheck)}


@settings(max_examples=150, **FUZZ)
@given(content=damaged())
def test_damage_gives_a_located_error_or_nothing(tmp_path, content):
    check_damage(tmp_path, content)


@pytest.mark.slow
@settings(max_examples=60_000, **FUZZ)
@given(content=damaged())
def test_damage_at_length(tmp_path, content):
    check_damage(tmp_path, content)
