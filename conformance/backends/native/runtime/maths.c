/* The maths library, from series. It aims to be short and within a few ULP in doubles, and so within one in floats. */
#include "runtime.h"

#define INFINITY __builtin_inf()
#define NAN __builtin_nan("")
#define fabs __builtin_fabs
#define copysign __builtin_copysign
#define HALF_PI 1.5707963267948966
#define HALF_PI_REST 6.123233995736766e-17
/* With so few digits that a whole number of them is exact. */
#define LN2_HEAD 0x1.62e42feep-1
#define LN2_REST 1.9082149292705877e-10

#ifdef __hexagon__
double sqrt(double);
#else
double sqrt(double x) { return __builtin_sqrt(x); }
float sqrtf(float x) { return __builtin_sqrtf(x); }
#endif

double trunc(double x) { return fabs(x) < 0x1p52 ? copysign((int64_t)x, x) : x; }
double floor(double x) { return trunc(x) > x ? trunc(x) - 1 : trunc(x); }
double ceil(double x) { return -floor(-x); }
double rint(double x) { return fabs(x) < 0x1p52 ? copysign(fabs(x) + 0x1p52 - 0x1p52, x) : x; }
double nearbyint(double x) { return rint(x); }
double roundeven(double x) { return rint(x); }
double round(double x) { return fabs(x - trunc(x)) >= 0.5 ? trunc(x) + copysign(1, x) : trunc(x); }
double fmin(double x, double y) { return x < y || y != y ? x : y; }
double fmax(double x, double y) { return x > y || y != y ? x : y; }

/* An unevaluated sum, which carries about twice a double's digits. */
typedef struct {
    double head, rest;
} wide;

static wide sum(double a, double b) {
    double total = a + b, share = total - a;
    return (wide){total, (a - (total - share)) + (b - share)};
}

static wide product(double a, double b) {
    double spread_a = a * 134217729, a1 = spread_a - (spread_a - a), a0 = a - a1;
    double spread_b = b * 134217729, b1 = spread_b - (spread_b - b), b0 = b - b1;
    return (wide){a * b, a1 * b1 - a * b + a1 * b0 + a0 * b1 + a0 * b0};
}

static double power_of_two(int n) { return __builtin_bit_cast(double, (uint64_t)(n + 1023) << 52); }

/* e^x - 1, for |x| below 1. */
static double small_expm1(double x) {
    double series = 1;
    for (int n = 20; n > 2; n--) series = 1 + series * x / n;
    return x + x * x / 2 * series;
}

static double wide_exp(wide x) {
    if (!(fabs(x.head) < 800)) return x.head < 0 ? 0 : x.head * INFINITY;
    int n = rint(x.head / (LN2_HEAD + LN2_REST));
    double near_one = 1 + small_expm1(x.head - n * LN2_HEAD - n * LN2_REST + x.rest);
    return near_one * power_of_two(n / 2) * power_of_two(n - n / 2);
}

double exp(double x) { return wide_exp((wide){x, 0}); }
static double expm1(double x) { return fabs(x) < 1 ? small_expm1(x) : exp(x) - 1; }

/* log(m) = 2 atanh((m - 1) / (m + 1)). */
static wide wide_log(double x) {
    if (!(x > 0 && x < INFINITY)) return (wide){x == 0 ? -INFINITY : x < 0 ? NAN : x, 0};
    int n = 0;
    for (; x > 0x1p32; x *= 0x1p-32) n += 32;
    for (; x < 0x1p-32; x *= 0x1p32) n -= 32;
    for (; x > 1.42; x *= 0.5) n++;
    for (; x < 0.71; x *= 2) n--;
    wide below = sum(x, 1);
    double s = (x - 1) / below.head, series = 0;
    wide back = product(s, below.head);
    double s_rest = (x - 1 - back.head - back.rest - s * below.rest) / below.head;
    for (int k = 27; k > 1; k -= 2) series = (series + 1.0 / k) * (s * s);
    wide total = sum(n * LN2_HEAD, 2 * s);
    return sum(total.head, total.rest + (2 * (s_rest * (1 + s * s) + s * series) + n * LN2_REST));
}

double log(double x) { return wide_log(x).head; }

static double log1p(double x) {
    wide whole = sum(1, x);
    return whole.head > 0 && whole.head < INFINITY ? log(whole.head) + whole.rest / whole.head : log(whole.head);
}

double pow(double x, double y) {
    int is_whole = trunc(y) == y, is_odd = is_whole && trunc(y / 2) != y / 2;
    if (y == 0 || x == 1 || (x == -1 && is_whole && !is_odd)) return 1;
    if (x < 0 && x > -INFINITY && !is_whole) return NAN;
    wide logarithm = wide_log(fabs(x)), scaled = {logarithm.head * y, 0};
    if (fabs(scaled.head) < 800 && logarithm.head) scaled.rest = product(logarithm.head, y).rest + logarithm.rest * y;
    return copysign(wide_exp(scaled), is_odd ? x : 1);
}

/* LLVM turns some powers into these. */
double exp2(double x) { return pow(2, x); }
double exp10(double x) { return pow(10, x); }
double ldexp(double x, int n) { return x * pow(2, n / 2) * pow(2, n - n / 2); }
float ldexpf(float x, int n) { return ldexp(x, n); }

/* The sine of x plus that many quarter turns. */
static double turned_sine(double x, int quarters) {
    if (!(fabs(x) < INFINITY)) return NAN;
    if (fabs(x) > 1e9) finish(UNAVAILABLE, "The harness's maths library cannot reduce the angle %g.", x);
    double n = rint(x / HALF_PI), series = 1;
    wide whole = product(n, HALF_PI), r = sum(x - whole.head, -whole.rest - n * HALF_PI_REST);
    quarters += (int)n;
    int is_cosine = quarters & 1;
    for (int k = 21 - is_cosine; k > 3; k -= 2) series = 1 - series * r.head * r.head / (k * (k - 1));
    double bend = r.head * r.head * series;
    double value = is_cosine ? 1 - (bend / 2 + r.rest * r.head) : r.head + (r.rest - r.head * bend / 6);
    return quarters & 2 ? -value : value;
}

double sin(double x) { return x == 0 ? x : turned_sine(x, 0); }
double cos(double x) { return turned_sine(x, 1); }
double tan(double x) { return sin(x) / cos(x); }
void sincos(double x, double *sine, double *cosine) { *sine = sin(x), *cosine = cos(x); }
void sincosf(float x, float *sine, float *cosine) { *sine = sin(x), *cosine = cos(x); }

double atan(double x) {
    double size = fabs(x), base = size > 2.4 ? 1 : size > 0.42 ? 0.5 : 0, series = 0;
    double t = base == 1 ? -1 / size : base ? (size - 1) / (size + 1) : size;
    for (int k = 47; k > 1; k -= 2) series = (1.0 / k - series) * (t * t);
    return copysign(base * HALF_PI + (t + (base * HALF_PI_REST - t * series)), x);
}

double atan2(double y, double x) {
    double angle = y == 0 && x == x ? 0 : fabs(y) == fabs(x) ? HALF_PI / 2 : atan(fabs(y / x));
    return copysign(copysign(1, x) < 0 ? 2 * HALF_PI - (angle - 2 * HALF_PI_REST) : angle, y);
}

double asin(double x) { return atan2(x, sqrt((1 - x) * (1 + x))); }
double acos(double x) { return atan2(sqrt((1 - x) * (1 + x)), x); }

static double half_exp(double x) { return x > 700 ? exp(x / 2) / 2 * exp(x / 2) : exp(x) / 2; }

double sinh(double x) {
    double t = expm1(fabs(x));
    return copysign(fabs(x) > 20 ? half_exp(fabs(x)) : (t + t / (t + 1)) / 2, x);
}

double cosh(double x) { return half_exp(fabs(x)) + half_exp(-fabs(x)); }

double tanh(double x) {
    double t = expm1(2 * fabs(x));
    return copysign(fabs(x) > 20 ? 1 : t / (t + 2), x);
}

double asinh(double x) {
    double size = fabs(x), ln2 = LN2_HEAD + LN2_REST;
    return copysign(size > 0x1p28 ? log(size) + ln2 : log1p(size + x * x / (1 + sqrt(1 + x * x))), x);
}

double acosh(double x) {
    return x < 1 ? NAN : x > 0x1p28 ? log(x) + (LN2_HEAD + LN2_REST) : log1p(x - 1 + sqrt((x - 1) * (x + 1)));
}

double atanh(double x) { return copysign(log1p(2 * fabs(x) / (1 - fabs(x))) / 2, x); }

#define UNARY(name)                                                                                                    \
    float name##f(float x) { return name(x); }
#define BINARY(name)                                                                                                   \
    float name##f(float x, float y) { return name(x, y); }
UNARY(trunc)
UNARY(floor)
UNARY(ceil)
UNARY(rint)
UNARY(nearbyint)
UNARY(roundeven)
UNARY(round)
UNARY(exp)
UNARY(exp2)
UNARY(exp10)
UNARY(log)
UNARY(sin)
UNARY(cos)
UNARY(tan)
UNARY(asin)
UNARY(acos)
UNARY(atan)
UNARY(sinh)
UNARY(cosh)
UNARY(tanh)
UNARY(asinh)
UNARY(acosh)
UNARY(atanh)
BINARY(pow)
BINARY(atan2)
BINARY(fmin)
BINARY(fmax)
