/* Maps a native function or a block callback over broadcast operands, a contiguous span at a time. */
#include "core/error.h"
#include "run/mirror.h"

#include <stdio.h>

enum {
    SPAN_OPERANDS = MAT_MAX_INPUTS + MAT_MAX_OUTPUTS,
    STAGING_BYTES = 16384, /* On the stack, for all the operands that cannot be used where they are. */
    LONGEST_SPAN = 1 << 16,
};

typedef struct {
    const mat_fn *fn;
    int32_t input_count, count;
    int64_t cols, elements, span, spans_per_part;
    mat_operand operands[SPAN_OPERANDS];
    mat_dtype types[SPAN_OPERANDS];
    bool staged[SPAN_OPERANDS];
    atomic_int status;
    char message[ERROR_CAPACITY]; /* Of the first failure, which may be on another thread. */
} sweep;

/* Copies elements [first, first + count) of the row-major domain between an operand and its span. */
static void move_span(const sweep *s, int32_t k, char *span, int64_t first, int64_t count) {
    const mat_operand *x = &s->operands[k];
    int64_t size = dtype_size(x->dtype), span_size = dtype_size(s->types[k]);
    const char *base = x->memory ? (const char *)x->memory + x->offset : (const char *)&x->scalar;
    for (int64_t row = first / s->cols, col = first % s->cols; count; row++, col = 0) {
        int64_t run = smaller(count, s->cols - col);
        const char *at = base + (row * x->row_stride + col * x->col_stride) * size;
        if (k < s->input_count)
            elements_cast(span, s->types[k], span_size, at, x->dtype, x->col_stride * size, run);
        else
            elements_cast((char *)at, x->dtype, x->col_stride * size, span, s->types[k], span_size, run);
        span += run * span_size;
        count -= run;
    }
}

static mat_status run_span(const sweep *s, int64_t first, int64_t count) {
    _Alignas(64) char staging[STAGING_BYTES];
    void *spans[SPAN_OPERANDS] = {0};
    char *room = staging;
    for (int32_t k = 0; k < s->count; k++) {
        const mat_operand *x = &s->operands[k];
        spans[k] = s->staged[k] ? room : (char *)x->memory + x->offset + first * dtype_size(x->dtype);
        if (s->staged[k]) room += s->span * dtype_size(s->types[k]);
        if (s->staged[k] && k < s->input_count) move_span(s, k, spans[k], first, count);
    }
    const void *const *inputs = (const void *const *)spans;
    if (s->fn->kind == FN_NATIVE) {
        s->fn->loop(s->fn, spans[s->input_count], inputs, count);
    } else {
        char earlier[ERROR_CAPACITY];
        callback_begin(earlier);
        mat_status status = ((mat_block_cb)s->fn->callback)(spans + s->input_count, inputs, count, s->fn->payload);
        TRY(callback_end(status, earlier));
    }
    for (int32_t k = s->input_count; k < s->count; k++)
        if (s->staged[k]) move_span(s, k, spans[k], first, count);
    return MAT_OK;
}

static void run_part(int64_t index, void *payload) {
    sweep *s = payload;
    int64_t start = index * s->spans_per_part * s->span,
            end = smaller(s->elements, start + s->spans_per_part * s->span);
    for (int64_t first = start; first < end && s->status == MAT_OK; first += s->span) {
        mat_status status = run_span(s, first, smaller(s->span, end - first)), none = MAT_OK;
        if (status != MAT_OK && atomic_compare_exchange_strong(&s->status, &none, status))
            snprintf(s->message, sizeof s->message, "%s", mat_last_error());
    }
}

static void describe(sweep *s, const task *t) {
    *s = (sweep){.fn = t->fn,
                 .input_count = t->input_count,
                 .count = task_operand_count(t),
                 .cols = t->domain.cols,
                 .elements = t->domain.rows * t->domain.cols};
    int64_t staged_bytes = 0;
    for (int32_t k = 0; k < s->count; k++) {
        bool input = k < s->input_count;
        mat_matrix x = *t->operands[k];
        if (x.buffer) x = view_broadcast(&x, t->domain.rows, t->domain.cols);
        s->operands[k] = matrix_operand(&x);
        s->types[k] = input ? t->fn->input_types[k] : t->fn->output_types[k - s->input_count];
        bool promised_apart = !input && t->in_place && t->fn->kind == FN_BLOCK;
        s->staged[k] = !x.buffer || !matrix_is_dense(&x) || x.dtype != s->types[k] || promised_apart;
        if (s->staged[k]) staged_bytes += dtype_size(s->types[k]);
    }
    s->span = staged_bytes ? STAGING_BYTES / staged_bytes / 8 * 8 : LONGEST_SPAN;
    s->spans_per_part = LONGEST_SPAN / s->span;
}

mat_status spans_run(runner *r, const task *t) {
    mat_device *device = r->device, *host = device->host ? device->host : device;
    TRY(fallback_begin(r));
    sweep s;
    describe(&s, t);
    mirror m;
    mirror_init(&m, r);
    for (int32_t k = 0; k < s.count; k++) mirror_add(&m, &s.operands[k], k < s.input_count, k >= s.input_count);
    mat_status status = mirror_open(&m);
    if (status != MAT_OK || r->prepare) return mirror_close(&m, status);
    for (int32_t k = 0; k < s.count; k++) mirror_redirect(&m, &s.operands[k]);

    int32_t threads = t->fn->flags & MAT_BLOCK_THREADS ? host->threads : 1;
    int64_t part = s.spans_per_part * s.span;
    device->stats.launches += device == host;
    device_unlock(device);
    host->backend.parallel(threads, (s.elements + part - 1) / part, run_part, &s);
    device_lock(device);
    return mirror_close(&m, s.status == MAT_OK ? MAT_OK : fail(s.status, "%s", s.message));
}
