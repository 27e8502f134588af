/* What the files of the runtime share. There is no libc. */
#ifndef RUNTIME_H
#define RUNTIME_H

#include <stdarg.h>

#include "processor.h"
#include "refhalide_hvx.h"

#define MOST_DIMENSIONS 16
#define ALSO(name, original) __typeof__(original) name __attribute__((alias(#original)));

/* A pipeline may well have one of these names. */
#define arguments harness_arguments
#define finish harness_finish
#define format harness_format
#define quit harness_quit
#define reply harness_reply
#define run harness_run

/* How a run ended. transfer.py has the same numbers. */
enum outcome {
    DONE, REFUSED, UNAVAILABLE, OUT_OF_BOUNDS, NEEDS_PADDING, NEEDS_ALIGNMENT, LACKING_FUNCTION, ILLEGAL_INSTRUCTION,
    OVERRUN, WILD_ACCESS, ALIGNMENT, BAD_FREE, DIVISION_BY_ZERO, DEADLOCK, ABORT
};
enum role { PARAM, INPUT, OUTPUT, ABSENT };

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
extern uintptr_t faulting_instruction;
void read_exactly(void *to, size_t size);
void write_all(int file, const void *from, size_t size);
void *map_between_guards(size_t size);
size_t whole_pages(size_t size);
void start_thread(void);
void wait_while(int *word, int value);
void set_and_wake(int *word, int value);
_Noreturn void quit(void);

/* tasks.c. Every thread that is started runs this. */
_Noreturn void serve_tasks(void);

/* text.c. The formats are %s, %d, %u and %g, and for 64 bits %D, %U and %X. */
char *format_list(char *to, char *end, const char *form, va_list values);
char *format(char *to, char *end, const char *form, ...);
int same_text(const char *a, const char *b);
size_t length_of(const char *text);

/* memory.c */
#define POISON 0xA5
extern int pads_allocations;
void *allocate_guarded(const char *name, size_t size, size_t alignment);
void *halide_malloc(void *context, size_t size);
void halide_free(void *context, void *memory);
void *memmove(void *to, const void *from, size_t size);
void check_canaries(void);
_Noreturn void report_bad_access(const uint8_t *address, int is_misaligned);

/* halide.c */
void halide_error(void *context, const char *message);

/* driver.c */
_Noreturn void run(void);
void send_word(uint32_t word);
void send_text(const char *text);
void reply(enum outcome outcome, const char *message);
_Noreturn void finish(enum outcome outcome, const char *form, ...);

/* One of call_pipeline.c and call_kernel.c. They do not return if they fail. */
uintptr_t entry_address(void);
void describe_user_code(void);
void call_user_code(void);

#endif
