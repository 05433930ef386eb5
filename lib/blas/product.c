#include "blas/product.h"

mat_matrix batch_member(const mat_matrix *first, int64_t step, int64_t index) {
    mat_matrix member = *first;
    member.offset += index * step * dtype_size(first->dtype);
    return member;
}

mat_matrix batch_span(const mat_matrix *first, int64_t step, int64_t count) {
    if (count <= 1 || !step || matrix_is_empty(first)) return *first;
    mat_operand operand = matrix_operand(first);
    extent bytes = operand_extent(&operand);
    int64_t size = dtype_size(first->dtype), travel = (count - 1) * step;
    mat_matrix span = dense_matrix(first->buffer, first->dtype, 1, (bytes.high - bytes.low) / size + abs64(travel));
    span.offset = bytes.low + smaller(travel, 0) * size;
    return span;
}

static bool works_in_place(const product *p) { return p->kind == MAT_ROUTINE_TRMM || p->kind == MAT_ROUTINE_TRSM; }

void product_merge(call *c, const product *p, const mat_matrix *value) {
#define SCALED                                                        \
    "t, a, c, b, upper -> alpha = _widen(a, c); beta = _widen(b, c);" \
    "r = where(alpha == 0, 0, alpha * t) + where(beta == 0, 0, beta * _widen(c, c));"
    mat_matrix out = p->c, old = out;
    if (!p->one_triangle && is_host_value(&p->beta, 0) && is_host_value(&p->alpha, 1)) {
        call_fill(c, &out, value);
        return;
    }
    EVAL(c, &out, p->one_triangle ? SCALED "where((col(c) - row(c)) * upper >= 0, r, c)" : SCALED "r", value, &p->alpha,
         &old, &p->beta, AT(weak_integer(p->upper ? 1 : -1)));
#undef SCALED
}

/* All that a product reads and writes: its operands, or for a batch, the vectors that span them. */
typedef struct {
    const mat_matrix *a, *b, *c;
    mat_matrix spans[3];
} reach;

static void find_reach(reach *out, const product *p) {
    bool batched = p->batch > 1;
    out->a = batched ? &out->spans[0] : &p->a;
    out->b = batched ? &out->spans[1] : &p->b;
    out->c = batched ? &out->spans[2] : &p->c;
    if (!batched) return;
    out->spans[0] = batch_span(&p->a, p->a_step, p->batch);
    out->spans[1] = batch_span(&p->b, p->b_step, p->batch);
    out->spans[2] = batch_span(&p->c, p->c_step, p->batch);
}

void product_submit(call *c, const product *p, const mat_routine *routine, const mat_matrix *bias) {
    static const mat_matrix none;
    reach r;
    find_reach(&r, p);
    bool swapped = p->kind == MAT_ROUTINE_GEMM && product_swaps(p);
    const mat_matrix *second = routine->b.dtype ? r.b : &none;
    const mat_matrix *operands[] = {swapped ? r.b : r.a, swapped ? r.a : second, bias ? bias : &none, r.c};
    bool updates = routine->beta != 0 || p->one_triangle || works_in_place(p) || p->batch > 1;
    if (works_in_place(p)) call_copy(c, AT(p->c), &p->b);
    call_submit(c, &(task){TASK_ROUTINE, c->name, operands, 3, 1, .updates = updates, .routine = routine});
}

static bool result_is_apart(const product *p) {
    reach r;
    find_reach(&r, p);
    return !matrices_overlap(r.c, r.a) && (works_in_place(p) || !matrices_overlap(r.c, r.b));
}

/* Submits the product if it needs no help, and says whether it did. */
static bool try_directly(call *c, const product *p) {
    mat_dtype dtype = p->a.dtype;
    if (p->alpha.buffer || p->beta.buffer || !p->a.buffer || !p->b.buffer || (p->a_step | p->b_step | p->c_step) < 0)
        return false;
    if (p->c.dtype != dtype && p->c.dtype != dtype_computed(dtype)) return false;
    if (p->kind == MAT_ROUTINE_GEMM && p->one_triangle) return false;
    if (!product_is_direct(p) || !result_is_apart(p)) return false;
    mat_routine routine;
    product_routine(&routine, c, p);
    if (dtype_is_half(dtype) && !routine_is_native(c->device, &routine)) return false;
    product_submit(c, p, &routine, NULL);
    return true;
}

static mat_matrix dense_copy(call *c, const mat_matrix *x, mat_dtype dtype) {
    if (x->buffer && x->dtype == dtype && matrix_is_dense(x)) return *x;
    return *call_copy(c, call_temp(c, dtype, x->rows, x->cols), x);
}

/* Computes a plain product into a dense `c` that overlaps nothing, copying only the inputs that stand in the way. */
static void run_into_temp(call *c, product *p) {
    if (!call_ok(c) || try_directly(c, p)) return;
    int32_t mark = c->temp_count;
    product only_a = *p, only_b = *p;
    only_a.b = dense_matrix(p->c.buffer, p->b.dtype, p->b.rows, p->b.cols);
    only_b.a = dense_matrix(p->c.buffer, p->a.dtype, p->a.rows, p->a.cols);
    if (!p->a.buffer || !product_is_direct(&only_a)) p->a = dense_copy(c, &p->a, p->a.dtype);
    if (!p->b.buffer || !product_is_direct(&only_b)) p->b = dense_copy(c, &p->b, p->b.dtype);
    if (call_ok(c) && !try_directly(c, p)) {
        p->a = dense_copy(c, &p->a, p->c.dtype);
        p->b = dense_copy(c, &p->b, p->c.dtype);
        if (call_ok(c)) try_directly(c, p);
    }
    call_drop_temps(c, mark);
}

static product member_of(const product *p, int64_t index) {
    product member = *p;
    member.a = batch_member(&p->a, p->a_step, index);
    member.b = batch_member(&p->b, p->b_step, index);
    member.c = batch_member(&p->c, p->c_step, index);
    member.batch = member.a_step = member.b_step = member.c_step = 0;
    return member;
}

void product_run(call *c, const product *p) {
    if (!call_ok(c) || matrix_is_empty(&p->c)) return;
    int64_t count = larger(p->batch, 1), rows = p->c.rows, cols = p->c.cols;
    if (!p->a.cols || is_host_value(&p->alpha, 0)) {
        for (int64_t i = 0; i < count; i++) product_merge(c, (product[]){member_of(p, i)}, AT(weak_integer(0)));
        return;
    }
    if (try_directly(c, p)) return;

    /* All the products first, then the merges, since any result may overlap any input. */
    int32_t mark = c->temp_count;
    mat_matrix *stack = call_temp(c, dtype_computed(p->a.dtype), count * rows, cols);
    product plain = *p;
    plain.c = view_block(stack, 0, 0, rows, cols);
    plain.c_step = rows * cols;
    plain.alpha = weak_integer(1);
    plain.beta = weak_integer(0);
    plain.one_triangle &= p->kind != MAT_ROUTINE_GEMM;
    if (call_ok(c) && !try_directly(c, &plain))
        for (int64_t i = 0; i < count; i++) run_into_temp(c, (product[]){member_of(&plain, i)});

    product merged = *p;
    if (count > 1 && p->alpha.buffer) merged.alpha = *call_copy(c, call_blank(c), &p->alpha);
    if (count > 1 && p->beta.buffer) merged.beta = *call_copy(c, call_blank(c), &p->beta);
    for (int64_t i = 0; i < count && call_ok(c); i++)
        product_merge(c, (product[]){member_of(&merged, i)}, AT(view_block(stack, i * rows, 0, rows, cols)));
    call_drop_temps(c, mark);
}
