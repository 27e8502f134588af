"""The C++ functions for operations whose meaning in Halide is not C++'s. Only those that are used are written."""

HELPERS = {
    "least": "template <class T> inline T least(T a, T b) { return a < b ? a : b; }",
    "greatest": "template <class T> inline T greatest(T a, T b) { return a > b ? a : b; }",
    "modulo": """// Never negative, and zero for a zero divisor.
template <class T> inline T modulo(T a, T b) {
    if (b == 0 || (T(-1) < 0 && b == T(-1))) return 0;
    T r = a % b;
    return r < 0 ? T(b < 0 ? r - b : r + b) : r;
}""",
    "divide": """// The quotient that leaves a remainder which is never negative, and zero for a zero divisor.
template <class T> inline T divide(T a, T b) {
    if (b == 0) return 0;
    if (T(-1) < 0 && b == T(-1)) return T(0 - uint64_t(a));
    return T(a / b - (a % b < 0 ? (b < 0 ? -1 : 1) : 0));
}""",
    "shift": """// Left, or right for a negative count.
template <class T> inline T shift(T a, int64_t n) { return n < 0 ? T(a >> -n) : T(uint64_t(a) << n); }""",
    "rounded_shift": """// Right and to the nearest, or left for a negative count.
template <class T> inline T rounded_shift(T a, int64_t n) {
    return n > 0 ? T((a >> n) + ((a >> (n - 1)) & 1)) : T(a * (T(1) << -n));
}""",
    "saturate": """template <class T, class W> inline T saturate(W a, T low, T high) {
    return a <= W(low) ? low : a >= W(high) ? high : T(a);
}""",
    "with_bits_of": """template <class T, class S> inline T with_bits_of(S a) {
    T result;
    memcpy(&result, &a, sizeof result);
    return result;
}""",
}
