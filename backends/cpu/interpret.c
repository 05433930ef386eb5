/* Leads each thread over the groups, lines and tiles of its parts. */
#include "cpu/worker.h"

/* A thread's scratch has its worker and that worker's tables, then its levels and its rooms. */
void job_lay_out(job *j) {
    const script *s = j->script;
    size_t bytes = sizeof(worker) + (size_t)s->program->instr_count * sizeof(port) +
                   (size_t)s->stage_count * sizeof(stage_memory) + (size_t)s->reduction_count * sizeof(cascade);
    if (j->batch_rank) bytes += (size_t)s->program->operand_count * sizeof(mat_operand);
    bytes = j->levels_at = whole_lines((int64_t)bytes);
    bytes += j->level_bytes * (size_t)(s->reduction_count * j->levels + 1);
    for (int kind = 0; kind < ROOM_KINDS; kind++) {
        j->rooms_at[kind] = bytes;
        bytes += whole_lines(s->rooms[kind] * (int64_t)j->room_bytes[kind]);
    }
    j->thread_bytes = bytes;
}

static worker *worker_at(const job *j, int32_t thread) {
    return (worker *)(j->scratch + (size_t)thread * j->thread_bytes);
}

static void worker_init(worker *w, const job *j) {
    const script *s = j->script;
    w->job = j;
    w->operands = j->launch->operands;
    w->group = w->ahead.count = 0;
    w->ports = (port *)(w + 1);
    w->stages = (stage_memory *)(w->ports + s->program->instr_count);
    w->cascades = (cascade *)(w->stages + s->stage_count);
    if (j->batch_rank) {
        w->operands = w->moved = (mat_operand *)(w->cascades + s->reduction_count);
        memcpy(w->moved, j->launch->operands, (size_t)s->program->operand_count * sizeof(mat_operand));
    }
    for (int32_t i = 0; i < s->stage_count; i++) w->stages[i].pending = CHANGED_ALL;
    w->fresh = (char *)w + j->levels_at;
    for (int32_t i = 0; i < s->reduction_count; i++)
        w->cascades[i] = (cascade){j, s->reductions[i].kernels->combine, s->reductions[i].partial_size,
                                   w->fresh + (size_t)(1 + i * j->levels) * j->level_bytes};
}

/* Moves the operands to a group, and gives the number of its members. */
static int64_t enter_group(worker *w, int64_t group) {
    const job *j = w->job;
    const mat_batch_axis *batch = j->launch->batch;
    int64_t index[MAT_MAX_RANK], rest = w->group = group;
    for (int32_t axis = j->batch_rank - 1; axis > 0; axis--) {
        int64_t count = axis == j->deep_axis ? divide_up(batch[axis].length, j->depth) : batch[axis].length;
        index[axis] = rest % count;
        rest /= count;
    }
    index[0] = rest;
    index[j->deep_axis] *= j->depth;

    uint32_t changed = 0;
    for (int32_t i = 0; i < j->script->program->operand_count; i++) {
        int64_t offset = 0;
        for (int32_t axis = 0; axis < j->batch_rank; axis++) offset += index[axis] * batch[axis].steps[i];
        offset = j->launch->operands[i].offset + offset * dtype_size(w->moved[i].dtype);
        if (offset != w->moved[i].offset) changed |= changed_operand((uint64_t)i);
        w->moved[i].offset = offset;
    }
    for (int32_t i = 0; i < j->script->stage_count; i++) w->stages[i].pending |= changed;
    return smaller(j->depth, batch[j->deep_axis].length - index[j->deep_axis]);
}

/* Whether the rooms for a line lack the tile's columns, which they are about to get. */
static bool meets_fresh_cols(stage_memory *m, const job *j, const tile *t, uint32_t changed) {
    bool stale = changed & (CHANGED_ALL | j->script->line_sources);
    if (!stale && t->col >= m->line_first && t->col < m->line_end) return false;
    if (stale || !j->keeps_lines || t->col != m->line_end) m->line_first = t->col;
    m->line_end = t->col + t->width;
    return true;
}

/* Runs the tile of `area` that starts at (`row`, `col`). */
static void run_tile(worker *w, int32_t stage_index, const tile *area, int64_t row, int64_t col) {
    const job *j = w->job;
    const int64_t height = smaller(j->height, area->row + area->height - row);
    const int64_t width = smaller(j->width, area->col + area->width - col);
    stage_memory *m = &w->stages[stage_index];
    tile *t = &m->latest;
    uint32_t changed = m->pending;
    if (!(changed & CHANGED_ALL))
        changed |= CHANGED_TILE | (row != t->row ? MAT_VARIES_ROWS : 0) | (col != t->col ? MAT_VARIES_COLS : 0) |
                   (area->depth != t->depth ? CHANGED_ALL : 0) |
                   (height != t->height || width != t->width ? CHANGED_SHAPE : 0);
    *t = (tile){row, col, height, width, area->depth};
    m->pending = 0;
    if (j->script->rooms[ROOM_LINE] && meets_fresh_cols(m, j, t, changed)) changed |= FRESH_COLS;
    run_steps(w, &j->script->stages[stage_index], t, changed);
}

/* The lines of results that a tile adds to. */
typedef struct {
    int64_t first, count;
} lines;

static lines lines_of(const job *j, const tile *t) {
    unsigned reduces = j->script->program->reduces;
    return reduces == MAT_VARIES_COLS   ? (lines){t->row, t->depth * t->height}
           : reduces == MAT_VARIES_ROWS ? (lines){t->col, t->depth * t->width}
                                        : (lines){0, t->depth};
}

static char *partials_at(const worker *w, int32_t index, int64_t split, int64_t line) {
    const job *j = w->job;
    int64_t count = job_line_count(j), series = w->group * j->script->reduction_count + index;
    return j->partials + (series * j->splits + split) * count * (int64_t)sizeof(ranked) +
           line * j->script->reductions[index].partial_size;
}

static void sweep(worker *w, int32_t stage_index, const tile *area) {
    const job *j = w->job;
    int64_t bottom = area->row + area->height, right = area->col + area->width;
    for (int64_t row = area->row, col = area->col; row < bottom && col < right;) {
        run_tile(w, stage_index, area, row, col);
        if (!j->script->stages[stage_index].sweeps) return;
        if (j->descends ? row + j->height < bottom : col + j->width >= right) {
            row += j->height;
            if (!j->descends) col = area->col;
        } else {
            col += j->width;
            if (j->descends) row = area->row;
        }
    }
}

/* Runs every stage on an area whose lines of results fit one tile, or only the first if other parts share them. */
static void run_lines(worker *w, const tile *area, int64_t split) {
    const job *j = w->job;
    lines results = lines_of(j, area);
    sweep(w, 0, area);
    for (int32_t i = 0; j->splits > 1 && i < j->script->reduction_count; i++)
        memcpy(partials_at(w, i, split, results.first), reduction_total(w, i, results.count),
               (size_t)(results.count * w->cascades[i].size));
    for (int32_t stage_index = 1; j->splits == 1 && stage_index < j->script->stage_count; stage_index++) {
        conclude_reductions(w, stage_index - 1, results.count);
        sweep(w, stage_index, area);
    }
}

/* Steps `area` through `part`, a tile's worth of lines at a time. It starts with a height of 0. */
static bool next_lines(tile *area, const job *j, const tile *part) {
    unsigned reduces = j->script->program->reduces;
    bool first = !area->height;
    if (first) *area = *part;
    if (reduces == MAT_VARIES_COLS) {
        area->row += first ? 0 : j->height;
        area->height = smaller(j->height, part->row + part->height - area->row);
    } else if (reduces == MAT_VARIES_ROWS) {
        area->col += first ? 0 : j->width;
        area->width = smaller(j->width, part->col + part->width - area->col);
    } else {
        return first;
    }
    return area->height > 0 && area->width > 0;
}

static void run_part(void *payload, int64_t part, int32_t thread) {
    const job *j = payload;
    unsigned reduces = j->script->program->reduces;
    int64_t first = 0, down = 0, across = 0;
    if (part) {
        first = part / (j->parts_down * j->parts_across) * j->part_groups;
        down = part / j->parts_across % j->parts_down;
        across = part % j->parts_across;
    }
    int64_t split = reduces == MAT_VARIES_COLS   ? across
                    : reduces == MAT_VARIES_ROWS ? down
                                                 : down * j->parts_across + across;
    tile whole = {down * j->part_height, across * j->part_width};
    whole.height = smaller(j->part_height, j->launch->rows - whole.row);
    whole.width = smaller(j->part_width, j->launch->cols - whole.col);
    worker *w = worker_at(j, thread);
    if (!w->job) worker_init(w, j);
    for (int64_t group = first; group < smaller(first + j->part_groups, j->groups); group++) {
        whole.depth = j->batch_rank ? enter_group(w, group) : 1;
        if (!reduces) sweep(w, 0, &whole);
        for (tile area = {0}; reduces && next_lines(&area, j, &whole);) run_lines(w, &area, split);
    }
    if (j->streams) kernels.fence();
}

/* Joins the partial results of parts that shared lines, and runs what follows the reductions. */
static void join_parts(const job *j) {
    worker *w = worker_at(j, 0);
    for (int64_t group = 0; group < j->groups; group++) {
        const tile whole = {0, 0, j->launch->rows, j->launch->cols, j->batch_rank ? enter_group(w, group) : 1};
        for (tile area = {0}; next_lines(&area, j, &whole);) {
            lines results = lines_of(j, &area);
            for (int32_t i = 0; i < j->script->reduction_count; i++)
                for (int64_t split = 0; split < j->splits; split++)
                    cascade_push(&w->cascades[i], partials_at(w, i, split, results.first), results.count);
            conclude_reductions(w, 0, results.count);
            sweep(w, 1, &area);
        }
    }
}

static void run_only_tile(const job *j) {
    worker *w = worker_at(j, 0);
    const tile whole = {0, 0, j->height, j->width, 1};
    worker_init(w, j);
    for (int32_t i = 0; i < j->script->stage_count; i++) {
        if (i) conclude_reductions(w, i - 1, job_line_count(j));
        run_steps(w, &j->script->stages[i], &whole, CHANGED_ALL);
    }
}

void job_run(job *j, int32_t threads, int64_t parts) {
    if (j->height == j->launch->rows && j->width == j->launch->cols && !j->batch_rank) return run_only_tile(j);
    for (int32_t thread = 0; thread < threads; thread++) worker_at(j, thread)->job = NULL;
    /* Parts that go down the columns read memory in short runs, which those beside them continue. */
    (j->descends ? pool_run_in_order : pool_run)(threads, parts, run_part, j);
    if (j->splits > 1) join_parts(j);
}
