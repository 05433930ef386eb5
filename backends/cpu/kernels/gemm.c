/* libmat's own product: for small sizes, for integers, for the arena, and where OpenBLAS is of no use.
 *
 * A panel of `a`, two vectors tall, stays in L1 while it meets six columns of `b` at a time, read where they lie. */
#include "isa.h"

enum { VECTORS = 2, COLUMNS = 6, PANEL_BYTES = 16384, COLUMN_BLOCK = 40 * COLUMNS };

#define UNROLLED _Pragma("GCC unroll 8")

#define DEFINE_GEMM(dtype, T, W, ...)                                                                                  \
    typedef VECTOR_OF(T, VECTOR_BYTES) vector_##T;                                                                     \
    enum { LANES_##T = VECTOR_BYTES / sizeof(T), HEIGHT_##T = VECTORS * LANES_##T };                                   \
                                                                                                                       \
    /* Up to HEIGHT x `width` elements of `c`, from `depth` columns of a panel that are `pitch` apart. */              \
    INLINE void block_##T(const T *panel, int64_t pitch, int64_t depth, const T *b, const mat_operand *of_b, T *c,     \
                          const mat_operand *of_c, int64_t rows, int width, T alpha, T beta) {                         \
        vector_##T sums[COLUMNS][VECTORS];                                                                             \
        UNROLLED for (int j = 0; j < width; j++) UNROLLED for (int v = 0; v < VECTORS; v++) sums[j][v] =               \
            (vector_##T){0};                                                                                           \
        const int64_t down = of_b->row_stride, across = of_b->col_stride;                                              \
        for (int64_t k = 0; k < depth; k++, panel += pitch, b += down)                                                 \
            UNROLLED for (int j = 0; j < width; j++) UNROLLED for (int v = 0; v < VECTORS; v++) sums[j][v] +=          \
                ((const vector_##T *)panel)[v] * b[j * across];                                                        \
        UNROLLED for (int j = 0; j < width; j++) {                                                                     \
            T *column = c + j * of_c->col_stride, spilled[HEIGHT_##T];                                                 \
            bool whole = rows == HEIGHT_##T && of_c->row_stride == 1;                                                  \
            vector_##T *target = (vector_##T *)(whole ? column : spilled);                                             \
            UNROLLED for (int v = 0; v < VECTORS; v++) target[v] =                                                     \
                whole && beta != 0 ? sums[j][v] * alpha + target[v] * beta : sums[j][v] * alpha;                       \
            if (!whole) merge_##T(column, of_c->row_stride, spilled, rows, beta);                                      \
        }                                                                                                              \
    }                                                                                                                  \
                                                                                                                       \
    static void panel_##T(const mat_operand *a, const mat_operand *b, const mat_operand *c, T alpha, T beta) {         \
        _Alignas(64) T packed[PANEL_BYTES / sizeof(T)];                                                                \
        const T *panel = (const T *)operand_at(a, 0, 0), *right = (const T *)operand_at(b, 0, 0);                      \
        T *results = (T *)operand_at(c, 0, 0);                                                                         \
        int64_t pitch = a->col_stride, depth = a->cols, rows = a->rows, j = 0;                                         \
        bool close = pitch > 0 && pitch * depth * (int64_t)sizeof(T) <= PANEL_BYTES;                                   \
        if (rows < HEIGHT_##T || a->row_stride != 1 || !close) {                                                       \
            if (rows < HEIGHT_##T) memset(packed, 0, (size_t)depth *HEIGHT_##T * sizeof(T));                           \
            copies[sizeof(T)]((strided){(char *)packed, HEIGHT_##T, 1},                                                \
                              (strided){(char *)panel, pitch, a->row_stride}, depth, rows);                            \
            panel = packed;                                                                                            \
            pitch = HEIGHT_##T;                                                                                        \
        }                                                                                                              \
        for (; j + COLUMNS <= c->cols && j + COLUMNS + 2 != c->cols; j += COLUMNS) BLOCK(T, COLUMNS);                  \
        for (; j + 4 <= c->cols; j += 4) BLOCK(T, 4);                                                                  \
        for (; j < c->cols; j++) BLOCK(T, 1);                                                                          \
    }                                                                                                                  \
                                                                                                                       \
    static void gemm_##T(const mat_operand *a, const mat_operand *b, const mat_operand *c, double alpha,               \
                         double beta) {                                                                                \
        enum { DEPTH = PANEL_BYTES / (VECTORS * VECTOR_BYTES) };                                                       \
        for (int64_t j = 0; j < c->cols; j += COLUMN_BLOCK) {                                                          \
            for (int64_t k = 0; k < a->cols; k += DEPTH) {                                                             \
                int64_t cols = smaller(COLUMN_BLOCK, c->cols - j), depth = smaller(DEPTH, a->cols - k);                \
                mat_operand right = operand_block(b, k, j, depth, cols);                                               \
                for (int64_t i = 0; i < c->rows; i += HEIGHT_##T) {                                                    \
                    int64_t rows = smaller(HEIGHT_##T, c->rows - i);                                                   \
                    mat_operand left = operand_block(a, i, k, rows, depth), part = operand_block(c, i, j, rows, cols); \
                    panel_##T(&left, &right, &part, (T)alpha, k ? 1 : (T)beta);                                        \
                }                                                                                                      \
            }                                                                                                          \
        }                                                                                                              \
    }

#define BLOCK(T, width)                                                                                              \
    block_##T(panel, pitch, depth, right + j * b->col_stride, b, results + j * c->col_stride, c, rows, width, alpha, \
              beta)

#define DEFINE_MERGE(dtype, T, W, ...)                                                              \
    static void merge_##T(T *column, int64_t stride, const T *sums, int64_t rows, T beta) {         \
        for (int64_t i = 0; i < rows; i++)                                                          \
            column[i * stride] = beta != 0 ? (T)(sums[i] + (W)beta * column[i * stride]) : sums[i]; \
    }

static const copy_kernel *copies;

ROUTINE_TYPES(DEFINE_MERGE, )
ROUTINE_TYPES(DEFINE_GEMM, )

void FOR_ISA(fill_gemms)(kernel_table *table) {
    copies = table->copies;
#define ENTER(dtype, T, ...) table->gemms[dtype] = gemm_##T;
    ROUTINE_TYPES(ENTER, )
}
