/* Calling a pipeline that Halide compiled, or passing on what its metadata says. */
#include "runtime.h"

typedef struct {
    const char *name;
    int32_t role, dimensions;
    element_type type;
    const void *preset, *least, *most;
} declared_argument;

typedef struct {
    int32_t version, count;
    const uint8_t *arguments;
    const char *target;
} metadata;

/* entry.c points these at the code's own. */
extern int (*const harness_calls)(void **values);
extern const metadata *(*const harness_describes)(void);

/* A library with a runtime that cannot be replaced may at least let its errors be caught. */
__attribute__((weak)) void *halide_set_error_handler(void (*handler)(void *, const char *));

uintptr_t entry_address(void) { return (uintptr_t)harness_calls; }

void describe_user_code(void) {
    const metadata *about = harness_describes();
    /* Version 1 added two pointers to each declaration. */
    size_t step = sizeof(declared_argument) + (about->version ? 2 * sizeof(void *) : 0);
    if (about->version > 1) finish(UNAVAILABLE, "The code's metadata has the unknown version %d.", about->version);
    reply(DONE, about->target);
    send_word(about->count);
    for (int i = 0; i < about->count; i++) {
        const declared_argument *it = (const declared_argument *)(about->arguments + i * step);
        uint64_t value = 0;
        const void *known = it->preset ? it->preset : it->least;
        if (known && it->role == PARAM) memcpy(&value, known, (it->type.bits + 7) / 8);
        send_text(it->name);
        send_word(it->role);
        write_all(1, &it->type, sizeof it->type);
        send_word(it->dimensions);
        write_all(1, &value, sizeof value);
    }
}

void call_user_code(void) {
    void **values = allocate_guarded("the arguments", argument_count * sizeof(void *), sizeof(void *));
    for (uint32_t i = 0; i < argument_count; i++) {
        argument *it = &arguments[i];
        values[i] = it->role == PARAM ? (void *)it->buffer.host : it->role == ABSENT ? NULL : &it->buffer;
    }
    if (halide_set_error_handler) halide_set_error_handler(halide_error);
    int status = harness_calls(values);
    if (status) finish(REFUSED, "The pipeline returned the error code %d.", status);
}
