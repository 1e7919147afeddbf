"""The server's side of one connection. It runs in a process of its own."""

from __future__ import annotations

import itertools
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import TenloomError
from ..files import atomic_write
from ..loading import load_module
from ..manifest import raw_bytes
from ..model import Model
from .limits import Limits
from .protocol import HANDSHAKE_SECONDS, PROTOCOL_VERSION, receive, send

_MAX_FILES = 1024
_COMMANDS = ("upload", "load", "hold", "read", "write", "call", "time")


def run_session(connection: Connection, key: bytes, folder: Path, limits: Limits) -> None:
    """Serve a client until it leaves or breaks the protocol."""
    # The default action ends the process, which works even inside native code that hangs.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    allow = partial(signal.setitimer, signal.ITIMER_REAL)
    with suppress(AuthenticationError, AssertionError, EOFError, OSError, ValueError, MemoryError):
        allow(HANDSHAKE_SECONDS)
        deliver_challenge(connection, key)
        answer_challenge(connection, key)
        threading.Thread(target=_exit_with_client, args=[connection], daemon=True).start()
        folder.mkdir()
        session = _Session(folder, limits)
        send(connection, {"version": PROTOCOL_VERSION, "limits": asdict(limits)})
        while True:
            allow(limits.idle_seconds)
            request = receive(connection, limits.max_bytes)
            allow(limits.call_seconds)
            send(connection, session.answer(request))


def _exit_with_client(connection: Connection) -> None:
    """End the process once the client has gone, even in the middle of a call."""
    with suppress(OSError), socket.socket(fileno=os.dup(connection.fileno())) as stream:
        while stream.recv(1, socket.MSG_PEEK):
            time.sleep(0.2)
    os._exit(0)


class _Session:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self.folder = folder
        self.limits = limits
        self.files: dict[str, int] = {}
        self.arrays: dict[int, np.ndarray] = {}
        self.models: dict[int, Model] = {}
        self.handles = itertools.count()
        self.commands = {name: getattr(self, name) for name in _COMMANDS}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            for handle in request["drop"]:
                self.arrays.pop(handle, None)
            return {"value": self.commands[request["command"]](**request["arguments"])}
        except TenloomError as error:
            message = error.message.replace(f"{self.folder}/", "")
            return {"error": message, "notes": error.notes}
        except (LookupError, TypeError, ValueError, AttributeError, MemoryError) as error:
            return {"error": f"cannot serve this request: {error!r}", "notes": []}

    def _path(self, name: str) -> Path:
        if Path(name).name != name or name in ("", "..") or "\0" in name:
            raise TenloomError(f"'{name}' is not a plain file name")
        return self.folder / name

    def _require_room(self, what: str, size: int) -> None:
        if size > self.limits.max_bytes:
            raise TenloomError(f"a connection's {what} may take {self.limits.max_bytes} bytes")

    def upload(self, name: str, data: np.ndarray) -> None:
        files = self.files | {name: data.nbytes}
        self._require_room("files", sum(files.values()))
        if len(files) > _MAX_FILES:
            raise TenloomError(f"a connection may upload {_MAX_FILES} files")
        with atomic_write(self._path(name)) as file:
            file.write(raw_bytes(data))
        self.files = files

    def load(self, name: str) -> dict[str, Any]:
        if name not in self.files:
            raise TenloomError(f"'{name}' has not been uploaded on this connection")
        handle, model = next(self.handles), load_module(self._path(name))
        self.models[handle] = model
        # Names are values here, since a key could be mistaken for a part of the protocol.
        entries = [(entry, model[entry].signature.to_json()) for entry in model.entries]
        return {"handle": handle, "entries": entries, "bound": list(model.bound_params.items())}

    def hold(self, data: np.ndarray) -> int:
        self._require_room("arrays", sum(array.nbytes for array in (data, *self.arrays.values())))
        self.arrays[handle := next(self.handles)] = data
        return handle

    def read(self, handle: int) -> np.ndarray:
        return self.arrays[handle]

    def write(self, handle: int, data: np.ndarray) -> None:
        self.arrays[handle][...] = data

    def _bind(self, model: int, entry: str, values: list[Any]) -> tuple[Any, list[np.ndarray]]:
        """The function and its arguments. Each value is an array, or the handle of one."""
        function = self.models[model][entry]
        if len(values) != len(function.signature.arguments):
            raise TenloomError(f"'{entry}' takes {len(function.signature.arguments)} arrays")
        arrays = [self.arrays[value] if isinstance(value, int) else value for value in values]
        return function, arrays

    def call(self, model: int, entry: str, values: list[Any], wanted: list[int]) -> dict[str, Any]:
        function, arrays = self._bind(model, entry, values)
        returned = function.call_flat(arrays)
        return {"returned": returned, "written": [values[position] for position in wanted]}

    def time(self, model: int, entry: str, values: list[Any], options: list[Any]) -> list[float]:
        function, arrays = self._bind(model, entry, values)
        return list(function.time_flat(arrays, *options).results)
