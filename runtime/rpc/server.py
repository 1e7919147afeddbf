"""Accepting connections. The listening process runs no client's code, so no client can end it."""

from __future__ import annotations

import json
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from ..errors import TenloomError
from .limits import Limits
from .protocol import key_bytes
from .session import run_session

LOOPBACK = "127.0.0.1"


def serve(
    host: str, port: int, key: str, limits: Limits, on_listening: Callable[[int], None]
) -> None:
    """Serve until interrupted or terminated. This forks, so the process must have one thread."""
    secret = key_bytes(key)
    if not host:
        raise TenloomError("the host is empty", notes=["use 0.0.0.0 to listen on every interface"])
    if not all(0 < limit < 1 << 62 for limit in asdict(limits).values()):
        raise TenloomError("every limit of a server must be positive")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="tenloom-serve-") as root:
        try:
            listener = _Listener((host, port), secret, Path(root), limits)
        except (OSError, OverflowError) as error:
            raise TenloomError(f"cannot listen on {host}:{port}: {error}") from None
        with listener:
            on_listening(listener.socket.getsockname()[1])
            listener.serve_forever(poll_interval=0.2)


class _Listener(socketserver.ForkingTCPServer):
    allow_reuse_address = True
    request_queue_size = 64

    def __init__(self, address: tuple[str, int], key: bytes, root: Path, limits: Limits) -> None:
        self.key, self.root, self.limits = key, root, limits
        self.max_children = limits.connections + 1
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, socketserver.BaseRequestHandler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self.service_actions()
        return len(self.active_children or ()) < self.limits.connections

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Runs in the child."""
        self.socket.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = Connection(os.dup(request.fileno()))
        run_session(connection, self.key, self.root / str(os.getpid()), self.limits)

    def service_actions(self) -> None:
        """Reap children, and remove their folders, which one that crashed could not do."""
        super().service_actions()
        for folder in self.root.iterdir():
            if int(folder.name) not in (self.active_children or ()):
                shutil.rmtree(folder, ignore_errors=True)

    def server_close(self) -> None:
        for child in self.active_children or ():
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        super().server_close()


class Server:
    """A server in a background process, until `terminate` or the end of a `with` block.

    Port 0 picks a free port. Other keywords are the fields of `Limits`.
    """

    def __init__(self, host: str = LOOPBACK, port: int = 0, key: str = "", **limits: Any) -> None:
        key_bytes(key)
        # The key goes through a pipe, since other users can read a command line.
        settings = json.dumps([host, port, key, asdict(Limits(**limits))])
        self._process = subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import _serve_for_parent as run; run()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            text=True,
        )
        assert self._process.stdin is not None and self._process.stdout is not None
        print(settings, file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline().strip()
        if not reply.isdigit():
            self.terminate()
            raise TenloomError(reply or "the server did not start")
        self.host, self.port = host, int(reply)

    def terminate(self) -> None:
        """End the server and its connections."""
        with self._process:
            self._process.terminate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.terminate()


def _serve_for_parent() -> None:
    """Take the settings from standard input, and answer with the port or an error."""
    host, port, key, limits = json.loads(sys.stdin.readline())
    parent = os.getppid()

    def leave_if_orphaned(*_: object) -> None:
        if os.getppid() != parent:
            raise KeyboardInterrupt

    def announce(bound_port: int) -> None:
        print(bound_port, flush=True)
        # Nobody reads the pipe any more, so what kernels print must go elsewhere.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    signal.signal(signal.SIGALRM, leave_if_orphaned)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)
    try:
        serve(host, port, key, Limits(**limits), announce)
    except TenloomError as error:
        # The parent ends this process as soon as it has the message.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        print(error.message, flush=True)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
