/* Calling a hand-written kernel. */
#include "runtime.h"

/* By name, or with no name, the one of that number in its role. */
static const argument *find_argument(enum role role, const char *name, int number) {
    for (const argument *it = arguments; it < arguments + argument_count; it++)
        if (it->role == role && (name ? same_text(it->name, name) : number-- == 0)) return it;
    if (name)
        finish(REFUSED, "The code wants %s %s, and the SPEC has none.", role == PARAM ? "a Param" : "an input", name);
    finish(REFUSED, "The code wants more outputs than the SPEC has.");
}

static refhalide_image image_of(const argument *it) {
    dimension dim[3] = {{0, 1, 1, 0}, {0, 1, 0, 0}, {0, 1, 0, 0}};
    if (it->buffer.dimensions > 3)
        finish(UNAVAILABLE, "A kernel cannot take %s, which has over 3 dimensions.", it->name);
    memcpy(dim, it->dim, it->buffer.dimensions * sizeof(dimension));
    return (refhalide_image){it->buffer.host, dim[0].extent, dim[1].extent, dim[2].extent,
                             dim[1].stride,   dim[2].stride, dim[0].min,    dim[1].min};
}

refhalide_image refhalide_input(const char *name) { return image_of(find_argument(INPUT, name, 0)); }
refhalide_image refhalide_output(int number) { return image_of(find_argument(OUTPUT, NULL, number)); }
const void *refhalide_param(const char *name) { return find_argument(PARAM, name, 0)->buffer.host; }

uintptr_t entry_address(void) { return (uintptr_t)refhalide_kernel; }
void describe_user_code(void) { finish(UNAVAILABLE, "A kernel has no metadata."); }

void call_user_code(void) {
    int status = refhalide_kernel();
    if (status) finish(REFUSED, "The kernel returned %d.", status);
}
