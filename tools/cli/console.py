"""What every command does at its edges: errors, exit status and output files."""

from __future__ import annotations

import os
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable

from ...runtime.errors import Remark, TenloomError
from ...runtime.files import atomic_write


def report(error: TenloomError) -> None:
    """Print an error in the form that compilers use."""
    sys.stdout.flush()
    print(error if error.location else f"error: {error}", file=sys.stderr)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(message if isinstance(message, Remark) else f"warning: {message}", file=sys.stderr)


def exit_status(command: Callable[[], int | None]) -> int:
    """Run `command`, turning whatever it raises into a message and a status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = command() or 0
        sys.stdout.flush()
        return status
    except TenloomError as error:
        report(error)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python must not flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        print("error: out of memory", file=sys.stderr)
    except OSError as error:
        subject = f"'{error.filename}': " if error.filename else ""
        print(f"error: {subject}{error.strerror or error}", file=sys.stderr)
    except Exception as error:
        log = save_crash_file("".join(traceback.format_exception(error)), ".log")
        print(f"internal error: {type(error).__name__}: {error}", file=sys.stderr)
        for note in getattr(error, "__notes__", ()):
            print(f"note: {note}", file=sys.stderr)
        print(f"note: this is a fault in tenloom; the details are in {log}", file=sys.stderr)
        return 2
    return 1


def save_crash_file(text: str, suffix: str) -> str:
    """Write `text` to a new file in the temporary folder, and return its path."""
    descriptor, path = tempfile.mkstemp(suffix, "tenloom-crash-")
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(text)
    return path


def write_output(path: str | None, content: str | bytes) -> None:
    """Write to standard output if `path` is None or `-`; else replace the file in one step."""
    data = content.encode() if isinstance(content, str) else content
    if path is None or path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    else:
        with atomic_write(path) as file:
            file.write(data)
