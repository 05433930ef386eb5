/* Beginning a tape, and asking it for gradients. */
#include "grad/backward.h"
#include "ops/derivative.h"

static mat_status check_watchable(mat_matrix *const *matrices, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        const mat_matrix *x = matrices[i];
        if (!x || !x->buffer) return fail(MAT_ERR_ARGUMENT, "matrix %d is %s", i + 1, x ? "a host scalar" : "NULL");
        if (!dtype_is_float(x->dtype))
            return fail(MAT_ERR_TYPE, "matrix %d is %s, but only floating-point types have gradients", i + 1,
                        dtypes[x->dtype].name);
    }
    return MAT_OK;
}

/* Each element needs a place of its own for its gradient. To the tapes that follow `x`, the new guise is its copy. */
static mat_matrix *watch(workings *w, mat_tape *tape, int32_t index, const mat_matrix *x) {
    if (matrix_overlaps_itself(x)) x = WORKED(w, mat_copy, x);
    mat_matrix *watched = VIEWED(w, view_disguised(x));
    if (workings_ok(w) && workings_try(w, note_copy("watching", watched, x, true)))
        workings_try(w, tape_watch(tape, index, watched));
    return watched;
}

static mat_status begin_tape(mat_tape **out, mat_matrix **watched, mat_matrix *const *matrices, int32_t count) {
    if (!out) return fail(MAT_ERR_ARGUMENT, "out is NULL");
    if (count < 0 || (count && !(watched && matrices)))
        return fail(MAT_ERR_ARGUMENT, "a list of matrices is NULL or their count negative");
    TRY(check_watchable(matrices, count));
    mat_tape *tape = NULL;
    workings w = {0};
    mat_matrix **made = heap_alloc(NULL, (size_t)count * sizeof(mat_matrix *));
    workings_try(&w, made ? tape_open(&tape, count) : MAT_ERR_MEMORY);
    for (int32_t i = 0; i < count && workings_ok(&w); i++) made[i] = watch(&w, tape, i, matrices[i]);
    for (int32_t i = 0; i < count && workings_ok(&w); i++) watched[i] = mat_retain(made[i]);
    if (workings_ok(&w)) *out = mat_tape_retain(tape);
    mat_tape_release(tape);
    heap_free(NULL, made);
    return workings_end(&w);
}

mat_status mat_tape_begin(mat_tape **out, mat_matrix **watched, mat_matrix *const *matrices, int32_t count) {
    return device_blame(NULL, begin_tape(out, watched, matrices, count), CALLER);
}

/* What a caller asks of a tape. */
typedef struct {
    mat_matrix **gradients;
    int32_t count;
    const mat_matrix *const *values, *const *weights;
    int32_t value_count;
    uint32_t flags;
} question;

static mat_status check_values(const question *q) {
    if (q->flags & ~(uint32_t)MAT_TAPE_KEEP) return fail(MAT_ERR_ARGUMENT, "unknown flags 0x%x", q->flags);
    if (q->value_count < 0 || (q->value_count && !(q->values && q->weights)))
        return fail(MAT_ERR_ARGUMENT, "the list of values or of weights is NULL, or their count negative");
    for (int32_t i = 0; i < q->value_count; i++) {
        const mat_matrix *value = q->values[i], *weight = q->weights[i];
        if (!value || !weight) return fail(MAT_ERR_ARGUMENT, "%s %d is NULL", value ? "weight" : "value", i + 1);
        if (!dtype_is_float(value->dtype))
            return fail(MAT_ERR_TYPE, "a value is %s, but only floating-point types have gradients",
                        dtypes[value->dtype].name);
        if (!matrix_broadcasts_to(weight, value))
            return fail(MAT_ERR_SHAPE, "a value is " SHAPE ", but its weight is " SHAPE, SHAPE_OF(value),
                        SHAPE_OF(weight));
    }
    return MAT_OK;
}

static mat_status check_gradients(const question *q, const mat_tape *tape) {
    if (q->count != tape->watched_count || (q->count && !q->gradients))
        return fail(MAT_ERR_ARGUMENT, "the tape watches %d matrices, but there is room for %d gradients",
                    tape->watched_count, q->gradients ? q->count : 0);
    for (int32_t i = 0; i < q->count; i++) {
        const mat_matrix *out = q->gradients[i], *x = &tape->watched[i]->whole.view;
        if (!out) continue;
        TRY(matrix_check_output(out));
        if (out->rank < x->rank || !same_shape(out, x))
            return fail(MAT_ERR_SHAPE, "output %d is " SHAPE ", but its matrix is " SHAPE, i + 1, SHAPE_OF(out),
                        SHAPE_OF(x));
        if (!dtype_is_float(out->dtype))
            return fail(MAT_ERR_TYPE, "output %d is %s, and takes no gradient", i + 1, dtypes[out->dtype].name);
    }
    return views_check_apart(NULL, "outputs", "", q->gradients, q->count);
}

static void seed(backward *b, const mat_matrix *value, const mat_matrix *weight) {
    workings *w = &b->work;
    pthread_mutex_lock(&tapes_lock);
    const variable *v = tape_variable(b->tape, value);
    const char *overwriter = v ? v->whole.overwriter : NULL;
    pthread_mutex_unlock(&tapes_lock);
    if (overwriter) workings_try(w, fail(MAT_ERR_STATE, "a value was overwritten by %s", overwriter));
    int32_t mark = w->count;
    if (v && !weight->buffer) weight = filled(w, v->device, value->dtype, &weak_zero, weight);
    if (v) adjoint_add(w, backward_adjoint(b, v), value, weight);
    workings_drop(w, mark);
}

static bool is_whole_buffer(const mat_matrix *x) {
    return !x->read_only && matrix_is_dense(x) && matrix_count(x) * dtype_size(x->dtype) == x->buffer->size;
}

/* No gradient shares memory with a weight, and one that becomes a new matrix has all of a buffer to itself. */
static void find_gradients(const mat_matrix **found, backward *b, const question *q) {
    workings *w = &b->work;
    view_list taken;
    workings_try(w, view_list_init(&taken, NULL, (int64_t)q->value_count + q->count));
    for (int32_t i = 0; i < q->value_count && workings_ok(w); i++) view_list_add(&taken, q->weights[i]);
    for (int32_t i = 0; i < q->count && workings_ok(w); i++) {
        const variable *v = b->tape->watched[i];
        const mat_matrix *x = &v->whole.view;
        const bool is_new = !q->gradients[i];
        found[i] = adjoint_take(w, backward_adjoint(b, v), x);
        if (!found[i]) found[i] = filled(w, v->device, x->dtype, x, &weak_zero);
        if (!workings_ok(w)) break;
        if ((is_new && !is_whole_buffer(found[i])) ||
            view_list_find(&taken, found[i], is_new ? taken.count : q->value_count))
            found[i] = WORKED(w, mat_copy, found[i]);
        else if (is_new)
            view_list_add(&taken, found[i]);
    }
    view_list_free(&taken);
}

static void hand_over(backward *b, const question *q) {
    workings *w = &b->work;
    if (!workings_ok(w)) return;
    const mat_matrix **found = heap_alloc(NULL, (size_t)q->count * sizeof(mat_matrix *));
    if (!workings_try(w, found ? MAT_OK : MAT_ERR_MEMORY) || !found) return;
    find_gradients(found, b, q);
    for (int32_t i = 0; i < q->count && workings_ok(w); i++)
        if (q->gradients[i]) workings_try(w, mat_to(&q->gradients[i], found[i], mat_device_of(q->gradients[i])));
    for (int32_t i = 0; i < q->count && workings_ok(w); i++)
        if (!q->gradients[i]) q->gradients[i] = mat_retain((mat_matrix *)found[i]);
    heap_free(NULL, found);
}

static mat_status check_open(const mat_tape *tape) {
    pthread_mutex_lock(&tapes_lock);
    const bool is_open = tape->open;
    pthread_mutex_unlock(&tapes_lock);
    if (!is_open) return fail(MAT_ERR_STATE, "the tape is spent; MAT_TAPE_KEEP lets one be asked again");
    return tape->forsaken ? fail(MAT_ERR_STATE, "the tape was being asked at the fork, and is the parent's") : MAT_OK;
}

static mat_status answer(mat_tape *tape, const question *q) {
    TRY(check_open(tape));
    TRY(check_gradients(q, tape));
    TRY(check_values(q));
    tape_stop_following(tape);
    backward b;
    if (backward_begin(&b, tape, q->flags & MAT_TAPE_KEEP) && tape->lost)
        workings_try(&b.work, fail(MAT_ERR_STATE, "the tape lacks a call of %s, which failed", tape->lost));
    for (int32_t i = 0; i < q->value_count && workings_ok(&b.work); i++) seed(&b, q->values[i], q->weights[i]);
    backward_run(&b);
    hand_over(&b, q);
    mat_status status = backward_end(&b);
    if (!b.keeps) tape_close(tape);
    return status;
}

static mat_status ask(const char *name, mat_tape *tape, const question *q) {
    if (!tape) return fail(MAT_ERR_ARGUMENT, "%s: tape is NULL", name);
    mat_status status = check_open(tape); /* Before its lock too, which after a fork may never come free. */
    if (status == MAT_OK) {
        if (pthread_mutex_lock(&tape->pulling))
            return fail(MAT_ERR_STATE, "%s: a callback of a backward pass cannot ask the same tape", name);
        status = answer(tape, q);
        pthread_mutex_unlock(&tape->pulling);
    }
    return device_blame(q->value_count > 0 && q->values ? mat_device_of(q->values[0]) : NULL, status, name);
}

mat_status mat_tape_gradients(mat_matrix **gradients, int32_t count, mat_tape *tape, const mat_matrix *loss) {
    REQUIRE(loss);
    if (!matrix_is_single(loss))
        return device_blame(mat_device_of(loss),
                            fail(MAT_ERR_SHAPE, "the loss is " SHAPE " and not one element", SHAPE_OF(loss)), CALLER);
    return ask(CALLER, tape, &(question){gradients, count, &loss, &(const mat_matrix *){&weak_one}, 1});
}

mat_status mat_tape_vjp(mat_matrix **gradients, int32_t count, mat_tape *tape, const mat_matrix *const *values,
                        const mat_matrix *const *weights, int32_t value_count, uint32_t flags) {
    return ask(CALLER, tape, &(question){gradients, count, values, weights, value_count, flags});
}
