"""What Halide's headers promise. Our words are kept here, and Halide's own are read from the user's copy."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=\.)\s+")
_TRAILING_COMMENT = "///<"


@dataclass(frozen=True)
class Promise:
    """`promises.toml` describes the fields."""

    name: str
    says: str
    at: list[str]
    words: str = ""

    def sentence_in(self, header: str) -> str | None:
        """Halide's own sentence, or None if this header has no such declaration."""
        position = 0
        for text in self.at:
            if (position := header.find(text, position)) < 0:
                return None
        line = header[position:].partition("\n")[0]
        if _TRAILING_COMMENT in line:
            return line.partition(_TRAILING_COMMENT)[2].strip()
        comment = header[header.rfind("/**", 0, position) + len("/**") :].partition("*/")[0]
        prose = " ".join(re.sub(r"\n\s*\*|\\ref", " ", comment).split())
        return next((sentence for sentence in _SENTENCE_END.split(prose) if self.words in sentence), None)


@cache
def promises() -> dict[str, Promise]:
    """By the name of the declaration."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {name: Promise(name, **table) for name, table in tables.items()}
