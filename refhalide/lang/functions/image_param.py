"""ImageParam: an input image, with the directives that it takes."""

from typing import Any, NoReturn, Self

from refhalide.lang.context import user_line
from refhalide.lang.expressions.types import Type
from refhalide.lang.functions.func import Func
from refhalide.lang.inputs.params import InputImage, declared_name
from refhalide.lang.schedules.banking import partitioned
from refhalide.lang.schedules.wrappers import wrap_image
from refhalide.support.errors import ScheduleError


class ImageParam(InputImage):
    """An image input, bound with `set` before the pipeline runs."""

    def __init__(self, type: Type | None = None, dimensions: int | None = None, name: str = "") -> None:
        if (type is None) != (dimensions is None):
            raise TypeError("An ImageParam takes a type and a number of dimensions.")
        super().__init__(type, dimensions or 0, declared_name(name) if type else name)

    @staticmethod
    def _uncounted(type_: Type, dimensions: int, name: str) -> "ImageParam":
        """One that leaves the random numbers where they are."""
        image = ImageParam()
        InputImage.__init__(image, type_, dimensions, name)
        return image

    def in_(self, consumers: Any = None) -> Func:
        """A Func that stands between this image and `consumers`, or all that read it, so that it can be scheduled."""
        return Func._of(wrap_image(self, consumers))

    def partition_storage(self, kind: str = "complete", dim: Any = None, factor: int | None = None) -> Self:
        """As on a Func, with `dim` a number."""
        try:
            self._banking = partitioned(self._banking, [f"_{d}" for d in range(self.dimensions())], kind, dim, factor)
        except ScheduleError as error:
            raise ScheduleError(f"{self.name()}.partition_storage is refused: {error.message}", user_line()) from None
        return self

    def reshape_storage(self, extents: Any) -> NoReturn:
        """Always refused, since an input's caller gives it its shape."""
        raise ScheduleError(
            f"{self.name()}.reshape_storage is refused: an input's caller gives it its shape.", user_line()
        )
