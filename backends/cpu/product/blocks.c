/* Carries out a plan: see gemm.h. */
#include "cpu/product/plan.h"

#include <string.h>

enum {
    LEAST_ASKED = 5,        /* Lines at a time. The hardware foresees a slower stream at no cost. */
    LAST_COLUMNS = 192,     /* While a slice meets these, the next is asked for. */
    JOINED_BYTES = 64 << 10 /* Of partial sums, for one thread to add. */
};

typedef struct {
    const gemm_problem *problem;
    block_plan plan;
    char *rooms; /* NULL for the threads' stacks. */
    char *shared;
    int64_t first_col, cols, across; /* The slab that is being computed. */
    int64_t units, units_per_part;
    int64_t packed_bands[MOST_THREADS]; /* What each room holds, or 0. */
} gemm_job;

/* One thread's piece of work, with the operands as the kernel sees them. */
typedef struct {
    gemm_problem member;
    mat_operand a, b;
    int64_t row, col;
    int64_t band;  /* From 1; the blocks of one band have the same `a`. */
    char *partial; /* Where its sums go if the depth is split. */
} gemm_block;

static mat_operand shared_columns(const gemm_job *job) {
    const micro_kernel *kernel = job->plan.kernel;
    return column_major(job->shared, kernel->element, job->plan.k, job->cols, column_pitch(kernel, job->plan.k));
}

/* Units go across, down, through the splits and through the members. */
static void find_block(gemm_block *out, const gemm_job *job, int64_t unit) {
    const block_plan *plan = &job->plan;
    const int64_t grid = plan->down * job->across, copy = unit / grid, place = unit % grid;
    const int64_t col = place % job->across * plan->width, split = plan->splits > 1 ? copy : 0,
                  k = split * plan->split_depth;
    const int64_t depth = smaller(plan->split_depth, plan->k - k);
    out->member = gemm_member(job->problem, copy - split);
    out->row = place / job->across * plan->height;
    out->band = 1 + copy * plan->down + place / job->across;
    out->col = job->first_col + col;
    const mat_operand a = left_operand(plan, &out->member);
    const mat_operand b = plan->shares_b ? shared_columns(job) : right_operand(plan, &out->member);
    out->a = operand_block(&a, out->row, k, smaller(plan->height, plan->m - out->row), depth);
    out->b = operand_block(&b, k, plan->shares_b ? col : out->col, depth, smaller(plan->width, job->cols - col));
    out->partial = plan->splits > 1 ? job->shared + split * plan->partial_bytes : NULL;
}

/* Whether any of a block of `c` is to be computed. */
static bool is_wanted(gemm_extent extent, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    return extent == GEMM_WHOLE || (extent == GEMM_UPPER ? row < col + cols : col < row + rows);
}

/* What the loops over one block share. */
typedef struct {
    const block_plan *plan;
    const gemm_block *block, *next; /* `next` may be NULL. */
    const char *panels;
    char *columns, *sums;
    lookahead ahead[LOOKAHEADS];
} block_work;

static mat_operand slice_of_a(const block_plan *plan, const gemm_block *block, int64_t k) {
    return operand_block(&block->a, 0, k, block->a.rows, smaller(plan->slice, block->a.cols - k));
}

/* The memory of that slice. */
static mat_operand source_of_slice(const block_plan *plan, const gemm_block *block, int64_t k) {
    const mat_operand a = slice_of_a(plan, block, k);
    return block->member.packed ? packed_words(block->member.packed, block->row, k, a.rows, a.cols) : a;
}

static mat_operand strip_of_b(const block_plan *plan, const gemm_block *block, int64_t k, int64_t col) {
    return operand_block(&block->b, k, col, smaller(plan->slice, block->b.rows - k),
                         smaller(plan->strip, block->b.cols - col));
}

/* Aims the kernel's lookaheads at the strip after this one, and towards the end of a slice at the next slice. */
static void aim_ahead(block_work *w, int64_t k, int64_t col, const mat_operand *strip) {
    const block_plan *plan = w->plan;
    const int64_t rows = round_up(w->block->a.rows, plan->kernel->height), left = w->block->b.cols - col;
    const bool goes_on = k + plan->slice < w->block->a.cols;
    const gemm_block *later = goes_on ? w->block : w->next;
    const int64_t later_k = goes_on ? k + plan->slice : 0;
    w->ahead[0].runs = 0;
    if (left > plan->strip || later) {
        const mat_operand b =
            left > plan->strip ? strip_of_b(plan, w->block, k, col + plan->strip) : strip_of_b(plan, later, later_k, 0);
        w->ahead[0] = ask_for(&b, plan->kernel, rows, strip->cols, strip->rows);
    }
    /* The two operands of a small Gram matrix are the same memory. */
    const bool same =
        operand_at(&w->block->a, 0, 0) == operand_at(&w->block->b, 0, 0) && w->block->b.cols <= plan->strip;
    if (later && !same && left < LAST_COLUMNS + plan->strip && (!col || left >= LAST_COLUMNS)) {
        const mat_operand a = source_of_slice(plan, later, later_k);
        w->ahead[1] = ask_for(&a, plan->kernel, rows, left, strip->rows);
    }
}

static mat_operand sums_of_strip(const block_work *w, int64_t col, int64_t cols) {
    const block_plan *plan = w->plan;
    const gemm_block *block = w->block;
    const int64_t rows = block->a.rows;
    if (plan->direct) return operand_block(&block->member.c, block->row, block->col + col, rows, cols);
    if (block->partial) {
        const mat_operand all = column_major(block->partial, plan->kernel->sum, plan->m, plan->n, plan->partial_pitch);
        return operand_block(&all, block->row, block->col + col, rows, cols);
    }
    const mat_operand kept = column_major(w->sums, plan->kernel->sum, rows, block->b.cols, sums_pitch(plan, rows));
    return operand_block(&kept, 0, block->a.cols > plan->slice ? col : 0, rows, cols);
}

typedef struct {
    int64_t first, end;
} row_range;

/* Those of a block's rows, from the start of a vector, that are wanted in `cols` columns. The first of these meets the
 * diagonal in row `diagonal`. */
static row_range wanted_rows(const micro_kernel *kernel, gemm_extent extent, int64_t rows, int64_t diagonal,
                             int64_t cols) {
    if (extent == GEMM_WHOLE) return (row_range){0, rows};
    if (extent == GEMM_UPPER) return (row_range){0, smaller(rows, diagonal + cols)};
    return (row_range){larger(diagonal, 0) & -(int64_t)kernel->lanes, rows};
}

static void multiply_strip(block_work *w, const mat_operand *a, const mat_operand *b, const mat_operand *sums,
                           int64_t col, bool first) {
    const block_plan *plan = w->plan;
    const micro_kernel *kernel = plan->kernel;
    const gemm_problem *p = &w->block->member;
    const int64_t a_size = dtype_size(a->dtype), b_size = dtype_size(b->dtype), sum_size = dtype_size(sums->dtype);
    int64_t asked = 0;
    for (int i = 0; i < LOOKAHEADS; i++) asked += w->ahead[i].runs ? w->ahead[i].lines : 0;
    micro_product m = {
        .depth = a->cols,
        .a_pitch = (kernel->form == MICRO_DOTS ? a->row_stride : a->col_stride) * a_size,
        .b_down = b->row_stride * b_size,
        .b_across = b->col_stride * b_size,
        .sums_pitch = sums->col_stride * sum_size,
        .alpha = plan->direct ? p->alpha : 1,
        .beta = !first         ? 1
                : plan->direct ? p->beta
                               : 0,
        .ahead = asked >= LEAST_ASKED ? w->ahead : NULL,
    };
    const int64_t height = kernel->form == MICRO_PANEL ? kernel->height : a->rows;
    const int64_t panel = plan->packs_a     ? panel_bytes(kernel, a->cols)
                          : plan->prepacked ? p->packed->panel_bytes
                                            : height * a_size;
    if (plan->prepacked) m.a_pitch = p->packed->step_bytes;
    /* A few columns stay in the first cache while they meet every panel. */
    for (int64_t j = 0; j < b->cols; j += m.cols) {
        const bool all_at_once = (a->rows <= height && p->extent == GEMM_WHOLE) || b->cols - j <= kernel->width + 2;
        m.cols = all_at_once ? b->cols - j : kernel->width;
        m.b = operand_at(b, 0, j);
        const row_range wanted =
            wanted_rows(kernel, p->extent, a->rows, w->block->col + col + j - w->block->row, m.cols);
        const char *start = w->panels;
        for (int64_t top = 0; top < wanted.end; top += height, start += panel) {
            const int64_t first_row = larger(top, wanted.first);
            m.rows = smaller(top + height, wanted.end) - first_row;
            m.a = start + (first_row - top) * sum_size;
            m.sums = operand_at(sums, first_row, j);
            if (plan->packs_a) m.a_pitch = panel_pitch(kernel, smaller(height, a->rows - top));
            if (m.rows > 0) kernel->multiply(&m);
        }
    }
}

static void finish_sums(const block_plan *plan, const gemm_problem *p, const mat_operand *sums, int64_t row,
                        int64_t col) {
    const mat_operand turned = operand_transposed(sums);
    if (plan->turned)
        gemm_finish(p, &turned, col, row);
    else
        gemm_finish(p, sums, row, col);
}

/* Where the kernel reads the slice of `a` from `k` on, which is packed first unless the room `has` it. */
static const char *slice_for_kernel(const block_plan *plan, const gemm_block *block, int64_t k, char *room, bool has) {
    const mat_operand a = plan->packs_a ? slice_of_a(plan, block, k) : source_of_slice(plan, block, k);
    if (!plan->packs_a) return operand_at(&a, 0, 0);
    if (plan->keeps_panels) room += plan->height * k * dtype_size(plan->kernel->element);
    if (has) return room;
    if (block->member.packed)
        decode_panels(room, plan->kernel, block->member.packed, block->row, k, a.rows, a.cols);
    else
        pack_panels(room, plan->kernel, &a);
    return room;
}

static void multiply_block(const block_plan *plan, const gemm_block *block, const gemm_block *next, char *room,
                           bool packed) {
    const micro_kernel *kernel = plan->kernel;
    const gemm_problem *p = &block->member;
    block_work w = {plan, block, next, room, room + plan->panel_room, room + plan->panel_room + plan->column_room};
    for (int64_t k = 0; k < block->a.cols; k += plan->slice) {
        const mat_operand a = slice_of_a(plan, block, k);
        w.panels = slice_for_kernel(plan, block, k, room, packed);
        for (int64_t col = 0; col < block->b.cols; col += plan->strip) {
            mat_operand b = strip_of_b(plan, block, k, col);
            if (!is_wanted(p->extent, block->row, block->col + col, a.rows, b.cols)) continue;
            if (plan->looks_ahead) aim_ahead(&w, k, col, &b);
            const bool ragged = b.rows & (kernel->depth_unit - 1) || (kernel->begin && b.cols % kernel->lanes);
            if (!plan->shares_b && (plan->packs_b || ragged)) b = pack_columns(w.columns, kernel, &b);
            const mat_operand sums = sums_of_strip(&w, col, b.cols);
            multiply_strip(&w, &a, &b, &sums, col, k == 0);
            if (k + a.cols == block->a.cols && !block->partial)
                finish_sums(plan, p, &sums, block->row, block->col + col);
        }
    }
}

static void delegate_block(const vendor_blas *vendor, const gemm_block *block) {
    const gemm_problem *p = &block->member;
    const mat_operand c = operand_block(&p->c, block->row, block->col, block->a.rows, block->b.cols);
    int entry = vendor->enter(1);
    vendor->gemm(&block->a, &block->b, &c, p->alpha, p->beta);
    vendor->leave(entry);
    gemm_finish(p, &c, block->row, block->col);
}

static void multiply_units(const gemm_job *job, int64_t part, char *room, int64_t *packed_band) {
    const block_plan *plan = &job->plan;
    const int64_t first = part * job->units_per_part, end = smaller(first + job->units_per_part, job->units);
    gemm_block blocks[2];
    find_block(&blocks[first % 2], job, first);
    if (plan->kernel->begin) plan->kernel->begin();
    for (int64_t unit = first; unit < end; unit++) {
        gemm_block *block = &blocks[unit % 2], *next = unit + 1 < end ? &blocks[(unit + 1) % 2] : NULL;
        if (next) find_block(next, job, unit + 1);
        if (plan->vendor) {
            delegate_block(plan->vendor, block);
        } else if (is_wanted(block->member.extent, block->row, block->col, block->a.rows, block->b.cols)) {
            multiply_block(plan, block, next, room, plan->keeps_panels && *packed_band == block->band);
            *packed_band = block->band;
        }
    }
    if (plan->kernel->end) plan->kernel->end();
}

static void units_in_scratch(void *payload, int64_t part, int32_t thread) {
    gemm_job *job = payload;
    multiply_units(job, part, job->rooms + (int64_t)thread * GEMM_ROOM_BYTES, &job->packed_bands[thread]);
}

static void units_on_stack(void *payload, int64_t part, int32_t thread) {
    (void)thread;
    _Alignas(CACHE_LINE) char room[GEMM_STACK_ROOM_BYTES];
    multiply_units(payload, part, room, &(int64_t){0});
}

static void share_strip(void *payload, int64_t part, int32_t thread) {
    (void)thread;
    const gemm_job *job = payload;
    const block_plan *plan = &job->plan;
    const int64_t col = part * plan->strip;
    const mat_operand b = right_operand(plan, job->problem), shared = shared_columns(job);
    const mat_operand strip =
        operand_block(&b, 0, job->first_col + col, plan->k, smaller(plan->strip, job->cols - col));
    pack_columns(operand_at(&shared, 0, col), plan->kernel, &strip);
}

static void multiply_slabs(gemm_job *job) {
    const block_plan *plan = &job->plan;
    const int32_t threads = plan->threads;
    memset(job->packed_bands, 0, sizeof *job->packed_bands * (size_t)threads);
    for (job->first_col = 0; job->first_col < plan->n; job->first_col += plan->slab) {
        job->cols = smaller(plan->slab, plan->n - job->first_col);
        job->across = divide_up(job->cols, plan->width);
        if (plan->shares_b) pool_run(threads, divide_up(job->cols, plan->strip), share_strip, job);
        job->units = gemm_member_count(job->problem) * plan->splits * plan->down * job->across;
        /* A thread that knows its next unit asks for it early. */
        job->units_per_part = threads == 1 ? job->units : larger(job->units / (plan->parts_each * threads), 1);
        pool_run(threads, divide_up(job->units, job->units_per_part), job->rooms ? units_in_scratch : units_on_stack,
                 job);
    }
}

static int64_t joined_bytes(const block_plan *plan) {
    return larger(round_up(JOINED_BYTES / plan->splits, CACHE_LINE), 1024);
}

/* Adds the second half of the partial results to the first until one is left, for one range of their elements. */
static void join_range(void *payload, int64_t part, int32_t thread) {
    (void)thread;
    const gemm_job *job = payload;
    const block_plan *plan = &job->plan;
    const int64_t size = dtype_size(plan->kernel->sum), whole = plan->partial_bytes, start = part * joined_bytes(plan);
    const int64_t bytes = smaller(joined_bytes(plan), whole - start);
    for (int64_t count = plan->splits, half; count > 1; count = half) {
        half = divide_up(count, 2);
        const int64_t at_once = bytes == whole ? count - half : 1;
        for (int64_t i = 0; i < count - half; i += at_once) {
            char *sums = job->shared + i * whole + start;
            kernels.maps[MAT_OP_ADD][plan->kernel->sum](sums, sums, sums + half * whole, NULL, at_once * bytes / size);
        }
    }
}

void gemm_in_blocks(const gemm_means *means, const gemm_problem *p) {
    _Alignas(CACHE_LINE) char shared[GEMM_STACK_SHARED_BYTES];
    gemm_job job; /* It is too large to clear for a small product. */
    job.problem = p;
    job.rooms = means->scratch ? means->scratch + GEMM_SHARED_BYTES : means->room;
    job.shared = means->scratch ? means->scratch : shared;
    const block_plan *plan = &job.plan;
    plan_product(&job.plan, means, p);
    if (plan->splits == 1) return multiply_slabs(&job);
    for (int64_t i = 0; i < gemm_member_count(p); i++) {
        const gemm_problem member = gemm_member(p, i);
        const mat_operand sums = column_major(job.shared, plan->kernel->sum, plan->m, plan->n, plan->partial_pitch);
        job.problem = &member;
        multiply_slabs(&job);
        pool_run(plan->threads, divide_up(plan->partial_bytes, joined_bytes(plan)), join_range, &job);
        finish_sums(plan, &member, &sums, 0, 0);
    }
}
