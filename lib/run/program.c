/* Runs a plan's steps: frames each, binds its operands, and launches it on the device or else on the host. */
#include "fn/kernel.h"
#include "run/frame.h"
#include "run/mirror.h"

/* A step on its way to a backend. */
typedef struct {
    const plan_step *step;
    plan_kernel *kernel;
    mat_launch launch;
    int64_t sent; /* Launches that a backend has taken. */
    mat_operand operands[MAX_KERNEL_OPERANDS];
} bound_step;

static void bind_scalar(mat_operand *out, const binding *b, const task *t) {
    const mat_matrix *x = t->operands[b->operand];
    *out = (mat_operand){.rows = 1, .cols = 1, .dtype = b->dtype};
    if (b->kind == BIND_COUNT)
        element_cast(&out->scalar, b->dtype, &(int64_t){domain_count(&t->domain, b->varies)}, MAT_I64);
    else
        element_cast(&out->scalar, b->dtype, &x->scalar, x->dtype);
}

static void bind_matrix(mat_operand *out, const mat_matrix *x, const strand *rows, const strand *cols, dim_set varies) {
    int64_t down = varies & rows->dims ? rows->length : 1, across = varies & cols->dims ? cols->length : 1;
    *out = (mat_operand){.memory = x->buffer->memory,
                         .offset = x->offset,
                         .rows = down,
                         .cols = across,
                         .row_stride = down > 1 ? matrix_stride(x, rows->inner) : 0,
                         .col_stride = across > 1 ? matrix_stride(x, cols->inner) : 0,
                         .dtype = x->dtype};
}

static void bind_framed(bound_step *out, const frame *f, const task *t) {
    const binding *b = out->step->bindings, *end = b + out->step->binding_count;
    for (mat_operand *operand = out->operands; b < end; b++, operand++) {
        const mat_matrix *x = t->operands[b->operand];
        if (binding_in_domain(b))
            bind_matrix(operand, x, &f->rows, &f->cols, b->varies);
        else if (b->kind == BIND_TABLE)
            bind_matrix(operand, x, &(strand){x->rows, DIM_ROWS, 1}, &(strand){x->cols, DIM_COLS, 0}, MATRIX_DIMS);
        else
            bind_scalar(operand, b, t);
    }
}

/* Frames and binds in one pass, as one long row, if every matrix is dense and has the domain's shape. */
static bool bind_dense(bound_step *out, frame *f, const task *t) {
    const plan_step *s = out->step;
    int64_t count = s->flattens && s->leader != NONE ? matrix_count(t->operands[s->bindings[s->leader].operand]) : 0;
    const binding *b = s->bindings, *end = b + s->binding_count;
    for (mat_operand *operand = out->operands; count > 1 && b < end; b++, operand++) {
        const mat_matrix *x = t->operands[b->operand];
        if (b->kind == BIND_SCALAR || b->kind == BIND_COUNT)
            bind_scalar(operand, b, t);
        else if (b->varies == s->domain && matrix_is_dense(x))
            *operand = (mat_operand){x->buffer->memory, x->offset, 1, count, 0, 1, .dtype = x->dtype};
        else
            return false;
    }
    f->rows = (strand){1};
    f->cols = (strand){count, s->domain};
    f->batch_rank = 0;
    return count > 1;
}

static void advance(bound_step *b, const mat_batch_axis *axis, int64_t members) {
    for (int32_t i = 0; i < b->step->binding_count; i++)
        b->operands[i].offset += members * axis->steps[i] * dtype_size(b->operands[i].dtype);
}

static mat_status send_members(bound_step *b, const mat_device *to, void *queue, void *compiled);

static inline mat_status send(bound_step *b, const mat_device *to, void *queue, void *compiled) {
    bool whole = !b->launch.batch_rank || to->about.flags & MAT_DEVICE_BATCHES;
    mat_status status = whole ? to->backend.launch(queue, compiled, &b->launch) : MAT_ERR_UNSUPPORTED;
    b->sent += status == MAT_OK;
    return status == MAT_ERR_UNSUPPORTED && b->launch.batch_rank ? send_members(b, to, queue, compiled) : status;
}

/* A backend that takes no batch, or not this one, gets its outermost axis a member at a time. */
OUTLINED static mat_status send_members(bound_step *b, const mat_device *to, void *queue, void *compiled) {
    mat_launch *launch = &b->launch;
    const mat_batch_axis *outermost = launch->batch++;
    launch->batch_rank--;
    mat_status status = MAT_OK;
    int64_t done = 0;
    for (; done < outermost->length && status == MAT_OK; done++) {
        status = send(b, to, queue, compiled);
        advance(b, outermost, 1);
    }
    advance(b, outermost, -done);
    launch->batch--;
    launch->batch_rank++;
    return status;
}

static mat_status launch_on_device(const runner *r, bound_step *b) {
    mat_device *device = r->device;
    plan_kernel *k = b->kernel;
    if (!k->compiled) {
        if (k->declined || !device->backend.compile) return MAT_ERR_UNSUPPORTED;
        mat_status status = device->backend.compile(&k->compiled, device->queue, &k->program);
        k->declined = status == MAT_ERR_UNSUPPORTED;
        TRY(status);
    }
    mat_status status = send(b, device, r->queue, k->compiled);
    if (!r->prepare && !r->uncounted && r->queue == device->queue) device->stats.launches += b->sent;
    return status;
}

OUTLINED static mat_status launch_on_host(runner *r, const task *t, bound_step *b) {
    mat_device *host = r->device->host;
    const plan_step *s = b->step;
    plan_kernel *k = b->kernel;
    if (b->sent && t->in_place && !r->prepare)
        return fail(MAT_ERR_UNSUPPORTED, "%s declined part of a stack after it had changed the rest", r->device->name);
    TRY(fallback_begin(r));
    if (!host) return fail(MAT_ERR_UNSUPPORTED, "%s lacks an operation", r->device->name);
    mirror m;
    mirror_init(&m, r);
    for (const binding *used = s->bindings; used < s->bindings + s->binding_count; used++)
        if (binding_in_domain(used) || used->kind == BIND_TABLE)
            mirror_add(&m, t->operands[used->operand], used->kind != BIND_WRITE, used->kind == BIND_WRITE);
    mat_status status = mirror_open(&m);
    for (int32_t i = 0; i < s->binding_count; i++) mirror_redirect(&m, &b->operands[i]);
    device_lock(host); /* Pinned matrices and callbacks use its queue too. */
    if (status == MAT_OK && !k->compiled_for_host)
        status = host->backend.compile(&k->compiled_for_host, host->queue, &k->program);
    if (status == MAT_OK) status = send(b, host, host->queue, k->compiled_for_host);
    r->device->bad_index |= host->backend.synchronize(host->queue, false) == MAT_ERR_INDEX;
    device_unlock(host);
    return mirror_close(&m, status);
}

static mat_status launch_somewhere(runner *r, const task *t, bound_step *b) {
    mat_status status = launch_on_device(r, b);
    return status == MAT_ERR_UNSUPPORTED ? launch_on_host(r, t, b) : status;
}

OUTLINED static mat_status launch_batch(runner *r, const task *t, bound_step *b, const frame *f) {
    mat_batch_axis batch[COUNT_OF(f->batch)];
    int64_t steps[COUNT_OF(f->batch)][MAX_KERNEL_OPERANDS];
    for (int axis = 0; axis < f->batch_rank; axis++) {
        batch[axis] = (mat_batch_axis){f->batch[axis].length, steps[axis]};
        for (int32_t i = 0; i < b->step->binding_count; i++) {
            const binding *used = &b->step->bindings[i];
            steps[axis][i] =
                binding_in_domain(used) ? matrix_stride(t->operands[used->operand], f->batch[axis].inner) : 0;
        }
    }
    b->launch.batch = batch;
    b->launch.batch_rank = f->batch_rank;
    mat_status status = launch_somewhere(r, t, b);
    b->launch.batch = NULL;
    return status;
}

static mat_status step_run(runner *r, const task *t, plan_step *s) {
    if (s->domain & t->domain.empty) return MAT_OK;
    frame f;
    bound_step b;
    b.step = s;
    b.sent = 0;
    if (!bind_dense(&b, &f, t)) {
        TRY(frame_of(&f, r->device, s, t));
        bind_framed(&b, &f, t);
    }
    TRY(step_kernel(&b.kernel, r->device, s, f.rows.dims, f.cols.dims));
    b.launch = (mat_launch){
        .size = sizeof b.launch,
        .name = t->name,
        .flags = r->prepare | (t->in_place ? MAT_WORK_IN_PLACE : 0),
        .rows = f.rows.length,
        .cols = f.cols.length,
        .operands = b.operands,
    };
    return f.batch_rank ? launch_batch(r, t, &b, &f) : launch_somewhere(r, t, &b);
}

mat_status program_run(runner *r, const task *t) {
    for (int32_t i = 0; i < t->plan->step_count; i++) TRY(step_run(r, t, &t->plan->steps[i]));
    return MAT_OK;
}
