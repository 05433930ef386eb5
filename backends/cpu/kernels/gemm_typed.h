/* The product for one type; see each_type.h. */
typedef VECTOR_OF(T, VECTOR_BYTES) TYPED(vector);

static void TYPED(merge)(T *column, int64_t stride, const T *sums, int64_t rows, T beta) {
    for (int64_t i = 0; i < rows; i++)
        column[i * stride] = beta != 0 ? (T)(sums[i] + (W)beta * column[i * stride]) : sums[i];
}

/* Up to `vectors` x `width` vectors of `c`, from `depth` columns of a panel that are `pitch` apart. */
INLINE void TYPED(block)(const T *panel, int64_t pitch, int64_t depth, const T *b, const mat_operand *of_b, T *c,
                         const mat_operand *of_c, int64_t rows, int vectors, int width, T alpha, T beta) {
    TYPED(vector) sums[COLUMNS][VECTORS];
    UNROLLED_FOR(j, width)
        UNROLLED_FOR(v, vectors) sums[j][v] = (TYPED(vector)){0};
    UNROLLED_FOR(j, width)
        for (int at = 0; at < vectors * VECTOR_BYTES; at += CACHE_LINE)
            __builtin_prefetch((char *)(c + j * of_c->col_stride) + at, 1);
    const int64_t down = of_b->row_stride, across = of_b->col_stride;
    for (int64_t k = 0; k < depth; k++, panel += pitch, b += down)
        UNROLLED_FOR(j, width)
            UNROLLED_FOR(v, vectors) sums[j][v] += ((const TYPED(vector) *)panel)[v] * b[j * across];
    UNROLLED_FOR(j, width) {
        T *column = c + j * of_c->col_stride, spilled[HEIGHT];
        bool whole = rows == vectors * LANES && of_c->row_stride == 1;
        TYPED(vector) *target = (TYPED(vector) *)(whole ? column : spilled);
        UNROLLED_FOR(v, vectors)
            target[v] = whole && beta != 0 ? sums[j][v] * alpha + target[v] * beta : sums[j][v] * alpha;
        if (!whole) TYPED(merge)(column, of_c->row_stride, spilled, rows, beta);
    }
}

INLINE void TYPED(panel_of)(const mat_operand *a, const mat_operand *b, const mat_operand *c, int vectors, T alpha,
                            T beta) {
    _Alignas(64) T packed[PANEL_BYTES / sizeof(T)];
    const T *panel = (const T *)operand_at(a, 0, 0), *right = (const T *)operand_at(b, 0, 0);
    T *results = (T *)operand_at(c, 0, 0);
    int64_t pitch = a->col_stride, depth = a->cols, rows = a->rows, height = vectors * LANES, j = 0;
    bool close = pitch > 0 && pitch * depth * (int64_t)sizeof(T) <= PANEL_BYTES;
    if (rows < height || a->row_stride != 1 || !close) {
        if (rows < height) memset(packed, 0, (size_t)(depth * height) * sizeof(T));
        copies[sizeof(T)]((strided){(char *)packed, height, 1}, (strided){(char *)panel, pitch, a->row_stride}, depth,
                          rows);
        panel = packed;
        pitch = height;
    }
#define BLOCK(width)                                                                                                 \
    TYPED(block)                                                                                                     \
    (panel, pitch, depth, right + j * b->col_stride, b, results + j * c->col_stride, c, rows, vectors, width, alpha, \
     beta)
    for (; j + COLUMNS <= c->cols && j + COLUMNS + 2 != c->cols; j += COLUMNS) BLOCK(COLUMNS);
    for (; j + 4 <= c->cols; j += 4) BLOCK(4);
    for (; j < c->cols; j++) BLOCK(1);
#undef BLOCK
}

static void TYPED(panel)(const mat_operand *a, const mat_operand *b, const mat_operand *c, T alpha, T beta) {
    if (a->rows <= LANES)
        TYPED(panel_of)(a, b, c, 1, alpha, beta);
    else if (VECTORS > 2 && a->rows <= 2 * LANES)
        TYPED(panel_of)(a, b, c, 2, alpha, beta);
    else
        TYPED(panel_of)(a, b, c, VECTORS, alpha, beta);
}

static void TYPED(gemm)(const mat_operand *a, const mat_operand *b, const mat_operand *c, double alpha, double beta) {
    enum { DEPTH = PANEL_BYTES / (VECTORS * VECTOR_BYTES) };
    if (c->rows <= HEIGHT && a->cols <= DEPTH) {
        TYPED(panel)(a, b, c, (T)alpha, (T)beta);
        return;
    }
    for (int64_t j = 0; j < c->cols; j += COLUMN_BLOCK) {
        for (int64_t k = 0; k < a->cols; k += DEPTH) {
            int64_t cols = smaller(COLUMN_BLOCK, c->cols - j), depth = smaller(DEPTH, a->cols - k);
            mat_operand right = operand_block(b, k, j, depth, cols);
            for (int64_t i = 0; i < c->rows; i += HEIGHT) {
                int64_t rows = smaller(HEIGHT, c->rows - i);
                mat_operand left = operand_block(a, i, k, rows, depth), part = operand_block(c, i, j, rows, cols);
                TYPED(panel)(&left, &right, &part, (T)alpha, k ? 1 : (T)beta);
            }
        }
    }
}
