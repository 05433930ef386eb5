/* Cuts a launch into parts and tiles. Nothing here but the scratch depends on the number of threads, which is why
 * sums repeat bit for bit. */
#include "cpu/script.h"

#include <stdlib.h>

enum {

    TILE_BYTES = 4096, /* For a few rooms; more of them are smaller, so that together they stay in L1. */
    ARENA_TILE_BYTES = 512,
    CROSSED_SIDE_BYTES = 256, /* Of a tile that is read down its columns and written along its rows. */
    PART_COST = 1 << 20,      /* Some 15 microseconds of work. */
    LEAST_PARTS = 4,          /* Less work than this is not worth waking a thread for. */
    MOST_PARTS = 256,
};

/* Whether some full-sized operand runs down the columns. */
static bool is_crossed(const script *s, const mat_launch *launch) {
    if (launch->rows == 1 || s->multipass) return false;
    for (int32_t i = 0; i < s->program->operand_count; i++) {
        const mat_operand *x = &launch->operands[i];
        if (x->row_stride && llabs(x->row_stride) < llabs(x->col_stride)) return true;
    }
    return false;
}

static void choose_tile(job *j) {
    const script *s = j->script;
    int64_t rows = j->launch->rows, cols = j->launch->cols;
    int64_t bytes = j->queue->arena ? ARENA_TILE_BYTES : s->rooms[ROOM_TILE] > 5 ? TILE_BYTES / 2 : TILE_BYTES;
    /* Reducing down columns reads a tile from each row, and memory is faster in long runs. */
    if (s->program->reduces == MAT_VARIES_ROWS && s->rooms[ROOM_TILE] <= 2 && cols * s->widest > bytes &&
        !j->queue->arena)
        bytes *= 4;
    int shift = __builtin_ctz((unsigned)s->widest);
    int64_t elements = bytes >> shift;
    j->height = rows;
    j->width = cols;
    if (rows * cols <= elements) return;
    if (is_crossed(s, j->launch) && !j->queue->arena) {
        int64_t tall = larger(CROSSED_SIDE_BYTES >> shift, CACHE_LINE), wide = tall;
        /* Rows that start inside a cache line write two lines in part, which longer runs make up for. */
        if (cols * s->widest % CACHE_LINE && shift) wide *= 4;
        int64_t area = smaller(rows, cols) < tall / 2 ? 4 * elements : tall * wide;
        j->width = smaller(cols, larger(wide, area / rows / CACHE_LINE * CACHE_LINE));
        j->height = smaller(rows, larger(tall, area / j->width / CACHE_LINE * CACHE_LINE));
        return;
    }
    j->width = smaller(cols, elements);
    j->height = elements / j->width;
    /* A multiple of 16 rows keeps the tiles of a dense output on whole cache lines. */
    j->height = smaller(rows, j->height > 16 ? j->height & -16 : j->height);
}

static int32_t levels_for(int64_t pushes) {
    int32_t levels = 1;
    for (; pushes > FAN && levels < MOST_LEVELS; pushes = divide_up(pushes, FAN)) levels++;
    return levels;
}

static void choose_parts(job *j) {
    const script *s = j->script;
    int64_t rows = j->launch->rows, cols = j->launch->cols;
    unsigned reduces = s->program->reduces;
    j->part_height = rows;
    j->part_width = cols;
    j->parts_down = j->parts_across = j->splits = j->levels = 1;
    if (j->height == rows && j->width == cols) return;

    int64_t bands = divide_up(rows, j->height), strips = divide_up(cols, j->width);
    int64_t wanted =
        smaller(rows * cols / larger(PART_COST / s->cost, 1), reduces & MAT_VARIES_ROWS ? MOST_PARTS / 2 : MOST_PARTS);
    if (wanted < LEAST_PARTS || j->queue->arena) wanted = 1;
    int64_t down = smaller(bands, wanted), across = s->multipass ? 1 : smaller(strips, wanted / down);
    if (reduces == MAT_VARIES_ROWS) {
        across = smaller(strips, wanted);
        down = smaller(bands, wanted / across);
    }
    bands = divide_up(bands, down);
    strips = divide_up(strips, across);
    j->part_height = bands * j->height;
    j->part_width = strips * j->width;
    j->parts_down = divide_up(rows, j->part_height);
    j->parts_across = divide_up(cols, j->part_width);
    j->splits = (reduces & MAT_VARIES_ROWS ? j->parts_down : 1) * (reduces & MAT_VARIES_COLS ? j->parts_across : 1);
    j->levels = levels_for(
        larger(j->splits, (reduces & MAT_VARIES_ROWS ? bands : 1) * (reduces & MAT_VARIES_COLS ? strips : 1)));
}

static size_t whole_lines(int64_t bytes) { return (size_t)(bytes + CACHE_LINE - 1) & -(size_t)CACHE_LINE; }

/* Sizes one thread's scratch, and gives the bytes of the shared partial results. */
static size_t size_scratch(job *j) {
    const script *s = j->script;
    int64_t tile = j->height * j->width, partial_size = 0;
    for (int32_t i = 0; i < s->reduction_count; i++) partial_size = larger(partial_size, s->reductions[i].partial_size);
    /* One spare line keeps the rooms from falling on the same sets of the cache. */
    j->room_bytes[ROOM_TILE] = whole_lines(larger(tile * s->widest, sizeof(ranked))) + CACHE_LINE;
    j->room_bytes[ROOM_ROWS] = whole_lines(j->height * j->launch->cols * s->widest) + CACHE_LINE;
    j->room_bytes[ROOM_ELEMENT] = sizeof(uint64_t);
    j->level_bytes = whole_lines((s->program->reduces == MAT_VARIES_ROWS ? tile : j->height) * partial_size);
    size_t bytes = (size_t)s->program->instr_count * sizeof(void *) +
                   j->level_bytes * (size_t)(s->reduction_count * j->levels + 1);
    for (int kind = 0; kind < ROOM_KINDS; kind++) bytes += (size_t)s->rooms[kind] * j->room_bytes[kind];
    j->thread_bytes = whole_lines((int64_t)bytes);
    return j->splits > 1 ? (size_t)(s->reduction_count * j->splits * job_line_count(j)) * sizeof(ranked) : 0;
}

static void drop_scratch(cpu_queue *q) {
    host->free(q->device, q->scratch);
    q->scratch = NULL;
    q->scratch_bytes = 0;
}

static mat_status reserve(cpu_queue *q, size_t bytes) {
    if (bytes <= q->scratch_bytes) return MAT_OK;
    drop_scratch(q);
    q->scratch = host->alloc(q->device, bytes + CACHE_LINE);
    if (!q->scratch) return MAT_ERR_MEMORY;
    q->scratch_bytes = bytes;
    return MAT_OK;
}

/* One primitive over one run of adjacent elements needs no tiles, and if it is small, no threads either. */
static bool run_in_one_call(const script *s, const mat_launch *launch) {
    if (!s->only_map || launch->rows > 1 || launch->cols * s->cost >= (int64_t)LEAST_PARTS * PART_COST ||
        launch->flags & MAT_WORK_PREPARE)
        return false;
    void *at[4] = {0};
    for (int k = 0; k < 4; k++) {
        int32_t value = k ? s->only_map->instr.args[k - 1] : 0;
        if (value < 0) break;
        const mat_operand *x = &launch->operands[k ? s->program->instrs[value].bits : (uint64_t)s->only_map->output];
        if (x->col_stride != 1) return false;
        at[k] = (char *)x->memory + x->offset;
    }
    s->only_map->map(at[0], at[1], at[2], at[3], launch->cols);
    return true;
}

__attribute__((noinline)) static mat_status run_in_tiles(cpu_queue *q, const script *s, const mat_launch *launch) {
    bool in_place = launch->flags & MAT_WORK_IN_PLACE;
    job j;
    j.script = s;
    j.launch = launch;
    j.queue = q;

    j.prefetches = launch->rows * launch->cols * s->widest > machine.stream_above;
    j.streams = j.prefetches && !in_place;
    j.copies_loads = in_place && s->store_count > 1;
    choose_tile(&j);
    choose_parts(&j);
    int64_t parts = j.parts_down * j.parts_across, threads = smaller(q->threads, parts);
    size_t shared_bytes = size_scratch(&j);
    TRY(reserve(q, (size_t)threads * j.thread_bytes + shared_bytes));

    if (!(launch->flags & MAT_WORK_PREPARE)) {
        j.scratch = q->scratch + -(uintptr_t)q->scratch % CACHE_LINE;
        j.partials = j.scratch + (size_t)threads * j.thread_bytes;
        pool_run((int32_t)threads, parts, job_run_part, &j);
        if (j.splits > 1) job_finish(&j);
    }
    if (q->arena) drop_scratch(q);
    return MAT_OK;
}

mat_status cpu_launch(void *queue, void *kernel, const mat_launch *launch) {
    return run_in_one_call(kernel, launch) ? MAT_OK : run_in_tiles(queue, kernel, launch);
}
