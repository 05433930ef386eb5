/* Reductions along the rows of a tile. */
#include "primitives.h"

/* Rows shorter than this are reduced side by side, a column at a time. */
enum { SHORT_ROW = 16, NARROW_LANES = 8, SEARCH_CHUNK = 32 };

/* `across` reduces a row of at least `lanes` elements in that many independent chains. */
#define DEFINE_FOLD(dtype, T, W, op)                                                                             \
    INLINE T across_##op##_##T(const T *row, int64_t cols, int lanes) {                                          \
        T chains[(size_t)4 * VECTOR_BYTES / sizeof(T)];                                                          \
        for (int k = 0; k < lanes; k++) chains[k] = row[k];                                                      \
        int64_t c = lanes;                                                                                       \
        for (; c + lanes <= cols; c += lanes)                                                                    \
            for (int k = 0; k < lanes; k++) chains[k] = op##_##T(chains[k], row[c + k], 0);                      \
        for (int k = 0; k < (int)(cols & (lanes - 1)); k++) chains[k] = op##_##T(chains[k], row[c + k], 0);      \
        _Pragma("GCC unroll 8") for (int half = lanes / 2; half; half /= 2)                                      \
            _Pragma("GCC unroll 1") for (int k = 0; k < half; k++) chains[k] =                                   \
                op##_##T(chains[k], chains[k + half], 0);                                                        \
        return chains[0];                                                                                        \
    }                                                                                                            \
    static void fold_##op##_##T(void *partials, const void *tile, int64_t rows, int64_t cols,                    \
                                UNUSED numbering indices) {                                                      \
        enum { LANES = (size_t)4 * VECTOR_BYTES / sizeof(T) };                                                   \
        T *restrict results = partials;                                                                          \
        const T *restrict x = tile;                                                                              \
        if (cols < SHORT_ROW) {                                                                                  \
            for (int64_t r = 0; r < rows; r++) results[r] = x[r * cols];                                         \
            for (int64_t c = 1; c < cols; c++)                                                                   \
                for (int64_t r = 0; r < rows; r++) results[r] = op##_##T(results[r], x[r * cols + c], 0);        \
        } else if (cols < LANES) {                                                                               \
            for (int64_t r = 0; r < rows; r++) results[r] = across_##op##_##T(x + r * cols, cols, NARROW_LANES); \
        } else {                                                                                                 \
            for (int64_t r = 0; r < rows; r++) results[r] = across_##op##_##T(x + r * cols, cols, LANES);        \
        }                                                                                                        \
    }

#define SUMMED(X, ...) ONLY_I64(X, __VA_ARGS__) ONLY_U64(X, __VA_ARGS__) FLOATS(X, __VA_ARGS__)
SUMMED(DEFINE_FOLD, ADD)
SUMMED(DEFINE_FOLD, MULTIPLY)
COMPUTED(DEFINE_FOLD, MINIMUM)
COMPUTED(DEFINE_FOLD, MAXIMUM)

#define DEFINE_RANKING(dtype, T, ...)                                                                       \
    INLINE ranked rank_##T(T value, int64_t index) {                                                        \
        ranked r = {0, index};                                                                              \
        memcpy(&r.value, &value, sizeof value);                                                             \
        return r;                                                                                           \
    }                                                                                                       \
    /* The first place in a row of its extreme `value`, which is a NaN if the row has one. */               \
    static int64_t find_##T(const T *row, int64_t cols, T value) {                                          \
        int64_t c = 0;                                                                                      \
        for (; c + SEARCH_CHUNK <= cols; c += SEARCH_CHUNK) {                                               \
            int found = 0;                                                                                  \
            _Pragma("GCC unroll 1") for (int k = 0; k < SEARCH_CHUNK; k++) found |=                         \
                (row[c + k] == value) | NOT_EQUAL_##T(row[c + k], row[c + k], 0);                           \
            if (found) break;                                                                               \
        }                                                                                                   \
        while (c < cols - 1 && row[c] != value && EQUAL_##T(row[c], row[c], 0)) c++;                        \
        return c;                                                                                           \
    }                                                                                                       \
    static void lift_##T(void *partials, const void *tile, int64_t rows, int64_t cols, numbering indices) { \
        ranked *results = partials;                                                                         \
        const T *x = tile;                                                                                  \
        for (int64_t r = 0; r < rows; r++)                                                                  \
            for (int64_t c = 0; c < cols; c++)                                                              \
                results[r * cols + c] =                                                                     \
                    rank_##T(x[r * cols + c], indices.first + r * indices.per_row + c * indices.per_col);   \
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
    COMPUTED(ENTER, MIN, MINIMUM)
    COMPUTED(ENTER, MAX, MAXIMUM)
    COMPUTED(ENTER_ARG, ARGMIN, MINIMUM)
    COMPUTED(ENTER_ARG, ARGMAX, MAXIMUM)
}
