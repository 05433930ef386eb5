/* Runs routines and works: on the device, or else on its host. */
#include "run/mirror.h"

const mat_matrix no_operand;

/* A task in the backend's terms. A gemm with an addend, or of stacks with several axes, goes as a work, with the
 * routine inside. */
typedef struct {
    bool is_work;
    mat_routine routine;
    mat_work work;
    mat_operand operands[MAX_WORK_OPERANDS];
    mat_batch_axis batch[MAT_MAX_RANK];
    int64_t steps[MAT_MAX_RANK][MAX_WORK_OPERANDS];
} request;

static void set_work(request *q, const task *t, int32_t kind, const mat_matrix *const *views, int32_t input_count) {
    int32_t count = input_count + t->output_count;
    const mat_matrix *out = views[input_count];
    q->is_work = true;
    q->work = (mat_work){sizeof q->work, t->name, 0, kind, q->operands, input_count, t->output_count, q->batch};
    for (int dim = out->rank - 1; dim >= 2; dim--) {
        if (out->lengths[dim] == 1) continue;
        int64_t axis = q->work.batch_rank++;
        for (int32_t i = 0; i < count; i++) q->steps[axis][i] = matrix_stride(views[i], dim);
        q->batch[axis] = (mat_batch_axis){out->lengths[dim], q->steps[axis]};
    }
}

static void *memory_of(const mat_matrix *x) { return x->buffer ? x->buffer->memory : NULL; }

static void set_gemm_work(request *q, const task *t) {
    const mat_matrix *const *views = t->operands;
    const mat_routine *r = &q->routine;
    memcpy(q->operands, (mat_operand[]){r->a, r->b, r->c, r->c}, 4 * sizeof(mat_operand));
    if (t->input_count > ROUTINE_ADDEND) {
        set_work(q, t, MAT_WORK_KIND_GEMM_ADD, (const mat_matrix *[]){views[0], views[1], views[3], views[4]}, 3);
        q->operands[2].memory = memory_of(views[ROUTINE_ADDEND]);
        q->operands[2].offset = views[ROUTINE_ADDEND]->offset;
    } else {
        set_work(q, t, MAT_WORK_KIND_GEMM, (const mat_matrix *[]){views[0], views[1], views[3]}, 2);
    }
    q->work.parameters = r;
}

/* Memory is looked up only now: a recorded operand has none until its graph is finished. */
static void make_request(request *q, const task *t, uint32_t flags) {
    const mat_matrix *const *views = t->operands;
    if (t->kind == TASK_WORK) {
        set_work(q, t, t->work_kind, views, t->input_count);
        bool signless = t->work_kind == MAT_WORK_KIND_SCAN || t->work_kind == MAT_WORK_KIND_NONZERO;
        for (int32_t i = 0; i < task_operand_count(t); i++)
            q->operands[i] = signless ? routine_operand(views[i]) : matrix_operand(views[i]);
        q->work.parameters = t->parameters;
    } else {
        q->is_work = false;
        q->routine = *t->routine;
        q->routine.flags = flags;
        q->routine.a.memory = memory_of(views[0]);
        q->routine.b.memory = memory_of(views[1]);
        q->routine.bias.memory = memory_of(views[ROUTINE_BIAS]);
        q->routine.c.memory = memory_of(views[t->input_count]);
        if (t->input_count == ROUTINE_ADDEND && views[t->input_count]->rank <= 3) return;
        set_gemm_work(q, t);
    }
    q->work.flags = flags;
}

static mat_status ask_backend(const mat_device *device, void *queue, const request *q) {
    if (q->is_work) return device->backend.work ? device->backend.work(queue, &q->work) : MAT_ERR_UNSUPPORTED;
    return device->backend.routine ? device->backend.routine(queue, &q->routine) : MAT_ERR_UNSUPPORTED;
}

mat_status task_offer(mat_device *device, const task *t) {
    request q;
    make_request(&q, t, device->recording ? preparing_ahead(device) : MAT_WORK_PREPARE);
    return ask_backend(device, device->queue, &q);
}

OUTLINED static mat_status run_on_host(runner *r, const task *t, request *q) {
    mat_device *host = r->device->host;
    TRY(fallback_begin(r));
    if (!host) return fail(MAT_ERR_UNSUPPORTED, "%s lacks this operation", r->device->name);
    mirror m;
    mirror_init(&m, r);
    for (int32_t i = 0; i < task_operand_count(t); i++)
        mirror_add(&m, t->operands[i], i < t->input_count || t->updates, i >= t->input_count);
    mat_status status = mirror_open(&m);
    mat_operand *of_routine[] = {&q->routine.a, &q->routine.b, &q->routine.bias, &q->routine.c};
    for (int i = 0; t->kind == TASK_ROUTINE && i < COUNT_OF(of_routine); i++) mirror_redirect(&m, of_routine[i]);
    for (int32_t i = 0; q->is_work && i < q->work.input_count + q->work.output_count; i++)
        mirror_redirect(&m, &q->operands[i]);
    device_lock(host);
    if (status == MAT_OK) status = ask_backend(host, host->queue, q);
    device_unlock(host);
    return mirror_close(&m, status);
}

mat_status routine_run(runner *r, const task *t) {
    request q;
    make_request(&q, t, r->prepare);
    mat_status status = ask_backend(r->device, r->queue, &q);
    if (status == MAT_ERR_UNSUPPORTED) return run_on_host(r, t, &q);
    r->device->stats.launches += !r->prepare && r->queue == r->device->queue;
    return status;
}
