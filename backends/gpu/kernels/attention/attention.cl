/* What all of attention's kernels share: the operands of work_attention.h, and which keys a query sees. PACKED says
 * that the features of every operand can be moved 16 bytes at a time. */
#define Q 0
#define K 1
#define VALUES 2
#define MASK 3
#define LENGTH 4
#define OUT 5
#define LOG_SUMS 6
#define OUT_GRAD 7
#define AT(Type, operand, row, col) ELEMENT(Type, operand, row, col)

/* Told how many blocks are to share a processor, the assembler neither hoards registers nor stints them. */
#ifdef __CUDACC__
#undef KERNEL_ATTRIBUTES
#define KERNEL_ATTRIBUTES __launch_bounds__(THREADS, RESIDENT_BLOCKS)
#endif

#define PARTS ((idx)a.g.parts) /* Of the keys. */
#define SCALE f32_from_bits((u32)EXTRA(0))
#define IS_CAUSAL EXTRA(1)
#define HEADS_A_GROUP ((idx)EXTRA(2))

#define INFINITE f32_from_bits(0x7f800000u)
#define LOWEST f32_from_bits(0xff7fffffu)
#define LOG2_E 1.44269504f
#define LN_2 0.693147181f

/* Scores are kept in units of ln 2, which spares a multiplication, unless a mask is added: that could overflow. */
#define TO_UNITS (ADDS_MASK ? 1.f : LOG2_E)
#define FROM_UNITS (ADDS_MASK ? 1.f : LN_2)

INLINE f32 weight_of(f32 score) {
    f32 x = ADDS_MASK ? score * LOG2_E : score;
#if HAS_PTX
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return exp2(x);
#endif
}

/* A softmax runs with the `peak` of its scores so far, from LOWEST on, and the `total` of their weights below that. */
INLINE void store_log_sum(f32 peak, f32 total, gpu_member member, idx query, PARAMETERS) {
#if OPERANDS > LOG_SUMS
    const f32 rest = log(total), log_sum = peak * FROM_UNITS + rest;
    AT(f32, LOG_SUMS, query, 0) = log_sum;
    if (ADDS_MASK) AT(f32, LOG_SUMS, query, 1) = rest - (log_sum - peak);
#endif
}

/* What a query has made of some of the keys. */
#define RUNNING_SOFTMAX(cols)             \
    struct __attribute__((aligned(16))) { \
        f32 sums[cols], peak, total;      \
    }

/* One column of several of those, joined in order. */
typedef struct {
    f32 sum, peak, total;
} joined;

#define JOIN(result, count, softmax_at_n, col)                                                                  \
    joined result = {0, LOWEST, 0};                                                                             \
    _Pragma("unroll 8") for (i32 n = 0; n < (count); n++) result.peak = fmax(result.peak, (softmax_at_n).peak); \
    _Pragma("unroll 8") for (i32 n = 0; n < (count); n++) {                                                     \
        const f32 shrink = weight_of((softmax_at_n).peak - result.peak);                                        \
        result.total = fma((softmax_at_n).total, shrink, result.total);                                         \
        result.sum = fma((softmax_at_n).sums[col], shrink, result.sum);                                         \
    }

INLINE void store_joined(joined result, gpu_member member, idx query, idx col, PARAMETERS) {
    if (col < COLS_OF(OUT)) AT(TA, OUT, query, col) = TO_A(result.total == 0 ? 0.f : result.sum / result.total);
    if (!col) store_log_sum(result.peak, result.total, member, query, ARGUMENTS);
}

/* Rows of one head of an operand. Outside them it reads as zeros. */
typedef struct {
    GLOBAL TA *first;
    idx row_stride, col_stride, rows, cols;
} strip;

INLINE strip make_strip(GLOBAL TA *first, idx row_stride, idx col_stride, idx rows, idx cols) {
    const strip s = {first, row_stride, PACKED ? 1 : col_stride, rows, cols};
    return s;
}

#define STRIP(operand, rows) \
    make_strip(&AT(TA, operand, 0, 0), ROW_STRIDE_OF(operand), COL_STRIDE_OF(operand), rows, COLS_OF(operand))

INLINE GLOBAL TA *address_in(strip s, idx row, idx col) {
    return s.first + offset_of(row, s.row_stride, col, s.col_stride);
}

INLINE strip strip_from(strip s, idx row) {
    return make_strip(address_in(s, row, 0), s.row_stride, s.col_stride, s.rows - row, s.cols);
}

INLINE bool is_within(strip s, idx row, idx col) { return row < s.rows && col < s.cols; }

#define PACK_LANES (16 / (int)sizeof(TA))
typedef PACK(TA, word16) feature_pack;

INLINE feature_pack pack_at(strip s, idx row, idx col) {
    feature_pack p;
    p.word.x = p.word.y = p.word.z = p.word.w = 0;
#if PACKED
    if (is_within(s, row, col)) p.word = *(GLOBAL const word16 *)address_in(s, row, col);
#else
    EACH_LANE(i, PACK_LANES)
        if (is_within(s, row, col + i)) p.lanes[i] = *address_in(s, row, col + i);
#endif
    return p;
}

/* Query `i` sees the keys below `keys`, up to key `i + diagonal`. */
typedef struct {
    gpu_member member;
    idx queries, keys, diagonal;
} head;

INLINE head head_at(idx number, PARAMETERS) {
    const gpu_member member = member_at(number, a);
    idx keys = ROWS_OF(K);
#if HAS_LENGTH
    const i64 length = AT(TE, LENGTH, 0, 0);
    if (length < keys) keys = length < 0 ? 0 : (idx)length;
#endif
    const head h = {member, ROWS_OF(Q), keys, IS_CAUSAL ? keys - ROWS_OF(Q) : keys};
    return h;
}

INLINE idx keys_seen(head h, idx query) { return least(h.keys, query + h.diagonal + 1); }

/* The score of a dot product, under the mask. It is only asked of a head that has keys. */
INLINE f32 score_of(f32 dot, head h, idx query, idx key, PARAMETERS) {
    const f32 score = dot * (SCALE * TO_UNITS);
#if HAS_MASK
    const gpu_member member = h.member;
    const TD mask = AT(TD, MASK, least(query, h.queries - 1), least(key, h.keys - 1));
    return ADDS_MASK ? score + FROM_D(mask) : mask != 0 ? score : -INFINITE;
#else
    return score;
#endif
}
