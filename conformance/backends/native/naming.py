"""What follows `native:` or `hvx:` in a backend's name."""

import re
from pathlib import Path

from conformance.backends.native.compiled import NativeBackend, require_tools
from conformance.backends.native.objects import Code
from conformance.backends.native.processors import HEXAGON
from conformance.backends.native.shipped import FileBackend, KernelBackend
from conformance.backends.protocol import Backend
from refhalide.support.errors import UsageError

HVX_VERSIONS = ("v62", "v65", "v66", "v68")
_DEFAULT_VERSION = "v66"


def native_backend(option: str) -> Backend:
    """`option` is TARGET, FILE or FILE:FUNCTION. No target has a dot or a slash."""
    if not re.search(r"[./\\]", option):
        return NativeBackend(option or "host")
    found = re.fullmatch(r"(.*?):((?:[\w-]+::)*[\w-]+)", option, re.DOTALL)
    if found and not Path(option).is_file():
        return FileBackend(Path(found[1]), found[2])
    return FileBackend(Path(option))


def hvx_backend(option: str) -> Backend:
    """`option` is `[VERSION[-FEATURE]...][:FILE]`, or FILE alone."""
    found = re.fullmatch(r"(?:(v\d+)((?:-\w+)*)(?::|$))?(.*)", option, re.DOTALL)
    assert found
    version, features = found[1] or _DEFAULT_VERSION, found[2] or ""
    file = Path(found[3]) if found[3] else None
    if version not in HVX_VERSIONS or (file and file.suffix.lower() not in (".o", ".c")):
        raise UsageError(
            f"Give hvx, hvx:VERSION with one of {', '.join(HVX_VERSIONS)}, or hvx:FILE.o or hvx:FILE.c, "
            f"and not hvx:{option}."
        )
    if not file:
        return NativeBackend(f"hexagon-32-noos-hvx-hvx_{version}{features}", version + features)
    if not file.is_file():
        raise UsageError(f"There is no file {file}.")
    require_tools(HEXAGON)
    return KernelBackend(file, version) if file.suffix.lower() == ".c" else _HexagonObject(file)


class _HexagonObject(FileBackend):
    def _read(self) -> Code:
        refusal = UsageError(
            f"{self._path} is not a Hexagon object. Compile for a target such as hexagon-32-noos-hvx, with -e object."
        )
        try:
            code = super()._read()
        except UsageError as error:
            raise refusal from error
        if code.processor is not HEXAGON:
            raise refusal
        return code
