"""From what --model names to a model: one that is built in, or a file that overrides its figures."""

import math
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from refhalide.ir.program import Request
from refhalide.models.cpu.analysis import Cpu
from refhalide.models.gpu import Gpu
from refhalide.models.hexagon.analysis import Hexagon
from refhalide.models.hls.analysis import Hls
from refhalide.models.iterations import Run
from refhalide.models.report import Analysis
from refhalide.support.errors import HalideError
from refhalide.support.files import check_not_newer, read_toml
from refhalide.support.limits import deep_recursion

VERSION = 1
MOST_BYTES = 1 << 16


class Model(Protocol):
    """A frozen dataclass of figures."""

    def analyse(self, run: Run, target: str) -> Analysis: ...


BUILT_IN: dict[str, Model] = {"cpu": Cpu(), "hexagon-v75": Hexagon(), "hls": Hls(), "gpu-sm90": Gpu()}


def analysed(model: Model, request: Request, target: str = "") -> Analysis:
    with deep_recursion(), np.errstate(all="ignore"):
        return model.analyse(Run.of(request), target)


def model_named(text: str) -> Model:
    if text in BUILT_IN:
        return BUILT_IN[text]
    if not text.lower().endswith(".toml"):
        raise HalideError(f"There is no model {text!r}. Use {', '.join(BUILT_IN)}, or a .toml file that changes one.")
    try:
        given = read_toml(Path(text), MOST_BYTES)
    except OSError as error:
        raise HalideError(f"Cannot read {text}: {error.strerror}.") from None
    version = given.pop("version", None)
    name = given.pop("model", None)
    check_not_newer(text, version, VERSION)
    if type(version) is not int or version != VERSION or not isinstance(name, str) or name not in BUILT_IN:
        raise HalideError(
            f'{text} must start with version = {VERSION} and model = "NAME", one of {", ".join(BUILT_IN)}.'
        )
    model: Any = BUILT_IN[name]
    defaults = {each.name: getattr(model, each.name) for each in fields(model)}
    for key, value in given.items():
        if key not in defaults:
            raise HalideError(f"{text}: {name} has no figure {key}. It has {', '.join(defaults)}.")
        if wanted := _unfit(value, defaults[key]):
            raise HalideError(f"{text}: {key} must be {wanted}, and it is {value!r}.")
    changed: Model = replace(model, **given)
    return changed


def _unfit(value: Any, default: Any) -> str:
    """What the value should have been, unless it is that."""
    if isinstance(default, dict):
        return "" if isinstance(value, dict) else "a table"
    least = min(default, 1) if isinstance(default, int) else 1e-9
    kinds = (int,) if isinstance(default, int) else (int, float)
    if type(value) in kinds and math.isfinite(value) and least <= value < 2**48:
        return ""
    return f"a whole number of at least {least}" if isinstance(default, int) else "a positive number"
