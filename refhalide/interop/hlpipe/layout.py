"""Where the file keeps things."""

VERSION = "18.0.1"
# Halide's main branch only adds fields, after those that are read here, and members at the ends of enumerations. That
# is known from its schema alone. No file of it has been tried.
UNTRIED_VERSION = "21.0.0"

# The fields of each table, in order. One that ends in `*` is a union, and takes a slot for its tag before its own.
_FIELDS = {
    "Pipeline": "funcs outputs requirements* order parameters inputs buffers halide_version version",
    "Func": "name origin types required_types required_rank args schedule pure updates debug_file buffers "
    "extern_args extern_name mangling extern_device proxy* trace_loads trace_stores trace_realizations trace_tags "
    "no_profiling profiled_as frozen global_wrapper",
    "ExternArgument": "kind func buffer value* input",
    "Definition": "is_pure predicate* values* args* schedule specializations",
    "Specialization": "condition* definition failure",
    "StageSchedule": "ranges splits loops prefetches shared fused_pairs touched allow_races atomic trusted",
    "Range": "name min* extent*",
    "Split": "old outer inner factor* exact tail kind",
    "Loop": "name kind device role partition",
    "Prefetch": "target at start offset* strategy",
    "Shared": "level names alignments",
    "FuncSchedule": "store compute hoist storage bounds estimates wrappers memory memoized is_async ring_buffer*",
    "Level": "func stage var is_rvar",
    "Storage": "var alignment* bound* fold* forward",
    "Bound": "var min* extent* modulus* remainder*",
    "Wrapper": "consumer func",
    "Parameter": "defined is_buffer type rank name alignment constraints",
    "Constraint": "min* extent* stride*",
    "Input": "is_buffer type rank name",
    "Buffer": "defined name type rank dimensions data",
    "Dimension": "min extent stride",
    "Type": "code bits lanes",
    "Assert": "condition* message*",
    "Immediate": "value type",
    "Conversion": "value* type",
    "Operator": "a* b* c*",
    "Let": "name value* body*",
    "Call": "name args* kind func element buffer input type",
    "Variable": "name type input buffer",
}


def _slots(fields: str) -> dict[str, int]:
    slots = {}
    count = 0
    for field in fields.split():
        if field.endswith("*"):
            count += 1
        slots[field.rstrip("*")] = count
        count += 1
    return slots


SLOTS = {table: _slots(fields) for table, fields in _FIELDS.items()}

# The members of each enumeration, in order. Most are named as refhalide names them.
EXPRESSIONS = (
    "none int uint float string cast reinterpret add sub mul div mod min max eq ne lt le gt ge and or not select "
    "load ramp broadcast let call variable shuffle vector_reduce undefined"
)
ASSERTION_TAG = 2
TYPE_CODES = "int uint float handle bfloat"
CALL_KINDS = "image extern extern extern func intrinsic intrinsic"
SPLIT_KINDS = "split rename fuse purify"
EXTERN_ARGUMENTS = "none func buffer value input"
LOOP_KINDS = "serial parallel vectorize unroll extern gpu_blocks gpu_threads gpu_lanes"
TAILS = (
    "RoundUp GuardWithIf Predicate PredicateLoads PredicateStores ShiftInwards ShiftInwardsAndBlend RoundUpAndBlend "
    "Auto"
)
DEVICES = "None Host Default_GPU CUDA OpenCL Metal Hexagon HexagonDma D3D12Compute Vulkan WebGPU SMEStreaming"
MEMORIES = "Auto Heap Stack Register GPUShared GPUTexture LockedCache VTCM AMXTile GPUSharedAsync"
PARTITIONS = "Auto Never Always"
PREFETCH_STRATEGIES = "Clamp GuardWithIf NonFaulting"
ALIGNMENTS = "AlignStart AlignEnd NoAlign Auto"
