/* Messages, and the pieces that generated code builds `print` from. */
#include "runtime.h"

size_t length_of(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}

int same_text(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

/* Each of these stops short of `end`, and returns where it put the closing zero. */
char *halide_string_to_string(char *to, char *end, const char *text) {
    if (to >= end) return to;
    while (to < end - 1 && *text) *to++ = *text++;
    *to = 0;
    return to;
}

char *halide_uint64_to_string(char *to, char *end, uint64_t value, int least_digits) {
    char digits[24] = {0}, *first = digits + sizeof digits - 1;
    for (; (value || least_digits > 0) && first > digits; value /= 10, least_digits--) *--first = '0' + value % 10;
    return halide_string_to_string(to, end, first);
}

char *halide_int64_to_string(char *to, char *end, int64_t value, int least_digits) {
    to = halide_string_to_string(to, end, value < 0 ? "-" : "");
    return halide_uint64_to_string(to, end, value < 0 ? -(uint64_t)value : (uint64_t)value, least_digits);
}

char *halide_double_to_string(char *to, char *end, double value, int is_scientific) {
    double size = __builtin_fabs(value);
    int exponent = 0;
    to = halide_string_to_string(to, end, value < 0 ? "-" : "");
    if (!(size < __builtin_inf())) return halide_string_to_string(to, end, size == size ? "inf" : "nan");
    is_scientific |= size >= 1e12;
    for (; is_scientific && size >= 10; size /= 10) exponent++;
    for (; is_scientific && size < 1 && size > 0; size *= 10) exponent--;
    uint64_t millionths = size * 1e6 + 0.5;
    to = halide_uint64_to_string(format(to, end, "%U.", millionths / 1000000), end, millionths % 1000000, 6);
    return is_scientific ? halide_int64_to_string(format(to, end, exponent < 0 ? "e" : "e+"), end, exponent, 2) : to;
}

static char *hexadecimal(char *to, char *end, uint64_t value) {
    char digit[] = {"0123456789abcdef"[value % 16], 0};
    to = value >= 16 ? hexadecimal(to, end, value / 16) : halide_string_to_string(to, end, "0x");
    return halide_string_to_string(to, end, digit);
}

char *format_list(char *to, char *end, const char *form, va_list values) {
    for (to = halide_string_to_string(to, end, ""); *form; form++) {
        char letter[] = {*form, 0};
        switch (*form == '%' ? *++form : 0) {
        case 's': to = halide_string_to_string(to, end, va_arg(values, const char *)); break;
        case 'd': to = halide_int64_to_string(to, end, va_arg(values, int), 1); break;
        case 'u': to = halide_uint64_to_string(to, end, va_arg(values, unsigned), 1); break;
        case 'D': to = halide_int64_to_string(to, end, va_arg(values, int64_t), 1); break;
        case 'U': to = halide_uint64_to_string(to, end, va_arg(values, uint64_t), 1); break;
        case 'X': to = hexadecimal(to, end, va_arg(values, uint64_t)); break;
        case 'g': to = halide_double_to_string(to, end, va_arg(values, double), 0); break;
        default: to = halide_string_to_string(to, end, letter);
        }
    }
    return to;
}

char *format(char *to, char *end, const char *form, ...) {
    va_list values;
    va_start(values, form);
    return format_list(to, end, form, values);
}
