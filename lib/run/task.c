#include "run/task.h"

#include "core/error.h"
#include "run/mirror.h"

#include <mat/host.h>

mat_status fallback_begin(runner *r) {
    mat_device *device = r->device;
    r->needed_host = true;
    if (device_is_host(device)) return MAT_OK;
    if (!device->host_fallback && !r->uncounted)
        return fail(MAT_ERR_UNSUPPORTED, "this cannot run on %s itself, and its host fallback is forbidden",
                    device->name);
    if (!device->host) return fail(MAT_ERR_BACKEND, "this must run on the host, but the cpu backend did not load");
    device->stats.host_fallbacks += !r->prepare && !r->uncounted;
    return MAT_OK;
}

void callback_begin(char earlier[ERROR_CAPACITY]) {
    memcpy(earlier, mat_last_error(), strlen(mat_last_error()) + 1);
    if (*earlier) mat_set_error(MAT_OK, "");
}

mat_status callback_end(mat_status status, const char *earlier) {
    if (status == MAT_OK) return *earlier ? mat_set_error(MAT_OK, earlier) : MAT_OK;
    const char *cause = mat_last_error();
    return fail(MAT_ERR_CALLBACK, "the callback returned %d%s%s", status, *cause ? ": " : "", cause);
}

static mat_status ask_backend(mat_device *device, void *queue, const mat_routine *routine) {
    return device->backend.routine ? device->backend.routine(queue, routine) : MAT_ERR_UNSUPPORTED;
}

bool routine_is_native(mat_device *device, const mat_routine *routine) {
    mat_routine trial = *routine;
    trial.flags |= MAT_WORK_PREPARE;
    return ask_backend(device, device->queue, &trial) == MAT_OK;
}

static mat_status routine_on_host(runner *r, const task *t, mat_routine *routine, mat_operand *const *operands) {
    mat_device *host = r->device->host;
    TRY(fallback_begin(r));
    if (!host) return fail(MAT_ERR_UNSUPPORTED, "%s lacks routine %d", r->device->name, routine->kind);
    mirror m;
    mirror_init(&m, r);
    for (int32_t i = 0; i <= t->input_count; i++) {
        mat_operand span = matrix_operand(t->operands[i]);
        mirror_add(&m, &span, i < t->input_count || t->updates, i == t->input_count);
    }
    mat_status status = mirror_open(&m);
    for (int32_t i = 0; i <= t->input_count; i++) mirror_redirect(&m, operands[i]);
    device_lock(host);
    if (status == MAT_OK) status = ask_backend(host, host->queue, routine);
    device_unlock(host);
    return mirror_close(&m, status);
}

static mat_status routine_run(runner *r, const task *t) {
    mat_routine routine = *t->routine;
    mat_operand *operands[] = {&routine.a, &routine.b, &routine.bias, &routine.c};
    for (int i = 0; i < COUNT_OF(operands); i++) operands[i]->memory = matrix_operand(t->operands[i]).memory;
    routine.flags = r->prepare ? MAT_WORK_PREPARE : 0;
    mat_status status = ask_backend(r->device, r->queue, &routine);
    if (status == MAT_ERR_UNSUPPORTED) return routine_on_host(r, t, &routine, operands);
    r->device->stats.launches += !r->prepare && r->queue == r->device->queue;
    return status;
}

static mat_status transfer_run(const runner *r, const task *t) {
    bool upload = t->kind == TASK_UPLOAD;
    const mat_matrix *host = t->operands[!upload], *remote = t->operands[upload];
    size_t size = (size_t)dtype_size(host->dtype);
    mat_copy_region region = {
        .size = sizeof region,
        .memory = remote->buffer->memory,
        .offset = (size_t)remote->offset,
        .pitch = (size_t)remote->row_stride * size,
        .host = (char *)host->buffer->memory + host->offset,
        .host_pitch = (size_t)host->row_stride * size,
        .width = (size_t)host->cols * size,
        .height = (size_t)host->rows,
        .blocking = t->blocking,
    };
    if (matrix_is_dense(host) && matrix_is_dense(remote)) {
        region.pitch = region.host_pitch = region.width *= region.height;
        region.height = 1;
    }
    return (upload ? r->device->backend.write : r->device->backend.read)(r->queue, &region);
}

static mat_status stream_run(const runner *r, const task *t) {
    void *stream = r->device->backend.get_stream ? r->device->backend.get_stream(r->queue) : NULL;
    device_unlock(r->device);
    char earlier[ERROR_CAPACITY];
    callback_begin(earlier);
    mat_status status = callback_end(((mat_stream_cb)t->fn->callback)(stream, t->fn->payload), earlier);
    device_lock(r->device);
    return status;
}

mat_status task_run(runner *r, const task *t) {
    switch (t->kind) {
    case TASK_PROGRAM: return program_run(r, t);
    case TASK_ROUTINE: return routine_run(r, t);
    case TASK_SPANS: return spans_run(r, t);
    case TASK_HOST: return host_task_run(r, t);
    case TASK_STREAM: return r->prepare ? MAT_OK : stream_run(r, t);
    default: return r->prepare ? MAT_OK : transfer_run(r, t);
    }
}
