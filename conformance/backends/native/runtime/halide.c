/* The services and errors that Halide's generated code calls. The first error ends the run. */
#include "runtime.h"

typedef const char *text;

int halide_msan_annotate_memory_is_initialized(void *context, const void *memory, uint64_t size) { return 0; }
int halide_trace_helper(void) { return 0; }
void halide_print(void *context, text message) { write_all(2, message, length_of(message)); }
void abort(void) { finish(ABORT, "The code aborted."); }

/* Each variant of a library for several targets is called by its own name. Its wrapper takes the last. */
int halide_can_use_target_features(int count, const uint64_t *features) { return 0; }

/* The cache keeps nothing, so a memoized Func is computed every time. */
int halide_memoization_cache_lookup(void *context, const uint8_t *key, int32_t key_size, const buffer *bounds,
                                    int32_t count, buffer **elements) {
    enum { MISS = 1 };
    for (int i = 0; i < count; i++) {
        buffer *it = elements[i];
        size_t span = 1;
        for (int d = 0; d < it->dimensions; d++) span += (size_t)it->dim[d].stride * (it->dim[d].extent - 1);
        it->host = halide_malloc(context, span * ((it->type.bits + 7) / 8));
    }
    return MISS;
}

int halide_memoization_cache_store(void) { return 0; }
void halide_memoization_cache_release(void *context, void *memory) { halide_free(context, memory); }

void halide_error(void *context, text message) { finish(REFUSED, "%s", message); }

int halide_error_access_out_of_bounds(void *context, text name, int d, int low, int high, int min, int max) {
    finish(OUT_OF_BOUNDS, "%s is accessed over [%d, %d] in dimension %d, and covers only [%d, %d].", name, low, high, d,
           min, max);
}

int halide_error_unaligned_host_ptr(void *context, text name, int alignment) {
    finish(NEEDS_ALIGNMENT, "%d", alignment);
}

int halide_error_vscale_invalid(void *context, text name, int found, int wanted) {
    finish(UNAVAILABLE, "The code is for vectors of %d bits, and the processor has %d.", 128 * wanted, 128 * found);
}

#define REFUSAL(name, parameters, ...)                                                                                 \
    int halide_error_##name parameters { finish(REFUSED, __VA_ARGS__); }

REFUSAL(bad_dimensions, (void *c, text name, int given, int wanted), "%s has %d dimensions, and must have %d.", name,
        given, wanted)
REFUSAL(bad_fold, (void *c, text func, text var, text loop), "The fold of %s in %s was accessed out of order by %s.",
        func, var, loop)
REFUSAL(bad_type, (void *c, text name), "%s has the wrong type.", name)
REFUSAL(buffer_allocation_too_large, (void *c, text name, uint64_t size, uint64_t most),
        "%s takes %U bytes, and the most is %U.", name, size, most)
REFUSAL(buffer_argument_is_null, (void *c, text name), "The buffer %s is null.", name)
REFUSAL(buffer_extents_negative, (void *c, text name, int d, int extent), "%s has the extent %d in dimension %d.", name,
        extent, d)
REFUSAL(buffer_extents_too_large, (void *c, text name, int64_t size, int64_t most),
        "%s has %D elements, and the most is %D.", name, size, most)
REFUSAL(constraint_violated, (void *c, text name, int value, text other, int wanted),
        "%s is %d, and must equal %s, which is %d.", name, value, other, wanted)
REFUSAL(constraints_make_required_region_smaller, (void *c, text name, int d),
        "The constraints on %s cut off what is needed of dimension %d.", name, d)
REFUSAL(device_dirty_with_no_device_support, (void *c, text name), "%s is dirty on a device.", name)
REFUSAL(explicit_bounds_too_small, (void *c, text var, text func, int min, int max, int low, int high),
        "%s is bounded to [%d, %d] in %s, and [%d, %d] is needed.", func, min, max, var, low, high)
REFUSAL(fold_factor_too_small, (void *c, text func, text var, int factor, text loop, int needed),
        "%s is folded to %d in %s, and one iteration of %s uses %d.", func, factor, var, loop, needed)
REFUSAL(host_is_null, (void *c, text name), "%s has no memory.", name)
REFUSAL(out_of_memory, (void *c), "An allocation failed.")
REFUSAL(requirement_failed, (void *c, text condition, text message), "The requirement %s failed. %s", condition,
        message)
REFUSAL(specialize_fail, (void *c, text message), "No specialization applies: %s", message)
REFUSAL(split_factor_not_positive, (void *c, text func, text var, text outer, text inner, text factor, int value),
        "%s splits %s by %s, which is %d and must be positive.", func, var, factor, value)
REFUSAL(storage_bound_too_small, (void *c, text func, text var, int given, int needed),
        "The storage of %s is bounded to %d in %s, and %d is needed.", func, given, var, needed)

#define PARAM_LIMITS(suffix, type, form)                                                                               \
    REFUSAL(param_too_small_##suffix, (void *c, text name, type value, type limit),                                    \
            "The Param %s is " form ", and must be at least " form ".", name, value, limit)                            \
    REFUSAL(param_too_large_##suffix, (void *c, text name, type value, type limit),                                    \
            "The Param %s is " form ", and must be at most " form ".", name, value, limit)

PARAM_LIMITS(i64, int64_t, "%D")
PARAM_LIMITS(u64, uint64_t, "%U")
PARAM_LIMITS(f64, double, "%g")
