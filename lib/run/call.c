#include "run/call.h"

#include "matrix/view_tree.h"
#include "run/profile.h"
#include "run/recorder.h"

OUTLINED static mat_status admit_with_care(buffer *b, const mat_device *device) {
    TRY(device_check_usable(b->owner)); /* Pinned memory is on the CPU, but its driver keeps it from a child. */
    unsigned state = atomic_load_explicit(&b->state, memory_order_acquire);
    if (state & BUFFER_DISCARDED)
        return fail(MAT_ERR_STATE, "a matrix has no values: it was made during a recording and not kept as an output");
    if (state & BUFFER_DEFERRED && b->device != device)
        return fail(MAT_ERR_STATE, "a matrix belongs to a recording on another device, which has not ended");
    return state & BUFFER_IN_FLIGHT ? buffer_land(b) : MAT_OK;
}

mat_status matrix_admit(const mat_matrix *x, const mat_device *device) {
    buffer *b = x->buffer;
    bool ready = !b || (!atomic_load_explicit(&b->state, memory_order_acquire) && !b->owner->forked);
    return ready ? MAT_OK : admit_with_care(b, device);
}

mat_status matrix_check_output(const mat_matrix *out) {
    if (out->read_only) return fail(MAT_ERR_ARGUMENT, "the output is %s", out->buffer ? "read-only" : "a host scalar");
    if (matrix_is_dense(out) || !matrix_overlaps_itself(out)) return MAT_OK;
    return fail(MAT_ERR_ARGUMENT, "the output's strides make its elements overlap");
}

/* CPU devices mix. The first leads, unless another is recording. */
OUTLINED static mat_status mix_devices(mat_device **device, mat_device *own) {
    if (!(device_is_host(own) && device_is_host(*device))) {
        bool namesakes = !strcmp(own->name, (*device)->name);
        return fail(MAT_ERR_DEVICE, "operands are on %s and on %s%s; copy one over first", (*device)->name,
                    namesakes ? "another opening of " : "", own->name);
    }
    if (own->recording && !(*device)->recording) *device = own;
    return MAT_OK;
}

static inline mat_status join_device(mat_device **device, const mat_matrix *x) {
    mat_device *own = x->buffer ? x->buffer->device : *device;
    if (!*device) *device = own;
    return own == *device ? MAT_OK : mix_devices(device, own);
}

static inline bool is_ready_on(const mat_matrix *x, const mat_device *device) {
    const buffer *b = x->buffer;
    return b->owner == device && b->device == device && !atomic_load_explicit(&b->state, memory_order_acquire);
}

/* The device of the common call, which passes every check below: all is ready there, and the one output is dense. */
static mat_device *device_of_plain_call(const mat_matrix *out, const mat_matrix *const *inputs, int32_t count) {
    if (!inputs[0] || !inputs[0]->buffer) return NULL;
    mat_device *device = inputs[0]->buffer->device;
    for (int32_t i = 0; i < count; i++)
        if (!inputs[i] || (inputs[i]->buffer && !is_ready_on(inputs[i], device))) return NULL;
    if (out && (out->read_only || !is_ready_on(out, device) || !matrix_is_dense(out))) return NULL;
    return device->forked ? NULL : device;
}

OUTLINED static mat_status check_operands(call *c, mat_matrix *const *outputs, int32_t output_count,
                                          const mat_matrix *const *inputs, int32_t input_count) {
    if (output_count < 0 || input_count < 0) return fail(MAT_ERR_ARGUMENT, "a count is negative");
    if (output_count && !outputs) return fail(MAT_ERR_ARGUMENT, "out is NULL; pass the address of a handle");
    if (input_count && !inputs) return fail(MAT_ERR_ARGUMENT, "the list of operands is NULL");
    for (int32_t i = 0; i < output_count; i++)
        if (outputs[i]) TRY(join_device(&c->device, outputs[i]));
    int32_t missing = 0; /* Reported once the device is known, which then keeps the message. */
    for (int32_t i = 0; i < input_count; i++) {
        if (inputs[i]) TRY(join_device(&c->device, inputs[i]));
        if (!inputs[i] && !missing) missing = i + 1;
    }
    if (missing) return fail(MAT_ERR_ARGUMENT, "operand %d is NULL", missing);
    if (!c->device) return fail(MAT_ERR_DEVICE, "no operand is on a device: all are host scalars");
    if (c->device->forked) return device_check_usable(c->device);

    for (int32_t i = 0; i < input_count; i++) TRY(matrix_admit(inputs[i], c->device));
    for (int32_t i = 0; i < output_count; i++) {
        if (!outputs[i]) continue;
        TRY(matrix_check_output(outputs[i]));
        TRY(matrix_admit(outputs[i], c->device));
    }
    return views_check_apart(c->device, "outputs", "", outputs, output_count);
}

static mat_status gather_outputs(call *c, mat_matrix *const *outputs, int32_t count) {
    if (count > COUNT_OF(c->few_outs)) {
        mat_matrix **many = heap_alloc(c->device, (size_t)count * sizeof(mat_matrix *));
        if (!many) return MAT_ERR_MEMORY;
        c->out = many;
    }
    for (; c->out_count < count; c->out_count++) {
        mat_matrix *given = outputs[c->out_count];
        c->out[c->out_count] = given ? given : handle_create(c->device);
        if (!c->out[c->out_count]) return MAT_ERR_MEMORY;
    }
    return MAT_OK;
}

/* A call of the thread that has paused a recording runs at once. */
OUTLINED static mat_status admit_in_pause(call *c, mat_matrix *const *outputs, int32_t output_count,
                                          const mat_matrix *const *inputs, int32_t input_count) {
    c->eager = true;
    for (int32_t i = 0; i < input_count; i++) TRY(recording_check_apart(c->device->recording, inputs[i], false));
    for (int32_t i = 0; i < output_count; i++)
        if (outputs[i]) TRY(recording_check_apart(c->device->recording, outputs[i], true));
    return MAT_OK;
}

bool call_begin_on(call *c, const char *name, mat_device *device, mat_matrix **outputs, int32_t output_count,
                   const mat_matrix *const *inputs, int32_t input_count) {
    /* Field by field: the arrays are large, and this is on the path of the smallest operations. */
    c->name = name;
    c->device = device;
    c->locked = c->eager = c->uncounted = c->constructs = c->unfollowed = c->rehearses = false;
    c->out = c->few_outs;
    c->slots = outputs;
    c->out_count = c->temp_count = c->recorded = 0;
    if (!device && output_count == 1 && outputs && input_count > 0 && inputs)
        c->device = device_of_plain_call(*outputs, inputs, input_count);
    c->status = c->device != device ? MAT_OK : check_operands(c, outputs, output_count, inputs, input_count);
    if (!call_ok(c)) return false;
    device_lock(c->device);
    c->locked = true;
    if (device_is_paused(c->device) && !call_try(c, admit_in_pause(c, outputs, output_count, inputs, input_count)))
        return false;
    return call_try(c, gather_outputs(c, outputs, output_count));
}

bool call_begin_new(call *c, const char *name, mat_matrix **out, mat_device *device, const mat_matrix *const *inputs,
                    int32_t count) {
    mat_matrix *none = NULL;
    call_begin_on(c, name, device, out ? &none : NULL, 1, inputs, count);
    if (c->status == MAT_ERR_DEVICE && !c->device) c->status = fail(MAT_ERR_ARGUMENT, "device is NULL");
    c->slots = out;
    c->constructs = true;
    return call_ok(c);
}

bool call_construct(call *c, const char *name, mat_matrix **out, mat_device *device, mat_dtype dtype,
                    const int64_t *shape, int32_t rank) {
    mat_matrix wanted;
    return call_begin_new(c, name, out, device, NULL, 0) && call_try(c, shape_from(&wanted, dtype, shape, rank)) &&
           call_output_like(c, c->out[0], dtype, &wanted);
}

void call_retract(call *c) {
    for (; c->recorded; c->recorded--) recording_drop_last(c->device);
}

mat_status call_end(call *c) {
    if (!call_ok(c)) call_retract(c);
    call_drop_temps(c, 0);
    if (c->locked) device_unlock(c->device);
    for (int32_t i = 0; i < c->out_count; i++) {
        if (!c->constructs && c->slots[i] == c->out[i]) continue;
        if (call_ok(c))
            c->slots[i] = c->out[i];
        else
            mat_release(c->out[i]);
    }
    if (c->out != c->few_outs) heap_free(c->device, c->out);
    return call_ok(c) ? MAT_OK : device_blame(c->device, c->status, c->name);
}

OUTLINED static mat_status refuse_output(const mat_matrix *out, mat_dtype dtype, const mat_matrix *shape) {
    if (out->rank < shape->rank || !same_shape(out, shape))
        return fail(MAT_ERR_SHAPE, "the output is " SHAPE ", but the result is " SHAPE, SHAPE_OF(out), SHAPE_OF(shape));
    return fail(MAT_ERR_TYPE, "the result is %s, which an output of %s does not take; cast it first",
                dtypes[dtype].name, dtypes[out->dtype].name);
}

OUTLINED static mat_status allocate_output(const call *c, mat_matrix *out, mat_dtype dtype, const mat_matrix *shape) {
    int64_t bytes;
    buffer *b;
    TRY(shape_bytes(&bytes, dtype, shape));
    TRY(call_records(c) ? recording_defer(&b, c->device, bytes) : buffer_allocate(&b, c->device, bytes));
    matrix_set_dense(out, b, dtype, shape);
    return MAT_OK;
}

bool call_output_like(call *c, mat_matrix *out, mat_dtype dtype, const mat_matrix *shape) {
    if (!call_ok(c)) return false;
    if (matrix_is_blank(out)) return call_try(c, allocate_output(c, out, dtype, shape));
    return (out->rank >= shape->rank && same_shape(out, shape) && dtype_same_kind(dtype, out->dtype)) ||
           call_try(c, refuse_output(out, dtype, shape));
}

mat_matrix *call_blank(call *c) {
    if (c->temp_count == CALL_TEMPS) {
        call_require(c, false, MAT_ERR_MEMORY, "more than %d temporaries", CALL_TEMPS);
        return &c->temps[CALL_TEMPS - 1];
    }
    matrix_set_blank(&c->temps[c->temp_count]);
    return &c->temps[c->temp_count++];
}

mat_matrix *call_temp_like(call *c, mat_dtype dtype, const mat_matrix *shape) {
    mat_matrix *temp = call_blank(c);
    call_output_like(c, temp, dtype, shape);
    return temp;
}

void call_drop_temps(call *c, int32_t mark) {
    while (c->temp_count > mark) buffer_release(c->temps[--c->temp_count].buffer);
}

static inline void run_or_record(call *c, const task *t) {
    if (call_records(c)) {
        c->status = recording_add(c->device, t, c->uncounted);
        c->recorded += call_ok(c);
        return;
    }
    runner r = {.device = c->device, .queue = c->device->queue, .uncounted = c->uncounted};
    c->status = c->device->profile ? profile_run(&r, t, NONE, 1) : task_run(&r, t);
    if (r.staging) buffer_release(r.staging);
}

/* Work that is no operation has no rule, so a gradient that reaches it fails instead of being lost. */
OUTLINED static void submit_beside_tapes(call *c, const task *t) {
    const mat_matrix *const *outputs = t->operands + t->input_count;
    run_or_record(c, t);
    for (int32_t i = 0; i < t->output_count; i++) tapes_note_write(outputs[i], c->name);
    if (c->unfollowed || !call_ok(c)) return;
    call_try(c, tapes_note(&(tape_note){c->name, ENTRY_UNKNOWN, t->operands, outputs, t->input_count, t->output_count,
                                        .updates = t->updates}));
}

OUTLINED static void rehearse(call *c, const task *t) {
    runner r = {.device = c->device, .queue = c->device->queue, .prepare = MAT_WORK_PREPARE, .uncounted = c->uncounted};
    c->status = task_run(&r, t);
    buffer_release(r.staging);
}

void call_submit(call *c, const task *t) {
    if (!call_ok(c)) return;
    if (c->rehearses)
        rehearse(c, t);
    else if (tapes_are_open())
        submit_beside_tapes(c, t);
    else
        run_or_record(c, t);
}
