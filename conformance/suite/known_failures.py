"""Lists of the cases that a backend is known to fail."""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from conformance.suite.cases import CORPUS
from refhalide.support.errors import UsageError

VERSION = 1
SHIPPED = CORPUS / "known-failures.txt"
_EVERY_BACKEND = ""


@dataclass(frozen=True)
class KnownFailures:
    """Reasons, by heading and case. A heading is a backend's whole name, or its family: the part before the colon."""

    reasons: Mapping[tuple[str, str], str]

    def reason(self, backend: str, case: str) -> str | None:
        """None if the case is not listed for this backend."""
        keys = [(heading, case) for heading in (backend, backend.partition(":")[0], _EVERY_BACKEND)]
        return next((self.reasons[key] for key in keys if key in self.reasons), None)


def read_known_failures(path: Path, cases: Collection[str]) -> KnownFailures:
    """`cases` names all that exist, whether or not they will be run."""
    lines = _lines(path)
    _check_version(path, lines[0][1] if lines else "")
    headings = [_EVERY_BACKEND]
    reasons = dict[tuple[str, str], str]()
    for number, text, comment in lines[1:]:
        if text.startswith("["):
            headings = text[1:-1].replace(",", " ").split()
            if not text.endswith("]") or not headings:
                raise UsageError(f"{path}:{number}: a heading names backends, as [halide] or [halide, hvx] does.")
        elif text in cases:
            reasons |= {(heading, text): comment for heading in headings}
        else:
            close = difflib.get_close_matches(text, cases, 1)
            hint = f"Did you mean {close[0]}?" if close else "Give FEATURE/NAME, one to a line."
            raise UsageError(f"{path}:{number}: there is no case {text!r}. {hint}")
    return KnownFailures(reasons)


def _lines(path: Path) -> list[tuple[int, str, str]]:
    """The number, the text and the comment of each line that has more than a comment."""
    try:
        whole = path.read_text("utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text.") from error
    parts = [line.partition("#") for line in whole.split("\n")]
    return [(number, text.strip(), rest.strip()) for number, (text, _, rest) in enumerate(parts, 1) if text.strip()]


def _check_version(path: Path, first: str) -> None:
    found = re.fullmatch(r"version\s+([1-9][0-9]{0,8})", first)
    if not found:
        raise UsageError(f"{path} must begin with the line `version {VERSION}`.")
    if int(found[1]) > VERSION:
        raise UsageError(
            f"{path} is a list of version {found[1]}, and this refhalide reads version {VERSION}. Upgrade refhalide."
        )
