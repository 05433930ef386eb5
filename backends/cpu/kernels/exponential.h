/* exp and tanh in f32, for AVX2 and AVX-512. Networks spend their time in these two, and a loop that inlines them is
 * twice as fast as one that calls SLEEF. Over all inputs they are within 0.9 and 2.7 ULP. */
#ifndef MAT_CPU_KERNELS_EXPONENTIAL_H
#define MAT_CPU_KERNELS_EXPONENTIAL_H

#include "isa.h"

#include <immintrin.h>

#if VECTOR_BYTES == 64
#define WIDE(name) _mm512_##name##_ps
#else
#define WIDE(name) _mm256_##name##_ps
#endif
#define ALL WIDE(set1)
#define FMA WIDE(fmadd)

typedef f32 floats __attribute__((vector_size(VECTOR_BYTES)));
typedef u32 words __attribute__((vector_size(VECTOR_BYTES)));

/* `exp(x) = 2^power * (1 + rest + rest^2 * tail)`, with `power + bias` in the lowest nine bits of `biased`. */
typedef struct {
    words biased;
    floats rest, tail;
} reduced;

INLINE reduced reduce_by_ln2(floats x, f32 bias) {
    const f32 log2_e = 0x1.715476p0F, ln2_high = 0x1.62e4p-1F, ln2_low = 0x1.7f7d1cp-20F;
    const f32 shift = 0x1.8p23F + bias; /* Adding this rounds to an integer. */
    floats shifted = FMA(x, ALL(log2_e), ALL(shift)), power = shifted - shift;
    floats rest = FMA(power, ALL(-ln2_low), FMA(power, ALL(-ln2_high), x));
    /* The minimax polynomial for the relative error of exp within ln(2) / 2 of zero. */
    floats tail = FMA(ALL(0x1.6a5234p-10F), rest, ALL(0x1.12396cp-7F));
    tail = FMA(tail, rest, ALL(0x1.5558aap-5F));
    tail = FMA(tail, rest, ALL(0x1.555492p-3F));
    tail = FMA(tail, rest, ALL(0x1.fffffcp-2F));
    return (reduced){(words)shifted, rest, tail};
}

INLINE floats from_exponent(words biased) { return (floats)(biased << 23); }

/* `min` and `max` give their second argument if either is NaN. */
INLINE floats own_exp(floats x) {
    /* The power goes in two factors, since it may itself overflow or be subnormal. */
    reduced r = reduce_by_ln2(WIDE(min)(ALL(89), WIDE(max)(ALL(-104), x)), 2 * 127);
    words half = r.biased >> 1;
    return FMA(FMA(r.tail, r.rest, ALL(1)), r.rest, ALL(1)) * from_exponent(half) * from_exponent(r.biased - half);
}

INLINE floats own_tanh(floats x) {
    words sign = (words)x & 0x80000000;
    reduced r = reduce_by_ln2(WIDE(min)(ALL(20), 2 * (floats)((words)x ^ sign)), 127);
    floats scale = from_exponent(r.biased), expm1 = FMA(FMA(r.rest * r.rest, r.tail, r.rest), scale, scale - 1);
    return (floats)((words)(expm1 / (expm1 + 2)) | sign);
}

#endif
