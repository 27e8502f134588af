/* Reads a job from standard input, runs the code under test, and writes the outcome. transfer.py has the format. */
#include "runtime.h"

#define REPLY_MARK 0x58564852u

argument *arguments;
uint32_t argument_count;

static uint32_t next_word(void) {
    uint32_t word;
    read_exactly(&word, sizeof word);
    return word;
}

static void reply(enum outcome outcome, const char *message) {
    uint32_t head[] = {REPLY_MARK, outcome, length_of(message)};
    write_all(1, head, sizeof head);
    write_all(1, message, head[2]);
}

void finish(enum outcome outcome, const char *form, ...) {
    static char message[2048];
    va_list values;
    va_start(values, form);
    format_list(message, message + sizeof message, form, values);
    reply(outcome, message);
    quit();
}

/* By name, or with no name, the one of that number in its role. */
argument *find_argument(enum role role, const char *name, int number) {
    for (argument *it = arguments; it < arguments + argument_count; it++)
        if (it->role == role && (name ? same_text(it->name, name) : number-- == 0)) return it;
    if (name)
        finish(REFUSED, "The code wants %s %s, and the SPEC has none.", role == PARAM ? "a Param" : "an input", name);
    finish(REFUSED, "The code wants more outputs than the SPEC has.");
}

static void receive(argument *it) {
    uint32_t name_length = next_word();
    it->name = memset(malloc(name_length + 1), 0, name_length + 1);
    read_exactly(it->name, name_length);
    it->role = next_word();
    it->buffer = (buffer){.dim = it->dim};
    read_exactly(&it->buffer.type, sizeof it->buffer.type);
    it->buffer.dimensions = next_word();
    read_exactly(it->dim, it->buffer.dimensions * sizeof(dimension));
    it->offset = next_word(), it->size = next_word();
    it->memory = allocate_guarded(it->name, it->size);
    read_exactly(it->memory, it->size);
    it->buffer.host = it->memory + it->offset;
}

void run(void) {
    pads_allocations = next_word();
    enum growth growth = next_word();
    argument_count = next_word();
    arguments = malloc(argument_count * sizeof(argument));
    for (uint32_t i = 0; i < argument_count; i++) receive(&arguments[i]);
    call_user_code(growth);
    check_canaries();
    reply(DONE, "");
    /* Inputs go back too, so that a write to one is noticed. */
    for (argument *it = arguments; it < arguments + argument_count; it++) {
        uint32_t place[] = {it->offset, it->size};
        write_all(1, it->dim, it->buffer.dimensions * sizeof(dimension));
        write_all(1, place, sizeof place);
        write_all(1, it->memory, it->size);
    }
    quit();
}
