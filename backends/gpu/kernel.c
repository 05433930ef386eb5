/* Studying a program, and launching it. */
#include "gpu/kernel.h"

#include <string.h>

const char *const entry_names[ENTRY_COUNT] = {"run", "finish"};

/* Line values are computed as soon as they can be. Elements are as late as they can be, which spares registers. */
static void assign_stages(gpu_kernel *k) {
    const mat_program *p = k->program;
    for (int32_t i = 0; i < p->instr_count; i++) {
        const mat_instr *instr = &p->instrs[i];
        for (int n = 0; n < 3 && instr->args[n] >= 0; n++)
            k->stages[i] = (uint8_t)larger(k->stages[i], k->stages[instr->args[n]]);
        k->stages[i] += is_reduction(instr->op);
        k->stage_count = (int32_t)larger(k->stage_count, k->stages[i] + 1);
        k->multipass |= k->stages[i] && !is_line_value(p, instr);
    }
    for (int32_t i = 0; i < p->instr_count; i++)
        if (!is_line_value(p, &p->instrs[i])) k->stages[i] = k->multipass ? (uint8_t)(k->stage_count - 1) : 0;
    for (int32_t i = p->instr_count - 1; i >= 0; i--) {
        const mat_instr *instr = &p->instrs[i];
        for (int n = 0; n < 3 && instr->args[n] >= 0; n++) {
            uint8_t *stage = &k->stages[instr->args[n]];
            *stage = (uint8_t)smaller(*stage, k->stages[i] - is_reduction(instr->op));
        }
    }
}

static void describe_operand(gpu_kernel *k, const mat_instr *instr) {
    static const int16_t words[] = {[USE_ELEMENTS] = 3, [USE_LINES] = 3, [USE_TABLE] = 5, [USE_SCALAR] = 1};
    operand_use use = instr->op == MAT_OP_SCALAR         ? USE_SCALAR
                      : instr->op == MAT_OP_GATHER       ? USE_TABLE
                      : is_line_value(k->program, instr) ? USE_LINES
                                                         : USE_ELEMENTS;
    k->operands[instr->bits] = (operand_info){use,
                                              instr->varies,
                                              (uint8_t)dtype_size(instr->dtype),
                                              instr->op == MAT_OP_STORE,
                                              (int16_t)k->word_count,
                                              (int16_t)k->pointer_count};
    k->word_count += words[use];
    k->pointer_count += use != USE_SCALAR;
    if (use != USE_ELEMENTS || instr->varies != MAT_VARIES_BOTH) return;
    k->widest = (int32_t)larger(k->widest, dtype_size(instr->dtype));
    k->full_loads += instr->op == MAT_OP_LOAD;
}

static size_t value_bytes(const gpu_kernel *k) { return sizeof(geometry) + (size_t)k->word_count * sizeof(int64_t); }

mat_status gpu_compile(void **kernel, void *queue, const mat_program *program) {
    const gpu_queue *q = queue;
    if (!program_is_known(program) || program->operand_count > MOST_OPERANDS) return MAT_ERR_UNSUPPORTED;
    gpu_kernel *k = alloc_zeroed(q->device, sizeof *k + (size_t)program->instr_count);
    if (!k) return MAT_ERR_MEMORY;
    k->program = program;
    assign_stages(k);
    bool computable = true;
    for (const mat_instr *instr = program->instrs; instr < program->instrs + program->instr_count; instr++) {
        int op = instr->op;
        if (op == MAT_OP_LOAD || op == MAT_OP_STORE || op == MAT_OP_SCALAR || op == MAT_OP_GATHER)
            describe_operand(k, instr);
        if (is_reduction(op)) k->partial_bytes += is_arg_reduction(op) ? 16 : 8;
        k->unrolled_count += !program->reduces || !is_line_value(program, instr);
        k->per_row_count += instr->varies == MAT_VARIES_ROWS && op != MAT_OP_LOAD;
        k->checks |= op == MAT_OP_CHECK;
        computable &= supports_type(&q->limits, instr->dtype);
    }
    if (!k->widest) k->widest = 4;
    if (!computable || !parameters_fit(&q->limits, k->pointer_count + 2, value_bytes(k))) {
        host->free(q->device, k);
        return MAT_ERR_UNSUPPORTED;
    }
    *kernel = k;
    return MAT_OK;
}

void gpu_release_kernel(void *queue, void *kernel) {
    gpu_queue *q = queue;
    gpu_kernel *k = kernel;
    for (variant *v = k->variants, *next; v; v = next) {
        next = v->next;
        module_release(&v->module, q);
        host->free(q->device, v);
    }
    host->free(q->device, k);
}

static mat_status find_variant(variant **out, gpu_queue *q, gpu_kernel *k, const layout *l) {
    size_t bytes = offsetof(layout, access) + (size_t)k->program->operand_count;
    for (*out = k->variants; *out; *out = (*out)->next)
        if (!memcmp(&(*out)->layout, l, bytes)) return MAT_OK;
    variant *v = host->alloc(q->device, sizeof *v);
    if (!v) return MAT_ERR_MEMORY;
    *v = (variant){.next = k->variants, .layout = *l};
    write_program(&v->module.source, q, k, l);
    if (v->module.source.failed) {
        host->free(q->device, v);
        return MAT_ERR_MEMORY;
    }
    module_enlist(&v->module, q);
    *out = k->variants = v;
    return MAT_OK;
}

static void bind_operands(gpu_call *call, const gpu_kernel *k, const mat_launch *launch) {
    for (int32_t i = 0; i < k->program->operand_count; i++) {
        const mat_operand *x = &launch->operands[i];
        const operand_info *info = &k->operands[i];
        int64_t *words = &call->values.words[info->word];
        words[0] = info->use == USE_SCALAR ? (int64_t)x->scalar : x->offset;
        if (info->use == USE_SCALAR) continue;
        call->pointers[info->pointer] = x->memory;
        words[1] = x->row_stride;
        words[2] = x->col_stride;
        if (info->use != USE_TABLE) continue;
        words[3] = x->rows;
        words[4] = x->cols;
    }
    call->name = launch->name;
    call->shared_bytes = 0;
    call->pointer_count = k->pointer_count + 2;
    call->bytes = value_bytes(k);
}

mat_status gpu_launch(void *queue, void *kernel, const mat_launch *launch) {
    gpu_queue *q = queue;
    gpu_kernel *k = kernel;
    gpu_call call;
    layout l = {0};
    variant *v;
    bool has_batch = launch->size >= offsetof(mat_launch, batch_rank) + sizeof launch->batch_rank;
    const gpu_batch batch = has_batch ? gpu_batch_of(launch->batch, launch->batch_rank) : gpu_batch_of(NULL, 0);
    choose_layout(&l, &call, &q->limits, k, launch, &batch);
    bind_operands(&call, k, launch);
    TRY(bind_batch(&call, &q->limits, &batch, k->program->operand_count));
    TRY(find_variant(&v, q, k, &l));
    TRY(module_prepare(&v->module, q, launch->flags));

    const geometry *g = &call.values.g;
    void **scratch = &call.pointers[k->pointer_count], **fault = scratch + 1;
    *scratch = *fault = NULL;
    if (g->parts > 1)
        TRY(q->driver->scratch(scratch, q, (size_t)(g->parts * g->members * g->lines * k->partial_bytes)));
    if (k->checks) TRY(q->driver->fault_word(fault, q));
    if (launch->flags & MAT_WORK_PREPARE) return MAT_OK;

    TRY(q->driver->launch(q, v->module.loaded, ENTRY_RUN, &call));
    if (g->parts == 1) return MAT_OK;
    call.blocks = divide_up(g->members * g->lines, g->finish_lines);
    return q->driver->launch(q, v->module.loaded, ENTRY_FINISH, &call);
}
