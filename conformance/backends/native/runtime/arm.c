/* The helpers of 32-bit ARM's run-time ABI. They pass floats and vectors in core registers, whatever the code does. */
#include "runtime.h"

#define HELPER __attribute__((pcs("aapcs")))

uint64_t __udivdi3(uint64_t, uint64_t), __umoddi3(uint64_t, uint64_t);
int64_t __divdi3(int64_t, int64_t), __moddi3(int64_t, int64_t);

/* A vector is the one type that is returned in four registers. */
typedef uint64_t pair __attribute__((vector_size(16)));

HELPER pair __aeabi_uldivmod(uint64_t a, uint64_t b) { return (pair){__udivdi3(a, b), __umoddi3(a, b)}; }
HELPER pair __aeabi_ldivmod(int64_t a, int64_t b) { return (pair){__divdi3(a, b), __moddi3(a, b)}; }
uint64_t __aeabi_uidivmod(uint32_t a, uint32_t b) { return __udivdi3(a, b) | __umoddi3(a, b) << 32; }
uint64_t __aeabi_idivmod(int32_t a, int32_t b) { return (uint32_t)__divdi3(a, b) | (uint64_t)__moddi3(a, b) << 32; }

/* Both halves are exact, so only their sum rounds. */
HELPER double __aeabi_ul2d(uint64_t a) { return (uint32_t)(a >> 32) * 0x1p32 + (uint32_t)a; }
HELPER double __aeabi_l2d(int64_t a) { return (int32_t)(a >> 32) * 0x1p32 + (uint32_t)a; }

HELPER float __aeabi_ul2f(uint64_t a) {
    /* Bits that a double cannot hold become one that it can, so that rounding twice does no harm. */
    return __aeabi_ul2d(a >> 53 && a & 0x7FF ? (a & ~0x7FFull) | 0x800 : a);
}

HELPER float __aeabi_l2f(int64_t a) { return a < 0 ? -__aeabi_ul2f(-(uint64_t)a) : __aeabi_ul2f(a); }

HELPER uint64_t __aeabi_d2ulz(double x) {
    uint32_t high = x * 0x1p-32;
    return (uint64_t)high << 32 | (uint32_t)(x - high * 0x1p32);
}

HELPER int64_t __aeabi_d2lz(double x) { return x < 0 ? -__aeabi_d2ulz(-x) : __aeabi_d2ulz(x); }
HELPER uint64_t __aeabi_f2ulz(float x) { return __aeabi_d2ulz(x); }
HELPER int64_t __aeabi_f2lz(float x) { return __aeabi_d2lz(x); }

void __aeabi_memcpy(void *to, const void *from, size_t size) { memcpy(to, from, size); }
void __aeabi_memmove(void *to, const void *from, size_t size) { memmove(to, from, size); }
void __aeabi_memset(void *to, size_t size, int byte) { memset(to, byte, size); }
void __aeabi_memclr(void *to, size_t size) { memset(to, 0, size); }

#define ALSO_ALIGNED(name) ALSO(name##4, name) ALSO(name##8, name)
ALSO_ALIGNED(__aeabi_memcpy)
ALSO_ALIGNED(__aeabi_memmove)
ALSO_ALIGNED(__aeabi_memset)
ALSO_ALIGNED(__aeabi_memclr)

/* Unwinding tables name these. Nothing throws. */
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}
