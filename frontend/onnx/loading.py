"""Reading a model's file and its tensors, with a message for each way that they can be bad."""

from __future__ import annotations

import copy
import math
import mmap
import stat
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import cast

import numpy as np
from google.protobuf.message import DecodeError, Message

from ...dialects.dtypes import DTYPES, canonical_dtype, is_sub_byte, itemsize
from ...runtime.errors import TenloomError
from ...runtime.files import check_size
from .protos import pb

_DTYPES = {row.onnx: name for name, row in DTYPES.items()}
_DATA_FIELDS = {
    "float32": "float_data",
    "float64": "double_data",
    "int64": "int64_data",
    "uint32": "uint64_data",
    "uint64": "uint64_data",
}
_LFS_HEADER = b"version https://git-lfs"
_UNREAD = ("doc_string", "metadata_props", "value_info")


def dtype_name(code: int) -> str:
    """NumPy's name for an ONNX element type."""
    if code not in _DTYPES:
        is_defined = code in pb.TensorProto.DataType.values()
        name = pb.TensorProto.DataType.Name(code).lower() if is_defined else code
        notes = [f"the supported types are {', '.join(DTYPES)}"]
        raise TenloomError(f"unsupported element type '{name}'", notes=notes)
    return canonical_dtype(_DTYPES[code])


def dtype_code(name: str) -> int:
    """The ONNX element type for NumPy's name."""
    return DTYPES[name].onnx


@dataclass(frozen=True)
class ModelFile:
    """A model, its name in messages, and the folder of its external data if it has one."""

    proto: pb.ModelProto
    name: str
    folder: Path | None = None

    @staticmethod
    def open(source: object) -> ModelFile:
        """The model that `source` is, or that is at the path `source`."""
        if isinstance(source, pb.ModelProto):
            model = ModelFile(source, "<onnx model>")
        elif isinstance(source, str | PathLike):
            model = ModelFile(_parse(Path(source)), str(source), Path(source).absolute().parent)
        else:
            raise TenloomError(
                f"expected an onnx.ModelProto or a path, but got a {type(source).__name__}"
            )
        if not model.proto.graph.output or not model.proto.opset_import:
            part = "no opset" if model.proto.graph.output else "no graph with outputs"
            raise TenloomError(f"'{model.name}' is truncated or is no ONNX model: it has {part}")
        if not _names_are_text(model.proto):
            raise TenloomError(f"'{model.name}' is damaged: a name in it is not valid UTF-8")
        return model

    def copy(self) -> ModelFile:
        """A copy that later changes to the caller's `ModelProto` do not reach."""
        return replace(self, proto=copy.deepcopy(self.proto))

    def array(self, tensor: pb.TensorProto) -> np.ndarray:
        """The elements of `tensor`, wherever they are stored."""
        dtype, shape = dtype_name(tensor.data_type), tuple(tensor.dims)
        if any(size < 0 for size in shape):
            raise TenloomError(f"tensor '{tensor.name}' has the negative shape {list(shape)}")
        try:
            if is_sub_byte(dtype):
                pairs = self._elements(tensor, "uint8", (math.prod(shape) + 1) // 2)
                array = split_bytes(pairs, 4)[: math.prod(shape)].view(dtype).reshape(shape)
            else:
                array = self._elements(tensor, dtype, math.prod(shape)).reshape(shape)
        except ValueError as error:
            raise TenloomError(f"the data of tensor '{tensor.name}' is damaged: {error}") from None
        return array.view(np.uint8) != 0 if dtype == "bool" else array

    def sparse_array(self, tensor: pb.SparseTensorProto) -> np.ndarray:
        """The dense form of a sparse tensor."""
        values, indices = self.array(tensor.values), self.array(tensor.indices)
        try:
            dense = np.zeros(tuple(tensor.dims), values.dtype)
            if indices.ndim == 1:
                dense.flat[indices] = values
            else:
                dense[tuple(indices.T)] = values
        except (IndexError, ValueError, MemoryError) as error:
            message = f"the sparse tensor '{tensor.values.name}' is damaged: {error}"
            raise TenloomError(message) from None
        return dense

    def _elements(self, tensor: pb.TensorProto, dtype: str, count: int) -> np.ndarray:
        if tensor.data_location == pb.TensorProto.EXTERNAL:
            return self._read_external(tensor, dtype, count)
        return _inline_elements(tensor, dtype).reshape(count)

    def _read_external(self, tensor: pb.TensorProto, dtype: str, count: int) -> np.ndarray:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        path = self._external_path(tensor.name, entries.get("location", ""))
        offset = int(entries.get("offset", 0))
        size = count * itemsize(dtype)
        if offset < 0 or int(entries.get("length", size)) != size:
            raise ValueError(f"its offset and length do not describe {size} bytes")
        subject = f"'{path}', the external data of tensor '{tensor.name}',"
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise TenloomError(f"{subject} is not a file")
            _reject_lfs_pointer(path)
            if status.st_size < offset + size:
                found = f"it has {status.st_size} bytes of the {offset + size} needed"
                raise TenloomError(f"{subject} is truncated: {found}")
            return np.fromfile(path, dtype, count, offset=offset)
        except FileNotFoundError:
            note = "copy it into the model's folder"
            raise TenloomError(f"{subject} is missing", notes=[note]) from None
        except OSError as error:
            raise TenloomError(f"{subject} cannot be read: {error.strerror}") from None

    def _external_path(self, tensor: str, location: str) -> Path:
        if self.folder is None:
            raise TenloomError(
                f"the external data of tensor '{tensor}', in '{location}', has not been loaded",
                notes=["give the model's path, or load it with onnx.load(path)"],
            )
        path = self.folder / location
        # A download cache links a model and its data to one other folder, which counts as theirs.
        homes = {self.folder.resolve(), Path(self.name).resolve().parent}
        is_plain = not Path(location).is_absolute() and ".." not in Path(location).parts
        if not is_plain or not any(path.resolve().is_relative_to(home) for home in homes):
            raise TenloomError(
                f"the external data of tensor '{tensor}' is at '{location}', "
                "which is outside the model's folder"
            )
        return path


def split_bytes(packed: np.ndarray, bits: int) -> np.ndarray:
    """The fields of `bits` in each byte, the lowest first, along the last axis."""
    fields = [packed >> shift & (2**bits - 1) for shift in range(0, 8, bits)]
    return np.stack(fields, -1).reshape(*packed.shape[:-1], len(fields) * packed.shape[-1])


def _inline_elements(tensor: pb.TensorProto, dtype: str) -> np.ndarray:
    if tensor.HasField("segment"):
        raise ValueError("it is one segment of a tensor")
    if tensor.HasField("raw_data"):
        return np.frombuffer(tensor.raw_data, dtype)
    if field := _DATA_FIELDS.get(dtype):
        stored = "uint64" if field == "uint64_data" else dtype
        return np.array(getattr(tensor, field), stored).astype(dtype, copy=False)
    # Each element of any other dtype is in the low bits of an int32.
    return np.array(tensor.int32_data, np.int32).astype(f"u{itemsize(dtype)}").view(dtype)


def _parse(path: Path) -> pb.ModelProto:
    try:
        _reject_lfs_pointer(path)
        check_size(path, size := path.stat().st_size, "save its weights as external data")
        if not size:
            return pb.ModelProto()
        with (
            path.open("rb") as file,
            mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as mapped,
            memoryview(mapped) as content,
        ):
            return pb.ModelProto.FromString(cast("bytes", content))
    except OSError as error:
        raise TenloomError(f"cannot read '{path}': {error.strerror}") from None
    except DecodeError:
        raise TenloomError(
            f"'{path}' is truncated or is no ONNX model: its {path.stat().st_size} bytes "
            "do not decode",
            notes=["if it was downloaded, download it again"],
        ) from None


def _names_are_text(message: Message) -> bool:
    """Protobuf gives bytes for a string that does not decode."""
    if isinstance(message, pb.TensorProto):  # Listing its fields would copy its data.
        return isinstance(message.name, str) and all(map(_names_are_text, message.external_data))
    for field, value in message.ListFields():
        if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE) and field.name not in _UNREAD:
            for item in [value] if isinstance(value, Message | str | bytes) else value:
                if not (_names_are_text(item) if isinstance(item, Message) else type(item) is str):
                    return False
    return True


def _reject_lfs_pointer(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(_LFS_HEADER)) == _LFS_HEADER:
            raise TenloomError(
                f"'{path}' is a Git LFS pointer, not the file that it stands for",
                notes=["fetch the file with: git lfs pull"],
            )
