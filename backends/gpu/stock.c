#include "gpu/stock.h"

#include <inttypes.h>

enum { OPERAND_WORDS = 5 };

/* Everything that a stock kernel's source depends on. It has no padding, so that memcmp can compare it. */
typedef struct {
    const char *file, *libraries[STOCK_LIBRARIES];
    stock_choice choices[STOCK_CHOICES];
    uint8_t types[STOCK_OPERANDS], operand_count, u, batch, wide;
    int64_t threads;
} stock_key;

struct stock_module {
    stock_module *next;
    gpu_module module;
    stock_key key;
};

gpu_job job_of_work(gpu_queue *q, const mat_work *work) {
    gpu_job job = {q, work->name, work->flags, work->input_count + work->output_count,
                   .batch = gpu_batch_of(work->batch, work->batch_rank)};
    memcpy(job.operands, work->operands, (size_t)job.operand_count * sizeof *job.operands);
    return job;
}

static int32_t stock_words(int32_t operand_count) { return operand_count * OPERAND_WORDS + STOCK_EXTRAS; }

static void write_operand_type(text *t, char operand, mat_dtype dtype) {
    const char *type = kernel_type(dtype);
    put(t, "typedef %s T%c;\n", type, operand);
    if (dtype_is_half(dtype))
        put(t, "#define FROM_%c %s_to_f32\n#define TO_%c f32_to_%s\n", operand, type, operand, type);
    else
        put(t, "#define FROM_%c (W)\n#define TO_%c (%s)\n", operand, operand, type);
}

static void write_stock(text *t, const gpu_queue *q, const stock_key *key) {
    const layout l = {(uint16_t)key->threads, .v = 1, .u = key->u, .batch = key->batch, .wide = key->wide};
    write_prelude(t, q, &l, key->operand_count, key->operand_count, stock_words(key->operand_count));
    put(t, "typedef %s W;\n#define FLOATING %d\n", kernel_type(arithmetic_type(key->types[0])),
        dtype_is_float(key->types[0]));
    for (int i = 0; i < key->operand_count; i++)
        if (key->types[i]) write_operand_type(t, (char)('A' + i), key->types[i]);
    for (const stock_choice *c = key->choices; c < key->choices + STOCK_CHOICES && c->name; c++)
        put(t, "#define %s %" PRId64 "\n", c->name, c->value);
    put(t, "%s", text_of_stock);
    for (int i = 0; i < STOCK_LIBRARIES && key->libraries[i]; i++) put(t, "%s", key->libraries[i]);
    put(t, "%s", key->file);
}

static mat_status find_stock(stock_module **out, gpu_queue *q, const stock_key *key) {
    for (*out = q->owner->stock; *out; *out = (*out)->next)
        if (!memcmp(&(*out)->key, key, sizeof *key)) return MAT_OK;
    stock_module *m = host->alloc(q->device, sizeof *m);
    if (!m) return MAT_ERR_MEMORY;
    *m = (stock_module){.next = q->owner->stock, .key = *key};
    write_stock(&m->module.source, q, key);
    if (m->module.source.failed) {
        host->free(q->device, m);
        return MAT_ERR_MEMORY;
    }
    module_enlist(&m->module, q);
    *out = q->owner->stock = m;
    return MAT_OK;
}

static mat_status bind_job(gpu_call *call, const gpu_job *job, const stock_launch *launch) {
    const int32_t count = job->operand_count;
    call->name = job->name;
    call->threads = launch->threads ? (int32_t)launch->threads : usual_threads(&job->queue->limits);
    call->shared_bytes = (int32_t)launch->shared_bytes;
    call->pointer_count = count + 2;
    call->pointers[count] = launch->scratch;
    call->pointers[count + 1] = NULL;
    call->bytes = sizeof(geometry) + (size_t)stock_words(count) * sizeof(int64_t);
    call->values.g = launch->g;
    for (int i = 0; i < count; i++) {
        const mat_operand *x = &job->operands[i];
        const int64_t words[OPERAND_WORDS] = {x->offset, x->row_stride, x->col_stride, x->rows, x->cols};
        memcpy(&call->values.words[i * OPERAND_WORDS], words, sizeof words);
        call->pointers[i] = x->memory;
    }
    memcpy(&call->values.words[count * OPERAND_WORDS], launch->extras, sizeof launch->extras);
    return bind_batch(call, &job->queue->limits, &job->batch, count);
}

mat_status stock_run(const gpu_job *job, const stock_launch *launch) {
    gpu_queue *q = job->queue;
    gpu_call call;
    TRY(bind_job(&call, job, launch));
    stock_key key = {
        launch->file,
        .operand_count = (uint8_t)job->operand_count,
        .u = (uint8_t)launch->u,
        .batch = batch_class(&job->batch),
        .wide = needs_wide_indices(&job->batch, launch->g.rows, launch->g.cols, job->operands, job->operand_count),
        .threads = call.threads};
    memcpy(key.libraries, launch->libraries, sizeof key.libraries);
    memcpy(key.choices, launch->choices, sizeof key.choices);
    for (int32_t i = 0; i < job->operand_count; i++) key.types[i] = (uint8_t)job->operands[i].dtype;
    stock_module *m;
    TRY(find_stock(&m, q, &key));
    TRY(module_prepare(&m->module, q, job->flags));
    if (job->flags & MAT_WORK_PREPARE) return MAT_OK;
    call.blocks = launch->blocks;
    if (call.blocks) TRY(q->driver->launch(q, m->module.loaded, ENTRY_RUN, &call));
    call.blocks = launch->finish_blocks;
    return call.blocks ? q->driver->launch(q, m->module.loaded, ENTRY_FINISH, &call) : MAT_OK;
}

void stock_release(gpu_queue *q) {
    for (stock_module *m = q->stock, *next; m; m = next) {
        next = m->next;
        module_release(&m->module, q);
        host->free(q->device, m);
    }
}
