/* Calling a pipeline that Halide compiled. Its metadata says which arguments it takes, and in what order. */
#include "runtime.h"

typedef struct {
    const char *name;
    int32_t role, dimensions;
    element_type type;
} declared_argument;

typedef struct {
    int32_t version, count;
    const uint8_t *arguments;
} metadata;

/* The linker points these at the object's own. */
int pipeline_under_test_argv(void **values);
const metadata *pipeline_under_test_metadata(void);

static void **values;

static void gather_values(void) {
    /* Version 1 added two pointers to the three that follow each declaration. */
    const metadata *about = pipeline_under_test_metadata();
    size_t step = sizeof(declared_argument) + (about->version ? 5 : 3) * sizeof(void *);
    static const void *no_context;
    int outputs = 0;
    if (about->version > 1) finish(UNAVAILABLE, "The object's metadata has the unknown version %d.", about->version);
    values = malloc(about->count * sizeof(void *));
    for (int i = 0; i < about->count; i++) {
        const declared_argument *wanted = (const declared_argument *)(about->arguments + i * step);
        if (same_text(wanted->name, "__user_context")) {
            values[i] = &no_context;
            continue;
        }
        argument *it = find_argument(wanted->role, wanted->role == OUTPUT ? NULL : wanted->name, outputs);
        outputs += wanted->role == OUTPUT;
        element_type type = it->buffer.type;
        if (type.code != wanted->type.code || type.bits != wanted->type.bits ||
            it->buffer.dimensions != wanted->dimensions)
            finish(REFUSED, "The code and the SPEC give %s different types or numbers of dimensions.", it->name);
        values[i] = it->role == PARAM ? (void *)it->buffer.host : &it->buffer;
    }
    for (uint32_t i = 0; i < argument_count; i++) outputs -= arguments[i].role == OUTPUT;
    if (outputs) finish(REFUSED, "The code has fewer outputs than the SPEC.");
}

static void call(void) {
    int status = pipeline_under_test_argv(values);
    if (status) finish(REFUSED, "The pipeline returned the error code %d.", status);
}

/* `it->dim` is what the pipeline asked for. The output becomes dense memory that covers that and `before`. */
static void enlarge(argument *it, const dimension *before) {
    uint32_t stride = 1;
    for (int d = 0; d < it->buffer.dimensions; d++) {
        dimension *dim = &it->dim[d];
        int32_t end = dim->min + dim->extent, old_end = before[d].min + before[d].extent;
        dim->min = dim->min < before[d].min ? dim->min : before[d].min;
        dim->extent = (end > old_end ? end : old_end) - dim->min;
        dim->stride = stride;
        if (__builtin_umul_overflow(stride, dim->extent, &stride) || stride > 1u << 27)
            finish(UNAVAILABLE, "The simulator has no room for the region that the code wants of %s.", it->name);
    }
    it->offset = 0, it->size = stride * ((it->buffer.type.bits + 7) / 8);
    it->memory = allocate_guarded(it->name, it->size);
}

/* Called with no memory for its outputs, a pipeline fills in the regions that it needs, and computes nothing. */
static void make_room(enum growth growth) {
    argument *before = memcpy(malloc(argument_count * sizeof(argument)), arguments, argument_count * sizeof(argument));
    int starts_early = 0, ends_late = 0;
    for (uint32_t i = 0; i < argument_count; i++)
        if (arguments[i].role == OUTPUT) arguments[i].buffer.host = NULL;
    call();
    for (uint32_t i = 0; i < argument_count; i++)
        for (int d = 0; d < arguments[i].buffer.dimensions; d++) {
            dimension now = arguments[i].dim[d], old = before[i].dim[d];
            starts_early |= now.min < old.min;
            ends_late |= now.min + now.extent > old.min + old.extent;
        }
    for (uint32_t i = 0; i < argument_count; i++) {
        argument *it = &arguments[i];
        if (it->role == OUTPUT && (starts_early || (ends_late && growth == ALWAYS))) enlarge(it, before[i].dim);
        else *it = before[i];
        it->buffer.host = it->memory + it->offset;
    }
}

void call_user_code(enum growth growth) {
    gather_values();
    if (growth != NEVER) make_room(growth);
    call();
}
