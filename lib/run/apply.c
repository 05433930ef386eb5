/* Applying a function to operands: broadcasting, planning, outputs and overlap. */
#include "run/call.h"

/* Whether output `index` of `t` can be written while the inputs are still being read. */
static bool writes_safely(task *t, int32_t index) {
    const mat_matrix *out = t->operands[t->input_count + index];
    for (int32_t i = 0; i < t->input_count; i++) {
        const mat_matrix *x = t->operands[i];
        if ((t->plan && !(t->plan->reads >> i & 1)) || !matrices_overlap(out, x)) continue;
        if (x->role == ROLE_TABLE || !matrices_coincide(out, x) || (t->plan && t->plan->written_early >> index & 1))
            return false;
        t->in_place = true;
    }
    return true;
}

uint32_t task_unsafe_outputs(task *t) {
    uint32_t unsafe = 0;
    for (int32_t i = 0; i < t->output_count; i++) unsafe |= (uint32_t)!writes_safely(t, i) << i;
    return unsafe;
}

/* The outputs of a closure whose gaps would be written back stale, since other calls go on while it runs. */
static uint32_t outputs_with_gaps(const call *c, const task *t) {
    uint32_t found = 0;
    for (int32_t i = 0; i < t->output_count && !device_is_host(c->device); i++)
        found |= (uint32_t)operand_has_gaps((mat_operand[]){matrix_operand(t->operands[t->input_count + i])}) << i;
    return found;
}

/* Submits a task that needs scratch, or stand-ins for the outputs in `unsafe`. */
__attribute__((noinline)) static void submit_with_temps(call *c, task *t, const mat_matrix **operands,
                                                        mat_matrix *const *outputs, uint32_t unsafe) {
    mat_matrix temps[MAT_MAX_OUTPUTS + MAT_MAX_EXPRESSION_REDUCTIONS];
    /* A graph allocates scratch when it knows what the node has been fused with. */
    if (t->plan && !call_records(c)) t->scratch_count = t->plan->scratch_count;
    int32_t count = t->output_count + t->scratch_count;
    for (int32_t i = 0; i < count; i++) {
        temps[i] = (mat_matrix){0};
        if (i >= t->output_count) {
            plan_result scratch = t->plan->results[i];
            call_output(c, &temps[i], scratch.dtype, domain_rows(&t->domain, scratch.varies),
                        domain_cols(&t->domain, scratch.varies));
        } else if (unsafe >> i & 1) {
            call_output(c, &temps[i], outputs[i]->dtype, outputs[i]->rows, outputs[i]->cols);
        }
        if (temps[i].buffer) operands[t->input_count + i] = &temps[i];
    }
    call_submit(c, t);
    for (int32_t i = 0; i < count; i++) {
        if (i < t->output_count && temps[i].buffer) call_copy(c, outputs[i], &temps[i]);
        buffer_release(temps[i].buffer);
    }
}

static void submit_mapped(call *c, task *t, mat_matrix *const *outputs, const mat_matrix *const *inputs) {
    if (!call_ok(c)) return;
    const mat_matrix *operands[MAX_PLAN_OPERANDS];
    for (int32_t i = 0; i < t->input_count; i++) operands[i] = inputs[i];
    for (int32_t i = 0; i < t->output_count; i++) operands[t->input_count + i] = outputs[i];
    t->operands = operands;
    uint32_t unsafe = task_unsafe_outputs(t) | (t->fn ? outputs_with_gaps(c, t) : 0);
    if (unsafe || (t->plan && t->plan->scratch_count))
        submit_with_temps(c, t, operands, outputs, unsafe);
    else
        call_submit(c, t);
    t->operands = NULL;
}

static mat_status check_scalars(const plan *p, const mat_matrix *const *inputs) {
    for (const plan_step *s = p->steps; s < p->steps + p->step_count; s++)
        for (const binding *b = s->bindings; b < s->bindings + s->binding_count; b++)
            if (b->checked) TRY(element_check_fit(&inputs[b->operand]->scalar, inputs[b->operand]->dtype, b->dtype));
    return MAT_OK;
}

void call_apply(call *c, const formula *f, mat_matrix *const *outputs, const mat_matrix *const *inputs) {
    task t = {.kind = TASK_PROGRAM, .name = c->name, .input_count = f->input_count, .output_count = f->output_count};
    if (!call_ok(c) || !call_try(c, domain_of(&t.domain, inputs, f->input_count))) return;
    if (!call_try(c, plan_cache_find(&t.plan, c->device, f, inputs, outputs, t.domain.pattern))) return;
    if (t.plan->checks_scalars) call_try(c, check_scalars(t.plan, inputs));
    for (int32_t i = 0; i < f->output_count; i++) {
        plan_result r = t.plan->results[i];
        call_output(c, outputs[i], r.dtype, domain_rows(&t.domain, r.varies), domain_cols(&t.domain, r.varies));
    }
    submit_mapped(c, &t, outputs, inputs);
    plan_release(c->device, t.plan);
}

static mat_status check_argument(const mat_fn *fn, int32_t index, const mat_matrix *x) {
    mat_dtype wanted = fn->input_types[index];
    if (x->role == ROLE_WEAK && dtype_is_integer(x->dtype) && dtype_is_integer(wanted))
        return element_check_fit(&x->scalar, x->dtype, wanted);
    if (dtype_same_kind(x->dtype, wanted)) return MAT_OK;
    return fail(MAT_ERR_TYPE, "operand %d is %s, but %.100s takes %s there; cast it first", index + 1,
                dtypes[x->dtype].name, fn->text, dtypes[wanted].name);
}

void call_map(call *c, const mat_fn *fn, mat_matrix *const *outputs, const mat_matrix *const *inputs) {
    const formula *f = &fn->formula;
    if (fn->kind == FN_EXPRESSION) {
        call_apply(c, f, outputs, inputs);
        return;
    }
    task t = {
        .kind = TASK_SPANS, .name = c->name, .input_count = f->input_count, .output_count = f->output_count, .fn = fn};
    if (!call_ok(c) || !call_try(c, domain_of(&t.domain, inputs, f->input_count))) return;
    for (int32_t i = 0; i < f->input_count && call_ok(c); i++) call_try(c, check_argument(fn, i, inputs[i]));
    for (int32_t i = 0; i < f->output_count; i++)
        call_output(c, outputs[i], fn->output_types[i], t.domain.rows, t.domain.cols);
    if (!t.domain.pattern.empty) submit_mapped(c, &t, outputs, inputs);
}

mat_status operate(const char *name, mat_matrix **out, const char *text, const mat_matrix *const *inputs,
                   int32_t count) {
    call c;
    if (call_begin(&c, name, out, inputs, count)) call_eval(&c, c.out[0], text, inputs, count);
    return call_end(&c);
}
