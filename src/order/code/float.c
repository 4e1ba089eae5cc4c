/* Rust has no long double, and `sort -g` must round as the platform's does. */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

/* This layout must match that of `Float` in float.rs. */
struct linemill_float {
    size_t length;
    uint64_t fraction[2];
    int exponent;
    unsigned char is_negative, is_nan, is_infinite;
};

struct linemill_float linemill_parse_float(const char *text) {
    char *end;
    long double value = strtold(text, &end);
    struct linemill_float parts = {
        .length = end - text,
        .is_negative = signbit(value) != 0,
        .is_nan = isnan(value) != 0,
        .is_infinite = isinf(value) != 0,
    };
    if (isfinite(value)) {
        long double scaled = frexpl(fabsl(value), &parts.exponent) * 0x1p63L;
        parts.fraction[0] = (int64_t)scaled;
        parts.fraction[1] = (int64_t)((scaled - parts.fraction[0]) * 0x1p63L);
    }
    return parts;
}
