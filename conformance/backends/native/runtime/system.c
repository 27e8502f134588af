/* All that depends on Linux's system calls. To use another simulator, replace this file. */
#include "runtime.h"

enum { READ = 63, WRITE = 64, EXIT = 94, SIGNAL_STACK = 132, SIGNAL_ACTION = 134, MAP = 222, PROTECT = 226 };
enum { ILLEGAL_INSTRUCTION = 4, BUS_ERROR = 7, BAD_ADDRESS = 11 };
#define PAGE 65536u
#define STACK_POISONED (256 * 1024)

static long system_call(long number, long a, long b, long c, long d, long e) {
    register long r6 __asm__("r6") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    register long r3 __asm__("r3") = d, r4 __asm__("r4") = e, r5 __asm__("r5") = 0;
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5) : "memory");
    return r0;
}

void quit(void) {
    for (;;) system_call(EXIT, 0, 0, 0, 0, 0);
}

void read_exactly(void *to, size_t size) {
    for (size_t done = 0; done < size;) {
        long got = system_call(READ, 0, (long)to + done, size - done, 0, 0);
        if (got <= 0) finish(UNAVAILABLE, "The simulator did not pass the job on standard input.");
        done += got;
    }
}

void write_all(int file, const void *from, size_t size) {
    for (size_t done = 0; done < size;) {
        long put = system_call(WRITE, file, (long)from + done, size - done, 0, 0);
        if (put <= 0) quit();
        done += put;
    }
}

size_t whole_pages(size_t size) { return (size + PAGE - 1) / PAGE * PAGE; }

/* `size` is whole pages. The page before and the page after fault when touched. */
void *map_between_guards(size_t size) {
    enum { NO_ACCESS = 0, READ_AND_WRITE = 3, PRIVATE_AND_ANONYMOUS = 0x22 };
    unsigned long start = system_call(MAP, 0, size + 2 * PAGE, NO_ACCESS, PRIVATE_AND_ANONYMOUS, -1);
    if (start > -4096ul || system_call(PROTECT, start + PAGE, size, READ_AND_WRITE, 0, 0))
        finish(UNAVAILABLE, "The simulator has no room for %u more bytes.", size);
    return (void *)(start + PAGE);
}

static void on_signal(int number, const uintptr_t *details) {
    enum { ADDRESS = 3 };
    if (number == ILLEGAL_INSTRUCTION) finish(UNAVAILABLE, "The simulator lacks an instruction that the code uses.");
    report_bad_access((const uint8_t *)details[ADDRESS]);
}

static void catch_signals(void) {
    enum { WITH_DETAILS = 4, ON_OWN_STACK = 0x08000000, MASK_BYTES = 8 };
    static const int caught[] = {ILLEGAL_INSTRUCTION, BUS_ERROR, BAD_ADDRESS};
    uintptr_t stack[] = {(uintptr_t)map_between_guards(PAGE), 0, PAGE};
    uintptr_t action[6] = {(uintptr_t)on_signal, WITH_DETAILS | ON_OWN_STACK};
    system_call(SIGNAL_STACK, (long)stack, 0, 0, 0, 0);
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++)
        system_call(SIGNAL_ACTION, caught[i], (long)action, 0, MASK_BYTES, 0);
}

/* Small Funcs live on the stack, where zeros would hide a read of what was never written. */
__attribute__((noinline)) static void poison_stack(void) {
    uint8_t room[STACK_POISONED];
    memset(room, POISON, sizeof room);
    __asm__ volatile("" : : "r"(room) : "memory");
}

void _start(void) {
    catch_signals();
    poison_stack();
    run();
}
