/* Each kernel starts from the first reduction that is still to do, takes every other that has its domain and axes
 * and whose operand is in reach, and stores the outputs that it can. Only reduced values pass between kernels:
 * whatever is full-sized is computed again, so a plan's scratch is never more than a row or a column. */
#include "fn/plan.h"

#include "core/error.h"
#include "device/device.h"
#include "fn/ops.h"
#include "fn/typing.h"
#include "matrix/matrix.h"

#include <math.h>

enum { MAX_KERNEL_REDUCTIONS = 8 };

typedef struct {
    uint8_t shape;   /* The axes along which NumPy's value would have the domain's size. */
    uint8_t scratch; /* The operand that holds it since an earlier kernel, or 0. */
    bool done;       /* Of a store. */
    /* In the kernel being cut: */
    bool in_reach, follows_reduction, needed, needed_later;
    int32_t id;
} node;

typedef struct {
    mat_device *device;
    plan *plan;
    const mat_instr *typed;
    node *nodes;
    int32_t count, step_capacity;
    pattern shapes;
    /* The kernel being cut: */
    unsigned domain, reduces;
    code code;
    binding bindings[MAX_KERNEL_OPERANDS];
    int32_t binding_count;
} planner;

/* The axes that a reduction really removes. */
static unsigned axes_of(const planner *p, int32_t i) {
    const mat_instr *instr = &p->typed[i];
    return (unsigned)instr->bits & p->nodes[instr->args[0]].shape;
}

static bool reduces_nothing(const planner *p, int32_t i) {
    return is_reduction(p->typed[i].op) && axes_of(p, i) & p->shapes.empty;
}

/* Whether it is a reduction that a kernel has yet to do. */
static bool is_open_reduction(const planner *p, int32_t i) {
    return is_reduction(p->typed[i].op) && axes_of(p, i) && !reduces_nothing(p, i) && !p->nodes[i].scratch;
}

static int argument_count(const planner *p, int32_t i) {
    return p->nodes[i].scratch || reduces_nothing(p, i) ? 0 : instr_value_count(&p->typed[i]);
}

static mat_status find_shapes(planner *p) {
    for (int32_t i = 0; i < p->count; i++) {
        const mat_instr *instr = &p->typed[i];
        unsigned shape = 0;
        for (int k = 0; k < 3 && instr->args[k] != NONE; k++) shape |= p->nodes[instr->args[k]].shape;
        if (instr->op == MAT_OP_LOAD || instr->op == OP_SHAPE) shape = p->shapes.varies >> 2 * instr->bits & 3;
        if (instr->op == OP_COUNT) shape = 0;
        if (is_reduction(instr->op)) shape &= ~(unsigned)instr->bits;
        p->nodes[i].shape = (uint8_t)shape;

        if (reduces_nothing(p, i) && instr->op >= MAT_OP_MIN && !(instr->bits & REDUCE_HAS_IDENTITY))
            return fail(MAT_ERR_SHAPE, "%s of an empty axis has no value", op_numbered(instr->op)->name);
        if (instr->op == MAT_OP_STORE) {
            p->plan->results[instr->bits] = (plan_result){instr->dtype, (uint8_t)shape};
            p->plan->output_count++;
        }
    }
    return MAT_OK;
}

/* Marks what the unfinished stores need, short of this kernel's reductions if `stop` is set. */
static void mark_needed_later(planner *p, bool stop) {
    for (int32_t i = 0; i < p->count; i++)
        p->nodes[i].needed_later = p->typed[i].op == MAT_OP_STORE && !p->nodes[i].done;
    for (int32_t i = p->count - 1; i >= 0; i--) {
        if (!p->nodes[i].needed_later || (stop && p->nodes[i].in_reach && is_open_reduction(p, i))) continue;
        for (int k = 0; k < argument_count(p, i); k++) p->nodes[p->typed[i].args[k]].needed_later = true;
    }
}

/* Chooses the next kernel's domain and axes; false when every store is done. */
static bool choose_kernel(planner *p) {
    mark_needed_later(p, false);
    for (int32_t i = 0; i < p->count; i++) {
        if (!p->nodes[i].needed_later || !(is_open_reduction(p, i) || p->typed[i].op == MAT_OP_STORE)) continue;
        p->domain = p->nodes[p->typed[i].args[0]].shape;
        p->reduces = p->typed[i].op == MAT_OP_STORE ? 0 : axes_of(p, i);
        return true;
    }
    return false;
}

static void mark_reach(planner *p) {
    unsigned line = p->domain & ~p->reduces;
    bool passes = p->domain == MAT_VARIES_BOTH && p->reduces == MAT_VARIES_COLS && !p->shapes.long_rows;
    int reductions = 0;
    for (int32_t i = 0; i < p->count; i++) {
        node *n = &p->nodes[i];
        n->in_reach = n->needed_later && !(n->shape & ~p->domain);
        n->follows_reduction = false;
        for (int k = 0; k < argument_count(p, i); k++) {
            n->in_reach &= p->nodes[p->typed[i].args[k]].in_reach;
            n->follows_reduction |= p->nodes[p->typed[i].args[k]].follows_reduction;
        }
        if (is_open_reduction(p, i)) {
            n->in_reach &= p->nodes[p->typed[i].args[0]].shape == p->domain && axes_of(p, i) == p->reduces &&
                           reductions < MAX_KERNEL_REDUCTIONS;
            n->follows_reduction = true;
            reductions += n->in_reach;
        }
        if (n->follows_reduction && n->shape & ~line && !passes) n->in_reach = false;
    }
}

/* Marks the stores that this kernel does, the reductions that it keeps for later ones, and all that they need. */
static void mark_needed(planner *p) {
    for (int32_t i = 0; i < p->count; i++) {
        node *n = &p->nodes[i];
        n->needed = p->typed[i].op == MAT_OP_STORE && n->in_reach &&
                    (n->shape == p->domain || n->shape == (p->domain & ~p->reduces));
        n->done |= n->needed;
    }
    mark_needed_later(p, true);
    for (int32_t i = p->count - 1; i >= 0; i--) {
        node *n = &p->nodes[i];
        n->needed |= n->needed_later && n->in_reach && is_open_reduction(p, i);
        for (int k = 0; n->needed && k < argument_count(p, i); k++) p->nodes[p->typed[i].args[k]].needed = true;
    }
}

/* A kernel over one row or one column sees that as its whole domain. */
static unsigned in_kernel(const planner *p, unsigned axes) {
    return axes && axes == p->domain ? MAT_VARIES_BOTH : axes;
}

static int32_t emit(planner *p, mat_instr instr, unsigned varies) {
    instr.varies = (uint8_t)varies;
    return code_add(&p->code, instr);
}

static int32_t broadcast(planner *p, int32_t id, unsigned varies) {
    mat_instr source = p->code.instrs[id];
    return source.varies == varies ? id : emit(p, instr_of(MAT_OP_BROADCAST, source.dtype, id, NONE, NONE, 0), varies);
}

static uint64_t bind(planner *p, binding b) {
    if (p->binding_count == MAX_KERNEL_OPERANDS) {
        p->code.status =
            fail(MAT_ERR_PARSE, "the expression needs more than %d operands in one kernel", MAX_KERNEL_OPERANDS);
        return 0;
    }
    if (b.operand < p->plan->input_count && (b.kind == BIND_READ || b.kind == BIND_TABLE))
        p->plan->reads |= 1U << b.operand;
    p->plan->checks_scalars |= b.checked;
    p->bindings[p->binding_count] = b;
    return (uint64_t)p->binding_count++;
}

static int32_t emit_bound(planner *p, int op, binding b) {
    return emit(p, leaf_of(op, b.dtype, bind(p, b)), op == MAT_OP_LOAD ? in_kernel(p, b.varies) : 0);
}

static int32_t emit_constant(planner *p, mat_dtype dtype, double x) {
    mat_instr constant = leaf_of(MAT_OP_CONSTANT, dtype, 0);
    element_cast(&constant.bits, dtype, &x, MAT_F64);
    return emit(p, constant, 0);
}

static int32_t emit_reduction(planner *p, int32_t i) {
    const mat_instr *instr = &p->typed[i];
    if (reduces_nothing(p, i)) {
        double lowest = instr->dtype == MAT_BOOL ? 0 : -INFINITY;
        return emit_constant(p, instr->dtype, instr->op == MAT_OP_SUM ? 0 : instr->op == MAT_OP_MAX ? lowest : 1);
    }
    int32_t operand = p->nodes[instr->args[0]].id;
    if (!axes_of(p, i)) return instr->op >= MAT_OP_ARGMIN ? emit_constant(p, MAT_I64, 0) : operand;
    operand = broadcast(p, operand, MAT_VARIES_BOTH);
    return emit(p, instr_of(instr->op, instr->dtype, operand, NONE, NONE, 0), p->nodes[i].shape);
}

static int32_t emit_value(planner *p, int32_t i) {
    mat_instr instr = p->typed[i];
    const node *n = &p->nodes[i];
    uint8_t input = instr.bits & SCALAR_INPUT_MASK;
    if (n->scratch) return emit_bound(p, MAT_OP_LOAD, (binding){BIND_READ, n->scratch, instr.dtype, n->shape, false});
    if (is_reduction(instr.op)) return emit_reduction(p, i);
    switch (instr.op) {
    case MAT_OP_LOAD: return emit_bound(p, MAT_OP_LOAD, (binding){BIND_READ, input, instr.dtype, n->shape, false});
    case MAT_OP_SCALAR:
        return emit_bound(p, MAT_OP_SCALAR, (binding){BIND_SCALAR, input, instr.dtype, 0, instr.bits & SCALAR_CHECKED});
    case OP_COUNT:
        return emit_bound(p, MAT_OP_SCALAR, (binding){BIND_COUNT, 0, instr.dtype, (uint8_t)axes_of(p, i), false});
    case OP_LIKE: return p->nodes[instr.args[0]].id;
    case MAT_OP_ROW:
    case MAT_OP_COL: {
        unsigned axis = instr.op == MAT_OP_ROW ? MAT_VARIES_ROWS : MAT_VARIES_COLS;
        return n->shape & axis ? emit(p, leaf_of(instr.op, MAT_I64, 0), axis) : emit_constant(p, MAT_I64, 0);
    }
    case MAT_OP_GATHER: instr.bits = bind(p, (binding){BIND_TABLE, input, instr.dtype, MAT_VARIES_BOTH, false}); break;
    default: break;
    }
    unsigned varies = 0;
    int count = instr_value_count(&instr);
    for (int k = 0; k < count; k++) varies |= p->code.instrs[p->nodes[instr.args[k]].id].varies;
    for (int k = 0; k < count; k++) instr.args[k] = broadcast(p, p->nodes[instr.args[k]].id, varies);
    return emit(p, instr, varies);
}

typedef struct {
    int32_t value;
    binding target;
} pending_store;

static pending_store prepare_store(planner *p, int32_t i) {
    node *n = &p->nodes[i];
    plan *out = p->plan;
    int32_t value = n->id, operand = out->input_count;
    if (p->typed[i].op == MAT_OP_STORE) {
        value = p->nodes[p->typed[i].args[0]].id;
        operand += (int32_t)p->typed[i].bits;
    } else {
        int32_t slot = out->output_count + out->scratch_count++;
        out->results[slot] = (plan_result){p->typed[i].dtype, n->shape};
        operand += slot;
        n->scratch = (uint8_t)operand;
    }
    value = broadcast(p, value, n->shape == p->domain ? MAT_VARIES_BOTH : n->shape);
    return (pending_store){value, {BIND_WRITE, (uint8_t)operand, p->typed[i].dtype, n->shape, false}};
}

static void emit_kernel(planner *p) {
    for (int32_t i = 0; i < p->count; i++)
        if (p->nodes[i].needed && p->typed[i].op != MAT_OP_STORE) p->nodes[i].id = emit_value(p, i);

    pending_store stores[MAT_MAX_OUTPUTS + MAX_KERNEL_REDUCTIONS];
    int count = 0;
    for (int32_t i = 0; i < p->count; i++) {
        const node *n = &p->nodes[i];
        if (n->needed && (p->typed[i].op == MAT_OP_STORE || (n->needed_later && is_open_reduction(p, i))))
            stores[count++] = prepare_store(p, i);
    }
    for (int i = 0; i < count; i++) {
        mat_instr store =
            instr_of(MAT_OP_STORE, stores[i].target.dtype, stores[i].value, NONE, NONE, bind(p, stores[i].target));
        emit(p, store, p->code.instrs[stores[i].value].varies);
    }
}

/* Notes the liberties that a launch may take with the kernel's domain. */
static void describe_step(plan_step *s, const planner *p) {
    bool turns = true;
    s->flattens = true;
    s->leader = NONE;
    for (int32_t i = 0; i < p->code.count; i++) {
        const mat_instr *instr = &p->code.instrs[i];
        s->flattens &= instr->varies == 0 || instr->varies == MAT_VARIES_BOTH;
        if (instr->op >= MAT_OP_ARGMIN && p->reduces == MAT_VARIES_BOTH) turns = false;
        bool full = instr->varies == MAT_VARIES_BOTH;
        if (full && (instr->op == MAT_OP_STORE || (instr->op == MAT_OP_LOAD && s->leader == NONE)))
            s->leader = (int32_t)instr->bits;
    }
    for (int32_t i = 0; i < p->count; i++) {
        const node *n = &p->nodes[i];
        if (n->needed && n->follows_reduction && n->shape == MAT_VARIES_BOTH) turns = false;
    }
    s->turns = turns;
}

static mat_status add_step(planner *p) {
    plan *out = p->plan;
    plan_step *steps = heap_grow(p->device, out->steps, out->step_count, &p->step_capacity, sizeof *steps);
    if (!steps) return MAT_ERR_MEMORY;
    out->steps = steps;
    plan_step *s = &steps[out->step_count++];
    *s = (plan_step){.domain = (uint8_t)p->domain, .binding_count = p->binding_count};
    describe_step(s, p);
    s->bindings = heap_alloc(p->device, (size_t)p->binding_count * sizeof(binding));
    if (!s->bindings) return MAT_ERR_MEMORY;
    memcpy(s->bindings, p->bindings, (size_t)p->binding_count * sizeof(binding));
    mat_program program = {sizeof program, p->code.instrs, p->code.count, p->binding_count, in_kernel(p, p->reduces)};
    return kernel_intern(&s->kernels[0], p->device, &program);
}

static mat_status cut_kernels(planner *p) {
    TRY(find_shapes(p));
    while (choose_kernel(p)) {
        for (int32_t i = 0; i < p->count; i++)
            if (p->nodes[i].done) p->plan->written_early |= 1U << p->typed[i].bits;
        mark_reach(p);
        mark_needed(p);
        TRY(code_init(&p->code, p->device, 4 * TYPED_LIMIT));
        p->binding_count = 0;
        emit_kernel(p);
        mat_status status = p->code.status == MAT_OK ? add_step(p) : p->code.status;
        code_free(&p->code);
        TRY(status);
    }
    return MAT_OK;
}

mat_status plan_create(plan **out, mat_device *device, const code *typed, int32_t input_count, pattern shapes) {
    size_t typed_bytes = (size_t)typed->count * sizeof(mat_instr);
    plan *made = heap_alloc(device, sizeof *made + typed_bytes);
    if (!made) return MAT_ERR_MEMORY;
    *made = (plan){.refs = 1, .typed_count = typed->count, .input_count = input_count};
    made->typed = memcpy(made + 1, typed->instrs, typed_bytes);

    planner p = {.device = device, .plan = made, .typed = made->typed, .count = typed->count, .shapes = shapes};
    p.nodes = heap_zeroed(device, (size_t)p.count * sizeof(node));
    mat_status status = p.nodes ? cut_kernels(&p) : MAT_ERR_MEMORY;
    heap_free(device, p.nodes);
    if (status == MAT_OK)
        *out = made;
    else
        plan_release(device, made);
    return status;
}

void plan_release(mat_device *device, plan *p) {
    if (!p || --p->refs) return;
    for (plan_step *s = p->steps; s && s < p->steps + p->step_count; s++) {
        kernel_release(device, s->kernels[0]);
        kernel_release(device, s->kernels[1]);
        heap_free(device, s->bindings);
    }
    heap_free(device, p->steps);
    heap_free(device, p);
}

static domain domain_with(int64_t rows, int64_t cols, uint64_t varies) {
    uint8_t empty = (uint8_t)(!rows * MAT_VARIES_ROWS | !cols * MAT_VARIES_COLS);
    return (domain){rows, cols, {varies, empty, cols > LONGEST_FUSED_ROW}};
}

mat_status domain_of(domain *out, const mat_matrix *const *inputs, int32_t count) {
    int32_t alike = 0;
    while (alike < count && inputs[alike]->role == ROLE_MATRIX && same_shape(inputs[alike], inputs[0])) alike++;
    if (count && alike == count) {
        *out = domain_with(SHAPE_OF(inputs[0]), UINT64_MAX >> (64 - 2 * count));
        return MAT_OK;
    }
    int64_t rows = 1, cols = 1;
    for (int32_t i = 0; i < count; i++) {
        const mat_matrix *x = inputs[i];
        if (x->role == ROLE_TABLE) continue;
        if ((x->rows != rows && x->rows != 1 && rows != 1) || (x->cols != cols && x->cols != 1 && cols != 1))
            return fail(MAT_ERR_SHAPE, "the shapes " SHAPE " and " SHAPE " do not broadcast together", rows, cols,
                        SHAPE_OF(x));
        if (x->rows != 1) rows = x->rows;
        if (x->cols != 1) cols = x->cols;
    }
    int64_t elements;
    if ((rows | cols) >> 29) TRY(matrix_bytes(&elements, MAT_U8, rows, cols));
    uint64_t varies = 0;
    for (int32_t i = 0; i < count; i++) {
        const mat_matrix *x = inputs[i];
        if (x->role != ROLE_MATRIX && x->role != ROLE_SHAPE) continue;
        varies |= (uint64_t)((x->rows == rows) * MAT_VARIES_ROWS | (x->cols == cols) * MAT_VARIES_COLS) << 2 * i;
    }
    *out = domain_with(rows, cols, varies);
    return MAT_OK;
}
