"""A pure-numpy Halide: `import refhalide as hl` stands in for `import halide as hl`."""

from refhalide.interop.hlpipe import deserialize_pipeline
from refhalide.interop.recordings import adoption as _adoption
from refhalide.ir.schedule import (
    DeviceAPI,
    LoopAlignStrategy,
    MemoryType,
    Partition,
    PrefetchBoundStrategy,
    TailStrategy,
)
from refhalide.lang.definitions.func_ref import FuncRef, FuncTupleElementRef
from refhalide.lang.definitions.loop_level import LoopLevel
from refhalide.lang.expressions.expr import Expr
from refhalide.lang.expressions.intrinsics import (
    concat_bits, count_leading_zeros, count_trailing_zeros, extract_bits, halving_add, halving_sub, mul_shift_right,
    popcount, rounding_halving_add, rounding_mul_shift_right, rounding_shift_left, rounding_shift_right,
    saturating_add, saturating_sub, widen_right_add, widen_right_mul, widen_right_sub, widening_add, widening_mul,
    widening_shift_left, widening_shift_right, widening_sub,
)  # fmt: skip
from refhalide.lang.expressions.maths import (
    abs, absd, acos, acosh, asin, asinh, atan, atan2, atanh, cast, ceil, clamp, cos, cosh, div_round_to_zero, erf, exp,
    f32, f64, fast_cos, fast_exp, fast_inverse, fast_inverse_sqrt, fast_log, fast_pow, fast_sin, floor, fract, hypot,
    i8, i8_sat, i16, i16_sat, i32, i32_sat, i64, i64_sat, is_finite, is_inf, is_nan, lerp, log, logical_not, max, min,
    mod_round_to_zero, pow, reinterpret, round, saturating_cast, sin, sinh, sqrt, tan, tanh, trunc, u8, u8_sat, u16,
    u16_sat, u32, u32_sat, u64, u64_sat,
)  # fmt: skip
from refhalide.lang.expressions.special import (
    Tuple, likely, likely_if_innermost, memoize_tag, mux, print, print_when, random_float, random_int, random_uint,
    require, select, strict_float, undef, unsafe_promise_clamped,
)  # fmt: skip
from refhalide.lang.expressions.types import BFloat, Bool, Float, Handle, Int, Type, TypeCode, UInt
from refhalide.lang.expressions.variables import Range, RDom, RVar, Var, VarOrRVar
from refhalide.lang.functions import boundary_conditions as BoundaryConditions
from refhalide.lang.functions.func import Func
from refhalide.lang.functions.image_param import ImageParam
from refhalide.lang.functions.pipeline import Pipeline
from refhalide.lang.functions.reductions import argmax, argmin, maximum, minimum, product, sum
from refhalide.lang.functions.shorthands import evaluate, evaluate_may_gpu, funcs, lambda_func, vars
from refhalide.lang.functions.stage import Stage
from refhalide.lang.generator.base import Generator
from refhalide.lang.generator.command_line import main
from refhalide.lang.generator.context import AutoschedulerParams, GeneratorContext, active_generator_context
from refhalide.lang.generator.declarations import GeneratorParam, InputBuffer, InputScalar, OutputBuffer, OutputScalar
from refhalide.lang.generator.registry import alias, create_callable_from_generator, generator
from refhalide.lang.inputs.arguments import Argument, ArgumentKind
from refhalide.lang.inputs.buffer import Buffer, BufferDimension
from refhalide.lang.inputs.parameter import Parameter
from refhalide.lang.inputs.params import ArgumentEstimates, Dimension, OutputImageParam, Param
from refhalide.lang.running.callable import Callable
from refhalide.lang.running.statement_files import OutputFileType, StmtOutputFormat
from refhalide.lang.schedules.storage import EvictionKey
from refhalide.lang.targets.target import (
    Target, get_host_target, get_jit_target_from_environment, get_target_from_environment, host_supports_target_device,
    target_feature_for_device_api,
)  # fmt: skip
from refhalide.lang.targets.words import TargetArch, TargetFeature, TargetOS, TargetProcessorTune
from refhalide.lang.unsupported import (
    ArgInfo, ArgInfoDirection, ArgInfoKind, AutoSchedulerResults, Derivative, ExternFuncArgument, LinkageType, Module,
    NameMangling, compile_standalone_runtime, deserialize_parameters, gather, install_dir, link_modules, load_plugin,
    propagate_adjoints, scatter, serialize_pipeline, target_arch_is, target_bits, target_has_feature,
    target_natural_vector_size, target_os_is, user_context_value,
)  # fmt: skip
from refhalide.support.errors import HalideError, ScheduleError, UndefinedError, UnsupportedError

_ = Var("_")
_0, _1, _2, _3, _4, _5, _6, _7, _8, _9 = map(Var.implicit, range(10))


def __dir__() -> list[str]:
    """Importing a subpackage binds its name here, and those are no part of Halide's API."""
    return [name for name, value in globals().items() if not hasattr(value, "__path__")]
