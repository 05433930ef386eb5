/* Gradients, layer normalisation and losses. The activations themselves are in the op table. */
#include "run/call.h"

/* An expression in `x` and `y` that is computed as the table's inexact composites are. Its `body` ends in "r = ...". */
#define INEXACT(body) "a, b -> like = a + b; x = _widen(a, like); y = _widen(b, like);" body "; _narrow(r, like)"

static mat_status paired(const char *name, mat_matrix **out, const char *text, const mat_matrix *x, const mat_matrix *y,
                         const char *y_name) {
    call c;
    if (call_begin(&c, name, out, OPERANDS(x, y)) &&
        call_require(&c, same_shape(x, y), MAT_ERR_SHAPE, "x is " SHAPE ", but %s is " SHAPE, SHAPE_OF(x), y_name,
                     SHAPE_OF(y)))
        EVAL(&c, c.out[0], text, x, y);
    return call_end(&c);
}

#define GRADIENT(name, body)                                                                      \
    mat_status mat_##name##_grad(mat_matrix **out, const mat_matrix *x, const mat_matrix *grad) { \
        return paired(CALLER, out, INEXACT(body), x, grad, "grad");                               \
    }

#define LOSS(name, body)                                                                     \
    mat_status mat_##name(mat_matrix **out, const mat_matrix *x, const mat_matrix *target) { \
        return paired(CALLER, out, INEXACT(body), x, target, "target");                      \
    }

/* A loss over rows, whose target may also be a column of labels. */
#define ROW_LOSS(name, body)                                                                                         \
    mat_status mat_##name(mat_matrix **out, const mat_matrix *x, const mat_matrix *target) {                         \
        if (!are_labels(target, x)) return paired(CALLER, out, INEXACT(body), x, target, "target");                  \
        return operate(CALLER, out,                                                                                  \
                       "a, label -> x = _widen(a, a); y = _widen(col(x) == _check(i64(label), size(x, 1)), a);" body \
                       "; _narrow(r, a)",                                                                            \
                       OPERANDS(x, target));                                                                         \
    }

static bool are_labels(const mat_matrix *target, const mat_matrix *x) {
    return x && target && dtype_is_integer(target->dtype) && target->rows == x->rows && target->cols == 1;
}

/* Clipping at 40 changes no finite result, and keeps an infinite x from meeting a zero. */
GRADIENT(relu, "r = where(x > 0, y, 0)")
GRADIENT(sigmoid, "e = exp(-abs(x)); r = y * (e / square(1 + e))")
GRADIENT(tanh, "e = exp(-2 * abs(x)); r = y * (4 * e / square(1 + e))")
GRADIENT(gelu, "v = clip(x, -40, 40);"
               "r = y * (0.5 * (1 + erf(v * 0.7071067811865476)) + v * exp(-0.5 * v * v) * 0.3989422804014327)")
GRADIENT(gelu_tanh,
         "v = clip(x, -40, 40); u = v * (1.5957691216057308 + 0.07135481627260025 * v * v); e = exp(-abs(u));"
         "r = y * (sigmoid(u) + v * (1.5957691216057308 + 0.21406444881780076 * v * v) * e / square(1 + e))")
GRADIENT(softmax, "p = softmax(x); r = p * (y - sum(y * p, axis=1))")
GRADIENT(log_softmax, "r = y - softmax(x) * sum(y, axis=1)")

/* A term whose weight is zero counts as zero, even if its logarithm is infinite. */
LOSS(mean_squared_error, "r = mean(square(x - y))")
LOSS(mean_squared_error_grad, "r = 2 * (x - y) / size(x)")
ROW_LOSS(cross_entropy, "r = -sum(where(y == 0, 0, y * log(x))) / size(x, axis=0)")
ROW_LOSS(cross_entropy_grad, "r = where(y == 0, 0, -y / x) / size(x, axis=0)")
ROW_LOSS(cross_entropy_logits, "r = -mean(sum(where(y == 0, 0, y * log_softmax(x)), axis=1))")
ROW_LOSS(cross_entropy_logits_grad, "r = (softmax(x) * sum(y, axis=1) - y) / size(x, axis=0)")
LOSS(binary_cross_entropy_logits,
     "w = where(x > 0, 1 - y, y); r = mean(where(w == 0, 0, w * abs(x)) + log1p(exp(-abs(x))))")
LOSS(binary_cross_entropy_logits_grad, "r = (sigmoid(x) - y) / size(x)")

static bool require_row(call *c, const char *name, const mat_matrix *row, const mat_matrix *x) {
    return call_require(c, !row || (row->rows == 1 && row->cols == x->cols), MAT_ERR_SHAPE,
                        "%s is " SHAPE ", but x is " SHAPE " and needs a 1x%" PRId64 " row", name, SHAPE_OF(row),
                        SHAPE_OF(x), x->cols);
}

mat_status mat_layer_norm(mat_matrix **out, const mat_matrix *x, const mat_matrix *gain, const mat_matrix *bias,
                          double epsilon) {
    const mat_matrix one = weak_integer(1), zero = weak_integer(0), slack = weak_float(epsilon);
    const mat_matrix *inputs[] = {x, &slack, gain ? gain : &one, bias ? bias : &zero};
    call c;
    if (call_begin(&c, CALLER, out, inputs, COUNT_OF(inputs)) && require_row(&c, "gain", gain, x) &&
        require_row(&c, "bias", bias, x)) {
        if (gain || bias)
            call_eval(&c, c.out[0], "x, epsilon, gain, bias -> layer_norm(x, epsilon) * gain + bias", inputs, 4);
        else
            call_eval(&c, c.out[0], "x, epsilon -> layer_norm(x, epsilon)", inputs, 2);
    }
    return call_end(&c);
}

mat_status mat_layer_norm_grad(mat_matrix **x_grad, mat_matrix **gain_grad, mat_matrix **bias_grad, const mat_matrix *x,
                               const mat_matrix *gain, const mat_matrix *grad, double epsilon) {
#define HEAD                                                                                                  \
    "a, gain, b, epsilon -> like = a + b + gain; x = _widen(a, like); y = _widen(b, like);"                   \
    "d = x - mean(x, 1); scale = rsqrt(mean(d * d, 1) + epsilon); n = d * scale; h = y * _widen(gain, like);" \
    "dx = _narrow((h - mean(h, 1) - n * mean(h * n, 1)) * scale, like);"                                      \
    "dg = _narrow(sum(y * n, 0), like); db = _narrow(sum(y, 0), like);"
    static const char *const texts[] = {NULL,      HEAD "dx",     HEAD "dg",     HEAD "dx, dg",
                                        HEAD "db", HEAD "dx, db", HEAD "dg, db", HEAD "dx, dg, db"};
#undef HEAD
    mat_matrix **slots[] = {x_grad, gain_grad, bias_grad}, *outputs[3];
    int32_t wanted = 0, count = 0;
    for (int i = 0; i < 3; i++) {
        if (slots[i]) outputs[count++] = *slots[i];
        wanted |= (slots[i] != NULL) << i;
    }
    const mat_matrix one = weak_integer(1), slack = weak_float(epsilon),
                     *inputs[] = {x, gain ? gain : &one, grad, &slack};
    call c;
    if (call_begin_on(&c, CALLER, NULL, outputs, count, inputs, COUNT_OF(inputs)) && require_row(&c, "gain", gain, x) &&
        call_require(&c, count, MAT_ERR_ARGUMENT, "no gradient is asked for") &&
        call_require(&c, same_shape(x, grad), MAT_ERR_SHAPE, "x is " SHAPE ", but grad is " SHAPE, SHAPE_OF(x),
                     SHAPE_OF(grad)))
        call_apply(&c, &(formula){texts[wanted], 0, COUNT_OF(inputs), count}, c.out, inputs);
    TRY(call_end(&c));
    for (int i = 2; i >= 0; i--)
        if (slots[i]) *slots[i] = outputs[--count];
    return MAT_OK;
}
