"""manifest.toml: the goldens of a folder, as the user wrote them down."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.images.limits import Limits
from refhalide.support.errors import HalideError, UsageError
from refhalide.support.files import check_not_newer, read_toml

NAME = "manifest.toml"
VERSION = 1
MOST_BYTES = 1 << 20
_KEYS: dict[str, type] = {"spec": str, "size": list, "inputs": dict, "params": dict, "target": str, "limits": dict}
_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "a table"}
_EXAMPLE = 'version = 1\n\n[golden.blur]\nspec = "blur"\nsize = [64, 64]'
# Every string here is a path or a name, so a backslash that is not plainly an escape is a Windows separator.
_BACKSLASH = re.compile(r'(\\\\|\\"|\\u[0-9a-fA-F]{4})|\\')


@dataclass(frozen=True)
class Listing:
    """One golden. Its fields are what `check` takes, with paths that no longer depend on the manifest's place."""

    name: str
    spec: str
    size: tuple[int, ...] | None
    files: Mapping[str, str]
    values: Mapping[str, str]
    target: str
    limits: Limits


def read_manifest(folder: Path) -> list[Listing]:
    path = folder / NAME
    table = _parsed(path)
    version = table.get("version")
    check_not_newer(path, version, VERSION)
    goldens = table.get("golden")
    if type(version) is not int or version != VERSION or not isinstance(goldens, dict) or not goldens or len(table) > 2:
        raise UsageError(
            f"{path} must hold its version, one or more goldens, and nothing else. For example:\n{_EXAMPLE}"
        )
    listings = []
    for name, given in goldens.items():
        try:
            listings.append(_listing(folder, name, given))
        except UsageError as error:
            raise UsageError(f"{path}, in [golden.{name}]: {error.message}") from None
    return listings


def input_files(folder: Path) -> set[Path]:
    with contextlib.suppress(HalideError):
        return {Path(file).resolve() for listing in read_manifest(folder) for file in listing.files.values()}
    return set()


def _parsed(path: Path) -> dict[str, Any]:
    try:
        return read_toml(path, MOST_BYTES, lambda text: _BACKSLASH.sub(lambda found: found[1] or "/", text))
    except FileNotFoundError:
        raise UsageError(f"There is no {path}. Write one, such as:\n{_EXAMPLE}") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def _listing(folder: Path, name: str, given: Any) -> Listing:
    if not isinstance(given, dict) or "spec" not in given:
        raise UsageError("It needs a spec. If its name has a dot, put the name in quotes.")
    for key, value in given.items():
        if key not in _KEYS:
            raise UsageError(f"There is no key {key}. There are {', '.join(_KEYS)}.")
        if not isinstance(value, _KEYS[key]):
            raise UsageError(f"{key} must be {_KINDS[_KEYS[key]]}.")
    size, inputs, params = given.get("size"), given.get("inputs", {}), given.get("params", {})
    if not all(type(extent) is int and extent > 0 for extent in size or ()):
        raise UsageError(f"size must hold positive whole numbers, x first, and it is {size}.")
    if not all(isinstance(file, str) and "\0" not in file for file in [given["spec"], *inputs.values()]):
        raise UsageError("Each input must be the path of a file.")

    def placed(text: str) -> str:
        return str(folder / text.replace("\\", "/"))

    return Listing(
        name,
        placed(given["spec"])
        if re.search(r"\.(py|hlpipe|hlrec)(:|$)", given["spec"], re.IGNORECASE)
        else given["spec"],
        None if size is None else tuple(size),
        {key: placed(file) for key, file in inputs.items()},
        {key: str(value) for key, value in params.items()},
        given.get("target", ""),
        Limits.of(given.get("limits", {})),
    )
