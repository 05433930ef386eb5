/* The caller's own code among a device's work. */
#include "run/call.h"
#include "run/recorder.h"

/* A host matrix for values on their way to or from the device, which the caller releases. */
static mat_matrix staging_like(call *c, const mat_matrix *x) {
    buffer *b = NULL;
    if (call_ok(c)) call_try(c, buffer_allocate_pinned(&b, c->device, matrix_count(x) * dtype_size(x->dtype)));
    return dense_like(b, x->dtype, x);
}

/* `x` on the host: itself where the callback cannot change it, or else a copy. The caller releases its buffer. */
static mat_matrix on_the_host(call *c, const mat_matrix *x, bool written) {
    if (x->buffer && (written || !device_is_host(c->device))) {
        mat_matrix host = staging_like(c, x);
        call_transfer(c, TASK_DOWNLOAD, &host, x, false);
        return host;
    }
    if (x->buffer && call_ok(c)) call_try(c, recording_realise(x->buffer));
    buffer_retain(x->buffer);
    return *x;
}

static void store_result(call *c, mat_matrix *out, const mat_matrix *result) {
    if (!result->buffer || device_is_host(c->device)) {
        call_copy(c, out, result);
    } else if (call_output_like(c, out, result->dtype, result)) {
        int32_t mark = c->temp_count;
        mat_matrix *target = call_target(c, out, result->dtype, NULL, 0);
        call_transfer(c, TASK_UPLOAD, result, target, true);
        call_deliver(c, out, target);
        call_drop_temps(c, mark);
    }
}

static void run_now(call *c, const task *t) {
    mat_matrix *results[MAT_MAX_OUTPUTS];
    runner r = {.device = c->device};
    if (!call_ok(c) || !call_try(c, fallback_begin(&r))) return;
    call_try(c, host_task_call(results, c->device, t));
    c->eager = c->uncounted = true;
    for (int32_t i = 0; i < t->output_count && call_ok(c); i++)
        if (!matrix_is_blank(c->out[i]))
            call_output_like(c, c->out[i], MAT_BOOL, results[i]); /* Shapes, before any is written. */
    for (int32_t i = 0; i < t->output_count && call_ok(c); i++) store_result(c, c->out[i], results[i]);
    device_unlock(c->device); /* Releasing a result may run a destructor. */
    for (int32_t i = 0; i < t->output_count; i++) mat_release(results[i]);
    device_lock(c->device);
}

static bool overlaps_an_output(const call *c, const mat_matrix *x) {
    for (int32_t i = 0; i < c->out_count; i++)
        if (matrices_overlap(c->out[i], x)) return true;
    return false;
}

static void run_on_host(call *c, const mat_matrix *const *inputs, int32_t count, const mat_fn *fn) {
    mat_matrix staged[MAT_MAX_INPUTS + MAT_MAX_OUTPUTS];
    const mat_matrix *operands[MAT_MAX_INPUTS + MAT_MAX_OUTPUTS];
    bool several = c->out_count > 1;
    bool in_place =
        count && !several && c->out[0]->dtype == inputs[0]->dtype && matrices_coincide(c->out[0], inputs[0]);
    task t = {TASK_HOST, c->name, operands, count, c->out_count, .updates = in_place, .in_place = in_place, .fn = fn};
    if (!call_try(c, fallback_begin(&(runner){.device = c->device, .prepare = MAT_WORK_PREPARE}))) return;
    for (int32_t i = 0; i < task_operand_count(&t); i++) {
        operands[i] = &staged[i];
        matrix_set_blank(&staged[i]);
        /* A result may be a view of an input, which storing an earlier result must not change. */
        if (i < count)
            staged[i] = on_the_host(c, inputs[i], several ? overlaps_an_output(c, inputs[i]) : in_place && !i);
    }

    if (!call_records(c)) {
        run_now(c, &t);
    } else {
        for (int32_t i = 0; i < c->out_count && !in_place; i++) staged[count + i] = staging_like(c, c->out[i]);
        if (in_place) operands[count] = &staged[0];
        call_submit(c, &t);
        for (int32_t i = 0; i < c->out_count; i++) call_transfer(c, TASK_UPLOAD, operands[count + i], c->out[i], false);
    }
    if (!call_ok(c)) {
        call_retract(c);
        device_drain(c->device, false); /* A download may still be filling the staging. */
    }
    device_unlock(c->device);
    for (int32_t i = 0; i < task_operand_count(&t); i++) buffer_release(staged[i].buffer);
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

static bool admit_operands(call *c, const mat_matrix *const *inputs, int32_t input_count, int32_t output_count) {
    for (int32_t i = 0; i < input_count && call_ok(c); i++) call_try(c, tapes_refuse(inputs[i], "a callback"));
    return call_require(c, input_count <= MAT_MAX_INPUTS && output_count <= MAT_MAX_OUTPUTS, MAT_ERR_ARGUMENT,
                        "more than %d inputs or %d outputs", MAT_MAX_INPUTS, MAT_MAX_OUTPUTS);
}

static mat_status on_host(const char *name, mat_matrix **outputs, int32_t output_count, const mat_matrix *const *inputs,
                          int32_t input_count, mat_host_cb callback, mat_destroy_cb destroy, void *payload) {
    call c;
    call_begin_on(&c, name, NULL, outputs, output_count, inputs, input_count);
    mat_fn *fn = adopt(&c, FN_HOST, (void (*)(void))callback, destroy, payload);
    call_require(&c, output_count, MAT_ERR_ARGUMENT, "there is no output");
    for (int32_t i = 0; i < output_count && call_ok(&c); i++)
        call_require(&c, outputs[i] || !call_records(&c), MAT_ERR_STATE,
                     "a recording needs to know the result's shape; pass an output");
    if (admit_operands(&c, inputs, input_count, output_count)) run_on_host(&c, inputs, input_count, fn);
    mat_status status = call_end(&c);
    fn_drop(fn);
    return status;
}

mat_status mat_on_host(mat_matrix **out, const mat_matrix *const *inputs, int32_t count, mat_host_cb callback,
                       mat_destroy_cb destroy, void *payload) {
    return on_host(CALLER, out, 1, inputs, count, callback, destroy, payload);
}

mat_status mat_on_host_many(mat_matrix **outputs, int32_t output_count, const mat_matrix *const *inputs,
                            int32_t input_count, mat_host_cb callback, mat_destroy_cb destroy, void *payload) {
    return on_host(CALLER, outputs, output_count, inputs, input_count, callback, destroy, payload);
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
    if (admit_operands(&c, inputs, input_count, output_count)) run_on_stream(&c, inputs, input_count, fn);
    mat_status status = call_end(&c);
    fn_drop(fn);
    return status;
}
