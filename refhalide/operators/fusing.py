"""The schedule that makes a chain one GPU kernel."""

from collections.abc import Sequence

import refhalide as hl
from refhalide.operators.layouts import Size
from refhalide.operators.terms import c, x, y

# 256 threads, which every CUDA device and nearly every OpenCL one allows.
_THREADS_A_SIDE = 16
_GUARD = hl.TailStrategy.GuardWithIf


def fuse(out: hl.Func, staged: Sequence[hl.Func], tile: Size) -> None:
    """Guarded tails, so that tiles stay on the frame's grid of cells and a frame may be smaller than a tile."""
    block_x, block_y = hl.Var("block_x"), hl.Var("block_y")
    out.reorder(c, x, y).tile(x, y, block_x, block_y, x, y, *tile, _GUARD).gpu_blocks(block_x, block_y)
    for func in staged:
        func.compute_at(out, block_x).store_in(hl.MemoryType.GPUShared).reorder(c, x, y)
    for func in (*staged, out):
        _share_among_threads(func, min(tile[0], _THREADS_A_SIDE), min(tile[1], _THREADS_A_SIDE))


def _share_among_threads(func: hl.Func, across: int, down: int) -> None:
    """Each thread strides over the region, so that the block's size does not depend on the halo."""
    thread_x, thread_y = hl.Var("thread_x"), hl.Var("thread_y")
    func.tile(x, y, thread_x, thread_y, across, down, _GUARD)
    func.reorder(x, y, thread_x, thread_y).gpu_threads(thread_x, thread_y)
