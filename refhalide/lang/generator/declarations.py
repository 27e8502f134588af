"""What the body of a Generator's class declares. Each instance puts a value or a handle in the place of each."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from refhalide.lang import context
from refhalide.lang.context import misuse, user_line
from refhalide.lang.expressions.types import Bool, Float, Int, Type, TypeCode
from refhalide.lang.functions.func import Func
from refhalide.lang.functions.image_param import ImageParam
from refhalide.lang.inputs.buffer import Buffer, as_buffer
from refhalide.lang.inputs.params import Param
from refhalide.support.source import SourceLine

_PYTHON_TYPES = {bool: Bool(), int: Int(32), float: Float(32)}
_TYPES_BY_NAME = {
    str(type_): type_
    for type_ in [
        Bool(),
        *(Type(code, bits) for code in (TypeCode.Int, TypeCode.UInt) for bits in (8, 16, 32, 64)),
        *(Float(bits) for bits in (16, 32, 64)),
        Type(TypeCode.BFloat, 16),
    ]
}
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def check_name(name: str, source: SourceLine | None = None) -> None:
    if not re.fullmatch(r"[A-Za-z0-9]+(_[A-Za-z0-9]+)*_?", name) or name == "generator_params":
        raise misuse(
            f"A Generator cannot use the name {name!r}. Use letters, digits and single underscores, with no underscore "
            "first, and not generator_params.",
            source,
        )


def _types(what: str, given: Any) -> list[Type]:
    """From Halide types, Python's bool, int and float, or text such as "uint8,float32"."""
    if isinstance(given, str):
        given = [_TYPES_BY_NAME.get(word.strip(), word) for word in given.split(",")]
    if given is None:
        return []
    listed = given if isinstance(given, list | tuple) else [given]
    types: list[Any] = [_PYTHON_TYPES.get(item, item) if isinstance(item, type) else item for item in listed]
    for type_ in types:
        if not isinstance(type_, Type):
            raise misuse(f"{what} must be a type, and {type_!r} is not one. The types are {', '.join(_TYPES_BY_NAME)}.")
    return types


def _converted(name: str, kind: type, value: Any) -> Any:
    if kind is Type:
        types = _types(f"The GeneratorParam {name}", value)
        if len(types) == 1:
            return types[0]
    else:
        try:
            return _TRUTH[value.lower()] if kind is bool and isinstance(value, str) else kind(value)
        except (KeyError, TypeError, ValueError):
            pass
    raise misuse(f"The GeneratorParam {name} takes one {kind.__name__}, and was given {value!r}.")


class Declaration:
    def __init__(self) -> None:
        self._source = user_line()


class GeneratorParam(Declaration):
    """A choice made before the pipeline is built. The default fixes its kind."""

    def __init__(self, value: Any) -> None:
        super().__init__()
        if type(value) not in (bool, int, float, str, Type):
            raise misuse(f"A GeneratorParam is a bool, an int, a float, a str or a Type, and {value!r} is not.")
        self._default = value

    def _value(self, name: str, settings: Mapping[str, Any]) -> Any:
        return _converted(name, type(self._default), settings[name]) if name in settings else self._default


class Port(Declaration):
    """An input or an output. What it leaves as None, the settings `NAME.type` and `NAME.dim` must give."""

    def __init__(self, types: Any, dimensions: int | None) -> None:
        super().__init__()
        self._types = _types(f"The type of an {type(self).__name__}", types)
        self._dimensions = dimensions

    def _open_settings(self, name: str) -> set[str]:
        gaps = {f"{name}.type": not self._types, f"{name}.dim": self._dimensions is None}
        return {key for key, is_open in gaps.items() if is_open}

    def _form(self, name: str, settings: Mapping[str, Any]) -> tuple[list[Type], int]:
        for key in sorted(self._open_settings(name) - set(settings)):
            example = "uint8" if key.endswith(".type") else "2"
            raise misuse(f"The declaration of {name} leaves {key} open. Set it, as in {key}={example}.", self._source)
        types = self._types or _types(f"{name}.type", settings[f"{name}.type"])
        rank = _converted(f"{name}.dim", int, settings[f"{name}.dim"]) if self._dimensions is None else self._dimensions
        if rank < 0:
            raise misuse(f"{name} cannot have {rank} dimensions.", self._source)
        if len(types) != 1 and (isinstance(self, Input) or not types):
            raise misuse(f"{name} needs one type, and has {len(types)}.", self._source)
        return types, rank

    def _handle(self, name: str, settings: Mapping[str, Any]) -> Any:
        raise NotImplementedError


class Input(Port):
    def _kept(self, declared: Any) -> Any:
        """What stands for the input when nothing is given in its place."""
        return declared

    def _bound(self, declared: Any, value: Any) -> Any:
        """What stands for the input when `call` gives it `value`."""
        raise NotImplementedError


class InputBuffer(Input):
    """Declares an image input. What is None here, the settings `NAME.type` and `NAME.dim` give."""

    def __init__(self, type: Any, dimensions: int | None) -> None:
        super().__init__(type, dimensions)
        # In Halide the declaration is itself an ImageParam, which moves the random numbers on.
        next(context.definitions_made)

    def _handle(self, name: str, settings: Mapping[str, Any]) -> ImageParam:
        (type_,), rank = self._form(name, settings)
        return ImageParam._uncounted(type_, rank, name)

    def _kept(self, declared: Any) -> Any:
        # Halide makes this ImageParam, and so moves the random numbers on, only if it is given no other.
        next(context.definitions_made)
        return declared

    def _bound(self, declared: ImageParam, value: Any) -> Any:
        image = as_buffer(value) if isinstance(value, np.ndarray) else value
        if not isinstance(image, Buffer | ImageParam) or not image.defined():
            raise misuse(f"The input {declared.name()} takes a Buffer or an ImageParam, and got {value!r}.")
        if (image.type(), image.dimensions()) != (declared.type(), declared.dimensions()):
            raise misuse(
                f"The input {declared.name()} is {declared.type()} in {declared.dimensions()} dimensions, and got "
                f"{image.type()} in {image.dimensions()}."
            )
        if isinstance(image, ImageParam):
            return image
        declared.set(image)
        return self._kept(declared)


class InputScalar(Input):
    """Declares a scalar input, which `generate` sees as a Param."""

    def __init__(self, type: Any) -> None:
        super().__init__(type, 0)

    def _handle(self, name: str, settings: Mapping[str, Any]) -> Param:
        return Param(self._form(name, settings)[0][0], name)

    def _bound(self, declared: Param, value: Any) -> Param:
        if isinstance(value, int | float | np.generic):
            declared.set(value)
            return declared
        if not isinstance(value, Param) or value.type() != declared.type():
            raise misuse(
                f"The input {declared.name()} takes a number or a Param of {declared.type()}, and got {value!r}."
            )
        return value


class OutputBuffer(Port):
    """Declares an output, which `generate` sees as a Func to define. A list of types makes it a Tuple."""

    def _handle(self, name: str, settings: Mapping[str, Any]) -> Func:
        return Func(*self._form(name, settings), name)


class OutputScalar(OutputBuffer):
    """Declares an output with no dimensions."""

    def __init__(self, types: Any) -> None:
        super().__init__(types, 0)
