"""The Buffers that a file embeds."""

import math

import numpy as np

from refhalide.interop.hlpipe.tables import Damaged, Table
from refhalide.interop.hlpipe.terms import type_in
from refhalide.ir.types import BF16, I32
from refhalide.lang.expressions.types import public_type
from refhalide.lang.inputs.buffer import Buffer

MOST_DIMENSIONS = 32


def buffer_in(table: Table) -> Buffer:
    """The data is dense, whatever the strides say. They give only the order of its dimensions."""
    name = table.text("name")
    type_ = type_in(table.table("type", "Type"))
    data = table.data("data")
    dimensions = table.tables("dimensions", "Dimension")
    mins, extents, strides = ([each.number(field) for each in dimensions] for field in ("min", "extent", "stride"))
    if (
        type_ is None
        or len(extents) > MOST_DIMENSIONS
        or not all(0 < extent <= I32.max - max(low, 0) for low, extent in zip(mins, extents, strict=True))
        or math.prod(extents) * type_.bytes != len(data)
    ):
        raise Damaged(f"the data of the buffer {name} does not fit its shape")
    if type_ is BF16:
        values = (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    else:
        values = np.frombuffer(data, np.uint8 if type_.is_bool else type_.dtype.newbyteorder("<"))
    order = sorted(range(len(extents)), key=strides.__getitem__)
    buffer = Buffer(public_type(type_), extents, order, name)
    buffer._data.transpose(order)[...] = values.reshape([extents[d] for d in order], order="F")
    buffer.set_min(mins)
    return buffer
