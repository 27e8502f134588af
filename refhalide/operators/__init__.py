"""Image operators as ordinary Funcs, chained between an ingest and an exgest and fused into one tiled GPU kernel.

Real Halide runs these files too, under the name `refhalide`. So they use only its API, and import nothing else of ours.
"""

from refhalide.operators.chain import Chain, ingest
from refhalide.operators.packing import pack, unpack

__all__ = ["Chain", "ingest", "pack", "unpack"]


def __dir__() -> list[str]:
    return __all__
