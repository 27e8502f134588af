"""The methods that run a pipeline, which Func and Pipeline share."""

import sys
from typing import Any

from refhalide.execute import query_bounds, replay
from refhalide.ir.expr import ImageSymbol
from refhalide.ir.program import Array, Program, Request
from refhalide.lang.context import misuse
from refhalide.lang.expressions.types import public_type
from refhalide.lang.handles import handle_of
from refhalide.lang.inputs.buffer import Buffer
from refhalide.lang.running.bounds_queries import answer_queries
from refhalide.lang.running.freezing import buffer_of
from refhalide.lang.running.requests import (
    bind_request,
    bound_input,
    bound_params,
    checked_input,
    given_buffers,
    output_images,
    request_for,
)
from refhalide.lower.lowering import lower
from refhalide.lower.printer import outline
from refhalide.support.errors import HalideError

_QUERY_PASSES = 16


class Runnable:
    def _freeze(self) -> Program:
        raise NotImplementedError

    def _request(self, target: Any) -> Request:
        program = self._freeze()
        for symbol in program.images:
            if (buffer := buffer_of(symbol)) is not None:
                buffer._require_memory()
                checked_input(symbol, buffer)
        return request_for(program, target)

    def realize(self, sizes: Any = (), target: Any = None, *, dst: Any = None) -> Any:
        """Replays the schedule over `sizes`, and returns a Buffer, or one for each element of each output.

        Given buffers in place of sizes, it fills them. `target` does not change the replay.
        """
        request = self._request(sizes if dst is None else dst)
        replay(request)
        return request.result

    def infer_input_bounds(self, dst: Any, target: Any = None) -> None:
        """Gives each unbound ImageParam a new buffer that covers what computing `dst` would read."""
        program = self._freeze()
        unbound = [symbol for symbol in program.images if buffer_of(symbol) is None]
        try:
            bound = {symbol: bound_input(image) for symbol, image in program.images.items() if symbol not in unbound}
            _settle_output_queries(program, dst, bound)
            request = bind_request(program, dst, bound, bound_params(program))
            regions = query_bounds(request, enlarge=not request.supplied)
        except HalideError as error:
            raise ValueError(str(error)) from error
        for symbol in unbound:
            mins, extents = regions[symbol]
            buffer = Buffer(public_type(symbol.type), extents, symbol.name)
            buffer.set_min(mins)
            handle_of(symbol).set(buffer)

    def print_loop_nest(self) -> None:
        """Prints the loops that the schedule makes. It writes to standard error, as Halide does."""
        print(outline(lower(self._freeze())), file=sys.stderr)


def _settle_output_queries(program: Program, dst: Any, inputs: dict[ImageSymbol, Array]) -> None:
    """A constraint may feed back into the region that it constrains, so the passes repeat until nothing changes."""
    pairs = zip(output_images(program), given_buffers(program, dst) or (), strict=False)
    queries = {image: buffer for image, buffer in pairs if buffer._is_query}
    if not queries:
        return
    empty = {image: Buffer(public_type(image.type), [0] * image.dimensions)._array() for image in program.images}
    for _ in range(_QUERY_PASSES):
        if not answer_queries(bind_request(program, dst, empty | inputs, bound_params(program)), queries):
            return
    raise misuse("The regions of the outputs do not settle: their constraints change them on every pass.")
