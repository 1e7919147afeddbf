"""Remote runs, on loopback."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError, nd, rpc

HOST, KEY = "127.0.0.1", "a key for the tests"
MISBEHAVING = """
func.func @crash(%m: memref<1xi8>, %far: index) {
  %zero = arith.constant 0 : i8
  memref.store %zero, %m[%far] : memref<1xi8>
  return
}
func.func @hang() {
  cf.br ^again
^again:
  cf.br ^again
}
"""


@pytest.fixture(scope="module")
def server():
    with rpc.Server(key=KEY, max_bytes=1 << 20) as server:
        yield server


@pytest.fixture
def remote(server):
    with rpc.connect(HOST, server.port, KEY) as remote:
        yield remote


@pytest.fixture(scope="module")
def misbehaving(tmp_path_factory):
    path = tmp_path_factory.mktemp("rpc") / "misbehaving.tlm"
    tenloom.compile(tenloom.parse(MISBEHAVING)).save(path)
    return path


def loaded(remote, path):
    remote.upload(path)
    return remote.load_module(path.name)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_calls_with_local_and_remote_arrays(remote, saved_kernels, check_main):
    model = loaded(remote, saved_kernels)
    check_main(model)
    check_main(model, 0)
    x, local = nd.array(np.int32([1, 2]), remote.cpu()), np.int32([5, 0, 5])[::2]
    total = nd.empty(2, "int32", remote.cpu()).copyfrom([10, 20])
    model["accumulate"](x, total)
    model["accumulate"](total=local, x=total)
    assert (total.numpy().tolist(), local.tolist()) == ([11, 22], [16, 27])
    times = model.time_evaluator("accumulate", remote.cpu(), number=2, repeat=3)(x, total)
    assert len(times.results) == 3 and total.numpy().tolist() == [18, 36]
    assert model["swap"](([True, False], 2.5))[0] == 2.5


def test_errors_leave_the_connection_usable(remote, saved_kernels, kernels, check_main):
    model = loaded(remote, saved_kernels)
    array = nd.array(np.int32([-1]), remote.cpu())
    with pytest.raises(TenloomError, match="must not be"):
        model["accumulate"](array, np.int32([0]))
    with pytest.raises(TenloomError, match="'x' must have dtype float32"):
        model(array, 0)
    with pytest.raises(TenloomError, match="read-only"):
        kernels["accumulate"]([1], array)
    remote.upload(b"nonsense", "bad.tlm")
    with pytest.raises(TenloomError, match=r"'bad\.tlm' is not a library"):
        remote.load_module("bad.tlm")
    check_main(model)


def test_uploads_stay_in_the_connections_folder(server, remote, saved_kernels):
    for name in ("../escape", "/absolute", "a/b", "..", ""):
        with pytest.raises(TenloomError, match="not a plain file name"):
            remote.upload(b"data", name)
    remote.upload(saved_kernels)
    other = rpc.connect(HOST, server.port, KEY)
    with other, pytest.raises(TenloomError, match="has not been uploaded"):
        other.load_module(saved_kernels.name)


def test_sizes_are_limited(remote):
    with pytest.raises(TenloomError, match="takes at most"):
        remote.upload(bytes(2 << 20), "large")
    remote.upload(bytes(600_000), "first")
    with pytest.raises(TenloomError, match="files may take"):
        remote.upload(bytes(600_000), "second")
    for _ in range(3):
        nd.empty(600_000, "int8", remote.cpu())
    with pytest.raises(TenloomError, match="arrays may take"):
        [nd.empty(600_000, "int8", remote.cpu()) for _ in range(2)]


def test_a_key_is_required(server):
    with pytest.raises(TenloomError, match="does not accept this key"):
        rpc.connect(HOST, server.port, "another")
    for attempt in (lambda: rpc.connect(HOST, server.port), rpc.Server):
        with pytest.raises(TenloomError, match="a key is required"):
            attempt()
    with pytest.raises(TenloomError, match="cannot listen"):
        rpc.Server(port=server.port, key=KEY)


def test_the_key_is_not_sent(server):
    seen = bytearray()

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(4096):
                seen.extend(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def relay(listener):
        with listener.accept()[0] as near, socket.create_connection((HOST, server.port)) as far:
            back = threading.Thread(target=pump, args=(far, near))
            back.start()
            pump(near, far)
            back.join()

    with socket.create_server((HOST, 0)) as listener:
        thread = threading.Thread(target=relay, args=(listener,))
        thread.start()
        with rpc.connect(HOST, listener.getsockname()[1], KEY) as remote:
            remote.upload(b"the payload", "file")
        thread.join()
    assert b"the payload" in seen and KEY.encode() not in seen


def test_the_server_outlives_crashes_and_other_protocols(server, remote, misbehaving):
    with socket.create_connection((HOST, server.port)) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
    with rpc.connect(HOST, server.port, KEY) as doomed:
        with pytest.raises(TenloomError, match="ended the connection"):
            loaded(doomed, misbehaving)["crash"](np.zeros(1, "int8"), 2**62)
        with pytest.raises(TenloomError, match="is closed"):
            doomed.upload(b"", "file")
    assert nd.array([1], remote.cpu()).numpy() == 1


def test_the_call_of_a_client_that_has_gone_ends(misbehaving):
    def is_free():
        with suppress(TenloomError):
            rpc.connect(HOST, server.port, KEY).close()
            return True
        return False

    with rpc.Server(key=KEY, connections=1) as server:
        with pytest.raises(TenloomError, match="did not answer in time"):
            loaded(rpc.connect(HOST, server.port, KEY, session_timeout=0.5), misbehaving)["hang"]()
        eventually(is_free)


def test_the_command_limits_time_and_cleans_up(misbehaving, tmp_path):
    options = ["--port", "0", "--call-seconds", "3", "--idle-seconds", "3"]
    command = [sys.executable, "-m", "tenloom", "serve", *options]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            key = process.stdout.readline().split()[-1]
            host, port = process.stdout.readline().split()[-1].split(":")
            assert host == HOST
            idle, busy = (rpc.connect(host, int(port), key) for _ in range(2))
            with pytest.raises(TenloomError, match="ran over 3 s"):
                loaded(busy, misbehaving)["hang"]()
            eventually(lambda: not list(tmp_path.glob("*/*")))
            with pytest.raises(TenloomError, match="ended the connection"):
                idle.upload(b"", "file")
        finally:
            process.terminate()
    assert process.returncode == 0 and not list(tmp_path.iterdir())
