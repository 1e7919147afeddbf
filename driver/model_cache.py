"""Whole compiled models on disk, so that compiling the same ONNX file again is only a load.

A hit imports neither xDSL nor ONNX.
"""

from __future__ import annotations

import hashlib
import mmap
from collections.abc import Callable
from functools import cache
from pathlib import Path

from ..dialects.plugins import is_extended
from ..passes.manager.context import PassContext
from ..passes.target import Target
from ..runtime.errors import TenloomError
from ..runtime.files import MAX_FILE_BYTES
from ..runtime.model import Model
from ..runtime.program import Source
from ..runtime.shapes import Shapes
from .cache import fetch_model, store_model
from .identity import version_of

_EXTERNAL_DATA = b"\x0a\x08location\x12"
"""How protobuf encodes a pointer to another file, whose content the key would not cover."""


def cached_model(
    path: str,
    target: Target,
    shapes: Shapes | None,
    compile_model: Callable[[], Model],
    state: object = False,
) -> Model:
    """The stored model for the ONNX file at `path`, or else `compile_model()`, which is stored."""
    modified = _modified(path)
    if (key := model_key(path, target, shapes, state)) is None:
        return compile_model()
    if (model := fetch_model(key)) is None:
        model = compile_model()
        # A subclass compiles as it is called, and has no one program to store.
        if type(model) is Model and _modified(path) == modified:
            store_model(key, model)
        return model
    context = PassContext.current()

    @cache
    def recompiled() -> Model:
        """The cache holds no IR, so saving a model or showing its code must compile it."""
        with context:
            if model_key(path, target, shapes, state) != key:
                raise TenloomError(f"'{path}' has changed since the model was compiled")
            return compile_model()

    def source() -> Source:
        get_source = recompiled().source
        assert get_source is not None
        return get_source()

    model.source = source
    model.listing = lambda language: recompiled().get_source(language)
    return model


def _modified(path: str) -> int | None:
    try:
        return Path(path).stat().st_ctime_ns
    except OSError:
        return None


def model_key(
    path: str, target: Target, shapes: Shapes | None, state: object = False
) -> str | None:
    """All that the model depends on; None if that includes other files or a user's code."""
    try:
        with (
            Path(path).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if is_extended() or len(content) > MAX_FILE_BYTES or content.find(_EXTERNAL_DATA) >= 0:
                return None
            digest = hashlib.sha256(content).hexdigest()
        context = PassContext.current()
        log = hashlib.sha256(Path(context.tuning_log).read_bytes() if context.tuning_log else b"")
    except (OSError, ValueError):
        return None
    options = target.to_json(), shapes, state, context, log.hexdigest()
    return repr((digest, *options, version_of("onnx")))
