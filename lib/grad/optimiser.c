/* Optimisers. A step is one program for each parameter, after the few numbers that they share. */
#include "grad/optimiser.h"

#include "matrix/view_tree.h"
#include "ops/operation.h"

#include <math.h>

/* `scale` clips the gradient. `warm1` and `warm2` undo the bias of moments that started at 0. */
#define FACTORS "gradient, decay, rate, scale, beta1, rest1, beta2, rest2, epsilon, warm1, warm2"
enum { FACTOR_COUNT = 11 };

/* clang-format off */
#define UPDATE(moments, count, body) \
    {"p, " moments FACTORS " -> w = _widen(p, p); r = _widen(rate, p); g = _widen(gradient, p) * _widen(scale, p);" body, \
     0, 1 + (count) + FACTOR_COUNT, 1 + (count)}
#define ADAM(gradient, start)                                                   \
    "d = " gradient "; m = beta1 * m0 + rest1 * d; v = beta2 * v0 + rest2 * d * d;" \
    "_cast_like(" start " - r * _widen(warm1, p) * m / (sqrt(v) * _widen(warm2, p) + epsilon), p), m, v"

static const descent_method
    plain_descent    = {"SGD", {NULL}, UPDATE("", 0, "_cast_like(w - r * (g + decay * w), p)")},
    momentum_descent = {"SGD with momentum", {"velocity"},
                        UPDATE("v0, ", 1, "v = beta1 * v0 + (g + decay * w); _cast_like(w - r * v, p), v")},
    nesterov_descent = {"SGD with momentum", {"velocity"},
                        UPDATE("v0, ", 1, "d = g + decay * w; v = beta1 * v0 + d; _cast_like(w - r * (d + beta1 * v), p), v")},
    adam_descent     = {"Adam", {"first_moment", "second_moment"}, UPDATE("m0, v0, ", 2, ADAM("g + decay * w", "w"))},
    adamw_descent    = {"AdamW", {"first_moment", "second_moment"}, UPDATE("m0, v0, ", 2, ADAM("g", "w * (1 - r * decay)"))};
/* clang-format on */

static void check_parameters(call *c, mat_matrix *const *parameters, int32_t count) {
    for (int32_t i = 0; i < count && call_ok(c); i++) {
        const mat_matrix *p = parameters[i];
        if (!call_require(c, p->buffer, MAT_ERR_ARGUMENT, "parameter %d is a host scalar", i + 1) ||
            !call_require(c, dtype_is_float(p->dtype), MAT_ERR_TYPE, "parameter %d must be floating-point, but is %s",
                          i + 1, dtypes[p->dtype].name) ||
            !call_try(c, matrix_check_output(p)))
            return;
    }
    call_try(c, views_check_apart(NULL, "parameters", "; give shared weights once", parameters, count));
}

static void make_state(call *c, mat_matrix *out, mat_dtype dtype, const mat_matrix *shape, double value) {
    matrix_set_blank(out);
    if (call_output_like(c, out, dtype, shape)) call_fill(c, out, AT(weak_float(value)));
}

static void fill_optimiser(call *c, mat_optimiser *o, mat_matrix *const *parameters, int32_t count, double rate) {
    mat_dtype widest = MAT_F32;
    for (; o->count < count; o->count++) {
        tuned_parameter *p = &o->parameters[o->count];
        p->value = *parameters[o->count];
        buffer_retain(p->value.buffer)->tuned = true;
        if (p->value.dtype == MAT_F64) widest = MAT_F64;
        for (int32_t k = 0; k < moment_count(o); k++)
            make_state(c, &p->moments[k], dtype_computed(p->value.dtype), &p->value, 0);
    }
    make_state(c, &o->rate, widest, &weak_zero, rate);
    make_state(c, &o->steps, MAT_I64, &weak_zero, 0);
    make_state(c, &o->gradient_norm, widest, &weak_zero, 0);
}

static bool is_share(double x) { return x >= 0 && x < 1; }
static bool is_amount(double x) { return x >= 0 && isfinite(x); }

static mat_status construct_optimiser(const char *name, mat_optimiser **out, mat_matrix *const *parameters,
                                      int32_t count, double rate, mat_optimiser settings) {
    if (!out) return fail(MAT_ERR_ARGUMENT, "%s: out is NULL", name);
    if (count < 1 || count > MAT_MAX_PARAMETERS)
        return fail(MAT_ERR_ARGUMENT, "%s: there are %d parameters, but must be 1 to %d", name, count,
                    MAT_MAX_PARAMETERS);
    mat_optimiser *o = NULL;
    call c;
    if (call_begin_on(&c, name, NULL, NULL, 0, (const mat_matrix *const *)parameters, count) &&
        call_require(&c, is_amount(rate) && is_amount(settings.epsilon), MAT_ERR_ARGUMENT,
                     "the learning rate and epsilon must be finite, and cannot be negative") &&
        call_require(&c, is_share(settings.beta1) && is_share(settings.beta2), MAT_ERR_ARGUMENT,
                     "a momentum or beta must be at least 0 and less than 1"))
        check_parameters(&c, parameters, count);
    if (call_ok(&c)) o = heap_zeroed(NULL, sizeof *o + (size_t)count * sizeof *o->parameters);
    if (call_try(&c, o ? MAT_OK : MAT_ERR_MEMORY) && o) {
        *o = settings;
        o->device = c.device;
        o->max_norm = INFINITY;
        c.eager = true;
        fill_optimiser(&c, o, parameters, count, rate);
    }
    mat_status status = call_end(&c);
    if (status == MAT_OK)
        *out = o;
    else
        mat_optimiser_release(o);
    return status;
}

mat_status mat_optimiser_sgd(mat_optimiser **out, mat_matrix *const *parameters, int32_t count, double rate,
                             double momentum, int32_t nesterov) {
    const descent_method *method = momentum == 0 ? &plain_descent : nesterov ? &nesterov_descent : &momentum_descent;
    return construct_optimiser(CALLER, out, parameters, count, rate, (mat_optimiser){method, .beta1 = momentum});
}

mat_status mat_optimiser_adam(mat_optimiser **out, mat_matrix *const *parameters, int32_t count, double rate,
                              double beta1, double beta2, double epsilon) {
    return construct_optimiser(CALLER, out, parameters, count, rate,
                               (mat_optimiser){&adam_descent, NULL, beta1, beta2, epsilon});
}

mat_status mat_optimiser_adamw(mat_optimiser **out, mat_matrix *const *parameters, int32_t count, double rate,
                               double beta1, double beta2, double epsilon) {
    return construct_optimiser(CALLER, out, parameters, count, rate,
                               (mat_optimiser){&adamw_descent, NULL, beta1, beta2, epsilon});
}

void mat_optimiser_release(mat_optimiser *optimiser) {
    if (!optimiser) return;
    claim_waive(&optimiser->claim);
    for (tuned_parameter *p = optimiser->parameters; p < optimiser->parameters + optimiser->count; p++) {
        buffer_release(p->value.buffer);
        for (int k = 0; k < MOST_MOMENTS; k++) buffer_release(p->moments[k].buffer);
    }
    buffer_release(optimiser->rate.buffer);
    buffer_release(optimiser->steps.buffer);
    buffer_release(optimiser->gradient_norm.buffer);
    heap_free(NULL, optimiser);
}

DEFINE_SCOPE_OWN(optimiser)

mat_status mat_optimiser_set_weight_decay(mat_optimiser *optimiser, int32_t index, double decay) {
    REQUIRE(optimiser);
    if (index < -1 || index >= optimiser->count)
        return fail(MAT_ERR_INDEX, "%s: there is no parameter %d among %d", CALLER, index, optimiser->count);
    if (!is_amount(decay)) return fail(MAT_ERR_ARGUMENT, "%s: it must be finite, and cannot be negative", CALLER);
    for (int32_t i = index < 0 ? 0 : index; i < (index < 0 ? optimiser->count : index + 1); i++)
        optimiser->parameters[i].weight_decay = decay;
    return MAT_OK;
}

mat_status mat_optimiser_set_max_norm(mat_optimiser *optimiser, double max_norm) {
    REQUIRE(optimiser);
    if (!(max_norm > 0)) return fail(MAT_ERR_ARGUMENT, "%s: it must be above 0", CALLER);
    optimiser->max_norm = max_norm;
    return MAT_OK;
}

mat_status mat_optimiser_view(mat_matrix **out, const mat_optimiser *optimiser, mat_optimiser_value which) {
    REQUIRE(out);
    REQUIRE(optimiser);
    switch (which) {
    case MAT_OPTIMISER_RATE: return handle_of(out, &optimiser->rate);
    case MAT_OPTIMISER_STEPS: return handle_of(out, &optimiser->steps);
    case MAT_OPTIMISER_GRADIENT_NORM: return handle_of(out, &optimiser->gradient_norm);
    default: return fail(MAT_ERR_ARGUMENT, "%s: there is no value %d", CALLER, which);
    }
}

static mat_status check_gradients(const mat_optimiser *o, const mat_matrix *const *gradients, int32_t count) {
    if (!gradients || count != o->count)
        return fail(MAT_ERR_ARGUMENT, "there are %d parameters, but %d gradients", o->count, gradients ? count : 0);
    for (int32_t i = 0; i < count; i++) {
        const mat_matrix *g = gradients[i], *p = &o->parameters[i].value;
        if (!g) continue;
        if (!g->buffer || g->buffer->device != o->device)
            return fail(MAT_ERR_DEVICE, "gradient %d is not on %s", i + 1, o->device->name);
        if (!dtype_is_float(g->dtype))
            return fail(MAT_ERR_TYPE, "gradient %d must be floating-point, but is %s", i + 1, dtypes[g->dtype].name);
        if (g->rank != p->rank || !same_shape(g, p))
            return fail(MAT_ERR_SHAPE, "gradient %d is " SHAPE ", but its parameter is " SHAPE, i + 1, SHAPE_OF(g),
                        SHAPE_OF(p));
        TRY(matrix_admit(g, o->device));
    }
    return MAT_OK;
}

#define MAP_ONTO(c, out, text, ...)                                                              \
    map_formula(c, &(formula){text, 0, COUNT_OF(((const mat_matrix *const[]){__VA_ARGS__})), 1}, \
                (mat_matrix *[]){out}, (const mat_matrix *const[]){__VA_ARGS__})

static const mat_matrix *clipping_scale(call *c, mat_optimiser *o, const mat_matrix *const *gradients) {
    if (isinf(o->max_norm)) return &weak_one;
    mat_matrix *norms = call_temp_like(c, o->rate.dtype, AT(vector_shape(o->rate.dtype, o->count)));
    for (int32_t i = 0; i < o->count && call_ok(c); i++) {
        const mat_matrix *g = gradients[i] ? gradients[i] : &weak_zero;
        MAP_ONTO(c, AT(view_ranked(AT(view_member(norms, i)), g->rank)), "g, like -> norm(_widen(g, like))", g,
                 &o->rate);
    }
    mat_matrix *scale = call_blank(c);
    MAP_ONTO(c, AT(view_ranked(&o->gradient_norm, 1)), "norms -> norm(norms)", norms);
    MAP_ONTO(c, scale, "found, most -> minimum(most / (found + 1e-6), 1)", &o->gradient_norm,
             AT(weak_float(o->max_norm)));
    return scale;
}

/* Most gradients are told from their buffer alone to lie in no parameter. */
static bool may_lie_in_parameter(const mat_matrix *g) {
    return g && (g->buffer->tuned || buffer_may_share_memory(g->buffer));
}

static void take_step(call *c, mat_optimiser *o, const mat_matrix *const *gradients) {
    const mat_matrix *scale = clipping_scale(c, o, gradients);
    mat_matrix *warm[] = {AT(weak_one), AT(weak_one)};
    for (int k = 0; k < COUNT_OF(warm) && moment_count(o) == 2; k++)
        warm[k] = call_temp_like(c, o->rate.dtype, &o->rate);
    MAP_ONTO(c, &o->steps, "steps -> steps + 1", &o->steps);
    if (moment_count(o) == 2) {
        map_formula(
            c,
            &(formula){"steps, like, ln1, ln2 -> t = _widen(steps, like); -1 / expm1(t * ln1), rsqrt(-expm1(t * ln2))",
                       0, 4, 2},
            warm,
            (const mat_matrix *[]){&o->steps, &o->rate, AT(weak_float(log(o->beta1))), AT(weak_float(log(o->beta2)))});
    }
    const mat_matrix numbers[] = {weak_float(o->beta1), weak_float(1 - o->beta1), weak_float(o->beta2),
                                  weak_float(1 - o->beta2), weak_float(o->epsilon)};
    for (int32_t i = 0; i < o->count; i++) {
        tuned_parameter *p = &o->parameters[i];
        mat_matrix *outputs[] = {&p->value, &p->moments[0], &p->moments[1]};
        const mat_matrix *inputs[1 + MOST_MOMENTS + FACTOR_COUNT] = {outputs[0], outputs[1], outputs[2]};
        const mat_matrix *factors[FACTOR_COUNT] = {gradients[i], AT(weak_float(p->weight_decay)),
                                                   &o->rate,     scale,
                                                   &numbers[0],  &numbers[1],
                                                   &numbers[2],  &numbers[3],
                                                   &numbers[4],  warm[0],
                                                   warm[1]};
        memcpy(inputs + 1 + moment_count(o), factors, sizeof factors);
        if (gradients[i]) map_formula(c, &o->method->update, outputs, inputs);
    }
}

/* A hash of all that decides whether the device has the step's plans and kernels. */
static uint64_t step_signature(const mat_optimiser *o, const mat_matrix *const *gradients) {
    enum { WIDEST_ALIGNMENT = 256 };
    uint64_t hash = hash_word(hash_word(1, isinf(o->max_norm)), o->device->plans ? o->device->plans->clock : 0);
    for (int32_t i = 0; i < o->count; i++) {
        const mat_matrix *g = gradients[i];
        hash = hash_word(hash, g ? (uint64_t)(g->dtype + g->offset % WIDEST_ALIGNMENT * WIDEST_ALIGNMENT) : 0);
        for (int dim = 0; g && dim < g->rank; dim++) hash = hash_word(hash, (uint64_t)matrix_stride(g, dim));
    }
    return hash;
}

/* A step that failed halfway could not be taken again, so one that may have something to compile is rehearsed. */
static void take_whole_step(call *c, mat_optimiser *o, const mat_matrix *const *gradients) {
    if (call_ok(c) && !call_records(c) && o->rehearsed != step_signature(o, gradients)) {
        const int32_t mark = c->temp_count;
        c->rehearses = c->unfollowed = true;
        take_step(c, o, gradients);
        c->rehearses = c->unfollowed = false;
        call_drop_temps(c, mark);
        if (call_ok(c)) o->rehearsed = step_signature(o, gradients);
    }
    take_step(c, o, gradients);
}

/* The same with copies of the gradients that an earlier parameter's update would change. */
static void take_wary_step(call *c, mat_optimiser *o, const mat_matrix *const *gradients) {
    mat_matrix *copies = heap_zeroed(c->device, (size_t)o->count * (sizeof(mat_matrix) + sizeof(mat_matrix *)));
    if (!call_try(c, copies ? MAT_OK : MAT_ERR_MEMORY) || !copies) return;
    const mat_matrix **spared = (const mat_matrix **)(copies + o->count);
    view_list earlier;
    call_try(c, view_list_init(&earlier, c->device, o->count));
    for (int32_t i = 0; i < o->count && call_ok(c); i++) {
        spared[i] = view_list_find(&earlier, gradients[i], i) ? &copies[i] : gradients[i];
        if (spared[i] != gradients[i])
            operation_apply(c, &(operation){OPERATION_COPY, &gradients[i], 1}, (mat_matrix *[]){&copies[i]});
        view_list_add(&earlier, &o->parameters[i].value);
    }
    view_list_free(&earlier);
    if (call_ok(c)) take_whole_step(c, o, spared);
    for (int32_t i = 0; i < o->count; i++) buffer_release(copies[i].buffer);
    heap_free(c->device, copies);
}

mat_status mat_optimiser_step(mat_optimiser *optimiser, const mat_matrix *const *gradients, int32_t count) {
    REQUIRE(optimiser);
    mat_status status = check_gradients(optimiser, gradients, count);
    for (int32_t i = 0; i < optimiser->count && status == MAT_OK; i++)
        status = matrix_admit(&optimiser->parameters[i].value, optimiser->device);
    TRY(device_blame(optimiser->device, status, CALLER));
    bool is_wary = false;
    for (int32_t i = 0; i < count; i++) is_wary |= may_lie_in_parameter(gradients[i]);
    call c;
    if (call_begin_on(&c, CALLER, optimiser->device, NULL, 0, NULL, 0))
        (is_wary ? take_wary_step : take_whole_step)(&c, optimiser, gradients);
    return call_end(&c);
}
