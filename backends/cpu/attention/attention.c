/* Takes the works of attention, finds their means and chooses their way. */
#include "cpu/attention/attention.h"

#include <float.h>
#include <math.h>

enum { TILE_BAND = 64, TILE_BLOCK = 128, LEAST_BLOCK = 16 };

/* A head with fewer scores than this would spend longer on packing for a matrix unit than it saves. */
enum { LEAST_UNIT_SCORES = 1024 };

/* Multiplications that are worth a thread that is awake, and how many such parts are worth waking one. */
enum { ATTENDED_PART_COST = 1 << 17, ATTENDED_WAKING_PARTS = 16 };

mat_operand family_rows(const family *f, int32_t place, int64_t head, int64_t first, int64_t count) {
    const mat_work *work = f->job->work;
    const mat_operand *x = &work->operands[place];
    int64_t axis = work->batch_rank - 1, elements = f->job->group > 1 ? head * work->batch[axis--].steps[place] : 0;
    for (int64_t rest = f->index; axis >= 0; axis--) {
        const int64_t length = work->batch[axis].length, outer = axis ? rest / length : 0;
        elements += (rest - outer * length) * work->batch[axis].steps[place];
        rest = outer;
    }
    return (mat_operand){operand_at(x, first, 0) + elements * dtype_size(x->dtype),
                         0,
                         count,
                         x->cols,
                         x->row_stride,
                         x->col_stride,
                         .dtype = x->dtype};
}

static int64_t family_length(const family *f) {
    const mat_operand *operands = f->job->work->operands;
    const int64_t keys = operands[MAT_ATTENTION_K].rows;
    if (!operands[MAT_ATTENTION_LENGTH].dtype) return keys;
    const mat_operand x = family_rows(f, MAT_ATTENTION_LENGTH, 0, 0, 1);
    return larger(0, smaller(x.dtype == MAT_I32 ? *(const int32_t *)x.memory : *(const int64_t *)x.memory, keys));
}

family family_at(const attention_job *job, int64_t index) {
    family f = {job, index};
    f.length = f.keys = family_length(&f);
    const mat_operand *mask = &job->work->operands[MAT_ATTENTION_MASK];
    if (mask->dtype != MAT_BOOL || mask->row_stride) return f;
    f.keys = 0;
    for (int64_t head = 0; head < job->group; head++) {
        const char *attends = family_rows(&f, MAT_ATTENTION_MASK, head, 0, 1).memory;
        int64_t end = f.length;
        while (end > f.keys && !attends[(end - 1) * mask->col_stride]) end--;
        f.keys = end;
    }
    return f;
}

query_band band_of(const family *f, int64_t head, int64_t first, int64_t count) {
    const int64_t lead = f->job->causal ? f->length - f->job->queries + first + 1 : f->length;
    return (query_band){head, first, count, lead, larger(0, smaller(lead + count - 1, f->keys))};
}

query_band band_at(const family *f, int64_t index) {
    const attention_job *job = f->job;
    const int64_t first = index / job->group * job->band;
    return band_of(f, index % job->group, first, smaller(job->band, job->queries - first));
}

bool shrink_tiles(attention_job *job) {
    const int64_t least_band = uses_tile_unit(job) ? job->kernel->depth_unit : job->kernel->lanes,
                  least_block = larger(job->kernel->depth_unit, LEAST_BLOCK);
    if (job->block > larger(job->band, least_block))
        job->block /= 2;
    else if (job->band > least_band)
        job->pitch = job->band /= 2;
    else
        return false;
    return true;
}

typedef struct {
    const attention_job *job;
    attention_part *run;
} attention_parts;

OUTLINED static void attend_on_stack(const attention_parts *p, int64_t part) {
    _Alignas(CACHE_LINE) char room[GEMM_STACK_ROOM_BYTES];
    p->run(p->job, part, room);
}

static void attend_in_room(void *payload, int64_t part, int32_t thread) {
    const attention_parts *p = payload;
    const attention_job *job = p->job;
    if (!job->scratch) return attend_on_stack(p, part);
    if (job->kernel->begin) job->kernel->begin();
    p->run(job, part, job->scratch + GEMM_SHARED_BYTES + (int64_t)thread * GEMM_ROOM_BYTES);
    if (job->kernel->end) job->kernel->end();
}

void run_parts(const attention_job *job, int64_t count, attention_part *run) {
    pool_run_in_order(job->threads, count, attend_in_room, &(attention_parts){job, run});
}

/* The threads that the job is worth, which is 0 if it could not be shared at all. It reads the lengths. */
static int32_t attending_threads(attention_job *job, int32_t most) {
    double keys = 0;
    for (int64_t i = 0; i < job->families; i++) {
        const int64_t length = family_length(&(family){job, i});
        job->longest = larger(job->longest, length);
        keys += (double)length + LEAST_BLOCK;
    }
    const double parts = keys * (double)larger(job->group * job->queries, 8) * (double)(job->features + job->values) /
                         ATTENDED_PART_COST;
    if (parts < 2 || (parts < ATTENDED_WAKING_PARTS && !pool_in_demand())) return parts < 2 ? 0 : 1;
    return parts < most ? (int32_t)parts : most;
}

static attention_job job_of_attention(const mat_work *work) {
    const mat_attention_parameters *how = work->parameters;
    const mat_operand *q = &work->operands[MAT_ATTENTION_Q];
    attention_job job = {work,
                         1,
                         how->group,
                         q->rows,
                         q->cols,
                         work->operands[MAT_ATTENTION_V].cols,
                         .causal = how->causal,
                         .scale = (float)how->scale,
                         .kernel = &micro_kernels.panels[q->dtype],
                         .band = TILE_BAND,
                         .block = TILE_BLOCK,
                         .pitch = TILE_BAND};
    for (int64_t axis = 0; axis < work->batch_rank - (how->group > 1); axis++) job.families *= work->batch[axis].length;
    job.masks = work->operands[MAT_ATTENTION_MASK].dtype || !(job.scale >= FLT_MIN && job.scale <= FLT_MAX / 2);
    job.pending_scale = job.masks ? 1 : job.scale;
    return job;
}

mat_status cpu_attention(cpu_queue *q, const mat_work *work) {
    attention_job job = job_of_attention(work);
    const mat_operand *k = &work->operands[MAT_ATTENTION_K];
    const bool backwards = work->kind == MAT_WORK_KIND_ATTENTION_GRAD,
               streams = !backwards && job.queries <= job.kernel->lanes / 2;
    gemm_means means;
    TRY(gemm_own_means(&means, q));
    job.scratch = means.scratch;
    job.room_bytes = means.scratch ? GEMM_ROOM_BYTES : GEMM_STACK_ROOM_BYTES;
    const micro_kernel *unit = &micro_kernels.matrix_units[k->dtype];
    if (unit->begin && means.scratch && !streams && job.queries >= divide_up(LEAST_UNIT_SCORES, k->rows) &&
        machine_grants_tiles())
        job.kernel = unit;
    const int32_t worth = work->flags & MAT_WORK_PREPARE ? 0 : attending_threads(&job, q->threads);
    job.threads = (int32_t)larger(worth, 1);
    TRY(backwards ? attend_backwards(&job) : streams ? attend_by_streaming(&job) : attend_by_tiles(&job));
    if (worth) pool_note_demand();
    return MAT_OK;
}
