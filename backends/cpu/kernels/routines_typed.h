/* The routines' loops for one type; see each_type.h. */

/* `count` rows at once, which is faster than one by one if they are adjacent in memory. */
INLINE void TYPED(scan)(const mat_routine *r, int64_t first, int64_t count) {
    TYPED(CARRY) before[SIDE_BY_SIDE], recent[SIDE_BY_SIDE];
    const T *from = (const T *)operand_at(&r->a, first, 0);
    T *to = (T *)operand_at(&r->c, first, 0);
    const int64_t from_down = r->a.row_stride, from_across = r->a.col_stride, cols = r->a.cols;
    const int64_t to_down = r->c.row_stride, to_across = r->c.col_stride;
    for (int64_t i = 0; i < count; i++) before[i] = 0;
    for (int64_t start = 0; start < cols; start += RUN) {
        for (int64_t i = 0; i < count; i++) recent[i] = 0;
        for (int64_t j = start; j < smaller(start + RUN, cols); j++) {
            INDEPENDENT for (int64_t i = 0; i < count; i++) {
                recent[i] += from[i * from_down + j * from_across];
                to[i * to_down + j * to_across] = (T)(before[i] + recent[i]);
            }
        }
        for (int64_t i = 0; i < count; i++) before[i] += recent[i];
    }
}

static void TYPED(cumsum)(const mat_routine *r, int64_t first, int64_t end) {
    if (r->c.row_stride == 1 && end - first > 1)
        for (int64_t i = first; i < end; i += SIDE_BY_SIDE) TYPED(scan)(r, i, smaller(SIDE_BY_SIDE, end - i));
    else
        for (int64_t i = first; i < end; i++) TYPED(scan)(r, i, 1);
}

/* `to += weight * from`. */
static void TYPED(axpy)(T *to, int64_t to_stride, const T *from, int64_t from_stride, int64_t count, T weight) {
    if (to_stride == 1 && from_stride == 1) {
        INDEPENDENT for (int64_t j = 0; j < count; j++) to[j] = (T)(to[j] + (W)weight * from[j]);
    } else {
        for (int64_t j = 0; j < count; j++)
            to[j * to_stride] = (T)(to[j * to_stride] + (W)weight * from[j * from_stride]);
    }
}

static void TYPED(correlate)(const mat_routine *r, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++) {
        for (int64_t j = 0; j < r->c.cols; j++) *(T *)operand_at(&r->c, i, j) = 0;
        for (int64_t p = larger(0, r->top - i); p < smaller(r->b.rows, r->a.rows + r->top - i); p++) {
            for (int64_t q = 0; q < r->b.cols; q++) {
                int64_t start = larger(0, r->left - q), stop = smaller(r->c.cols, r->a.cols + r->left - q);
                if (start < stop) TYPED(axpy)
                ((T *)operand_at(&r->c, i, start), r->c.col_stride,
                 (const T *)operand_at(&r->a, i + p - r->top, start + q - r->left), r->a.col_stride, stop - start,
                 *(const T *)operand_at(&r->b, p, q));
            }
        }
    }
}

static void TYPED(scatter_add)(const mat_routine *r, int64_t first, int64_t end) {
    for (int64_t i = 0; i < r->a.rows; i++) {
        int64_t row = *(const int64_t *)operand_at(&r->b, i, 0);
        if (row >= first && row < end) TYPED(axpy)
        ((T *)operand_at(&r->c, row, 0), r->c.col_stride, (const T *)operand_at(&r->a, i, 0), r->a.col_stride,
         r->c.cols, 1);
    }
}
