/* Calling a hand-written kernel. */
#include "runtime.h"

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

void call_user_code(enum growth growth) {
    int status = refhalide_kernel();
    if (status) finish(REFUSED, "The kernel returned %d.", status);
}
