/* All that depends on Linux's system calls. To use another simulator, replace this file. */
#include "runtime.h"

enum { ILLEGAL_INSTRUCTION_SIGNAL = 4, TRAP = 5, BUS_ERROR = 7, ARITHMETIC_ERROR = 8, BAD_ADDRESS = 11 };
enum { NO_ACCESS = 0, READ_AND_WRITE = 3 };
#define PAGE 65536u
#define STACK_POISONED (256 * 1024)
#define THREAD_STACK (8u << 20)

/* Every function that the code mentions and the runtime lacks is linked to its own place in here. */
__attribute__((aligned(PAGE), used)) uint8_t lacking_functions[PAGE];
uintptr_t faulting_instruction;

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
    enum { PRIVATE_AND_ANONYMOUS = 0x22 };
    unsigned long start = system_call(MAP, 0, size + 2 * PAGE, NO_ACCESS, PRIVATE_AND_ANONYMOUS, -1);
    if (start > -4096ul || system_call(PROTECT, start + PAGE, size, READ_AND_WRITE, 0, 0))
        finish(UNAVAILABLE, "The simulator has no room for %U more bytes.", (uint64_t)size);
    return (void *)(start + PAGE);
}

static void on_signal(int number, const uintptr_t *details, const uintptr_t *context) {
    enum { ADDRESS_WORD = sizeof(void *) == 8 ? 2 : 3 };
    const uint8_t *address = (const uint8_t *)details[ADDRESS_WORD];
    faulting_instruction = context[PC_WORD];
#ifdef __hexagon__
    /* Some releases of QEMU start the context one word shorter. The word after the counter is then 0. */
    if (!faulting_instruction) faulting_instruction = context[PC_WORD - 1];
#endif
    if (number == ILLEGAL_INSTRUCTION_SIGNAL) finish(ILLEGAL_INSTRUCTION, "");
    if (number == ARITHMETIC_ERROR) finish(DIVISION_BY_ZERO, "The code divided an integer by zero, or overflowed so.");
    if (number == TRAP) finish(ABORT, "The code aborted.");
    if (lacking_functions <= address && address < lacking_functions + PAGE)
        finish(LACKING_FUNCTION, "%d", (int)(address - lacking_functions));
#if defined(__x86_64__) || defined(__i386__)
    enum { CAUSE = 2, GENERAL_PROTECTION = 128 };
    if (((const int *)details)[CAUSE] == GENERAL_PROTECTION)
        finish(ALIGNMENT, "The code reached an address that its instruction needs aligned, or one that cannot exist.");
#endif
    report_bad_access(address, number == BUS_ERROR);
}

/* The stack that overflowed cannot hold a handler. */
static void give_signals_a_stack(void) {
    uintptr_t stack[] = {(uintptr_t)map_between_guards(PAGE), 0, PAGE};
    system_call(SIGNAL_STACK, (long)stack, 0, 0, 0, 0);
}

static void catch_signals(void) {
    enum { WITH_DETAILS = 4, HAS_RESTORER = 0x04000000, ON_OWN_STACK = 0x08000000, MASK_BYTES = 8 };
    static const int caught[] = {ILLEGAL_INSTRUCTION_SIGNAL, TRAP, BUS_ERROR, ARITHMETIC_ERROR, BAD_ADDRESS};
    uintptr_t action[6] = {(uintptr_t)on_signal, WITH_DETAILS | ON_OWN_STACK};
#ifdef __x86_64__
    /* The handler never returns, but this kernel insists on a place for it to return to. */
    action[1] |= HAS_RESTORER;
    action[2] = (uintptr_t)quit;
#endif
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++)
        system_call(SIGNAL_ACTION, caught[i], (long)action, 0, MASK_BYTES, 0);
}

/* Small Funcs live on the stack, where zeros would hide a read of what was never written. */
__attribute__((noinline)) static void poison_stack(void) {
    uint8_t room[STACK_POISONED];
    memset(room, POISON, sizeof room);
    __asm__ volatile("" : : "r"(room) : "memory");
}

__attribute__((noinline)) static _Noreturn void enter_thread(void) {
    give_signals_a_stack();
    poison_stack();
    serve_tasks();
}

__attribute__((noinline)) void start_thread(void) {
    enum { SHARES_EVERYTHING = 0x50F00, ROOM_FOR_THIS_FRAME = 256 };
    long stack = (long)map_between_guards(THREAD_STACK) + THREAD_STACK - ROOM_FOR_THIS_FRAME;
    long thread = system_call(CLONE, SHARES_EVERYTHING, stack, 0, 0, 0);
    /* The new thread is here on its own stack, so it must use no variable of this function. */
    if (!thread) enter_thread();
    if (thread < 0) finish(UNAVAILABLE, "The simulator cannot start a thread.");
}

void wait_while(int *word, int value) {
    enum { WAIT = 128 };
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) == value) system_call(FUTEX, (long)word, WAIT, value, 0, 0);
}

void set_and_wake(int *word, int value) {
    enum { WAKE = 129 };
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    system_call(FUTEX, (long)word, WAKE, 1, 0, 0);
}

#if defined(__x86_64__) || defined(__i386__)
/* Nothing called it, so the stack is not aligned as a function expects. */
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
    system_call(PROTECT, (long)lacking_functions, PAGE, NO_ACCESS, 0, 0);
    give_signals_a_stack();
    catch_signals();
    poison_stack();
    run();
}
