/* General products: matmul, linear, and gemm alone and in batches. */
#include "blas/product.h"

const char *const epilogue_texts[] = {
    [MAT_ACTIVATION_NONE] = "x, bias -> x + bias",
    [MAT_ACTIVATION_RELU] = "x, bias -> relu(x + bias)",
    [MAT_ACTIVATION_SIGMOID] = "x, bias -> sigmoid(x + bias)",
    [MAT_ACTIVATION_TANH] = "x, bias -> tanh(x + bias)",
    [MAT_ACTIVATION_GELU] = "x, bias -> gelu(x + bias)",
    [MAT_ACTIVATION_GELU_TANH] = "x, bias -> gelu_tanh(x + bias)",
};

static bool require_conformable(call *c, const mat_matrix *a, const mat_matrix *b) {
    return call_require(c, a->cols == b->rows, MAT_ERR_SHAPE,
                        "cannot multiply " SHAPE " by " SHAPE ": the inner sizes differ", SHAPE_OF(a), SHAPE_OF(b));
}

/* `x @ y` in `dtype`, into the call's output. */
static product plain_product(call *c, const mat_matrix *x, const mat_matrix *y, mat_dtype dtype) {
    x = call_as_type(c, x, dtype);
    y = call_as_type(c, y, dtype);
    return (product){MAT_ROUTINE_GEMM, *x, *y, *c->out[0], weak_integer(1), weak_integer(0)};
}

mat_status mat_matmul(mat_matrix **out, const mat_matrix *x, const mat_matrix *y) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x, y)) && require_conformable(&c, x, y)) {
        mat_dtype dtype = mat_promote_types(x->dtype, y->dtype);
        call_output(&c, c.out[0], dtype, x->rows, y->cols);
        /* Counts of true terms, which the merge turns back into bool. */
        product p = plain_product(&c, x, y, dtype == MAT_BOOL ? MAT_U32 : dtype);
        if (dtype == MAT_BOOL) p.c = *call_temp(&c, MAT_BOOL, x->rows, y->cols);
        product_run(&c, &p);
        if (dtype == MAT_BOOL) call_copy(&c, c.out[0], &p.c);
    }
    return call_end(&c);
}

static bool try_epilogue(call *c, product *p, const mat_matrix *bias, mat_activation activation) {
    if (!call_ok(c) || matrix_is_empty(&p->c) || !p->a.cols || !product_is_direct(p) ||
        matrices_overlap(&p->c, &p->a) || matrices_overlap(&p->c, &p->b))
        return false;
    mat_routine routine;
    product_routine(&routine, c, p);
    if (!routine_add_epilogue(&routine, c->device, &p->c, bias, activation)) return false;
    product_submit(c, p, &routine, bias);
    return true;
}

static void linear(call *c, const mat_matrix *x, const mat_matrix *weights, const mat_matrix *bias,
                   mat_activation activation) {
    mat_matrix *out = c->out[0];
    mat_dtype dtype = mat_promote_types(x->dtype, weights->dtype);
    if (bias->role != ROLE_WEAK) dtype = mat_promote_types(dtype, bias->dtype);
    if (!call_require(c, dtype_is_float(dtype), MAT_ERR_TYPE, "it takes floating-point types, but the operands are %s",
                      dtypes[dtype].name) ||
        !call_output(c, out, dtype, x->rows, weights->cols))
        return;
    product p = plain_product(c, x, weights, dtype);
    if (try_epilogue(c, &p, bias, activation)) return;
    p.c = *call_target(c, out, dtype_computed(dtype), out->rows, out->cols, OPERANDS(bias));
    product_run(c, &p);
    if (activation != MAT_ACTIVATION_NONE || !is_host_value(bias, 0))
        EVAL(c, out, epilogue_texts[activation], &p.c, bias);
    else
        call_copy(c, out, &p.c);
}

mat_status mat_linear(mat_matrix **out, const mat_matrix *x, const mat_matrix *weights, const mat_matrix *bias,
                      mat_activation activation) {
    const mat_matrix added = scalar_or(bias, 0);
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x, weights, &added)) && require_conformable(&c, x, weights) &&
        call_require(&c, activation >= 0 && activation < COUNT_OF(epilogue_texts), MAT_ERR_ARGUMENT,
                     "there is no activation %d", activation) &&
        call_require(&c, !bias || (bias->rows == 1 && bias->cols == weights->cols), MAT_ERR_SHAPE,
                     "bias is " SHAPE ", but weights is " SHAPE " and needs a 1x%" PRId64 " row", SHAPE_OF(bias),
                     SHAPE_OF(weights), weights->cols))
        linear(&c, x, weights, &added, activation);
    return call_end(&c);
}

mat_status mat_blas_gemm(mat_matrix **out, const mat_matrix *a, const mat_matrix *b, const mat_matrix *alpha,
                         const mat_matrix *beta) {
    call c;
    product p = {.kind = MAT_ROUTINE_GEMM};
    if (blas_begin(&c, &p, CALLER, out, a, b, alpha, beta, true) && require_conformable(&c, a, b) &&
        blas_output(&c, &p, c.out[0], a->rows, b->cols))
        product_run(&c, &p);
    return call_end(&c);
}

static bool require_inside(call *c, const char *name, const mat_matrix *first, int64_t step, int64_t count) {
    if (count <= 1 || !step || matrix_is_empty(first)) return call_ok(c);
    int64_t travel, elements = first->buffer ? first->buffer->size / dtype_size(first->dtype) : 0;
    bool inside = !__builtin_mul_overflow(count - 1, step, &travel) && travel < elements && travel > -elements;
    if (inside) {
        mat_matrix span = batch_span(first, step, count);
        inside = span.offset >= 0 && span.offset + span.cols * dtype_size(span.dtype) <= first->buffer->size;
    }
    return call_require(c, inside, MAT_ERR_INDEX,
                        "%" PRId64 " matrices %" PRId64 " elements apart reach outside the buffer of %s", count, step,
                        name);
}

static bool require_apart(call *c, const mat_matrix *first, int64_t step, int64_t count) {
    bool apart = true;
    for (int64_t i = 1; i < count && apart && !matrix_is_empty(first); i++)
        apart = !matrices_overlap(first, AT(batch_member(first, step, i)));
    return call_require(c, apart, MAT_ERR_ARGUMENT, "results that are %" PRId64 " elements apart overlap", step);
}

mat_status mat_blas_gemm_strided_batched(mat_matrix **out, const mat_matrix *a, const mat_matrix *b, int64_t count,
                                         int64_t out_stride, int64_t a_stride, int64_t b_stride,
                                         const mat_matrix *alpha, const mat_matrix *beta) {
    call c;
    product p = {.kind = MAT_ROUTINE_GEMM, .batch = count};
    int64_t stacked_rows = 0;
    if (blas_begin(&c, &p, CALLER, out, a, b, alpha, beta, true) && require_conformable(&c, a, b) &&
        call_require(&c, count >= 0 && !__builtin_mul_overflow(count, a->rows, &stacked_rows), MAT_ERR_ARGUMENT,
                     "the count %" PRId64 " is out of range", count) &&
        require_inside(&c, "a", a, a_stride, count) && require_inside(&c, "b", b, b_stride, count) &&
        blas_output(&c, &p, c.out[0], *out ? a->rows : stacked_rows, b->cols) && count) {
        p.c.rows = a->rows;
        if (count > 1) {
            p.a_step = matrix_is_empty(a) ? 0 : a_stride;
            p.b_step = matrix_is_empty(b) ? 0 : b_stride;
            p.c_step = *out ? out_stride : matrix_count(&p.c);
        }
        if (!*out || (require_inside(&c, "out", &p.c, p.c_step, count) && require_apart(&c, &p.c, p.c_step, count)))
            product_run(&c, &p);
    }
    return call_end(&c);
}

/* Whether any output overlaps an input of a later product. */
static bool feeds_later(mat_matrix *const *outputs, const mat_matrix *const *inputs, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        for (int32_t j = i + 1; j < count; j++)
            if (matrices_overlap(outputs[i], inputs[j]) || matrices_overlap(outputs[i], inputs[count + j])) return true;
    return false;
}

/* `inputs` is all of a, then all of b. */
static void gemm_list(call *c, const mat_matrix *const *inputs, int32_t count, product p) {
    int64_t bytes = 0;
    for (int32_t i = 0; i < count; i++) {
        p.a = *inputs[i];
        p.b = *inputs[count + i];
        if (!blas_check(c, &p, true) || !require_conformable(c, &p.a, &p.b) ||
            !blas_output(c, &p, c->out[i], p.a.rows, p.b.cols))
            return;
        bytes += matrix_count(&p.c) * 8;
    }
    if (p.alpha.buffer) p.alpha = *call_copy(c, call_blank(c), &p.alpha);
    if (p.beta.buffer) p.beta = *call_copy(c, call_blank(c), &p.beta);
    const mat_matrix *staging = feeds_later(c->out, inputs, count) ? call_temp(c, MAT_U8, 1, bytes) : NULL;

    for (int merging = 0; merging <= (staging != NULL); merging++) {
        int64_t used = 0;
        for (int32_t i = 0; i < count && call_ok(c); i++) {
            p.a = *inputs[i];
            p.b = *inputs[count + i];
            p.c = *c->out[i];
            product plain = p;
            if (staging) {
                plain.c = dense_matrix(staging->buffer, dtype_computed(p.a.dtype), p.c.rows, p.c.cols);
                plain.c.offset = used;
                plain.alpha = weak_integer(1);
                plain.beta = weak_integer(0);
                used += matrix_count(&p.c) * 8;
            }
            if (merging)
                product_merge(c, &p, &plain.c);
            else
                product_run(c, &plain);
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
    product p = {.kind = MAT_ROUTINE_GEMM, .alpha = scalar_or(alpha, 1), .beta = scalar_or(beta, 0)};
    mat_device *heap = mat_device_of(a[0]);
    const mat_matrix **inputs = heap_alloc(heap, (2 * (size_t)count + 2) * sizeof(mat_matrix *));
    if (!inputs) return device_blame(heap, MAT_ERR_MEMORY, CALLER);
    for (int32_t i = 0; i < count; i++) {
        inputs[i] = a[i];
        inputs[count + i] = b[i];
    }
    inputs[2 * (size_t)count] = &p.alpha;
    inputs[2 * (size_t)count + 1] = &p.beta;
    call c;
    if (call_begin_on(&c, CALLER, NULL, outputs, count, inputs, 2 * count + 2)) gemm_list(&c, inputs, count, p);
    heap_free(heap, inputs);
    return call_end(&c);
}
