"""Arrays as Python text."""

import base64
import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.recipes.expressions import number_text
from conformance.support.layouts import is_dense, span
from refhalide.ir.program import Array
from refhalide.ir.types import BF16, ScalarType
from refhalide.support.errors import UnsupportedError

_MOST_LISTED = 600
_RAMP_STEP, _RAMP_MODULUS = 37, 101


def ramp(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Data in which neighbours differ, and that takes one short line at any size."""
    return np.asarray((np.arange(np.prod(shape, dtype=int)) * _RAMP_STEP % _RAMP_MODULUS).astype(dtype).reshape(shape))


def values_text(values: NDArray[Any]) -> str:
    """An expression for a dense numpy array. A long one is packed, and then needs `base64` and `zlib`."""
    dtype, shape, raw = _dtype_text(values), values.shape, values.tobytes()
    if values.size > 1 and raw == raw[: values.itemsize] * values.size:
        return f"np.full({shape}, {number_text(values.flat[0].item())}, {dtype})"
    if values.size > 2 and raw == ramp(shape, values.dtype).tobytes():
        return f"(np.arange({values.size}) * {_RAMP_STEP} % {_RAMP_MODULUS}).astype({dtype}).reshape({shape})"
    if values.size in range(1, _MOST_LISTED):
        return f"np.array({_listed(values.tolist())}, {dtype})"
    packed = base64.b64encode(zlib.compress(raw, 1)).decode()
    return f'np.frombuffer(zlib.decompress(base64.b64decode("{packed}")), {dtype}).reshape({shape}).copy()'


def _dtype_text(values: NDArray[Any]) -> str:
    # Halide's bindings know uint64 only under this name.
    return '"ulonglong"' if values.dtype == np.uint64 else f'"{values.dtype.name}"'


def _listed(values: Any) -> str:
    return f"[{', '.join(map(_listed, values))}]" if isinstance(values, list) else number_text(values)


def buffer_lines(name: str, memory: str, array: Array, type_: ScalarType) -> list[str]:
    """Statements that make the Buffer `name`, with the array's values, strides and mins.

    Halide's Buffer does not keep a numpy array alive, so a strided one lives in the variable `memory`.
    """
    if type_ is BF16:
        raise UnsupportedError("Halide's Python bindings cannot pass a bfloat16 buffer in or out. Cast to float32.")
    data = array.data.T
    if is_dense(array):
        lines = [f"{name} = hl.Buffer({values_text(data)}).copy()"]
    else:
        offset, size = span(data)
        storage = f"np.asarray(hl.Buffer(hl.UInt(8), [{size}]))"
        lines = [
            f"{memory} = np.ndarray({data.shape}, {_dtype_text(data)}, {storage}, {offset}, {data.strides})",
            f"{memory}[...] = {values_text(data)}",
            f"{name} = hl.Buffer({memory})",
        ]
    return lines + [f"{name}.set_min({json.dumps(array.mins)})"] * any(array.mins)
