/* Runs a plan's steps: binds the operands, lays the domain out along memory, and launches. */
#include "core/error.h"
#include "run/mirror.h"

static void bind_operand(mat_operand *out, const binding *b, const task *t) {
    const mat_matrix *x = t->operands[b->operand];
    if (b->kind == BIND_SCALAR || b->kind == BIND_COUNT) {
        *out = (mat_operand){.rows = 1, .cols = 1, .dtype = b->dtype};
        int64_t count = domain_rows(&t->domain, b->varies) * domain_cols(&t->domain, b->varies);
        if (b->kind == BIND_COUNT)
            element_cast(&out->scalar, b->dtype, &count, MAT_I64);
        else
            element_cast(&out->scalar, b->dtype, &x->scalar, x->dtype);
        return;
    }
    *out = (mat_operand){.memory = x->buffer->memory,
                         .offset = x->offset,
                         .rows = x->rows,
                         .cols = x->cols,
                         .row_stride = x->rows > 1 ? x->row_stride : 0,
                         .col_stride = x->cols > 1 ? x->col_stride : 0,
                         .dtype = x->dtype};
}

static bool in_domain(const binding *b) { return b->kind == BIND_READ || b->kind == BIND_WRITE; }

static bool should_turn(const plan_step *s, const mat_launch *launch) {
    if (!s->turns || launch->rows == 1) return false;
    if (launch->cols == 1) return true;
    const mat_operand *leader = s->leader == NONE ? NULL : &launch->operands[s->leader];
    return leader && leader->row_stride && abs64(leader->row_stride) < abs64(leader->col_stride);
}

static void turn(const plan_step *s, mat_launch *launch, mat_operand *operands) {
    swap64(&launch->rows, &launch->cols);
    for (int32_t i = 0; i < s->binding_count; i++) {
        if (!in_domain(&s->bindings[i])) continue;
        swap64(&operands[i].rows, &operands[i].cols);
        swap64(&operands[i].row_stride, &operands[i].col_stride);
    }
}

/* Makes the domain one long row if every operand's rows follow one another. */
static void flatten(const plan_step *s, mat_launch *launch, mat_operand *operands) {
    for (int32_t i = 0; i < s->binding_count; i++)
        if (in_domain(&s->bindings[i]) && operands[i].row_stride != launch->cols * operands[i].col_stride) return;
    for (int32_t i = 0; i < s->binding_count; i++) {
        if (!in_domain(&s->bindings[i])) continue;
        operands[i].cols *= operands[i].rows;
        operands[i].rows = 1;
        operands[i].row_stride = 0;
    }
    launch->cols *= launch->rows;
    launch->rows = 1;
}

/* Binds and flattens in one pass, if every operand is a dense matrix of the domain's shape. */
static bool bind_dense(const plan_step *s, const task *t, mat_launch *launch, mat_operand *operands) {
    int64_t count = launch->rows * launch->cols;
    if (!s->flattens || launch->cols == 1) return false;
    for (int32_t i = 0; i < s->binding_count; i++) {
        const mat_matrix *x = t->operands[s->bindings[i].operand];
        if (!in_domain(&s->bindings[i]) || x->cols != launch->cols || x->rows != launch->rows || x->col_stride != 1 ||
            x->row_stride != x->cols)
            return false;
        operands[i] = (mat_operand){x->buffer->memory, x->offset, 1, count, 0, 1, .dtype = x->dtype};
    }
    launch->rows = 1;
    launch->cols = count;
    return true;
}

/* Binds operands of any layout, and says whether it has turned the domain. */
static bool bind_strided(const plan_step *s, const task *t, mat_launch *launch, mat_operand *operands) {
    for (int32_t i = 0; i < s->binding_count; i++) bind_operand(&operands[i], &s->bindings[i], t);
    bool turned = should_turn(s, launch);
    if (turned) turn(s, launch, operands);
    if (s->flattens && launch->rows > 1 && launch->cols > 1) flatten(s, launch, operands);
    return turned;
}

static mat_status launch_on_device(const runner *r, plan_kernel *k, const mat_launch *launch) {
    mat_device *device = r->device;
    if (!k->compiled) {
        if (k->declined || !device->backend.compile) return MAT_ERR_UNSUPPORTED;
        mat_status status = device->backend.compile(&k->compiled, device->queue, &k->program);
        k->declined = status == MAT_ERR_UNSUPPORTED;
        TRY(status);
    }
    TRY(device->backend.launch(r->queue, k->compiled, launch));
    device->stats.launches += !r->prepare && !r->uncounted && r->queue == device->queue;
    return MAT_OK;
}

__attribute__((noinline)) static mat_status launch_on_host(runner *r, const plan_step *s, plan_kernel *k,
                                                           const mat_launch *launch, mat_operand *operands) {
    mat_device *host = r->device->host;
    TRY(fallback_begin(r));
    if (!host) return fail(MAT_ERR_UNSUPPORTED, "%s lacks an operation", r->device->name);
    mirror m;
    mirror_init(&m, r);
    for (int32_t i = 0; i < s->binding_count; i++)
        mirror_add(&m, &operands[i], s->bindings[i].kind != BIND_WRITE, s->bindings[i].kind == BIND_WRITE);
    mat_status status = mirror_open(&m);
    for (int32_t i = 0; i < s->binding_count; i++) mirror_redirect(&m, &operands[i]);
    device_lock(host); /* Pinned matrices and callbacks use its queue too. */
    if (status == MAT_OK && !k->compiled_for_host)
        status = host->backend.compile(&k->compiled_for_host, host->queue, &k->program);
    if (status == MAT_OK) status = host->backend.launch(host->queue, k->compiled_for_host, launch);
    r->device->bad_index |= host->backend.synchronize(host->queue, false) == MAT_ERR_INDEX;
    device_unlock(host);
    return mirror_close(&m, status);
}

static mat_status step_run(runner *r, const task *t, plan_step *s) {
    mat_operand operands[MAX_KERNEL_OPERANDS];
    mat_launch launch = {
        .size = sizeof launch,
        .name = t->name,
        .flags = (r->prepare ? MAT_WORK_PREPARE : 0) | (t->in_place ? MAT_WORK_IN_PLACE : 0),
        .rows = domain_rows(&t->domain, s->domain),
        .cols = domain_cols(&t->domain, s->domain),
        .operands = operands,
    };
    if (!launch.rows || !launch.cols) return MAT_OK;
    bool turned = !bind_dense(s, t, &launch, operands) && bind_strided(s, t, &launch, operands);
    if (turned && !s->kernels[1]) TRY(kernel_turned(&s->kernels[1], r->device, s->kernels[0]));

    mat_status status = launch_on_device(r, s->kernels[turned], &launch);
    return status == MAT_ERR_UNSUPPORTED ? launch_on_host(r, s, s->kernels[turned], &launch, operands) : status;
}

mat_status program_run(runner *r, const task *t) {
    for (int32_t i = 0; i < t->plan->step_count; i++) TRY(step_run(r, t, &t->plan->steps[i]));
    return MAT_OK;
}
