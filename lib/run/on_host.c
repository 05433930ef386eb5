/* The caller's own code among a device's work. */
#include "graph/record.h"
#include "run/call.h"

/* Calls back on the task's inputs, without the lock, and gives the result: a handle on the host. */
static mat_status call_back(mat_matrix **result, mat_device *device, const task *t) {
    mat_matrix *inputs[MAT_MAX_INPUTS] = {0};
    mat_status status = device_wait(device);
    device_unlock(device);
    for (int32_t i = 0; i < t->input_count && status == MAT_OK; i++) {
        mat_matrix view = *t->operands[i];
        view.read_only = i || !t->in_place;
        status = handle_of(&inputs[i], &view);
    }
    *result = t->in_place ? mat_retain(inputs[0]) : NULL;
    if (status == MAT_OK) {
        char earlier[ERROR_CAPACITY];
        callback_begin(earlier);
        status = callback_end(((mat_host_cb)t->fn->callback)(result, inputs, t->input_count, t->fn->payload), earlier);
    }
    for (int32_t i = 0; i < t->input_count; i++) mat_release(inputs[i]);
    if (status == MAT_OK && !*result) status = fail(MAT_ERR_CALLBACK, "the callback gave no result");
    if (status == MAT_OK && (*result)->buffer && !device_is_host((*result)->buffer->device))
        status = fail(MAT_ERR_CALLBACK, "the callback's result is on %s and not on the host",
                      mat_device_name(mat_device_of(*result)));
    if (status == MAT_OK) status = matrix_admit(*result, NULL);
    device_lock(device);
    return status;
}

/* Releasing the result may run a destructor. */
static void release_unlocked(mat_device *device, mat_matrix *result) {
    device_unlock(device);
    mat_release(result);
    device_lock(device);
}

mat_status host_task_run(runner *r, const task *t) {
    TRY(fallback_begin(r));
    if (r->prepare) return MAT_OK;
    mat_matrix *result, *out = (mat_matrix *)t->operands[t->input_count];
    mat_status status = call_back(&result, r->device, t);
    device_unlock(r->device);
    if (status == MAT_OK) status = mat_copy(&out, result);
    mat_release(result);
    device_lock(r->device);
    return status;
}

/* A host matrix for values on their way to or from the device, which the caller releases. */
static mat_matrix staging_like(call *c, const mat_matrix *x) {
    buffer *b = NULL;
    if (call_ok(c)) call_try(c, buffer_allocate_pinned(&b, c->device, matrix_count(x) * dtype_size(x->dtype)));
    return dense_matrix(b, x->dtype, x->rows, x->cols);
}

/* `x` on the host: itself where the callback cannot change it, or else a copy. The caller releases its buffer. */
static mat_matrix stage(call *c, const mat_matrix *x, bool written) {
    if (x->buffer && (written || !device_is_host(c->device))) {
        mat_matrix host = staging_like(c, x);
        call_transfer(c, TASK_DOWNLOAD, &host, x, false);
        return host;
    }
    if (x->buffer && call_ok(c)) call_try(c, recording_realise(x->buffer));
    buffer_retain(x->buffer);
    return *x;
}

static void run_now(call *c, const task *t) {
    mat_matrix *result, *out = c->out[0];
    runner r = {.device = c->device};
    if (!call_ok(c) || !call_try(c, fallback_begin(&r))) return;
    if (call_try(c, call_back(&result, c->device, t))) {
        c->eager = c->uncounted = true;
        if (!result->buffer || device_is_host(c->device)) {
            call_copy(c, out, result);
        } else {
            mat_matrix *target = call_target(c, out, result->dtype, result->rows, result->cols, NULL, 0);
            call_transfer(c, TASK_UPLOAD, result, target, true);
            call_deliver(c, out, target);
        }
    }
    release_unlocked(c->device, result);
}

static void run_on_host(call *c, const mat_matrix *const *inputs, int32_t count, const mat_fn *fn) {
    mat_matrix *out = c->out[0], staged[MAT_MAX_INPUTS + 1] = {0};
    const mat_matrix *operands[MAT_MAX_INPUTS + 1];
    bool in_place = count && out->dtype == inputs[0]->dtype && matrices_coincide(out, inputs[0]);
    task t = {TASK_HOST, c->name, operands, count, 1, .updates = in_place, .in_place = in_place, .fn = fn};
    if (!call_try(c, fallback_begin(&(runner){.device = c->device, .prepare = true}))) return;
    for (int32_t i = 0; i <= count; i++) operands[i] = &staged[i];
    for (int32_t i = 0; i < count; i++) staged[i] = stage(c, inputs[i], in_place && !i);

    if (!call_records(c)) {
        run_now(c, &t);
    } else {
        if (in_place)
            operands[count] = &staged[0];
        else
            staged[count] = staging_like(c, out);
        call_submit(c, &t);
        call_transfer(c, TASK_UPLOAD, operands[count], out, false);
    }
    if (!call_ok(c)) {
        call_retract(c);
        device_drain(c->device, false); /* A download may still be filling the staging. */
    }
    device_unlock(c->device);
    for (int32_t i = 0; i <= count; i++) buffer_release(staged[i].buffer);
    device_lock(c->device);
}

/* Wraps a callback for the call, outside the lock because a failure destroys the payload. */
static mat_fn *adopt(call *c, fn_kind kind, void (*callback)(void), mat_destroy_cb destroy, void *payload) {
    mat_fn *fn = NULL;
    if (c->locked) device_unlock(c->device);
    if (call_ok(c))
        call_try(c, fn_create(&fn, c->device, kind, "", callback, destroy, payload));
    else
        destroy_payload(destroy, payload);
    if (c->locked) device_lock(c->device);
    return fn;
}

mat_status mat_on_host(mat_matrix **out, const mat_matrix *const *inputs, int32_t count, mat_host_cb callback,
                       mat_destroy_cb destroy, void *payload) {
    call c;
    call_begin(&c, CALLER, out, inputs, count);
    mat_fn *fn = adopt(&c, FN_HOST, (void (*)(void))callback, destroy, payload);
    if (call_require(&c, count <= MAT_MAX_INPUTS, MAT_ERR_ARGUMENT, "more than %d inputs", MAT_MAX_INPUTS) &&
        call_require(&c, *out || !call_records(&c), MAT_ERR_STATE,
                     "a recording needs to know the result's shape; pass an output"))
        run_on_host(&c, inputs, count, fn);
    mat_status status = call_end(&c);
    mat_fn_release(fn);
    return status;
}

static void run_on_stream(call *c, const mat_matrix *const *inputs, int32_t input_count, const mat_fn *fn) {
    const mat_matrix *operands[MAT_MAX_INPUTS + MAT_MAX_OUTPUTS];
    task t = {TASK_STREAM, c->name, operands, input_count, c->out_count, .updates = true, .fn = fn};
    for (int32_t i = 0; i < task_operand_count(&t) && call_ok(c); i++) {
        operands[i] = i < input_count ? inputs[i] : c->out[i - input_count];
        if (call_require(c, operands[i]->buffer, MAT_ERR_ARGUMENT, "an operand is NULL or a host scalar"))
            call_try(c, recording_realise(operands[i]->buffer));
    }
    call_submit(c, &t);
}

mat_status mat_on_stream(mat_matrix *const *outputs, int32_t output_count, const mat_matrix *const *inputs,
                         int32_t input_count, mat_stream_cb callback, mat_destroy_cb destroy, void *payload) {
    call c;
    call_begin_on(&c, CALLER, NULL, (mat_matrix **)outputs, output_count, inputs, input_count);
    mat_fn *fn = adopt(&c, FN_STREAM, (void (*)(void))callback, destroy, payload);
    if (call_require(&c, input_count <= MAT_MAX_INPUTS && output_count <= MAT_MAX_OUTPUTS, MAT_ERR_ARGUMENT,
                     "more than %d inputs or %d outputs", MAT_MAX_INPUTS, MAT_MAX_OUTPUTS))
        run_on_stream(&c, inputs, input_count, fn);
    mat_status status = call_end(&c);
    mat_fn_release(fn);
    return status;
}
