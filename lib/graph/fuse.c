/* Makes one node of two, by splicing their typed code. */
#include "blas/product.h"
#include "fn/ops.h"
#include "fn/typing.h"
#include "graph/graph.h"

/* Bounds that keep a fused kernel quick to compile, and its arguments within OpenCL's least limit. */
enum { MOST_VALUES = 512, MOST_MATRICES = 24 };

typedef struct {
    code code;
    const mat_matrix *operands[MAT_MAX_INPUTS + MAT_MAX_OUTPUTS];
    int32_t input_count, output_count, reductions;
    const mat_matrix *outputs[MAT_MAX_OUTPUTS];
    int32_t stored[MAT_MAX_OUTPUTS];
    bool impossible;
} splice;

/* One node's code on its way into the splice. Values are copied when first needed, so dead ones stay behind. */
typedef struct source {
    const node *node;
    int32_t *copies;
    struct source *producer;
} source;

static int32_t copy_value(splice *s, source *from, int32_t id);

static bool same_operand(const mat_matrix *a, const mat_matrix *b) {
    if (a->role != b->role || a->dtype != b->dtype || !same_shape(a, b) || !a->buffer != !b->buffer) return false;
    return a->buffer ? matrices_coincide(a, b) : a->scalar == b->scalar;
}

static uint64_t input_for(splice *s, const mat_matrix *view) {
    int32_t i = 0;
    while (i < s->input_count && !same_operand(s->operands[i], view)) i++;
    if (i == MAT_MAX_INPUTS) {
        s->impossible = true;
        return 0;
    }
    if (i == s->input_count) s->operands[s->input_count++] = view;
    return (uint64_t)i;
}

static int32_t stored_value(const plan *p, int32_t output) {
    const mat_instr *store = p->typed + p->typed_count - 1;
    while (store->op != MAT_OP_STORE || store->bits != (uint64_t)output) store--;
    return store->args[0];
}

/* The producer's value that `view` holds, or NONE if it writes none of it. */
static int32_t produced_value(splice *s, source *producer, const mat_matrix *view) {
    const task *t = &producer->node->task;
    for (int32_t i = 0; i < t->output_count; i++) {
        const mat_matrix *written = t->operands[t->input_count + i];
        if (!matrices_overlap(written, view)) continue;
        s->impossible |= !same_operand(written, view);
        return copy_value(s, producer, stored_value(t->plan, i));
    }
    return NONE;
}

static int32_t copy_value(splice *s, source *from, int32_t id) {
    if (from->copies[id] != NONE) return from->copies[id];
    mat_instr instr = from->node->task.plan->typed[id];
    for (int k = 0; k < 3 && instr.args[k] != NONE; k++) instr.args[k] = copy_value(s, from, instr.args[k]);
    if (instr.op == MAT_OP_LOAD || instr.op == MAT_OP_SCALAR || instr.op == MAT_OP_GATHER || instr.op == OP_SHAPE) {
        const mat_matrix *view = &from->node->views[instr.bits & SCALAR_INPUT_MASK];
        int32_t produced = from->producer ? produced_value(s, from->producer, view) : NONE;
        if (produced != NONE) return from->copies[id] = produced;
        instr.bits = input_for(s, view);
    }
    s->reductions += is_reduction(instr.op);
    return from->copies[id] = code_add(&s->code, instr);
}

static void copy_outputs(splice *s, source *from, uint32_t wanted) {
    const task *t = &from->node->task;
    for (int32_t i = 0; i < t->output_count; i++) {
        if (!(wanted >> i & 1)) continue;
        const mat_matrix *view = t->operands[t->input_count + i];
        for (int32_t k = 0; k < s->output_count; k++) s->impossible |= matrices_overlap(s->outputs[k], view);
        s->impossible |= s->output_count == MAT_MAX_OUTPUTS;
        if (s->impossible) return;
        s->outputs[s->output_count] = view;
        s->stored[s->output_count++] = copy_value(s, from, stored_value(t->plan, i));
    }
}

static mat_status splice_code(splice *s, const node *producer, const node *consumer, uint32_t outputs) {
    int32_t before = producer ? producer->task.plan->typed_count : 0, count = before + consumer->task.plan->typed_count;
    s->impossible = count > MOST_VALUES;
    if (s->impossible) return MAT_OK;
    int32_t copies[MOST_VALUES];
    for (int32_t i = 0; i < count; i++) copies[i] = NONE;
    source first = {producer, copies, NULL}, second = {consumer, copies + before, producer ? &first : NULL};
    if (producer) copy_outputs(s, &first, outputs);
    copy_outputs(s, &second, outputs >> (producer ? producer->task.output_count : 0));

    int32_t matrices = s->output_count;
    for (int32_t i = 0; i < s->input_count; i++) matrices += s->operands[i]->buffer != NULL;
    s->impossible |= s->reductions > MAT_MAX_EXPRESSION_REDUCTIONS || matrices > MOST_MATRICES;
    for (int32_t i = 0; i < s->output_count; i++) {
        code_add(&s->code, instr_of(MAT_OP_STORE, s->outputs[i]->dtype, s->stored[i], NONE, NONE, (uint64_t)i));
        s->operands[s->input_count + i] = s->outputs[i];
    }
    return s->code.status;
}

mat_status node_fuse(node **out, mat_device *device, const node *producer, const node *consumer, uint32_t outputs) {
    splice s = {0};
    *out = NULL;
    TRY(code_init(&s.code, device, TYPED_LIMIT));
    mat_status status = splice_code(&s, producer, consumer, outputs);
    task t = {TASK_PROGRAM, consumer->task.name, s.operands, s.input_count, s.output_count, .updates = false};
    if (status == MAT_OK && !s.impossible && domain_of(&t.domain, s.operands, s.input_count) == MAT_OK)
        status = plan_create(&t.plan, device, &s.code, s.input_count, t.domain.pattern);
    code_free(&s.code);
    if (!t.plan) return status == MAT_ERR_MEMORY ? status : MAT_OK;

    bool worthwhile =
        !producer || t.plan->step_count < producer->task.plan->step_count + consumer->task.plan->step_count;
    if (worthwhile && !task_unsafe_outputs(&t)) {
        *out = node_create(device, &t);
        if (!*out) status = MAT_ERR_MEMORY;
    }
    plan_release(device, t.plan);
    return status;
}

/* Matches typed code against an epilogue's, whose inputs are the product and the bias. */
typedef struct {
    const node *node;
    const mat_instr *pattern;
    const mat_matrix *product, *bias;
} matching;

/* Whether the value is known at recording, and then its bits. */
static bool fixed_value(uint64_t *bits, const matching *m, const mat_instr *instr) {
    *bits = instr->bits;
    if (instr->op != MAT_OP_SCALAR) return instr->op == MAT_OP_CONSTANT;
    const mat_matrix *scalar = &m->node->views[instr->bits & SCALAR_INPUT_MASK];
    *bits = 0;
    element_cast(bits, instr->dtype, &scalar->scalar, scalar->dtype);
    return true;
}

static bool matches(const matching *m, int32_t id, int32_t wanted_id) {
    const mat_instr *instr = &m->node->task.plan->typed[id], *wanted = &m->pattern[wanted_id];
    uint64_t bits;
    if (instr->dtype != wanted->dtype) return false;
    /* Halves that were rounded between two recorded calls are not rounded inside an epilogue. */
    if (instr->op == MAT_OP_CAST && instr->dtype == MAT_F32 && wanted->op != MAT_OP_CAST) {
        const mat_instr *inner = &m->node->task.plan->typed[instr->args[0]];
        return inner->op == MAT_OP_CAST && inner->dtype == m->product->dtype && matches(m, inner->args[0], wanted_id);
    }
    if (wanted->op == MAT_OP_CONSTANT) return fixed_value(&bits, m, instr) && bits == wanted->bits;
    if (instr->op != wanted->op) return false;
    if (instr->op == MAT_OP_LOAD)
        return same_operand(&m->node->views[instr->bits], wanted->bits ? m->bias : m->product);
    bool same = true;
    for (int k = 0; k < 3 && instr->args[k] != NONE; k++) same = same && matches(m, instr->args[k], wanted->args[k]);
    return same || (instr->op == MAT_OP_ADD && matches(m, instr->args[0], wanted->args[1]) &&
                    matches(m, instr->args[1], wanted->args[0]));
}

/* The activation whose epilogue `m->node` computes, or NONE. */
static mat_status find_activation(mat_activation *found, mat_device *device, matching *m) {
    const mat_matrix *inputs[] = {m->product, m->bias};
    domain d;
    *found = NONE;
    if (domain_of(&d, inputs, 2) != MAT_OK) return MAT_OK;
    for (mat_activation activation = 0; activation < COUNT_OF(epilogue_texts) && *found == NONE; activation++) {
        plan *epilogue;
        TRY(plan_cache_find(&epilogue, device, &(formula){epilogue_texts[activation], 0, 2, 1}, inputs,
                            (mat_matrix *[]){&(mat_matrix){0}}, d.pattern));
        m->pattern = epilogue->typed;
        if (matches(m, stored_value(m->node->task.plan, 0), stored_value(epilogue, 0))) *found = activation;
        plan_release(device, epilogue);
    }
    return MAT_OK;
}

mat_status node_fold(node **out, mat_device *device, const node *gemm, const node *consumer) {
    const mat_matrix *result = &consumer->views[consumer->task.input_count];
    matching m = {.node = consumer, .product = &gemm->views[gemm->task.input_count]};
    *out = NULL;
    if (gemm->routine.kind != MAT_ROUTINE_GEMM || gemm->task.updates || gemm->routine.has_bias ||
        consumer->task.output_count != 1 || !dtype_is_float(result->dtype) || !same_shape(result, m.product) ||
        result->dtype != m.product->dtype || result->row_stride != m.product->row_stride ||
        result->col_stride != m.product->col_stride || matrices_overlap(result, &gemm->views[0]) ||
        matrices_overlap(result, &gemm->views[1]))
        return MAT_OK;
    for (int32_t i = 0; i < consumer->task.input_count; i++)
        if (consumer->views[i].buffer && !matrices_overlap(&consumer->views[i], m.product))
            m.bias = &consumer->views[i];
    mat_activation activation = NONE;
    if (m.bias && m.bias->role == ROLE_MATRIX) TRY(find_activation(&activation, device, &m));

    mat_routine routine = gemm->routine;
    routine.c.memory = result->buffer->memory;
    routine.c.offset = result->offset;
    if (activation == NONE || !routine_add_epilogue(&routine, device, result, m.bias, activation)) return MAT_OK;
    task t = gemm->task;
    t.name = routine.name = "linear";
    t.routine = &routine;
    t.operands = (const mat_matrix *[]){&gemm->views[0], &gemm->views[1], m.bias, result};
    *out = node_create(device, &t);
    return *out ? MAT_OK : MAT_ERR_MEMORY;
}
