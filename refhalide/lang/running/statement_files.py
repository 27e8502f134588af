"""The files that Halide fills with its lowered statement. Here they hold refhalide's loop nest."""

import enum
import os
from collections.abc import Mapping
from typing import Any

from refhalide.ir.program import Program
from refhalide.lang.context import misuse
from refhalide.lang.unsupported import HLPIPE, NATIVE, refuse
from refhalide.lower.lowering import lower
from refhalide.lower.printer import outline
from refhalide.support.files import drafting

StmtOutputFormat = enum.Enum("StmtOutputFormat", "Text HTML", start=0)
StmtOutputFormat.__doc__ = "The formats of `compile_to_lowered_stmt`."
OutputFileType = enum.Enum(
    "OutputFileType",
    "assembly bitcode c_header c_source compiler_log cpp_stub featurization function_info_header hlpipe llvm_assembly "
    "object python_extension pytorch_wrapper registration schedule static_library stmt conceptual_stmt stmt_html "
    "conceptual_stmt_html device_code",
    start=0,
)
OutputFileType.__doc__ = "The files that `compile_to` can be asked for. Only the statements are supported."
SUFFIXES = {
    OutputFileType.stmt: ".stmt",
    OutputFileType.conceptual_stmt: ".conceptual.stmt",
    OutputFileType.stmt_html: ".stmt.html",
    OutputFileType.conceptual_stmt_html: ".conceptual.stmt.html",
}
_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<h1>{title}</h1>
<pre>{nest}</pre>
</html>
"""


def check_file_types(kinds: Any) -> None:
    for kind in kinds:
        if not isinstance(kind, OutputFileType):
            raise TypeError(f"Expected an OutputFileType, and got {kind!r}.")
        if kind not in SUFFIXES:
            refuse(f"The output {kind.name}", HLPIPE if kind is OutputFileType.hlpipe else NATIVE)


def write_statements(program: Program, files: Mapping[OutputFileType, Any], name: str = "") -> None:
    import html

    check_file_types(files)
    title = f"refhalide's loop nest for {name or ', '.join(func.label for func in program.outputs)}"
    # Nothing is bound, so the ranges and guards are shown in terms of the buffers' shapes.
    nest = outline(lower(program), lambda term: term)
    page = _PAGE.format(title=html.escape(title), nest=html.escape(nest))
    for kind, filename in files.items():
        try:
            _write(os.fspath(filename), page if kind.name.endswith("html") else f"// {title}\n{nest}")
        except OSError as error:
            raise misuse(f"Cannot write {filename}: {error.strerror or error}.") from error


def _write(filename: str, text: str) -> None:
    """Whole or not at all. A stream such as /dev/stdout cannot be replaced, so it is written to."""
    if filename in ("/dev/stdout", "/dev/stderr") or (os.path.exists(filename) and not os.path.isfile(filename)):
        with open(filename, "a", encoding="utf-8") as stream:
            stream.write(text)
        return
    with drafting(filename) as file:
        file.write(text.encode())
