/* What a hand-written kernel needs to be checked: define refhalide_kernel, and ask for the SPEC's buffers by name. */
#ifndef REFHALIDE_HVX_H
#define REFHALIDE_HVX_H

#include <stddef.h>
#include <stdint.h>

/* Each row starts on a 128-byte boundary, and is followed by at least 128 bytes that may be read but not written.
   Strides count elements. Sample (x, y, c) is data[(x - left) + (y - top) * stride + c * plane_stride]. */
typedef struct {
    void *data;
    int width, height, channels;
    int stride, plane_stride;
    int left, top;
} refhalide_image;

refhalide_image refhalide_input(const char *name);
/* Outputs, and the elements of a Tuple, are numbered from 0. */
refhalide_image refhalide_output(int number);
/* The Param's value, in its own type. */
const void *refhalide_param(const char *name);

/* Yours. Anything but 0 refuses the job. */
int refhalide_kernel(void);

void *malloc(size_t size);
void free(void *memory);
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

#endif
