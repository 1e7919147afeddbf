"""Saved models."""

import json
import mmap
import random
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError
from tenloom.runtime.archive import read_archive
from tenloom.runtime.host import host_triple


def sealed(data):
    """`data` with the checksum that the documentation describes."""
    body = data[:-8]
    blocks = (zlib.crc32(body[i : i + 2**20]) for i in range(0, len(body), 2**20))
    return body + b"%08x" % zlib.crc32(b"".join(crc.to_bytes(4, "little") for crc in blocks))


def test_round_trip(saved_kernels, check_main, tmp_path):
    model = tenloom.load(saved_kernels)
    check_main(model)
    model.save(tmp_path / "again é.tlm")
    assert (tmp_path / "again é.tlm").read_bytes() == saved_kernels.read_bytes()


def test_the_container_is_standard(saved_kernels):
    with zipfile.ZipFile(saved_kernels) as archive:
        assert archive.testzip() is None
        manifest = json.loads(archive.read("manifest.json"))
    (member,) = manifest["entries"]["main"]["weights"]
    with np.load(saved_kernels) as arrays:
        assert arrays[member].tolist() == [1, 2, 3]
    assert sealed(saved_kernels.read_bytes()) == saved_kernels.read_bytes()


def test_weights_are_mapped_and_aligned(saved_kernels):
    (weight,) = tenloom.load(saved_kernels).program.entries["main"].weights
    assert isinstance(weight.base.base.obj, mmap.mmap)
    assert weight.ctypes.data % 64 == 0


def test_a_model_outlives_the_replacement_of_its_file(kernels, check_main, tmp_path):
    kernels.save(path := tmp_path / "model.tlm")
    model = tenloom.load(path)
    tenloom.compile(tenloom.parse("func.func @main() { return }")).save(path)
    check_main(model)


def test_every_damage_is_an_error(saved_kernels, tmp_path):
    data, path, rng = saved_kernels.read_bytes(), tmp_path / "bad.tlm", random.Random(0)
    places = [*range(8), *rng.sample(range(len(data)), 60), *range(len(data) - 45, len(data))]
    for place in places:
        flipped = data[:place] + bytes([data[place] ^ 1 << rng.randrange(8)]) + data[place + 1 :]
        for damaged in (data[:place], flipped, data + data[place:][:3]):
            path.write_bytes(damaged)
            with pytest.raises(TenloomError, match=r"bad\.tlm"):
                tenloom.load(path)


def test_nonsense_under_a_right_checksum_is_an_error(saved_kernels, tmp_path):
    data, path, rng = saved_kernels.read_bytes(), tmp_path / "bad.tlm", random.Random(0)
    directory, refused = data.index(b"PK\x01\x02"), 0
    for _ in range(300):
        damaged = bytearray(data)
        damaged[rng.randrange(directory, len(data))] = rng.randrange(256)
        path.write_bytes(sealed(damaged))
        try:
            read_archive(path)
        except TenloomError:
            refused += 1
    assert refused > 50


def test_a_newer_format_says_so(saved_kernels, tmp_path):
    data = saved_kernels.read_bytes()
    (tmp_path / "new.tlm").write_bytes(sealed(data[:-10] + b"2" + data[-9:]))
    with pytest.raises(TenloomError, match=r"has format 2.*\n.*upgrade"):
        tenloom.load(tmp_path / "new.tlm")


def test_a_missing_feature_is_an_error(kernels, tmp_path):
    tenloom.Model(replace(kernels.program, features=("avx1024",))).save(tmp_path / "m.tlm")
    with pytest.raises(TenloomError, match="this machine lacks: avx1024"):
        tenloom.load(tmp_path / "m.tlm")


def test_a_model_for_another_cpu_is_refused_and_can_be_rebuilt(kernels_path, check_main, tmp_path):
    other = "aarch64" if host_triple().startswith("x86") else "x86_64"
    foreign = tenloom.compile(kernels_path, f"llvm -mtriple={other}-linux-gnu")
    foreign.save(path := tmp_path / "foreign.tlm")
    for attempt in (lambda: check_main(foreign), lambda: tenloom.load(path)):
        with pytest.raises(TenloomError, match=f"compiled for {other}-linux-gnu"):
            attempt()
    check_main(tenloom.compile(path))


def test_a_failed_write_leaves_the_old_file(kernels, tmp_path):
    (path := tmp_path / "model.tlm").write_text("old")
    with pytest.raises(AttributeError):
        tenloom.Model(kernels.program, object).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(TenloomError, match="cannot write"):
        kernels.save(tmp_path / "missing" / "model.tlm")
    with pytest.raises(TenloomError, match="cannot read"):
        tenloom.load(tmp_path)


@pytest.mark.skipif(not host_triple().startswith("x86_64-unknown-linux"), reason="x86-64 code")
def test_a_file_of_format_1_still_runs(check_main):
    check_main(tenloom.load(Path(__file__).with_name("format_1.tlm")))
