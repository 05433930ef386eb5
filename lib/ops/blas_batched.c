/* Many gemms in one call: a fixed stride apart, or in lists. */
#include "matrix/view_tree.h"
#include "ops/blas.h"
#include "product/product.h"

static mat_matrix stack_of(const mat_matrix *first, int64_t step, int64_t count) {
    mat_matrix stack = view_ranked(first, 3);
    stack.lengths[2] = count;
    stack.strides[2] = count > 1 && !matrix_is_empty(first) ? step : 0;
    return stack;
}

static bool require_inside(call *c, const char *name, const mat_matrix *first, int64_t step, int64_t count) {
    if (count <= 1 || !step || matrix_is_empty(first)) return call_ok(c);
    int64_t travel, elements = first->buffer ? first->buffer->size / dtype_size(first->dtype) : 0;
    bool inside = !__builtin_mul_overflow(count - 1, step, &travel) && travel < elements && travel > -elements;
    if (inside) {
        extent bytes = matrix_extent(AT(stack_of(first, step, count)));
        inside = bytes.low >= 0 && bytes.high <= first->buffer->size;
    }
    return call_require(c, inside, MAT_ERR_INDEX,
                        "%" PRId64 " matrices %" PRId64 " elements apart reach outside the buffer of %s", count, step,
                        name);
}

static bool require_apart(call *c, const mat_matrix *first, int64_t step, int64_t count) {
    mat_matrix stack = stack_of(first, step, count);
    bool apart = true;
    for (int64_t i = 1; i < count && apart && !matrix_is_empty(first); i++)
        apart = !matrices_overlap(first, AT(view_member(&stack, i)));
    return call_require(c, apart, MAT_ERR_ARGUMENT, "results that are %" PRId64 " elements apart overlap", step);
}

/* The stack of results: rows of a new matrix, or from the given one on. */
static bool stack_results(mat_matrix *stack, call *c, const mat_matrix *a, const mat_matrix *b, int64_t step,
                          int64_t count) {
    mat_matrix *out = c->out[0];
    int64_t all_rows = 0;
    if (!call_require(c, count >= 0 && !__builtin_mul_overflow(count, a->rows, &all_rows), MAT_ERR_ARGUMENT,
                      "the count %" PRId64 " is out of range", count))
        return false;
    if (matrix_is_blank(out)) {
        call_output(c, out, a->dtype, all_rows, b->cols);
        *stack = stack_of(AT(view_block(out, 0, 0, a->rows, b->cols)), a->rows * b->cols, count);
        return call_ok(c);
    }
    *stack = stack_of(out, step, count);
    return require_matrix(c, "out", out) && call_output(c, out, a->dtype, a->rows, b->cols) &&
           require_inside(c, "out", out, step, count) && require_apart(c, out, step, count);
}

mat_status mat_blas_gemm_strided_batched(mat_matrix **out, const mat_matrix *a, const mat_matrix *b, int64_t count,
                                         int64_t out_stride, int64_t a_stride, int64_t b_stride,
                                         const mat_matrix *alpha, const mat_matrix *beta) {
    const mat_matrix *const *inputs = BLAS_OPERANDS(a, b, alpha, beta);
    call c;
    mat_matrix results;
    if (call_begin(&c, CALLER, out, inputs, BLAS_INPUTS) && call_try(&c, blas_check(inputs, true)) &&
        require_matrix(&c, "a", a) && require_matrix(&c, "b", b) && require_inside(&c, "a", a, a_stride, count) &&
        require_inside(&c, "b", b, b_stride, count) && stack_results(&results, &c, a, b, out_stride, count)) {
        /* An operand that all share has one member, so that a copy of it stays small. */
        mat_matrix left = stack_of(a, a_stride, a_stride || !b_stride ? count : 1);
        mat_matrix right = stack_of(b, b_stride, b_stride ? count : 1);
        blas_form form = {MAT_ROUTINE_GEMM, .halves = true, .fresh = !*out};
        operation_apply(&c, &(operation){OPERATION_BLAS, BLAS_OPERANDS(&left, &right, alpha, beta), BLAS_INPUTS, &form},
                        (mat_matrix *[]){&results});
    }
    return call_end(&c);
}

/* Whether any output overlaps an input of a later product. A new one overlaps nothing. */
static bool feeds_later(call *c, mat_matrix *const *outputs, const mat_matrix *const *inputs, int32_t count) {
    view_list earlier;
    if (!call_try(c, view_list_init(&earlier, c->device, count))) return false;
    bool feeds = false;
    for (int32_t i = 0; i < count && !feeds; i++) {
        feeds = view_list_find(&earlier, inputs[i], i) || view_list_find(&earlier, inputs[count + i], i);
        view_list_add(&earlier, matrix_is_blank(outputs[i]) ? NULL : outputs[i]);
    }
    view_list_free(&earlier);
    return feeds;
}

int64_t shape_gemm_list(call *c, const mat_matrix *const *inputs, mat_matrix *const *outputs, int32_t count) {
    int64_t bytes = 0;
    for (int32_t i = 0; i < count && call_ok(c); i++) {
        const mat_matrix *const *one =
            BLAS_OPERANDS(inputs[i], inputs[count + i], inputs[2 * count], inputs[2 * count + 1]);
        blas_form form = {MAT_ROUTINE_GEMM, .halves = true, .fresh = matrix_is_blank(outputs[i])};
        mat_matrix result;
        if (require_matrix(c, "a", one[BLAS_A]) && require_matrix(c, "b", one[BLAS_B]) &&
            call_try(c, shape_blas(&result, &(operation){OPERATION_BLAS, one, BLAS_INPUTS, &form})) &&
            call_output_like(c, outputs[i], result.dtype, &result))
            bytes += matrix_count(&result) * 8;
    }
    return bytes;
}

void lower_gemm_list(call *c, const operation *op, mat_matrix *const *outputs, UNUSED const mat_matrix *result) {
    const mat_matrix *const *inputs = op->inputs;
    int32_t count = op->input_count / 2 - 1;
    bool waits = feeds_later(c, outputs, inputs, count);
    int64_t bytes = shape_gemm_list(c, inputs, outputs, count);
    product p = {MAT_ROUTINE_GEMM, .alpha = inputs[2 * count], .beta = inputs[2 * count + 1]};
    if (p.alpha->buffer) p.alpha = call_copy(c, call_blank(c), p.alpha);
    if (p.beta->buffer) p.beta = call_copy(c, call_blank(c), p.beta);
    const mat_matrix *staging = waits ? call_temp(c, MAT_U8, 1, bytes) : NULL;

    for (int merging = 0; merging <= waits; merging++) {
        int64_t used = 0;
        for (int32_t i = 0; i < count && call_ok(c); i++) {
            p.a = inputs[i];
            p.b = inputs[count + i];
            p.c = outputs[i];
            mat_matrix waiting = dense_like(waits ? staging->buffer : NULL, dtype_computed(p.a->dtype), p.c);
            waiting.offset = used;
            used += matrix_count(p.c) * 8;
            if (merging)
                product_merge(c, &p, &waiting);
            else
                product_run(c, waits ? &(product){MAT_ROUTINE_GEMM, p.a, p.b, &waiting, &weak_one, &weak_zero} : &p);
        }
    }
}

mat_status mat_blas_gemm_batched(mat_matrix **outputs, const mat_matrix *const *a, const mat_matrix *const *b,
                                 int32_t count, const mat_matrix *alpha, const mat_matrix *beta) {
    if (count < 0 || count > INT32_MAX / 4)
        return fail(MAT_ERR_ARGUMENT, "%s: the count %d is out of range", CALLER, count);
    if (!count) return MAT_OK;
    REQUIRE(a);
    REQUIRE(b);
    mat_device *heap = mat_device_of(a[0]);
    const mat_matrix **inputs = heap_alloc(heap, (2 * (size_t)count + 2) * sizeof(mat_matrix *));
    if (!inputs) return device_blame(heap, MAT_ERR_MEMORY, CALLER);
    for (int32_t i = 0; i < count; i++) {
        inputs[i] = a[i];
        inputs[count + i] = b[i];
    }
    inputs[2 * (size_t)count] = scalar_or(alpha, &weak_one);
    inputs[2 * (size_t)count + 1] = scalar_or(beta, &weak_zero);
    operation op = {OPERATION_GEMM_LIST, inputs, 2 * count + 2};
    call c;
    if (call_begin_on(&c, CALLER, NULL, outputs, count, inputs, op.input_count)) operation_apply(&c, &op, c.out);
    heap_free(heap, inputs);
    return call_end(&c);
}
