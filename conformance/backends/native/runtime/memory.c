/* Allocations that notice an overrun: each ends at a guard page, with canaries on both sides, and starts as poison.

   Some bytes past an allocation may be read. If its start is aligned to a vector, no page can begin just after them.
   The guard therefore goes at the vector boundary before their end. A read of the few that this cuts off ends the run
   with NEEDS_PADDING, and the job is run again with every guard at the boundary after. */
#include "runtime.h"

#define CANARIES_BEFORE 256
/* HalideRuntime.h also lets code read this far past the whole vectors of what halide_malloc gives. */
#define HALIDE_MALLOC_SLACK 8
#define MOST_BLOCKS 4096

typedef struct {
    const char *name;
    uint8_t *first_page, *data, *guard;
    size_t size, readable;
    int is_free;
} block;

static block blocks[MOST_BLOCKS];
static size_t block_count;
int pads_allocations;

void *memset(void *to, int byte, size_t size) {
    uint8_t *at = to, *end = at + size;
    for (; at < end && (uintptr_t)at % 8; at++) *at = byte;
    for (uint64_t word = 0x0101010101010101ull * (uint8_t)byte; end - at >= 8; at += 8) *(uint64_t *)at = word;
    for (; at < end; at++) *at = byte;
    return to;
}

void *memcpy(void *to, const void *from, size_t size) {
    size_t done = 0;
    if (((uintptr_t)to | (uintptr_t)from) % 8 == 0)
        for (; size - done >= 8; done += 8)
            *(uint64_t *)((char *)to + done) = *(const uint64_t *)((const char *)from + done);
    for (; done < size; done++) ((char *)to)[done] = ((const char *)from)[done];
    return to;
}

void *memmove(void *to, const void *from, size_t size) {
    if (to <= from) return memcpy(to, from, size);
    while (size--) ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

/* It depends on the address, or code that runs past an input and an output together would copy one over the other. */
static uint8_t canary_at(const uint8_t *address) { return 1 + ((uintptr_t)address * 2654435761u >> 25); }

static _Noreturn void report(const block *it, const char *verb, const uint8_t *address) {
    int is_before = address < it->data;
    unsigned distance = is_before ? it->data - address : address + 1 - (it->data + it->size);
    finish(OVERRUN, "The code %s %s, %u %s %s, at address %X. It has %U bytes.", verb, it->name, distance,
           distance == 1 ? "byte" : "bytes", is_before ? "before its start" : "past its end",
           (uint64_t)(uintptr_t)address, (uint64_t)it->size);
}

static void check_block(const block *it) {
    for (const uint8_t *at = it->data - 1; at >= it->data - CANARIES_BEFORE; at--)
        if (*at != canary_at(at)) report(it, "wrote outside", at);
    for (const uint8_t *at = it->data + it->size; at < it->guard; at++)
        if (*at != canary_at(at)) report(it, "wrote outside", at);
}

void check_canaries(void) {
    for (size_t i = 0; i < block_count; i++) check_block(&blocks[i]);
}

void report_bad_access(const uint8_t *address, int is_misaligned) {
    uint64_t number = (uintptr_t)address;
    if (is_misaligned) finish(ALIGNMENT, "The code reached address %X with an instruction that needs it aligned.", number);
    for (const block *it = blocks; it < blocks + block_count; it++)
        if (!pads_allocations && it->data <= address && address < it->data + it->readable)
            finish(NEEDS_PADDING, "");
        else if (it->first_page - whole_pages(1) <= address && address < it->guard + whole_pages(1)) {
            /* A run of stray stores is known by where it began. */
            check_block(it);
            report(it, "reached outside", address);
        }
    finish(WILD_ACCESS, "The code reached address %X, which is near no buffer.", number);
}

static size_t rounded_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

static void *allocate(const char *name, size_t size, size_t readable, size_t alignment) {
    if (size > 1u << 30) finish(UNAVAILABLE, "The harness has no room for %U bytes for %s.", (uint64_t)size, name);
    size_t room = pads_allocations ? rounded_up(readable, alignment) : readable / alignment * alignment;
    size_t pages = whole_pages(room + CANARIES_BEFORE);
    block *it = blocks, *end = blocks + block_count;
    while (it < end && !(it->is_free && (size_t)(it->guard - it->first_page) == pages)) it++;
    if (it == end) {
        if (++block_count > MOST_BLOCKS) block_count--, finish(UNAVAILABLE, "The code holds too many allocations.");
        it->first_page = map_between_guards(pages);
        it->guard = it->first_page + pages;
    }
    it->name = name, it->data = it->guard - room, it->size = size, it->readable = readable, it->is_free = 0;
    for (uint8_t *at = it->data - CANARIES_BEFORE; at < it->data; at++) *at = canary_at(at);
    for (uint8_t *at = it->data + size; at < it->guard; at++) *at = canary_at(at);
    memset(it->data, POISON, size);
    return it->data;
}

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

/* Code that knows of an alignment may read to the end of the aligned block. */
void *allocate_guarded(const char *name, size_t size, size_t alignment) {
    alignment = larger(alignment, SLACK);
    return allocate(name, size, larger(size + SLACK, rounded_up(size, alignment)), alignment);
}

void *halide_malloc(void *context, size_t size) {
    size_t promised = rounded_up(size, HEAP_ALIGNMENT) + HALIDE_MALLOC_SLACK;
    return allocate("a heap allocation", size, larger(promised, size + SLACK), HEAP_ALIGNMENT);
}

void halide_free(void *context, void *memory) {
    for (block *it = blocks; it < blocks + block_count; it++)
        if (it->data == memory && !it->is_free) {
            check_block(it);
            memset(it->data, POISON, it->size);
            it->is_free = 1;
            return;
        }
    if (memory) finish(BAD_FREE, "The code freed memory that it did not hold.");
}
