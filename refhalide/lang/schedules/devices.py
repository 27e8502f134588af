"""The directives that move loops to a GPU or to Hexagon."""

from collections.abc import Sequence
from typing import Any, Self

from refhalide.ir.schedule import OUTERMOST, DeviceAPI, LoopKind, LoopName, TailStrategy
from refhalide.lang.expressions.variables import Var, loop_name
from refhalide.lang.schedules.directive import directive
from refhalide.lang.schedules.loops import LoopDirectives, split_trailing

_AUTO = TailStrategy.Auto
_GPU = DeviceAPI.Default_GPU
_LOOP_KEYWORDS = "block_x block_y block_z thread_x thread_y thread_z"


class DeviceDirectives(LoopDirectives):
    @directive()
    def hexagon(self, x: Any = None) -> Self:
        """Runs the loop `x`, or the whole stage, on Hexagon. The replay runs it on the host.

        >>> f[x, y] = x + y
        >>> f.hexagon(y)

        Before                After
        produce f:            produce f:
          for y:                for y<Hexagon>:
            for x:                for x:
              f(...) = ...          f(...) = ...

        """
        return self._change_loops([LoopName(OUTERMOST, False) if x is None else loop_name(x)], device=DeviceAPI.Hexagon)

    def _on_gpu(self, device: DeviceAPI, **loops: Sequence[LoopName]) -> Self:
        for kind, names in loops.items():
            for name in names:
                self._mark(name, LoopKind(kind), device)
        return self

    @directive(keywords=_LOOP_KEYWORDS)
    def gpu_blocks(self, *args: Any, device_api: DeviceAPI = _GPU) -> Self:
        """Makes up to three loops the blocks of a GPU kernel.

        >>> f[x, y] = x + y
        >>> f.gpu_blocks(y)

        Before                After
        produce f:            produce f:
          for y:                gpu_block y<Default_GPU>:
            for x:                for x:
              f(...) = ...          f(...) = ...

        """
        vars, device = split_trailing(args, device_api)
        return self._on_gpu(device, gpu_block=[loop_name(var) for var in vars])

    @directive(keywords=_LOOP_KEYWORDS)
    def gpu_threads(self, *args: Any, device_api: DeviceAPI = _GPU) -> Self:
        """Makes up to three loops the threads of a GPU block.

        >>> f[x, y] = x + y
        >>> f.gpu_blocks(y)
        >>> f.gpu_threads(x)

        Before                         After
        produce f:                     produce f:
          gpu_block y<Default_GPU>:      gpu_block y<Default_GPU>:
            for x:                         gpu_thread x<Default_GPU>:
              f(...) = ...                   f(...) = ...

        """
        vars, device = split_trailing(args, device_api)
        return self._on_gpu(device, gpu_thread=[loop_name(var) for var in vars])

    @directive()
    def gpu_lanes(self, thread_x: Any, device_api: DeviceAPI = _GPU) -> Self:
        """Makes a loop the lanes of a GPU warp.

        >>> f[x] = x
        >>> f.split(x, xo, xi, 32).gpu_blocks(xo)
        >>> f.gpu_lanes(xi)

        Before                            After
        produce f:                        produce f:
          gpu_block x.xo<Default_GPU>:      gpu_block x.xo<Default_GPU>:
            for x.xi in [0, 31]:              gpu_lane x.xi in [0, 31]<Default_GPU>:
              f(...) = ...                      f(...) = ...

        """
        return self._on_gpu(device_api, gpu_lane=[loop_name(thread_x)])

    @directive(keywords=_LOOP_KEYWORDS)
    def gpu(self, *args: Any, device_api: DeviceAPI = _GPU) -> Self:
        """Makes the first half of the given loops GPU blocks, and the second half threads.

        >>> f[x, y] = x + y
        >>> f.gpu(y, x)

        Before                After
        produce f:            produce f:
          for y:                gpu_block y<Default_GPU>:
            for x:                gpu_thread x<Default_GPU>:
              f(...) = ...          f(...) = ...

        """
        vars, device = split_trailing(args, device_api)
        names = [loop_name(var) for var in vars]
        return self._on_gpu(device, gpu_block=names[: len(names) // 2], gpu_thread=names[len(names) // 2 :])

    @directive(keywords="x y z bx by bz tx ty tz x_size y_size z_size")
    def gpu_tile(self, *args: Any, tail: TailStrategy = _AUTO, device_api: DeviceAPI = _GPU) -> Self:
        """Tiles as `tile` does, and makes each tile a GPU block with a thread for each point.

        >>> f[x] = x
        >>> f.gpu_tile(x, xo, xi, 8)

        Before              After
        produce f:          produce f:
          for x:              gpu_block x.xo<Default_GPU>:
            f(...) = ...        gpu_thread x.xi in [0, 7]<Default_GPU>:
                                  f(...) = ...

        """
        rest, device = split_trailing(args, device_api)
        blocks, threads = self._tile(*split_trailing(rest, tail))
        return self._on_gpu(device, gpu_block=blocks, gpu_thread=threads)

    @directive()
    def gpu_single_thread(self, device_api: DeviceAPI = _GPU) -> Self:
        """Runs the whole stage in one thread of one GPU block.

        >>> f[x] = x
        >>> f.gpu_single_thread()

        Before              After
        produce f:          produce f:
          for x:              gpu_block __outermost.__outermost.v in [0, 0]<Default_GPU>:
            f(...) = ...        gpu_thread __outermost.v in [0, 0]<Default_GPU>:
                                  for x:
                                    f(...) = ...

        """
        thread = self._split_off(Var.outermost(), 1, _AUTO)
        block = self._split_off(Var.outermost(), 1, _AUTO)
        return self._on_gpu(device_api, gpu_block=[block], gpu_thread=[thread])
