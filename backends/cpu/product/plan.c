#include "cpu/product/plan.h"

#include <limits.h>
#include <math.h>

enum {
    FIRST_CACHE_BYTES = 24 << 10,    /* What a kernel may count on keeping there. */
    CLOSE_BYTES = 512,               /* Runs no farther apart than this are read as fast as a packed copy. */
    MOVE_COST = 32,                  /* Packing an element takes as long as this many multiplications. */
    FETCH_COST = 32,                 /* And waiting for a packed weight. */
    BLOCK_COST = 4 * GEMM_PART_COST, /* No smaller block is cut just to keep threads level. */
    MOST_ROUNDS = 8,                 /* Blocks for each thread. */
    TALLEST_BLOCK = 1024,
    LOW_BLOCK = 64,
    FEW_COLUMNS = 256,
};

/* `b` is packed once for all blocks only from these bytes on, and in slabs of these columns and bytes. */
enum { LEAST_SHARED_BYTES = (1 << 20) + 1, LEAST_SLAB = 256, MOST_SLAB_BYTES = GEMM_SHARED_BYTES / 2 };

/* Splitting the depth aims at work for this many threads, or at partial sums of this size if those are more. */
enum { WANTED_PIECES = 64, PARTIALS_BYTES = 256 << 10 };

/* How a thread's room is divided. */
typedef struct {
    int64_t panels, columns, sums, shared;
} room_sizes;

static room_sizes rooms_of(const gemm_means *means) {
    if (!means->scratch && !means->room)
        return (room_sizes){16 << 10, 6 << 10, GEMM_STACK_ROOM_BYTES - (22 << 10), GEMM_STACK_SHARED_BYTES};
    /* Half of the second cache is left to what passes through it. */
    return (room_sizes){smaller(machine.second_cache_bytes / 2, 1 << 20), 1 << 20, GEMM_ROOM_BYTES - (2 << 20),
                        means->scratch ? GEMM_SHARED_BYTES : GEMM_STACK_SHARED_BYTES};
}

static int64_t multiple_below(int64_t limit, int64_t unit) { return larger(limit / unit, 1) * unit; }

/* Roughly, beside a kernel for f32. */
static int64_t speed_of(const micro_kernel *kernel) { return kernel->begin ? 8 : kernel->group; }

static bool has_adjacent_rows(const mat_operand *x) { return x->row_stride == 1 || x->rows == 1; }

static bool is_close(const mat_operand *x, int64_t stride) {
    return abs64(stride) * dtype_size(x->dtype) <= CLOSE_BYTES;
}

/* The kernel that streams `a` past `n` columns, if that is the best way. */
static const micro_kernel *choose_stream(const micro_kernel *panels, const mat_operand *a, int64_t n) {
    /* A dot product ends by adding its lanes, and a sweep starts by gathering its factors. */
    if (a->col_stride == 1 && n <= panels->dots_up_to && (n == 1 || a->cols >= 16 * n))
        return &micro_kernels.dots[a->dtype];
    if (has_adjacent_rows(a) && n <= panels->sweeps_up_to && (n == 1 || (a->rows >= 16 * n && a->cols > 16)))
        return &micro_kernels.sweeps[a->dtype];
    return NULL;
}

/* For each step of the depth. `b` is read as it lies if its columns are adjacent elements, and the sums of a turned
 * product must be turned back. */
static double cost_of_panels(const micro_kernel *kernel, const mat_operand *a, const mat_operand *b, bool turned) {
    /* Every thread needs the panels of a turned product, and a matrix unit outruns the packing of many. */
    if (turned && kernel->begin && a->rows > 2 * kernel->height) return INFINITY;
    const double m = (double)a->rows, n = (double)b->cols;
    const double moves = m + (has_adjacent_rows(b) ? 0 : n) + (turned ? 2 * m * n / (double)a->cols : 0);
    return (double)round_up(a->rows, kernel->lanes) * n / (double)speed_of(kernel) + MOVE_COST * moves;
}

static void choose_kernel(block_plan *plan, const gemm_means *means, const gemm_problem *p) {
    const micro_kernel *panels = means->matrix_unit ? &micro_kernels.matrix_units[p->a.dtype] : gemm_panels(p);
    const mat_operand left = operand_transposed(&p->b), right = operand_transposed(&p->a);
    plan->kernel = panels;
    if (p->extent != GEMM_WHOLE || p->packed) return;
    const micro_kernel *stream =
        p->c.rows < p->c.cols ? choose_stream(panels, &left, p->c.rows) : choose_stream(panels, &p->a, p->c.cols);
    if (stream) plan->kernel = stream;
    plan->turned = stream ? p->c.rows < p->c.cols
                          : cost_of_panels(panels, &left, &right, true) < cost_of_panels(panels, &p->a, &p->b, false);
}

static bool reads_as_panel(const micro_kernel *kernel, const mat_operand *a) {
    return kernel->group == 1 && a->dtype == kernel->element && a->row_stride == 1 && a->rows % kernel->lanes == 0 &&
           is_close(a, a->col_stride);
}

static void choose_packing(block_plan *plan, const gemm_problem *p, const mat_operand *a, const mat_operand *b) {
    const micro_kernel *kernel = plan->kernel;
    plan->prepacked = p->packed && lie_as_panels(p->packed, kernel);
    plan->packs_a = kernel->form == MICRO_PANEL && !plan->prepacked && !reads_as_panel(kernel, a);
    const bool any_strides = kernel->form == MICRO_SWEEP ||
                             (kernel->form == MICRO_PANEL && kernel->group == 1 && is_close(b, b->row_stride));
    plan->packs_b = !same_bits(b->dtype, kernel->element) || !(b->row_stride == 1 || any_strides);
    /* Tiles that straddle lines are too slow to load again and again. */
    if (kernel->begin && plan->m > 2 * kernel->height)
        plan->packs_b |=
            ((uintptr_t)operand_at(b, 0, 0) | (uintptr_t)(b->col_stride * dtype_size(b->dtype))) % CACHE_LINE != 0;
}

/* This goes by the shape alone, so that the order of a sum does. */
static void choose_splits(block_plan *plan, int64_t members, int64_t shared_bytes) {
    const micro_kernel *kernel = plan->kernel;
    int64_t pieces = divide_up(plan->m, 128) * divide_up(plan->n, 128), least_depth = 1024;
    if (kernel->form == MICRO_DOTS) pieces = divide_up(plan->m, 16), least_depth = 2048;
    if (kernel->form == MICRO_SWEEP)
        pieces = divide_up(plan->m, larger(512, 4096 / plan->n)), least_depth = 64 * larger(plan->n, 4);
    plan->splits = 1;
    plan->split_depth = plan->k;
    if (pieces > WANTED_PIECES / 8 / members || plan->k < 2 * least_depth) return;
    plan->partial_pitch = round_up(plan->m, kernel->lanes);
    plan->partial_bytes =
        plan->partial_pitch * round_up(plan->n, kernel->begin ? kernel->lanes : 1) * dtype_size(kernel->sum);
    /* A very small result takes more, for the sake of its accuracy. */
    const int64_t wanted = larger(WANTED_PIECES / pieces, PARTIALS_BYTES / plan->partial_bytes);
    const int64_t splits = smaller(smaller(wanted, plan->k / least_depth), shared_bytes / plan->partial_bytes);
    if (splits < 2) return;
    plan->split_depth = round_up(divide_up(plan->k, splits), CACHE_LINE);
    plan->splits = divide_up(plan->k, plan->split_depth);
}

static int64_t best_slice(const block_plan *plan, const mat_operand *a) {
    const micro_kernel *kernel = plan->kernel;
    const int64_t size = dtype_size(kernel->element);
    switch (kernel->form) {
    case MICRO_DOTS:
        /* A lone dot product adds few terms in each lane, to be as accurate as a sum. */
        if (plan->m == 1) return 64 * (int64_t)micro_kernels.panels[kernel->sum].lanes;
        return smaller(4096, larger(512, FIRST_CACHE_BYTES / (plan->n * size)));
    case MICRO_SWEEP: return 1024;
    default: break;
    }
    if (plan->packs_a || plan->prepacked) return kernel->best_depth;
    return smaller(kernel->best_depth, larger(128, FIRST_CACHE_BYTES / larger(abs64(a->col_stride) * size, 1)));
}

/* Packed weights that meet few columns keep the kernel waiting, unless each panel arrives while the one before works.
 */
static bool goes_by_panels(const gemm_problem *p) { return p->packed && p->b.cols <= FEW_COLUMNS; }

static void choose_sizes(block_plan *plan, const gemm_problem *p, const mat_operand *a, const mat_operand *b,
                         room_sizes room) {
    const micro_kernel *kernel = plan->kernel;
    const int64_t size = dtype_size(kernel->element), sum_size = dtype_size(kernel->sum), line = CACHE_LINE / size;
    const bool streams = kernel->form != MICRO_PANEL;
    const int64_t columns = streams ? plan->n : kernel->width;

    /* Slices are equal, and rather half as long again than short. */
    int64_t longest = smaller(best_slice(plan, a) * 3 / 2, room.columns / (columns * size) - line);
    if (plan->packs_a) longest = smaller(longest, room.panels / (kernel->height * size));
    longest = multiple_below(longest, line);
    const int64_t slices =
        divide_up(plan->split_depth, plan->split_depth <= longest ? longest : smaller(longest, best_slice(plan, a)));
    plan->slice = round_up(divide_up(plan->split_depth, slices), line);

    /* Turning a strip, on its way in or out, needs whole lines of it. */
    const int64_t column_bytes = column_pitch(kernel, plan->slice) * size;
    int64_t strip = plan->turned || !has_adjacent_rows(b) ? round_up(48, kernel->width)
                                                          : larger(FIRST_CACHE_BYTES / column_bytes, 12);
    strip = smaller(strip, smaller(room.columns / column_bytes, room.sums / (kernel->height * sum_size)));
    plan->strip = streams ? plan->n : multiple_below(strip, kernel->width);
    plan->column_room = plan->strip * column_bytes;

    int64_t height =
        kernel->form == MICRO_SWEEP ? larger(FIRST_CACHE_BYTES / (plan->n * sum_size), 512) : TALLEST_BLOCK;
    if (!streams) height = smaller(height, room.panels / (plan->slice * size));
    if (goes_by_panels(p)) height = smaller(height, LOW_BLOCK);
    const bool in_room = !plan->direct && plan->splits == 1;
    if (in_room) height = smaller(height, (room.sums / plan->strip - CACHE_LINE) / sum_size);
    plan->most_height = smaller(multiple_below(height, kernel->height), round_up(plan->m, kernel->height));
    plan->panel_room = plan->packs_a ? smaller(plan->most_height * slices * plan->slice * size, room.panels) : 0;
    plan->most_width = round_up(plan->n, kernel->width);
    /* Sums that wait for further slices are all kept. */
    if (in_room && slices > 1 && !streams)
        plan->most_width = multiple_below(room.sums / (sums_pitch(plan, plan->most_height) * sum_size), plan->strip);
}

static bool suits_vendor(const block_plan *plan, const gemm_problem *p) {
    const int64_t sizes = plan->m | plan->n | plan->k | p->a.row_stride | p->a.col_stride | p->b.row_stride |
                          p->b.col_stride | p->c.col_stride;
    return plan->kernel->form == MICRO_PANEL && plan->splits == 1 && p->extent == GEMM_WHOLE && sizes >= 0 &&
           sizes <= INT_MAX && smaller(plan->m, plan->n) > MOST_STREAMED_COLUMNS;
}

/* Sets the grid, with at most that many blocks, and gives the time that it takes. */
static double try_grid(block_plan *plan, int64_t down, int64_t across, int64_t copies) {
    plan->height = round_up(divide_up(plan->m, down), plan->kernel->height);
    plan->width = round_up(divide_up(plan->slab, across), plan->kernel->width);
    plan->down = divide_up(plan->m, plan->height);
    plan->across = divide_up(plan->slab, plan->width);
    const int64_t size = dtype_size(plan->kernel->element), packing = MOVE_COST * speed_of(plan->kernel);
    plan->keeps_panels =
        plan->panel_room && plan->height * round_up(plan->split_depth, plan->slice) * size <= plan->panel_room;
    /* A block reads its columns of `b`, and its rows of `a` in runs that should be long. A thread's blocks are
     * neighbours, which mostly have the same rows. Threads differ in speed, so the last to end keeps the others waiting
     * for a block or two. */
    const int64_t rounds = divide_up(plan->down * plan->across * copies, plan->threads);
    const int64_t reading = plan->kernel->form == MICRO_SWEEP ? 256 : packing / 2, starting = packing / 4;
    const int64_t packings = plan->prepacked ? 0 : plan->keeps_panels ? divide_up(rounds, plan->across) : rounds;
    return ((double)rounds + 1.5) * (double)(plan->height + reading) * (double)(plan->width + starting) +
           (double)(packings * plan->height * packing);
}

/* For threads that share `copies` such grids. */
static void choose_blocks(block_plan *plan, int64_t copies, bool triangle) {
    const int64_t least_down = divide_up(plan->m, plan->most_height),
                  least_across = divide_up(plan->slab, plan->most_width);
    int64_t best_down = least_down, best_across = least_across;
    if (plan->threads > 1 && copies < 4 * (int64_t)plan->threads) {
        const int64_t most_down = divide_up(plan->m, plan->kernel->height),
                      most_across = divide_up(plan->slab, plan->kernel->width);
        /* Many blocks make up for a thread that is slow or late, and for the unequal shares of a triangle. */
        const int64_t each = divide_up(plan->threads, copies),
                      fewest = triangle && most_down > 1 ? MOST_ROUNDS * each : each;
        const double worthwhile =
            gemm_cost(plan->m, plan->slab, plan->split_depth) / (double)(BLOCK_COST * speed_of(plan->kernel));
        double best = INFINITY;
        for (int64_t blocks = fewest;
             blocks == fewest || (blocks <= MOST_ROUNDS * each && (double)blocks <= worthwhile); blocks *= 2) {
            const int64_t first = larger(least_down, smaller(blocks / most_across, most_down));
            for (int64_t down = first; down <= smaller(most_down, larger(blocks, least_down + each)); down++) {
                const int64_t across = larger(least_across, blocks / down);
                const double time = try_grid(plan, down, across, copies);
                if (time < best) best = time, best_down = down, best_across = across;
            }
        }
    }
    try_grid(plan, best_down, best_across, copies);
}

/* A block packs a strip of `b` cheaply if it need not turn it. Otherwise several blocks had better share the work. */
static void share_columns(block_plan *plan, const mat_operand *b) {
    if (!plan->packs_b || b->row_stride == 1 ||
        plan->m <= (plan->threads > 1 ? 4 * plan->kernel->height : plan->most_height))
        return;
    const int64_t column_bytes = column_pitch(plan->kernel, plan->k) * dtype_size(plan->kernel->element);
    const int64_t most = MOST_SLAB_BYTES / column_bytes / plan->strip * plan->strip;
    if (most < smaller(plan->n, LEAST_SLAB) || plan->n * column_bytes < LEAST_SHARED_BYTES) return;
    plan->shares_b = true;
    plan->slab = smaller(plan->n, round_up(divide_up(plan->n, divide_up(plan->n, most)), plan->strip));
}

static bool adds_old_result(const gemm_problem *p) {
    return p->addend && operand_at(p->addend, 0, 0) == operand_at(&p->c, 0, 0);
}

void plan_product(block_plan *plan, const gemm_means *means, const gemm_problem *p) {
    *plan = (block_plan){.k = p->a.cols};
    choose_kernel(plan, means, p);
    const mat_operand a = left_operand(plan, p), b = right_operand(plan, p);
    const room_sizes room = rooms_of(means);
    const int64_t members = gemm_member_count(p);
    plan->m = a.rows;
    plan->n = b.cols;
    choose_splits(plan, members, p->packed ? 0 : room.shared);
    if (means->vendor && suits_vendor(plan, p) && !adds_old_result(p)) {
        plan->vendor = means->vendor;
        plan->turned = false;
        plan->m = plan->most_height = p->c.rows;
        plan->n = plan->most_width = p->c.cols;
    } else {
        plan->direct = plan->kernel->form == MICRO_PANEL && !plan->kernel->begin && !plan->turned &&
                       plan->splits == 1 && p->c.dtype == plan->kernel->sum && p->extent == GEMM_WHOLE &&
                       !adds_old_result(p);
        choose_packing(plan, p, &a, &b);
        choose_sizes(plan, p, &a, &b, room);
    }

    /* Members whose depth is split take turns. */
    const int64_t copies = plan->splits > 1 ? plan->splits : members;
    const int64_t columns = p->packed ? larger(plan->n, FETCH_COST) : plan->n;
    plan->threads = gemm_threads(means, gemm_cost(plan->m, columns, plan->split_depth) * (double)copies);
    plan->parts_each = goes_by_panels(p) ? 2 : MOST_ROUNDS;
    plan->slab = plan->n;
    const double elements = (double)(plan->m + plan->n) * (double)plan->k * (double)members;
    /* A model's other weights have driven these from the cache, however few they are. */
    plan->looks_ahead = p->packed || (!plan->kernel->begin && plan->kernel->form == MICRO_PANEL &&
                                      elements * (double)dtype_size(a.dtype) > (double)machine.second_cache_bytes);
    if (means->scratch && plan->kernel->form == MICRO_PANEL && copies == 1) share_columns(plan, &b);
    choose_blocks(plan, copies, p->extent != GEMM_WHOLE);
}
