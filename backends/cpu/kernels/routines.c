/* The inner loops of the routines that are no products. */
#include "primitives.h"

/* A running sum starts afresh every RUN elements and adds what came before, so that its error grows slowly. */
enum { RUN = 256, SIDE_BY_SIDE = 256 };

#define CARRY_u8 u8
#define CARRY_u16 u16
#define CARRY_u32 u32
#define CARRY_u64 u64
#define CARRY_f32 f64
#define CARRY_f64 f64

#define DEFINE_ROUTINES(dtype, T, W, ...)                                                                            \
    /* `count` rows at once, which is faster than one by one if they are adjacent in memory. */                      \
    INLINE void scan_##T(const mat_routine *r, int64_t first, int64_t count) {                                       \
        CARRY_##T before[SIDE_BY_SIDE], recent[SIDE_BY_SIDE];                                                        \
        const T *from = (const T *)operand_at(&r->a, first, 0);                                                      \
        T *to = (T *)operand_at(&r->c, first, 0);                                                                    \
        const int64_t from_down = r->a.row_stride, from_across = r->a.col_stride, cols = r->a.cols;                  \
        const int64_t to_down = r->c.row_stride, to_across = r->c.col_stride;                                        \
        for (int64_t i = 0; i < count; i++) before[i] = 0;                                                           \
        for (int64_t start = 0; start < cols; start += RUN) {                                                        \
            for (int64_t i = 0; i < count; i++) recent[i] = 0;                                                       \
            for (int64_t j = start; j < smaller(start + RUN, cols); j++) {                                           \
                INDEPENDENT for (int64_t i = 0; i < count; i++) {                                                    \
                    recent[i] += from[i * from_down + j * from_across];                                              \
                    to[i * to_down + j * to_across] = (T)(before[i] + recent[i]);                                    \
                }                                                                                                    \
            }                                                                                                        \
            for (int64_t i = 0; i < count; i++) before[i] += recent[i];                                              \
        }                                                                                                            \
    }                                                                                                                \
    static void cumsum_##T(const mat_routine *r, int64_t first, int64_t end) {                                       \
        if (r->c.row_stride == 1 && end - first > 1)                                                                 \
            for (int64_t i = first; i < end; i += SIDE_BY_SIDE) scan_##T(r, i, smaller(SIDE_BY_SIDE, end - i));      \
        else                                                                                                         \
            for (int64_t i = first; i < end; i++) scan_##T(r, i, 1);                                                 \
    }                                                                                                                \
                                                                                                                     \
    /* `to += weight * from`. */                                                                                     \
    static void axpy_##T(T *to, int64_t to_stride, const T *from, int64_t from_stride, int64_t count, T weight) {    \
        if (to_stride == 1 && from_stride == 1) {                                                                    \
            INDEPENDENT for (int64_t j = 0; j < count; j++) to[j] = (T)(to[j] + (W)weight * from[j]);                \
        } else {                                                                                                     \
            for (int64_t j = 0; j < count; j++)                                                                      \
                to[j * to_stride] = (T)(to[j * to_stride] + (W)weight * from[j * from_stride]);                      \
        }                                                                                                            \
    }                                                                                                                \
    static void correlate_##T(const mat_routine *r, int64_t first, int64_t end) {                                    \
        for (int64_t i = first; i < end; i++) {                                                                      \
            for (int64_t j = 0; j < r->c.cols; j++) *(T *)operand_at(&r->c, i, j) = 0;                               \
            for (int64_t p = larger(0, r->top - i); p < smaller(r->b.rows, r->a.rows + r->top - i); p++) {           \
                for (int64_t q = 0; q < r->b.cols; q++) {                                                            \
                    int64_t start = larger(0, r->left - q), stop = smaller(r->c.cols, r->a.cols + r->left - q);      \
                    if (start < stop)                                                                                \
                        axpy_##T((T *)operand_at(&r->c, i, start), r->c.col_stride,                                  \
                                 (const T *)operand_at(&r->a, i + p - r->top, start + q - r->left), r->a.col_stride, \
                                 stop - start, *(const T *)operand_at(&r->b, p, q));                                 \
                }                                                                                                    \
            }                                                                                                        \
        }                                                                                                            \
    }                                                                                                                \
    static void scatter_add_##T(const mat_routine *r, int64_t first, int64_t end) {                                  \
        for (int64_t i = 0; i < r->a.rows; i++) {                                                                    \
            int64_t row = *(const int64_t *)operand_at(&r->b, i, 0);                                                 \
            if (row >= first && row < end)                                                                           \
                axpy_##T((T *)operand_at(&r->c, row, 0), r->c.col_stride, (const T *)operand_at(&r->a, i, 0),        \
                         r->a.col_stride, r->c.cols, 1);                                                             \
        }                                                                                                            \
    }
ROUTINE_TYPES(DEFINE_ROUTINES, )

#define DEFINE_EPILOGUE(dtype, T, ...)                                               \
    static void epilogue_##T(const mat_routine *r, int64_t first, int64_t end) {     \
        const T *bias = (const T *)operand_at(&r->bias, 0, 0);                       \
        const bool relu = r->activation == MAT_ACTIVATION_RELU;                      \
        const int64_t rows = r->c.rows;                                              \
        for (int64_t j = first; j < end; j++) {                                      \
            T *column = (T *)operand_at(&r->c, 0, j);                                \
            INDEPENDENT for (int64_t i = 0; i < rows; i++) column[i] =               \
                relu ? MAXIMUM_##T(column[i] + bias[i], 0, 0) : column[i] + bias[i]; \
        }                                                                            \
    }
FLOATS(DEFINE_EPILOGUE, )

void FOR_ISA(fill_routines)(kernel_table *table) {
#define ENTER(dtype, T, W, slot, name) table->slot[dtype] = name##_##T;
    ROUTINE_TYPES(ENTER, cumsums, cumsum)
    ROUTINE_TYPES(ENTER, correlations, correlate)
    ROUTINE_TYPES(ENTER, scatter_adds, scatter_add)
    FLOATS(ENTER, epilogues, epilogue)
}
