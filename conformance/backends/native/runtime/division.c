/* Integer division, for which 32-bit processors call a library. Each has its own names for it. */
#include "runtime.h"

static uint64_t divide(uint64_t top, uint64_t bottom, uint64_t *remainder) {
    uint64_t quotient = 0;
    if (!bottom) finish(DIVISION_BY_ZERO, "The code divided an integer by zero.");
    for (int shift = top ? __builtin_clzll(bottom) - __builtin_clzll(top) : -1; shift >= 0; shift--)
        if (top >= bottom << shift) top -= bottom << shift, quotient |= 1ull << shift;
    *remainder = top;
    return quotient;
}

static uint64_t magnitude(int64_t value) { return value < 0 ? -(uint64_t)value : (uint64_t)value; }

uint64_t __udivdi3(uint64_t a, uint64_t b) { return divide(a, b, &a); }
uint64_t __umoddi3(uint64_t a, uint64_t b) { return divide(a, b, &a), a; }
int64_t __divdi3(int64_t a, int64_t b) { return __udivdi3(magnitude(a), magnitude(b)) * ((a ^ b) < 0 ? -1 : 1); }
int64_t __moddi3(int64_t a, int64_t b) { return __umoddi3(magnitude(a), magnitude(b)) * (a < 0 ? -1 : 1); }
uint32_t __udivsi3(uint32_t a, uint32_t b) { return __udivdi3(a, b); }
uint32_t __umodsi3(uint32_t a, uint32_t b) { return __umoddi3(a, b); }
int32_t __divsi3(int32_t a, int32_t b) { return __divdi3(a, b); }
int32_t __modsi3(int32_t a, int32_t b) { return __moddi3(a, b); }

#if defined(__hexagon__)
ALSO(__hexagon_udivdi3, __udivdi3)
ALSO(__hexagon_umoddi3, __umoddi3)
ALSO(__hexagon_divdi3, __divdi3)
ALSO(__hexagon_moddi3, __moddi3)
ALSO(__hexagon_udivsi3, __udivsi3)
ALSO(__hexagon_umodsi3, __umodsi3)
ALSO(__hexagon_divsi3, __divsi3)
ALSO(__hexagon_modsi3, __modsi3)
#elif defined(__arm__)
ALSO(__aeabi_uidiv, __udivsi3)
ALSO(__aeabi_idiv, __divsi3)
#endif
