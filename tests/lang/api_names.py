"""Every public name of Halide 21's Python module, and what refhalide does with it.

The tables in docs/python.md are the output of `python tests/lang/api_names.py`.
"""

from typing import NamedTuple

from refhalide.lang.unsupported import (
    AUTODIFF,
    AUTOSCHEDULER,
    DEBUG_FILE,
    EXTERN,
    HLPIPE,
    INTERNAL,
    LANES,
    NATIVE,
    TARGET_EXPRESSION,
)


class Names(NamedTuple):
    """`idle` names are accepted and do nothing. `unsupported` has the names for each reason that their error gives."""

    owners: str
    supported: str
    idle: str = ""
    unsupported: dict[str, str] = {}  # noqa: RUF012

    def all(self):
        return " ".join([self.supported, self.idle, *self.unsupported.values()]).split()


API = [
    Names(
        "halide",
        "abs absd acos acosh active_generator_context alias argmax argmin Argument ArgumentEstimates ArgumentKind "
        "asin asinh atan atan2 atanh AutoschedulerParams BFloat Bool BoundaryConditions Buffer BufferDimension "
        "Callable cast ceil clamp concat_bits cos cosh count_leading_zeros count_trailing_zeros "
        "create_callable_from_generator deserialize_pipeline DeviceAPI Dimension div_round_to_zero erf evaluate "
        "evaluate_may_gpu exp Expr extract_bits f32 f64 fast_cos fast_exp fast_inverse fast_inverse_sqrt fast_log "
        "fast_pow fast_sin Float floor fract Func FuncRef funcs FuncTupleElementRef Generator generator "
        "GeneratorContext GeneratorParam get_host_target get_jit_target_from_environment "
        "get_target_from_environment HalideError halving_add halving_sub Handle host_supports_target_device hypot "
        "i16 i16_sat i32 i32_sat i64 i64_sat i8 i8_sat ImageParam InputBuffer InputScalar Int is_finite is_inf "
        "is_nan lambda_func lerp likely likely_if_innermost log logical_not LoopAlignStrategy LoopLevel main max "
        "maximum memoize_tag MemoryType min minimum mod_round_to_zero mul_shift_right mux OutputBuffer "
        "OutputFileType OutputImageParam OutputScalar Param Parameter Partition Pipeline popcount pow "
        "PrefetchBoundStrategy print print_when product random_float random_int random_uint Range RDom "
        "reinterpret require round rounding_halving_add rounding_mul_shift_right rounding_shift_left "
        "rounding_shift_right RVar saturating_add saturating_cast saturating_sub select sin sinh sqrt Stage "
        "StmtOutputFormat strict_float sum TailStrategy tan tanh Target target_feature_for_device_api TargetArch "
        "TargetFeature TargetOS TargetProcessorTune trunc Tuple Type TypeCode u16 u16_sat u32 u32_sat u64 u64_sat "
        "u8 u8_sat UInt undef unsafe_promise_clamped Var VarOrRVar vars widen_right_add widen_right_mul "
        "widen_right_sub widening_add widening_mul widening_shift_left widening_shift_right widening_sub",
        idle="ArgInfoDirection ArgInfoKind EvictionKey LinkageType NameMangling",
        unsupported={
            NATIVE: "Module compile_standalone_runtime install_dir link_modules",
            EXTERN: "ExternFuncArgument user_context_value",
            AUTOSCHEDULER: "AutoSchedulerResults load_plugin",
            AUTODIFF: "Derivative propagate_adjoints",
            HLPIPE: "deserialize_parameters serialize_pipeline",
            TARGET_EXPRESSION: "target_arch_is target_bits target_has_feature target_natural_vector_size target_os_is",
            LANES: "gather scatter",
            INTERNAL: "ArgInfo",
        },
    ),
    Names("BoundaryConditions", "constant_exterior mirror_image mirror_interior repeat_edge repeat_image"),
    Names(
        "Func and Stage",
        "allow_race_conditions always_partition always_partition_all atomic compute_with fuse gpu gpu_blocks "
        "gpu_lanes gpu_single_thread gpu_threads gpu_tile hexagon name never_partition never_partition_all "
        "parallel partition prefetch rename reorder serial specialize specialize_fail split tile unroll vectorize",
    ),
    Names(
        "Func and Pipeline",
        "compile_jit compile_to compile_to_callable compile_to_conceptual_stmt compile_to_lowered_stmt defined "
        "infer_arguments infer_input_bounds outputs print_loop_nest realize",
        unsupported={
            NATIVE: (
                "compile_to_assembly compile_to_bitcode compile_to_c compile_to_file compile_to_header "
                "compile_to_llvm_assembly compile_to_module compile_to_multitarget_object_files "
                "compile_to_multitarget_static_library compile_to_object compile_to_static_library"
            )
        },
    ),
    Names(
        "ImageParam and OutputImageParam",
        "bottom channels defined dim dimensions height host_alignment left name parameter right set_estimates "
        "set_host_alignment top type width",
        idle="store_in",
    ),
    Names(
        "Func",
        "add_trace_tag align_bounds align_extent align_storage args async_ bound bound_extent bound_storage "
        "clone_in compute_at compute_inline compute_root dimensions extern_function_name fold_storage "
        "has_update_definition hoist_storage hoist_storage_root in_ is_extern memoize num_update_definitions "
        "output_buffer output_buffers reorder_storage ring_buffer rvars set_estimate set_estimates store_at "
        "store_in store_root trace_loads trace_realizations trace_stores type types update update_args "
        "update_value update_values value values",
        idle="copy_to_device copy_to_host",
        unsupported={EXTERN: "define_extern", DEBUG_FILE: "debug_to_file"},
    ),
    Names("Stage", "dump_argument_list rfactor unscheduled"),
    Names(
        "Pipeline",
        "add_requirement get_func",
        idle="invalidate_cache",
        unsupported={AUTOSCHEDULER: "apply_autoscheduler"},
    ),
    Names("ImageParam", "get in_ reset set trace_loads"),
    Names(
        "Param",
        "logical_not max_value min_value name parameter set set_estimate set_max_value set_min_value set_range type",
    ),
    Names(
        "Parameter",
        "buffer defined dimensions estimate extent_constraint extent_constraint_estimate get_argument_estimates "
        "host_alignment is_buffer max_value memory_type min_constraint min_constraint_estimate min_value name "
        "same_as scalar scalar_expr set_buffer set_estimate set_extent_constraint set_extent_constraint_estimate "
        "set_host_alignment set_max_value set_min_constraint set_min_constraint_estimate set_min_value set_scalar "
        "set_stride_constraint stride_constraint type",
        idle="store_in",
        unsupported={INTERNAL: "buffer_constraints default_value set_default_value"},
    ),
    Names("Dimension", "dim extent max min set_bounds set_estimate set_extent set_min set_stride stride"),
    Names(
        "Buffer",
        "add_dimension all_equal allocate bottom channels contains copy copy_from crop cropped deallocate defined "
        "dim dimensions embed embedded fill for_each_element height left make_bounds_query make_interleaved "
        "make_scalar make_with_shape_of name number_of_elements reverse_axes right same_as set_min set_name "
        "size_in_bytes slice sliced top translate translated transpose transposed type width",
        idle=(
            "copy_to_device copy_to_host device_deallocate device_detach_native device_dirty device_free "
            "device_malloc device_sync has_device_allocation host_dirty set_device_dirty set_host_dirty"
        ),
    ),
    Names("BufferDimension", "extent max min stride"),
    Names("Expr", "defined logical_not type"),
    Names("FuncRef", "logical_not size"),
    Names("FuncTupleElementRef", "index logical_not"),
    Names("Var", "implicit implicit_index is_implicit is_placeholder logical_not name outermost same_as"),
    Names("RVar", "extent logical_not min name"),
    Names("RDom", "defined dimensions logical_not same_as w where x y z", unsupported={INTERNAL: "domain"}),
    Names("VarOrRVar", "is_rvar name rvar var"),
    Names("Range", "extent min"),
    Names("LoopLevel", "inlined root set stage_index"),
    Names(
        "Type",
        "bits bytes can_represent code element_of is_bfloat is_bool is_float is_handle is_int is_max is_min "
        "is_scalar is_uint is_vector lanes max min same_handle_type with_bits with_code with_lanes",
    ),
    Names(
        "Target",
        "arch bits features_all_of features_any_of has_feature has_gpu_feature has_large_buffers "
        "maximum_buffer_size natural_vector_size os processor_tune set_feature set_features supported "
        "supports_device_api supports_type to_string validate_target_string with_feature without_feature",
    ),
    Names(
        "Generator",
        "add_input add_output add_requirement autoscheduler call compile_to_callable configure context generate "
        "natural_vector_size target using_autoscheduler",
        idle="allow_out_of_order_inputs_and_outputs",
    ),
    Names("GeneratorContext", "autoscheduler_params target"),
    Names("AutoschedulerParams", "extra name"),
    Names("Argument", "argument_estimates dimensions kind name type"),
    Names("ArgumentEstimates", "buffer_estimates scalar_def scalar_estimate scalar_max scalar_min"),
]


def _table(headings, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def _code(names):
    return ", ".join(f"`{name}`" for name in names.split())


def _sentence(reason):
    return (reason if reason.startswith("refhalide") else reason[0].upper() + reason[1:]) + "."


def tables():
    refused = [
        (row.owners, _code(names), _sentence(reason)) for row in API for reason, names in row.unsupported.items()
    ]
    return {
        "Not supported": _table(["In", "Names", "Why, and what to do"], refused),
        "Accepted, with no effect": _table(["In", "Names"], [(row.owners, _code(row.idle)) for row in API if row.idle]),
        "Supported": _table(["In", "Names"], [(row.owners, _code(row.supported)) for row in API]),
    }


if __name__ == "__main__":
    print("\n\n".join(f"### {title}\n\n{table}" for title, table in tables().items()))
