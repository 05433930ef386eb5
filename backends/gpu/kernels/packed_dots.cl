/* Quantised weights times a few rows, on any device. A thread takes a chunk of each of the tile's outputs, and x as
 * f32.
 *
 * WHOLE_CHUNKS  groups are whole chunks, and a chunk's sum is scaled; otherwise each weight is
 * ALIGNED       x is whole chunks too, and may be read 16 bytes at a time
 * ROUNDS        a chunk of x is rounded to bytes, for dp4a */

/* Eight inputs of the tile's row `r`, with zeros past its end. */
INLINE void load_inputs(f32 *x, int r, idx first, PARAMETERS) {
    const GLOBAL TA *from = &OPERAND(TA, 0, least(FIRST_ROW + r, ROWS - 1), first);
#if ALIGNED
    PACK(TA, word16) some[sizeof(TA) / 2];
    EACH_LANE(n, sizeof(TA) / 2) some[n].word = ((const GLOBAL word16 *)from)[n];
    EACH_LANE(i, 8) x[i] = FROM_A(some[i * sizeof(TA) / 16].lanes[i % (16 / sizeof(TA))]);
#else
    EACH_LANE(i, 8) x[i] = first + i < INPUTS ? FROM_A(from[i]) : 0;
#endif
}

/* A code stays where it is in its half of the word, under the exponent that makes its last bit count 1. */
INLINE f32 multiple_in(chunk c, int input) {
    const int place = input % WORD_INPUTS * BITS;
    const u32 codes = c.lanes[input / WORD_INPUTS] >> (place & 16), exponent = (150 - place % 16) << 23;
    const u32 raised = masked_onto(codes, (2 * ZERO_CODE - 1) << place % 16, exponent);
    return f32_from_bits(raised) - (f32_from_bits(exponent) + ZERO_CODE);
}

#if ROUNDS
INLINE i32 add_quads(i32 sum, u32 codes, u32 multiples) {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(codes), "r"(multiples));
    return sum;
}

/* The low nibbles of a word are its even inputs. */
#define NIBBLES (BITS == 4)
INLINE void add_rounded(f32 *sums, const chunk *chunks, const f32 *scales, const f32 *x) {
    u32 most = 0, quads[CHUNK_INPUTS / 4];
    EACH_LANE(i, CHUNK_INPUTS) most = max(most, f32_bits(fabs(x[i])));
    const f32 step = at_least(f32_from_bits(most) * (1.0F / 127), 0x1p-126F), inverse = 1 / step;
    i32 total = 0;
    EACH_LANE(n, CHUNK_INPUTS / 4) {
        u32 bytes[4]; /* The addition rounds, and leaves the integer in the low bits. */
        EACH_LANE(i, 4)
            bytes[i] = f32_bits(fma(x[NIBBLES ? n / 2 * 8 + n % 2 + 2 * i : 4 * n + i], inverse, 0x1.8p23F));
        quads[n] = __byte_perm(__byte_perm(bytes[0], bytes[1], 0x40), __byte_perm(bytes[2], bytes[3], 0x40), 0x5410);
        total = add_quads(total, 0x01010101, quads[n]);
    }
    EACH_LANE(o, TILE_OUTPUTS) {
        i32 sum = -ZERO_CODE * total;
        EACH_LANE(n, CHUNK_INPUTS / 4)
            sum = add_quads(sum, NIBBLES ? chunks[o].lanes[n / 2] >> n % 2 * 4 & 0x0f0f0f0f : chunks[o].lanes[n % 4],
                            quads[n]);
        sums[o] = fma((f32)sum * scales[o], step + 0 * step, sums[o]); /* An infinite step becomes NaN. */
    }
}
#endif

#if HAS_PTX
INLINE f32 sum_over_warp(f32 x) {
    EACH_LANE(step, 5) x += of_neighbour(x, 1 << step);
    return x;
}
#endif

#define PARTS (HAS_PTX ? THREADS / 32 : THREADS)

KERNEL(run) {
    SHARED f32 partials[PARTS][TILE_INPUT_ROWS][TILE_OUTPUTS];
    f32 sums[TILE_INPUT_ROWS][TILE_OUTPUTS] = {{0}};
    const tile_sum first_sum = find_sum(THREAD, ARGUMENTS);
    for (idx number = THREAD; number < CHUNKS; number += THREADS) {
        const idx first = number * CHUNK_INPUTS;
        chunk chunks[TILE_OUTPUTS];
        f32 scales[TILE_OUTPUTS];
        EACH_LANE(o, TILE_OUTPUTS) chunks[o] = load_chunk(OUTPUT(o), number, ARGUMENTS);
#if WHOLE_CHUNKS
        EACH_LANE(o, TILE_OUTPUTS) scales[o] = FROM_C(OPERAND(TC, 2, OUTPUT(o), group_of_chunk(number, a)));
#endif
#if ROUNDS
        EACH_LANE(r, TILE_INPUT_ROWS) {
            f32 x[CHUNK_INPUTS];
            EACH_LANE(n, CHUNK_INPUTS / 8) load_inputs(x + 8 * n, r, first + 8 * n, ARGUMENTS);
            add_rounded(sums[r], chunks, scales, x);
        }
#else
        f32 of_chunk[TILE_INPUT_ROWS][TILE_OUTPUTS] = {{0}};
#if WHOLE_CHUNKS
        UNROLL
#else
        _Pragma("unroll 1")
#endif
        for (int n = 0; n < CHUNK_INPUTS; n += 8) {
            f32 x[TILE_INPUT_ROWS][8];
            EACH_LANE(r, TILE_INPUT_ROWS) load_inputs(x[r], r, first + n, ARGUMENTS);
            EACH_LANE(i, 8)
                EACH_LANE(o, TILE_OUTPUTS) {
                    f32 w = multiple_in(chunks[o], n + i);
                    if (!WHOLE_CHUNKS)
                        w *= FROM_C(OPERAND(TC, 2, OUTPUT(o), (u32)least(first + n + i, INPUTS - 1) / GROUP_INPUTS));
                    EACH_LANE(r, TILE_INPUT_ROWS) of_chunk[r][o] = fma(w, x[r][i], of_chunk[r][o]);
                }
        }
        EACH_LANE(r, TILE_INPUT_ROWS)
            EACH_LANE(o, TILE_OUTPUTS) sums[r][o] = fma(of_chunk[r][o], WHOLE_CHUNKS ? scales[o] : 1, sums[r][o]);
#endif
    }
    EACH_LANE(r, TILE_INPUT_ROWS)
        EACH_LANE(o, TILE_OUTPUTS) {
#if HAS_PTX
            sums[r][o] = sum_over_warp(sums[r][o]);
            if (THREAD % 32) continue;
#endif
            partials[THREAD / (THREADS / PARTS)][r][o] = sums[r][o];
        }
    BARRIER();
    deliver_tile(first_sum, &partials[0][0][0], PARTS, ARGUMENTS);
}
