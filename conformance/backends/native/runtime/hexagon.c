/* What Hexagon code calls: QuRT, VTCM, and correctly rounded double arithmetic, which uses integers alone. */
#include "runtime.h"

int qurt_hvx_lock(int mode) { return 0; }
int qurt_hvx_unlock(void) { return 0; }

void *malloc(size_t size) { return allocate_guarded("a heap allocation", size, HEAP_ALIGNMENT); }
void free(void *memory) { halide_free(NULL, memory); }

void *HAP_request_VTCM(unsigned size, unsigned single_page) {
    return allocate_guarded("a VTCM allocation", size, HEAP_ALIGNMENT);
}
int HAP_release_VTCM(void *memory) { return free(memory), 0; }

void *__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *to, const void *from, size_t size) {
    return memcpy(to, from, size);
}

#define SIGN (1ull << 63)
#define INFINITE (0x7FFull << 52)
#define NOT_A_NUMBER (0xFFFull << 51)

/* The value digits * 2^exponent. Where bits have been dropped, the lowest digit is set. */
typedef struct {
    uint64_t digits;
    int exponent;
} unpacked;

static uint64_t bits_of(double value) { return __builtin_bit_cast(uint64_t, value); }
static double from_bits(uint64_t bits) { return __builtin_bit_cast(double, bits); }

static uint64_t shifted_down(uint64_t digits, int count) {
    return count > 63 ? digits != 0 : digits >> count | (count && digits << (64 - count));
}

/* Of a finite magnitude other than zero, with the highest digit at bit 52. */
static unpacked unpack(uint64_t bits) {
    int field = bits >> 52, spare = field ? 0 : __builtin_clzll(bits) - 11;
    uint64_t digits = field ? (bits & ((1ull << 52) - 1)) | 1ull << 52 : bits << spare;
    return (unpacked){digits, (field ? field : 1) - 1075 - spare};
}

/* To the nearest float with that many bits of fraction and of exponent, ties to even. The sign is left out. */
static uint64_t rounded(unpacked value, int fraction_bits, int exponent_bits) {
    if (!value.digits) return 0;
    int bias = (1 << (exponent_bits - 1)) - 1, spare = __builtin_clzll(value.digits);
    int field = value.exponent + 63 - spare + bias;
    if (field > 2 * bias) return (uint64_t)(2 * bias + 1) << fraction_bits;
    uint64_t digits = shifted_down(value.digits << spare, 61 - fraction_bits + (field < 1 ? 1 - field : 0));
    uint64_t kept = digits >> 2, is_up = (digits & 2) && (digits & 5);
    return ((uint64_t)(field < 1 ? 0 : field - 1) << fraction_bits) + kept + is_up;
}

static double packed(uint64_t sign, unpacked value) { return from_bits(sign | rounded(value, 52, 11)); }

double __hexagon_adddf3(double x, double y) {
    uint64_t a = bits_of(x), b = bits_of(y);
    if ((a & ~SIGN) < (b & ~SIGN)) return __hexagon_adddf3(y, x);
    if ((a & ~SIGN) >= INFINITE) return (a ^ b) == SIGN ? from_bits(NOT_A_NUMBER) : x;
    if (!(b & ~SIGN)) return a & ~SIGN ? x : from_bits(a & b);
    unpacked large = unpack(a & ~SIGN), small = unpack(b & ~SIGN);
    uint64_t left = large.digits << 9, right = shifted_down(small.digits << 9, large.exponent - small.exponent);
    uint64_t total = (a ^ b) & SIGN ? left - right : left + right;
    return packed(total ? a & SIGN : 0, (unpacked){total, large.exponent - 9});
}

double __hexagon_subdf3(double x, double y) { return __hexagon_adddf3(x, from_bits(bits_of(y) ^ SIGN)); }

double __hexagon_muldf3(double x, double y) {
    uint64_t a = bits_of(x) & ~SIGN, b = bits_of(y) & ~SIGN, sign = (bits_of(x) ^ bits_of(y)) & SIGN;
    if (a > INFINITE || b > INFINITE) return from_bits(NOT_A_NUMBER);
    if (a == INFINITE || b == INFINITE) return from_bits(a && b ? sign | INFINITE : NOT_A_NUMBER);
    if (!a || !b) return from_bits(sign);
    unpacked p = unpack(a), q = unpack(b);
    uint64_t p0 = (uint32_t)p.digits, p1 = p.digits >> 32, q0 = (uint32_t)q.digits, q1 = q.digits >> 32;
    uint64_t low = p0 * q0, middle = p0 * q1 + p1 * q0 + (low >> 32);
    uint64_t digits = (p1 * q1 << 20) + shifted_down(middle | ((uint32_t)low != 0), 12);
    return packed(sign, (unpacked){digits, p.exponent + q.exponent + 44});
}

double __hexagon_divdf3(double x, double y) {
    uint64_t a = bits_of(x) & ~SIGN, b = bits_of(y) & ~SIGN, sign = (bits_of(x) ^ bits_of(y)) & SIGN;
    if (a > INFINITE || b > INFINITE || (a == b && (!a || a == INFINITE))) return from_bits(NOT_A_NUMBER);
    if (a == INFINITE || !b) return from_bits(sign | INFINITE);
    if (b == INFINITE || !a) return from_bits(sign);
    unpacked p = unpack(a), q = unpack(b);
    uint64_t digits = 0, left = p.digits;
    for (int i = 0; i < 58; i++, left <<= 1) {
        digits <<= 1;
        if (left >= q.digits) left -= q.digits, digits |= 1;
    }
    return packed(sign, (unpacked){digits | (left != 0), p.exponent - q.exponent - 57});
}

/* A digit at a time, as in long division. */
double __hexagon_sqrtdf2(double x) {
    uint64_t a = bits_of(x);
    if (!(a & ~SIGN) || a >= INFINITE) return a & SIGN && a != SIGN ? from_bits(NOT_A_NUMBER) : x;
    unpacked p = unpack(a);
    int is_odd = p.exponent & 1;
    uint64_t pending = p.digits << (10 + is_odd), root = 0, left = 0;
    for (int i = 0; i < 57; i++, pending <<= 2) {
        left = left << 2 | pending >> 62;
        root <<= 1;
        if (left > 2 * root) left -= 2 * root + 1, root |= 1;
    }
    return packed(0, (unpacked){root | (left != 0), (p.exponent - is_odd) / 2 - 30});
}

/* A double has more than twice a float's digits, so rounding twice does no harm. */
float __hexagon_sqrtf(float x) { return __hexagon_sqrtdf2(x); }
float __hexagon_divsf3(float x, float y) { return __hexagon_divdf3(x, y); }

/* These may be less exact on a device. */
ALSO(__hexagon_fast_adddf3, __hexagon_adddf3)
ALSO(__hexagon_fast_subdf3, __hexagon_subdf3)
ALSO(__hexagon_fast_muldf3, __hexagon_muldf3)
ALSO(__hexagon_fast_divdf3, __hexagon_divdf3)
ALSO(__hexagon_fast_divsf3, __hexagon_divsf3)
ALSO(__hexagon_fast2_sqrtdf2, __hexagon_sqrtdf2)
ALSO(__hexagon_fast2_sqrtf, __hexagon_sqrtf)
ALSO(sqrt, __hexagon_sqrtdf2)
ALSO(sqrtf, __hexagon_sqrtf)
