/* Allocations that notice an overrun: each ends at a guard page, with canaries on both sides, and starts as poison.

   Some bytes past an allocation may be read. Its start is aligned to a vector, so no page can begin just after them.
   The guard therefore goes at the vector boundary before their end. A read of the few that this cuts off ends the run
   with NEEDS_PADDING, and the job is run again with every guard at the boundary after. */
#include "runtime.h"

#define CANARIES_BEFORE 256
/* Halide's Hexagon runtime pads every buffer, and its code relies on that to read up to a vector past the end. */
#define SLACK VECTOR_BYTES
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

void *__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *to, const void *from, size_t size) {
    return memcpy(to, from, size);
}

/* It depends on the address, or code that runs past an input and an output together would copy one over the other. */
static uint8_t canary_at(const uint8_t *address) { return 1 + ((uintptr_t)address * 2654435761u >> 25); }

static _Noreturn void report(const block *it, const char *verb, const uint8_t *address) {
    int is_before = address < it->data;
    unsigned distance = is_before ? it->data - address : address + 1 - (it->data + it->size);
    finish(OVERRUN, "The code %s %s, %u %s %s. It has %u bytes.", verb, it->name, distance,
           distance == 1 ? "byte" : "bytes",
           is_before ? "before its start" : "past its end", it->size);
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

void report_bad_access(const uint8_t *address) {
    check_canaries();
    for (const block *it = blocks; it < blocks + block_count; it++)
        if (!pads_allocations && it->data <= address && address < it->data + it->readable)
            finish(NEEDS_PADDING, "");
        else if (it->first_page - whole_pages(1) <= address && address < it->guard + whole_pages(1))
            report(it, "reached outside", address);
    finish(WILD_ACCESS, "The code reached address %u, which is near no buffer.", (uintptr_t)address);
}

static size_t whole_vectors(size_t size) { return (size + VECTOR_BYTES - 1) / VECTOR_BYTES * VECTOR_BYTES; }

static void *allocate(const char *name, size_t size, size_t readable) {
    if (size > 1u << 30) finish(UNAVAILABLE, "The simulator has no room for %u bytes for %s.", size, name);
    size_t room = pads_allocations ? whole_vectors(readable) : readable / VECTOR_BYTES * VECTOR_BYTES;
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

void *allocate_guarded(const char *name, size_t size) { return allocate(name, size, size + SLACK); }
void *malloc(size_t size) { return allocate_guarded("a heap allocation", size); }

void free(void *memory) {
    for (block *it = blocks; it < blocks + block_count; it++)
        if (it->data == memory && !it->is_free) {
            check_block(it);
            memset(it->data, POISON, it->size);
            it->is_free = 1;
            return;
        }
    if (memory) finish(BAD_FREE, "The code freed memory that it did not hold.");
}

void *halide_malloc(void *context, size_t size) {
    size_t promised = whole_vectors(size) + HALIDE_MALLOC_SLACK;
    return allocate("a heap allocation", size, promised > size + SLACK ? promised : size + SLACK);
}

void halide_free(void *context, void *memory) { free(memory); }
void *HAP_request_VTCM(unsigned size, unsigned single_page) {
    return allocate_guarded("a VTCM allocation", size);
}
int HAP_release_VTCM(void *memory) { return free(memory), 0; }
