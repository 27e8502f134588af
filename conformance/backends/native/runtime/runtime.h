/* What the files of the runtime share. There is no libc. */
#ifndef RUNTIME_H
#define RUNTIME_H

#include <stdarg.h>

#include "refhalide_hvx.h"

#define VECTOR_BYTES 128
#define MOST_DIMENSIONS 16

/* How a run ended. transfer.py has the same numbers. */
enum outcome {
    DONE, REFUSED, UNAVAILABLE, OUT_OF_BOUNDS, NEEDS_PADDING, OVERRUN, WILD_ACCESS, BAD_FREE, DIVISION_BY_ZERO, ABORT
};
enum role { PARAM, INPUT, OUTPUT };
enum growth { NEVER, IF_SHIFTED, ALWAYS };

/* These three are laid out as generated code expects. */
typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} element_type;

typedef struct {
    int32_t min, extent, stride;
    uint32_t flags;
} dimension;

typedef struct {
    uint64_t device;
    const void *device_interface;
    uint8_t *host;
    uint64_t flags;
    element_type type;
    int32_t dimensions;
    dimension *dim;
    void *padding;
} buffer;

/* A Param is a buffer of no dimensions. The first element is `offset` bytes into the `size` of `memory`. */
typedef struct {
    char *name;
    enum role role;
    buffer buffer;
    dimension dim[MOST_DIMENSIONS];
    uint8_t *memory;
    uint32_t offset, size;
} argument;

extern argument *arguments;
extern uint32_t argument_count;

/* system.c */
void read_exactly(void *to, size_t size);
void write_all(int file, const void *from, size_t size);
void *map_between_guards(size_t size);
size_t whole_pages(size_t size);
_Noreturn void quit(void);

/* text.c. The formats are %s, %d, %u, %D and %U for 64 bits, and %g. */
char *format_list(char *to, char *end, const char *form, va_list values);
char *format(char *to, char *end, const char *form, ...);
int same_text(const char *a, const char *b);
size_t length_of(const char *text);

/* memory.c */
#define POISON 0xA5
extern int pads_allocations;
void *allocate_guarded(const char *name, size_t size);
void check_canaries(void);
_Noreturn void report_bad_access(const uint8_t *address);

/* driver.c */
_Noreturn void run(void);
argument *find_argument(enum role role, const char *name, int number);
_Noreturn void finish(enum outcome outcome, const char *form, ...);

/* One of call_pipeline.c and call_kernel.c. It does not return if it fails. */
void call_user_code(enum growth growth);

#endif
