"""The tuning log: JSON Lines, one finished trial on each."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from ...runtime.errors import SourceLocation, TenloomError
from ...runtime.files import UTF16_MARKS, atomic_write, decode_text, read_text

VERSION = 1

Status: TypeAlias = Literal[
    "measured", "kept", "rejected", "crashed", "timed out", "wrong", "failed"
]

_FIELDS: dict[str, Any] = {
    "kernel": str,
    "target": str,
    "name": str,
    "status": str,
    "threads": int,
    "picks": dict,
    "trace": str,
    "seconds": int | float | None,
    "ratio": int | float | None,
    "message": str,
}
_SHOWN_COLUMNS = 100


@dataclass(frozen=True)
class Record:
    """One trial. Only a `kept` one, which won a second and longer race, is used when compiling."""

    kernel: str
    target: str
    name: str
    status: Status
    threads: int
    picks: dict[str, int]
    trace: str
    seconds: float | None = None
    ratio: float | None = None
    """Its time over that of the default schedule, measured in turns with it."""
    message: str = ""
    location: SourceLocation | None = field(default=None, compare=False)


def read_log(path: str | PathLike[str]) -> list[Record]:
    """The records in a log. A last line that was cut short is skipped with a warning."""
    records: list[Record] = []
    lines = read_text(path).split("\n")
    for number, line in enumerate(lines, 1):
        location = SourceLocation(str(path), number, 1, line[:_SHOWN_COLUMNS])
        if number == len(lines) and _is_torn(line):
            warnings.warn(f"{location}: skipping a last line that was cut short", stacklevel=2)
        elif line.strip():
            records.append(_parse(line, location))
    return records


def append_record(path: str | PathLike[str], record: Record) -> None:
    """Add a record in one write, and see it onto the disk. It replaces a torn last line."""
    fields = asdict(replace(record, location=None))
    line = json.dumps({"version": VERSION, **{name: fields[name] for name in _FIELDS}}) + "\n"
    try:
        _save_as_utf8(path)
        with Path(path).open("a+b") as file:
            end = file.seek(0, os.SEEK_END)
            file.seek(max(end - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.seek(0)
                tail = file.read().rpartition(b"\n")[2]
                if _is_torn(decode_text(tail)):
                    file.truncate(end - len(tail))
                else:
                    line = "\n" + line
            file.write(line.encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise TenloomError(f"cannot write '{path}': {error.strerror}") from None


def _save_as_utf8(path: str | PathLike[str]) -> None:
    with Path(path).open("a+b") as file:
        file.seek(0)
        if file.read(2) in UTF16_MARKS:
            with atomic_write(path) as converted:
                converted.write(read_text(path).encode())


def winners(records: Iterable[Record], target: str) -> dict[str, Record]:
    """The record to use for each kernel: the last that was kept on this target.

    One without a trace stands for the default schedule.
    """
    last = {it.kernel: it for it in records if it.status == "kept" and it.target == target}
    return {kernel: record for kernel, record in last.items() if record.trace}


def _is_torn(line: str) -> bool:
    """Whether `line` is the start of a record and no more. Other text is not ours to drop."""
    opening = '{"version": '
    if not line or not opening.startswith(line[: len(opening)]):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def _parse(line: str, location: SourceLocation) -> Record:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        raise TenloomError("this line of the tuning log is not JSON", location) from None
    version = fields.get("version") if isinstance(fields, dict) else None
    if type(version) is not int or version < 1:
        raise TenloomError("this line is not a tuning record: it has no version", location)
    if version > VERSION:
        note = f"this release reads versions up to {VERSION}: upgrade tenloom"
        raise TenloomError(f"this tuning record has version {version}", location, [note])
    for name, kind in _FIELDS.items():
        if name not in fields or not isinstance(fields[name], kind):
            raise TenloomError(f"the field '{name}' is missing or has the wrong type", location)
    if fields["status"] not in get_args(Status):
        raise TenloomError(f"'{fields['status'][:40]}' is not the status of a trial", location)
    if not all(type(pick) is int and pick >= 0 for pick in fields["picks"].values()):
        raise TenloomError("each of 'picks' must be a whole number", location)
    is_measured = fields["status"] in ("measured", "kept") or fields["ratio"] is not None
    if is_measured and not 0 < (fields["ratio"] or 0) < 1e9:
        raise TenloomError("a trial that was measured needs a positive 'ratio'", location)
    return Record(**{name: fields[name] for name in _FIELDS}, location=location)
