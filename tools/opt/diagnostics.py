"""Testing errors: against `expected-error` comments as in MLIR, or as output as in xDSL."""

from __future__ import annotations

import re
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.utils.exceptions import DiagnosticException, ParseError

from ...dialects.text.parser import parse_unverified
from ...driver.sources import SourceFile
from ...runtime.errors import SourceLocation, TenloomError

_DIRECTIVE = re.compile(
    r"expected-(?P<kind>error|note)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-]\d+|above|below|unknown))? *\{\{(?P<text>.*)\}\}"
)


@dataclass(frozen=True)
class Expectation:
    """One `expected-error` or `expected-note` comment."""

    kind: str
    text: str
    pattern: re.Pattern[str]
    line: int | None
    """The line that the error must point at; None for an error with no location."""
    written_at: SourceLocation

    def is_met_by(self, error: TenloomError) -> bool:
        line = error.location.line if error.location else None
        messages = [error.message] if self.kind == "error" else error.notes
        return line == self.line and any(map(self.pattern.search, messages))


def mismatches(text: str, name: str, error: TenloomError | None) -> list[TenloomError]:
    """How the outcome of processing `text` differs from what its comments expect."""
    expected = _expectations(text, name)
    met = [item for item in expected if error is not None and item.is_met_by(error)]
    found = [
        TenloomError(f'expected {item.kind} "{item.text}" was not produced', item.written_at)
        for item in expected
        if item not in met
    ]
    if error is not None and not any(item.kind == "error" for item in met):
        found.insert(
            0, TenloomError(f"unexpected error: {error.message}", error.location, error.notes)
        )
    return found


def is_checked_as_output(text: str) -> bool:
    """Whether a test follows xDSL's convention, in which FileCheck reads the errors."""
    return not _DIRECTIVE.search(text) and bool(re.search(r"(?m)//\s*CHECK[\w{}-]*:", text))


def xdsl_diagnostic(error: TenloomError, source: SourceFile, ctx: Context) -> str:
    """`error` in the words of `xdsl-opt`, if xDSL finds a fault too."""
    cause = error.__cause__
    try:
        parse_unverified(source.text(), source.name, ctx).verify()
    except DiagnosticException as found:
        cause = found
    except Exception:  # The text does not parse, or is so wrong that xDSL's verifier crashes.
        pass
    if not isinstance(cause, ParseError | DiagnosticException):
        return f"{error}\n"
    return "\n".join([str(cause), *getattr(cause, "__notes__", ()), ""])


def _expectations(text: str, name: str) -> list[Expectation]:
    lines = text.split("\n")
    matches = {
        number: match for number, line in enumerate(lines, 1) if (match := _DIRECTIVE.search(line))
    }
    expectations: list[Expectation] = []
    for number, match in matches.items():
        written_at = SourceLocation(name, number, match.start() + 1, lines[number - 1])
        pattern = _pattern(match["text"], bool(match["regex"]), written_at)
        line = _designated_line(number, match["where"], set(matches))
        expectations.append(Expectation(match["kind"], match["text"], pattern, line, written_at))
    return expectations


def _designated_line(line: int, where: str | None, directive_lines: set[int]) -> int | None:
    if where == "unknown":
        return None
    if where in ("above", "below"):
        while line in directive_lines:
            line += 1 if where == "below" else -1
        return line
    return line + int(where or 0)


def _pattern(text: str, is_regex: bool, written_at: SourceLocation) -> re.Pattern[str]:
    """As in MLIR, only the parts of an `-re` directive within `{{ }}` are regular expressions."""
    parts = re.split(r"\{\{(.*?)\}\}", text) if is_regex else [text]
    pieces = [f"(?:{part})" if index % 2 else re.escape(part) for index, part in enumerate(parts)]
    try:
        return re.compile("".join(pieces))
    except re.error as error:
        raise TenloomError(f"invalid regular expression: {error}", written_at) from None
