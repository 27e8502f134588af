/* What differs between processors: how to call Linux, where a signal leaves the program counter, and what Halide
   promises of memory. processors.py has the part of this table that the tools need. */
#ifndef PROCESSOR_H
#define PROCESSOR_H

#include <stdint.h>

#define SYSTEM_CALL static inline __attribute__((always_inline)) long system_call
#define IN_REGISTER(name, value) register long name __asm__(#name) = value

/* HEAP_ALIGNMENT is that of halide_malloc. SLACK is how far code may read past any buffer. PC_WORD counts the words of a
   ucontext_t before the program counter. */
#if defined(__x86_64__)
enum { READ = 0, WRITE = 1, MAP = 9, PROTECT = 10, SIGNAL_ACTION = 13, SIGNAL_STACK = 131 };
enum { CLONE = 56, FUTEX = 202, EXIT = 231 };
enum { HEAP_ALIGNMENT = 64, SLACK = 0, PC_WORD = 21 };
SYSTEM_CALL(long number, long a, long b, long c, long d, long e) {
    IN_REGISTER(r10, d);
    IN_REGISTER(r8, e);
    IN_REGISTER(r9, 0);
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#elif defined(__i386__)
enum { READ = 3, WRITE = 4, MAP = 192, PROTECT = 125, SIGNAL_ACTION = 174, SIGNAL_STACK = 186 };
enum { CLONE = 120, FUTEX = 240, EXIT = 252 };
enum { HEAP_ALIGNMENT = 64, SLACK = 0, PC_WORD = 19 };
/* The sixth argument would be ebp. Only mmap has one, and it ignores it for memory with no file. */
SYSTEM_CALL(long number, long a, long b, long c, long d, long e) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e) : "memory");
    return number;
}

#elif defined(__arm__)
enum { READ = 3, WRITE = 4, MAP = 192, PROTECT = 125, SIGNAL_ACTION = 174, SIGNAL_STACK = 186 };
enum { CLONE = 120, FUTEX = 240, EXIT = 248 };
enum { HEAP_ALIGNMENT = 32, SLACK = 0, PC_WORD = 23 };
SYSTEM_CALL(long number, long a, long b, long c, long d, long e) {
    IN_REGISTER(r7, number);
    IN_REGISTER(r0, a);
    IN_REGISTER(r1, b);
    IN_REGISTER(r2, c);
    IN_REGISTER(r3, d);
    IN_REGISTER(r4, e);
    IN_REGISTER(r5, 0);
    __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5) : "memory");
    return r0;
}

#else
/* The newer ports of Linux share their numbers. */
enum { READ = 63, WRITE = 64, MAP = 222, PROTECT = 226, SIGNAL_ACTION = 134, SIGNAL_STACK = 132 };
enum { CLONE = 220, FUTEX = 98, EXIT = 94 };

#if defined(__aarch64__)
enum { HEAP_ALIGNMENT = 32, SLACK = 0, PC_WORD = 55 };
SYSTEM_CALL(long number, long a, long b, long c, long d, long e) {
    IN_REGISTER(x8, number);
    IN_REGISTER(x0, a);
    IN_REGISTER(x1, b);
    IN_REGISTER(x2, c);
    IN_REGISTER(x3, d);
    IN_REGISTER(x4, e);
    IN_REGISTER(x5, 0);
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

#elif defined(__riscv)
enum { HEAP_ALIGNMENT = 32, SLACK = 0, PC_WORD = 22 };
SYSTEM_CALL(long number, long a, long b, long c, long d, long e) {
    IN_REGISTER(a7, number);
    IN_REGISTER(a0, a);
    IN_REGISTER(a1, b);
    IN_REGISTER(a2, c);
    IN_REGISTER(a3, d);
    IN_REGISTER(a4, e);
    IN_REGISTER(a5, 0);
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a7), "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5) : "memory");
    return a0;
}

#elif defined(__hexagon__)
/* Halide's Hexagon runtime pads every buffer, and its code relies on that to read up to a vector past the end. */
enum { HEAP_ALIGNMENT = 128, SLACK = 128, PC_WORD = 48 };
SYSTEM_CALL(long number, long a, long b, long c, long d, long e) {
    IN_REGISTER(r6, number);
    IN_REGISTER(r0, a);
    IN_REGISTER(r1, b);
    IN_REGISTER(r2, c);
    IN_REGISTER(r3, d);
    IN_REGISTER(r4, e);
    IN_REGISTER(r5, 0);
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5) : "memory");
    return r0;
}
#endif
#endif

#endif
