/* Reads a job from standard input, runs the code under test, and writes the outcome. transfer.py has the format. */
#include "runtime.h"

#define REPLY_MARK 0x58564852u

enum { RUN, DESCRIBE };

argument *arguments;
uint32_t argument_count;

static uint32_t next_word(void) {
    uint32_t word;
    read_exactly(&word, sizeof word);
    return word;
}

void send_word(uint32_t word) { write_all(1, &word, sizeof word); }

void send_text(const char *text) {
    send_word(length_of(text));
    write_all(1, text, length_of(text));
}

void reply(enum outcome outcome, const char *message) {
    send_word(REPLY_MARK);
    send_word(outcome);
    send_word(faulting_instruction != 0);
    /* A shared library is loaded anywhere, so the instruction is given by its distance from the entry. */
    send_word(faulting_instruction - entry_address());
    send_text(message);
}

void finish(enum outcome outcome, const char *form, ...) {
    static char message[2048];
    va_list values;
    va_start(values, form);
    format_list(message, message + sizeof message, form, values);
    reply(outcome, message);
    quit();
}

static void receive(argument *it) {
    uint32_t name_length = next_word();
    it->name = memset(allocate_guarded("a name", name_length + 1, 1), 0, name_length + 1);
    read_exactly(it->name, name_length);
    it->role = next_word();
    it->buffer = (buffer){.dim = it->dim};
    read_exactly(&it->buffer.type, sizeof it->buffer.type);
    it->buffer.dimensions = next_word();
    read_exactly(it->dim, it->buffer.dimensions * sizeof(dimension));
    uint32_t alignment = next_word();
    it->offset = next_word();
    it->size = next_word();
    /* A buffer with no memory asks for its bounds. */
    it->memory = NULL;
    if (!it->size) return;
    it->memory = allocate_guarded(it->name, it->size, alignment);
    read_exactly(it->memory, it->size);
    it->buffer.host = it->memory + it->offset;
}

void run(void) {
    if (next_word() == DESCRIBE) {
        describe_user_code();
        quit();
    }
    pads_allocations = next_word();
    argument_count = next_word();
    arguments = allocate_guarded("the arguments", argument_count * sizeof(argument), sizeof(uint64_t));
    for (uint32_t i = 0; i < argument_count; i++) receive(&arguments[i]);
    call_user_code();
    check_canaries();
    reply(DONE, "");
    /* Inputs go back too, so that a write to one is noticed. */
    for (argument *it = arguments; it < arguments + argument_count; it++) {
        write_all(1, it->dim, it->buffer.dimensions * sizeof(dimension));
        send_word(it->offset);
        send_word(it->size);
        write_all(1, it->memory, it->size);
    }
    quit();
}
