/* Reductions along the rows of a tile. */
#include "primitives.h"

enum { CHAINS = 4, NARROW_BYTES = 16 };

#define DEFINE_VECTORS(dtype, T, ...)                                \
    typedef T wide_##T __attribute__((vector_size(VECTOR_BYTES)));   \
    typedef T narrow_##T __attribute__((vector_size(NARROW_BYTES))); \
    INLINE wide_##T load_##T(const T *at) {                          \
        wide_##T x;                                                  \
        memcpy(&x, at, sizeof x);                                    \
        return x;                                                    \
    }
COMPUTED(DEFINE_VECTORS, )

/* The primitives on whole vectors. */
#define SELECT(mask, a, b) (__typeof__(a))(((mask) & (__typeof__(mask))(a)) | (~(mask) & (__typeof__(mask))(b)))
#define VECTOR_ADD(a, b) ((a) + (b))
#define VECTOR_MULTIPLY(a, b) ((a) * (b))
#define VECTOR_MINIMUM(a, b) SELECT(((a) < (b)) | ((a) != (a)), a, b)
#define VECTOR_MAXIMUM(a, b) SELECT(((a) > (b)) | ((a) != (a)), a, b)

/* A row narrows from several chains of wide vectors to one, then to a narrow vector, then to an element. */
#define DEFINE_FOLD(dtype, T, W, op)                                                                             \
    INLINE wide_##T fold_wide_##op##_##T(const T *row, int64_t vectors) {                                        \
        const int64_t lanes = VECTOR_BYTES / sizeof(T);                                                          \
        wide_##T chains[CHAINS] = {load_##T(row)};                                                               \
        int64_t v = 1;                                                                                           \
        if (vectors >= CHAINS) {                                                                                 \
            UNROLLED for (int k = 1; k < CHAINS; k++) chains[k] = load_##T(row + k * lanes);                     \
            for (v = CHAINS; v + CHAINS <= vectors; v += CHAINS)                                                 \
                UNROLLED_FOR(k, CHAINS) chains[k] = VECTOR_##op(chains[k], load_##T(row + (v + k) * lanes));     \
            UNROLLED for (int k = CHAINS - 1; k > 0; k--) chains[k / 2] = VECTOR_##op(chains[k / 2], chains[k]); \
        }                                                                                                        \
        for (; v < vectors; v++) chains[0] = VECTOR_##op(chains[0], load_##T(row + v * lanes));                  \
        return chains[0];                                                                                        \
    }                                                                                                            \
    INLINE narrow_##T fold_narrow_##op##_##T(narrow_##T sum, const void *pieces, int64_t first, int64_t end) {   \
        for (int64_t i = first; i < end; i++) {                                                                  \
            narrow_##T piece;                                                                                    \
            memcpy(&piece, (const char *)pieces + i * NARROW_BYTES, NARROW_BYTES);                               \
            sum = VECTOR_##op(sum, piece);                                                                       \
        }                                                                                                        \
        return sum;                                                                                              \
    }                                                                                                            \
    static void fold_##op##_##T(void *partials, const void *tile, int64_t rows, int64_t cols,                    \
                                UNUSED numbering indices) {                                                      \
        enum { LANES = NARROW_BYTES / sizeof(T), PIECES = VECTOR_BYTES / NARROW_BYTES };                         \
        const int64_t pieces = cols / LANES, vectors = pieces / PIECES;                                          \
        const T *row = tile;                                                                                     \
        for (int64_t r = 0; r < rows; r++, row += cols) {                                                        \
            T result = row[0];                                                                                   \
            if (pieces) {                                                                                        \
                narrow_##T sum;                                                                                  \
                if (vectors > 1) {                                                                               \
                    wide_##T wide = fold_wide_##op##_##T(row, vectors);                                          \
                    memcpy(&sum, &wide, sizeof sum);                                                             \
                    sum = fold_narrow_##op##_##T(sum, &wide, 1, PIECES);                                         \
                } else {                                                                                         \
                    memcpy(&sum, row, sizeof sum);                                                               \
                }                                                                                                \
                sum = fold_narrow_##op##_##T(sum, row, vectors > 1 ? vectors * PIECES : 1, pieces);              \
                result = sum[0];                                                                                 \
                for (int k = 1; k < LANES; k++) result = op##_##T(result, sum[k], 0);                            \
            }                                                                                                    \
            for (int64_t c = pieces ? pieces * LANES : 1; c < cols; c++) result = op##_##T(result, row[c], 0);   \
            ((T *)partials)[r] = result;                                                                         \
        }                                                                                                        \
    }

/* Signed integers wrap as the unsigned ones do. */
#define SUMMED(X, ...) ONLY_U64(X, __VA_ARGS__) FLOATS(X, __VA_ARGS__)
SUMMED(DEFINE_FOLD, ADD)
SUMMED(DEFINE_FOLD, MULTIPLY)
COMPUTED(DEFINE_FOLD, MINIMUM)
COMPUTED(DEFINE_FOLD, MAXIMUM)

#define DEFINE_RANKING(dtype, T, ...)                                                                                  \
    INLINE ranked rank_##T(T value, int64_t index) {                                                                   \
        ranked r = {0, index};                                                                                         \
        memcpy(&r.value, &value, sizeof value);                                                                        \
        return r;                                                                                                      \
    }                                                                                                                  \
    /* The first place in a row of its extreme `value`, which is a NaN if the row has one. */                          \
    static int64_t find_##T(const T *row, int64_t cols, T value) {                                                     \
        int64_t c = 0;                                                                                                 \
        for (const int64_t lanes = VECTOR_BYTES / sizeof(T); c + CHAINS * lanes <= cols && EQUAL_##T(value, value, 0); \
             c += CHAINS * lanes) {                                                                                    \
            wide_u64 found = {0};                                                                                      \
            UNROLLED_FOR(k, CHAINS) found |= (wide_u64)(load_##T(row + c + k * lanes) == value);                       \
            u64 any = 0;                                                                                               \
            for (int k = 0; k < VECTOR_BYTES / 8; k++) any |= found[k];                                                \
            if (any) break;                                                                                            \
        }                                                                                                              \
        while (c < cols - 1 && row[c] != value && EQUAL_##T(row[c], row[c], 0)) c++;                                   \
        return c;                                                                                                      \
    }                                                                                                                  \
    static void lift_##T(void *partials, const void *tile, int64_t rows, int64_t cols, numbering indices) {            \
        ranked *results = partials;                                                                                    \
        const T *x = tile;                                                                                             \
        for (int64_t r = 0; r < rows; r++)                                                                             \
            for (int64_t c = 0; c < cols; c++)                                                                         \
                results[r * cols + c] =                                                                                \
                    rank_##T(x[r * cols + c], indices.first + r * indices.per_row + c * indices.per_col);              \
    }
COMPUTED(DEFINE_RANKING, )

#define DEFINE_ARG(dtype, T, W, op, beats)                                                                             \
    static void fold_arg_##op##_##T(void *partials, const void *tile, int64_t rows, int64_t cols, numbering indices) { \
        for (int64_t r = 0; r < rows; r++) {                                                                           \
            const T *row = (const T *)tile + r * cols;                                                                 \
            T extreme;                                                                                                 \
            fold_##op##_##T(&extreme, row, 1, cols, indices);                                                          \
            int64_t index = indices.first + r * indices.per_row + find_##T(row, cols, extreme) * indices.per_col;      \
            ((ranked *)partials)[r] = rank_##T(extreme, index);                                                        \
        }                                                                                                              \
    }                                                                                                                  \
    MAP_KERNEL(combine_arg_##op##_##T) {                                                                               \
        const ranked *a = first, *b = second;                                                                          \
        for (int64_t i = 0; i < count; i++) {                                                                          \
            T x, y;                                                                                                    \
            memcpy(&x, &a[i].value, sizeof x);                                                                         \
            memcpy(&y, &b[i].value, sizeof y);                                                                         \
            ((ranked *)out)[i] = OUTRANKS(y, b[i].index, x, a[i].index, beats) ? b[i] : a[i];                          \
        }                                                                                                              \
    }
COMPUTED(DEFINE_ARG, MINIMUM, <)
COMPUTED(DEFINE_ARG, MAXIMUM, >)

void FOR_ISA(fill_reducers)(kernel_table *table) {
#define ENTER(dtype, T, W, reduction, op)                     \
    table->reducers[MAT_OP_##reduction - MAT_OP_SUM][dtype] = \
        (reducer){fold_##op##_##T, NULL, table->maps[MAT_OP_##op][dtype]};
#define ENTER_ARG(dtype, T, W, reduction, op)                 \
    table->reducers[MAT_OP_##reduction - MAT_OP_SUM][dtype] = \
        (reducer){fold_arg_##op##_##T, lift_##T, combine_arg_##op##_##T};
    SUMMED(ENTER, SUM, ADD)
    SUMMED(ENTER, PROD, MULTIPLY)
    ENTER(MAT_I64, u64, , SUM, ADD)
    ENTER(MAT_I64, u64, , PROD, MULTIPLY)
    COMPUTED(ENTER, MIN, MINIMUM)
    COMPUTED(ENTER, MAX, MAXIMUM)
    COMPUTED(ENTER_ARG, ARGMIN, MINIMUM)
    COMPUTED(ENTER_ARG, ARGMAX, MAXIMUM)
}
