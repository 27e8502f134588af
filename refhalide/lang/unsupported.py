"""The parts of Halide's API that refhalide leaves out. Each exists, and raises an error that says what to do."""

import enum
from collections.abc import Callable
from typing import NoReturn

from refhalide.lang.context import user_line
from refhalide.lang.documenting import documented
from refhalide.support.errors import UnsupportedError

NATIVE = (
    "it needs native code, and refhalide interprets. Run the pipeline with realize or compile_to_callable, or make a "
    "checked build with `refhalide gen`"
)
EXTERN = "refhalide cannot call C. Define the stage in Halide, or compute it beforehand and pass it in as a Buffer"
AUTOSCHEDULER = "autoschedulers are native code. Give --autoschedule to a refhalide command instead"
AUTODIFF = (
    "refhalide does not differentiate. Write the adjoint as Funcs, or load one that Halide derived from an .hlpipe "
    "file; conformance.check_gradient checks either"
)
HLPIPE = "refhalide only reads whole pipelines from .hlpipe files. Use real Halide for this"
TARGET_EXPRESSION = (
    "it makes the values depend on the machine, and the oracle has none. Ask a Target in Python instead, as in "
    "target.has_feature(...)"
)
LANES = "each statement here stores one point. Write an update for each point, or check it with refhalide audit"
INTERNAL = "it exposes the inside of Halide's compiler, which refhalide does not have. Use real Halide for this"
DEBUG_FILE = "intermediate Funcs are not written out. Realize that Func itself, or watch it with `refhalide step`"


def refuse(name: str, reason: str) -> NoReturn:
    raise UnsupportedError(f"{name} is not supported: {reason}.", user_line())


def refused(name: str, reason: str) -> Callable[..., NoReturn]:
    """A function, or a method."""
    return documented(lambda *args, **kwargs: refuse(name, reason), name, f"Not supported: {reason}.")


def _refused_class(name: str, reason: str) -> type:
    """A class, so that annotations and `isinstance` may still mention it."""
    return type(name, (), {"__init__": refused(name, reason), "__doc__": f"Not supported: {reason}."})


Module = _refused_class("Module", NATIVE)
link_modules = refused("link_modules", NATIVE)
compile_standalone_runtime = refused("compile_standalone_runtime", NATIVE)
install_dir = refused("install_dir", NATIVE)
ExternFuncArgument = _refused_class("ExternFuncArgument", EXTERN)
user_context_value = refused("user_context_value", EXTERN)
AutoSchedulerResults = _refused_class("AutoSchedulerResults", AUTOSCHEDULER)
Derivative = _refused_class("Derivative", AUTODIFF)
propagate_adjoints = refused("propagate_adjoints", AUTODIFF)
serialize_pipeline = refused("serialize_pipeline", HLPIPE)
deserialize_parameters = refused("deserialize_parameters", HLPIPE)
target_arch_is = refused("target_arch_is", TARGET_EXPRESSION)
target_os_is = refused("target_os_is", TARGET_EXPRESSION)
target_bits = refused("target_bits", TARGET_EXPRESSION)
target_has_feature = refused("target_has_feature", TARGET_EXPRESSION)
target_natural_vector_size = refused("target_natural_vector_size", TARGET_EXPRESSION)
gather = refused("gather", LANES)
scatter = refused("scatter", LANES)
ArgInfo = _refused_class("ArgInfo", INTERNAL)

# Only unsupported calls take these. They exist so that a script reaches the call, whose error says more.
LinkageType = enum.Enum("LinkageType", "External ExternalPlusMetadata ExternalPlusArgv Internal", start=0)
NameMangling = enum.Enum("NameMangling", "Default C CPlusPlus", start=0)
ArgInfoDirection = enum.Enum("ArgInfoDirection", "Input Output", start=0)
ArgInfoKind = enum.Enum("ArgInfoKind", "Scalar Function Buffer", start=0)
for _choices in (LinkageType, NameMangling, ArgInfoDirection, ArgInfoKind):
    _choices.__doc__ = "Only calls that are not supported take one of these."


def load_plugin(lib_name: str) -> None:
    """Does nothing, so that a script which loads an autoscheduler runs until it uses one."""
