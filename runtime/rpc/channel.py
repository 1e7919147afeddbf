"""The client's side of a connection: the handshake, then one request at a time."""

from __future__ import annotations

import socket
import struct
import threading
from collections import deque
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from typing import Any

from ..errors import TenloomError
from .limits import Limits
from .protocol import (
    HANDSHAKE_SECONDS,
    PROTOCOL_VERSION,
    key_bytes,
    payload_bytes,
    receive,
    send,
)


class Channel:
    """An authenticated connection. A `timeout` of 0 waits as long as the server lets a call run."""

    def __init__(self, host: str, port: int, key: str, timeout: float) -> None:
        secret = key_bytes(key)
        self.address = f"{host}:{port}"
        self.dropped: deque[int] = deque()
        """Released handles. The next request tells the server."""
        self._lock = threading.Lock()
        try:
            stream = socket.create_connection((host, port), HANDSHAKE_SECONDS)
        except (OSError, OverflowError, TypeError) as error:
            raise TenloomError(f"cannot connect to {self.address}: {error}") from None
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection = Connection(stream.detach())
        try:
            self.limits = self._shake_hands(secret)
        except BaseException:
            self.close()
            raise
        self._set_timeout(timeout or self.limits.call_seconds + HANDSHAKE_SECONDS)

    def _shake_hands(self, secret: bytes) -> Limits:
        self._set_timeout(HANDSHAKE_SECONDS)
        try:
            answer_challenge(self._connection, secret)
            deliver_challenge(self._connection, secret)
            greeting = receive(self._connection)
        except AuthenticationError:
            raise TenloomError(f"{self.address} does not accept this key") from None
        except (AssertionError, EOFError, OSError, ValueError):
            raise TenloomError(f"{self.address} is busy, or is not a tenloom server") from None
        if greeting.get("version") != PROTOCOL_VERSION:
            raise TenloomError(f"{self.address} runs another version of tenloom's protocol")
        return Limits(**greeting["limits"])

    def _set_timeout(self, seconds: float) -> None:
        """A `Connection` reads its descriptor directly, so the kernel has to keep the time."""
        interval = struct.pack("ll", int(seconds), int(seconds % 1 * 1e6))
        view = socket.socket(fileno=self._connection.fileno())
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            view.setsockopt(socket.SOL_SOCKET, option, interval)
        view.setblocking(True)
        view.detach()

    def close(self) -> None:
        self._connection.close()

    def request(self, command: str, **arguments: Any) -> Any:
        if payload_bytes(arguments) > self.limits.max_bytes:
            raise TenloomError(
                f"{self.address} takes at most {self.limits.max_bytes} bytes at once"
            )
        with self._lock:
            if self._connection.closed:
                raise TenloomError(f"the connection to {self.address} is closed")
            drop = [self.dropped.popleft() for _ in range(len(self.dropped))]
            reply = self._exchange({"command": command, "arguments": arguments, "drop": drop})
        if "error" in reply:
            raise TenloomError(f"on {self.address}: {reply['error']}", notes=reply["notes"])
        return reply["value"]

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            send(self._connection, request)
            return receive(self._connection)
        except BaseException as error:
            # The next bytes could belong to this request, so the connection is of no more use.
            self.close()
            if isinstance(error, BlockingIOError):
                raise TenloomError(f"{self.address} did not answer in time") from None
            if not isinstance(error, EOFError | OSError | ValueError):
                raise
            raise TenloomError(
                f"{self.address} ended the connection",
                notes=[
                    f"the code crashed or ran over {self.limits.call_seconds:g} s, or the "
                    f"connection was idle for {self.limits.idle_seconds:g} s; connect again"
                ],
            ) from None
