/* Chooses a kernel's skeleton, its way to reach each operand, and its grid. */
#include "gpu/kernel.h"

#include <stdlib.h>

enum {
    PACK_BYTES = 16,
    SECTOR_BYTES = 32,
    MOST_UNROLLED = 256, /* Instructions, beyond which unrolling costs more to compile than it gains. */
    MOST_RESIDENT = 3072,
    TILE_BYTES = 16384,
    SHORT_SIDE = 128, /* A tile spans all of a side up to this long. */
    MOST_TILES = 2,
    CACHED_ROW_BYTES = 2 << 20,
};

/* A launch, and the layout and geometry that are being fitted to it. */
typedef struct {
    const gpu_limits *limits;
    const gpu_kernel *kernel;
    const mat_operand *operands;
    int32_t count;
    int64_t rows, cols;
    gpu_batch batch;
    layout *layout;
    geometry *g;
} fitting;

static int64_t lowest_bit(int64_t x) { return x & -x; }

/* An address as well aligned as the operand's first element. */
static uintptr_t start_of(const fitting *r, int32_t i) {
    return (r->limits->pointers ? (uintptr_t)r->operands[i].memory : 0) + (uintptr_t)r->operands[i].offset;
}

/* Whether the operand starts at a multiple of `lanes` elements, in every member. */
static bool is_aligned(const fitting *r, int32_t i, int64_t lanes) {
    uintptr_t address = start_of(r, i);
    for (int64_t k = 0; k < r->batch.rank; k++)
        address |= (uintptr_t)(r->batch.axes[k].steps[i] * r->kernel->operands[i].size);
    return !(address & (uintptr_t)(lanes * r->kernel->operands[i].size - 1));
}

/* Whether the operand is full-sized with adjacent columns: the pack must suit all of those. */
static bool is_stream(const fitting *r, int32_t i) {
    const operand_info *info = &r->kernel->operands[i];
    const mat_operand *x = &r->operands[i];
    return info->use == USE_ELEMENTS && info->varies == MAT_VARIES_BOTH && (x->col_stride == 1 || r->cols == 1) &&
           (x->row_stride || r->rows == 1);
}

/* Sets the widest pack up to `most` elements that the streams allow. With `may_wrap`, a pack may span rows. */
static void choose_pack(const fitting *r, int64_t most, bool may_wrap) {
    if (r->kernel->program->instr_count > MOST_UNROLLED / 8) most = smaller(most, 4);
    int64_t aligned = smaller(most, PACK_BYTES / r->kernel->widest);
    int64_t strides = r->cols; /* All of them, or-ed: the lowest bit is the largest power of two that divides each. */
    bool dense = may_wrap, any = false;
    for (int32_t i = 0; i < r->count; i++) {
        if (!is_stream(r, i)) continue;
        while (!is_aligned(r, i, aligned)) aligned /= 2;
        strides |= r->operands[i].row_stride;
        dense &= r->rows == 1 || r->operands[i].row_stride == r->cols;
        any = true;
    }
    int64_t v = !any ? 1 : dense ? aligned : smaller(aligned, lowest_bit(strides));
    r->layout->v = (uint8_t)v;
    r->layout->wraps = r->rows > 1 && r->cols & (v - 1);
}

static void choose_access(const fitting *r) {
    layout *l = r->layout;
    for (int32_t i = 0; i < r->count; i++) {
        const mat_operand *x = &r->operands[i];
        const operand_info *info = &r->kernel->operands[i];
        if (info->use != USE_ELEMENTS || l->access[i] == ACCESS_TILED) continue;
        bool by_place = l->skeleton == SKELETON_FLAT || l->wraps;
        bool packs = x->col_stride == 1 && !l->wraps && l->v * info->size <= PACK_BYTES && is_aligned(r, i, l->v) &&
                     !(x->row_stride & (l->v - 1));
        if (by_place && is_stream(r, i) && (r->rows == 1 || x->row_stride == r->cols))
            l->access[i] = ACCESS_DENSE;
        else if (packs)
            l->access[i] = ACCESS_PACKED;
        else
            l->access[i] = x->col_stride == 1 ? ACCESS_ADJACENT : x->col_stride ? ACCESS_STRIDED : ACCESS_REPEATED;
    }
}

/* Packs for each thread, so that it has about `bytes` of the widest operand in flight. */
static uint8_t unrolling(const fitting *r, int64_t v, int64_t bytes) {
    int64_t affordable = MOST_UNROLLED / (v * r->kernel->unrolled_count);
    return (uint8_t)larger(smaller(smaller(bytes / (v * r->kernel->widest), affordable), v > 1 ? 8 : 16), 1);
}

/* How many of `most` blocks should share the work of each of `groups`, for each processor to have that many. */
static int64_t parts_for(const fitting *r, int64_t groups, int64_t most, int64_t per_processor) {
    enum { FEWEST_WORTH_A_FINISH = 8 };
    int64_t wanted = smaller(r->limits->processors * per_processor / groups, most);
    return wanted < 2 || most < FEWEST_WORTH_A_FINISH ? 1 : divide_up(most, divide_up(most, wanted));
}

static bool repeats_long_row(const fitting *r) {
    for (int32_t i = 0; i < r->count; i++)
        if (r->kernel->operands[i].use == USE_ELEMENTS && !r->operands[i].row_stride && r->operands[i].col_stride &&
            r->cols * r->kernel->operands[i].size > CACHED_ROW_BYTES)
            return true;
    return false;
}

static void choose_flat_pack(const fitting *r) {
    r->layout->skeleton = SKELETON_FLAT;
    r->g->tile_cols = r->cols;
    /* No pack spans members. */
    choose_pack(r, r->batch.rank ? smaller(PACK_BYTES, lowest_bit(r->rows * r->cols)) : PACK_BYTES, true);
}

/* Each lay_out function gives the number of blocks. */
static int64_t lay_out_flat_map(const fitting *r) {
    enum { FEWEST_BLOCKS_A_MEMBER = 4 };
    layout *l = r->layout;
    geometry *g = r->g;
    choose_flat_pack(r);
    l->u = unrolling(r, l->v, l->v * r->kernel->widest < PACK_BYTES ? 32 : 16);
    int64_t count = r->rows * r->cols, per_block = (int64_t)l->threads * l->u * l->v;
    l->spans = r->batch.rank && count < FEWEST_BLOCKS_A_MEMBER * per_block;
    if (l->spans) {
        g->per_member = count;
        return divide_up(r->batch.members * count, per_block);
    }
    /* A row that is too long for the cache is read only once if all the rows that repeat it advance together. */
    g->tile_rows = repeats_long_row(r) ? r->rows : 1;
    g->tiles_across = divide_up(divide_up(count, per_block), g->tile_rows);
    g->per_member = g->tile_rows * g->tiles_across;
    return r->batch.members * g->per_member;
}

static int64_t lay_out_flat_reduction(const fitting *r) {
    layout *l = r->layout;
    choose_flat_pack(r);
    l->u = unrolling(r, l->v, 64);
    int64_t shares = divide_up(r->rows * r->cols, (int64_t)l->u * l->v);
    /* Small members share a block. Skipping every other size of group makes fewer variants. */
    while (r->batch.rank && l->group > shares) l->group = (uint16_t)larger(l->group / 4, 1);
    int64_t blocks = divide_up(r->batch.members, l->threads / l->group);
    if (l->group == l->threads) r->g->parts = parts_for(r, blocks, divide_up(shares, l->group), 16);
    return blocks * r->g->parts;
}

/* Whether the operand is a load that runs down the columns. */
static bool is_transposed(const fitting *r, int32_t i) {
    const operand_info *info = &r->kernel->operands[i];
    const mat_operand *x = &r->operands[i];
    return info->use == USE_ELEMENTS && !info->written && x->row_stride == 1 && abs64(x->col_stride) > 1;
}

/* A small member would leave most of a tile empty, and the first-level cache holds it in any order. */
static bool wants_tiles(const fitting *r) {
    enum { FEWEST_TILED = 512 };
    bool any = false;
    for (int32_t i = 0; i < r->count; i++) any |= is_transposed(r, i);
    return any && (!r->batch.rank || r->rows * r->cols >= FEWEST_TILED);
}

/* Marks the transposed loads, and gives the widest pack in which they can be read down their columns. */
static int64_t choose_tiled(const fitting *r, bool *dense, int64_t *strides) {
    int64_t v = PACK_BYTES / r->kernel->widest;
    for (int32_t i = 0; i < r->count && r->layout->tiles < MOST_TILES; i++) {
        const mat_operand *x = &r->operands[i];
        if (!is_transposed(r, i)) continue;
        r->layout->access[i] = ACCESS_TILED;
        r->layout->tiles++;
        while (!is_aligned(r, i, v)) v /= 2;
        *dense &= x->col_stride == r->rows;
        *strides |= x->col_stride;
    }
    return v;
}

/* Rounds down to whole warps, or for a short side to whole packs of any type. */
static int64_t round_side(int64_t side) { return side & -(side >= 2 * WARP ? WARP : PACK_BYTES); }

/* The size of each tile. A member that would fill half of one or less gets a smaller tile and block, so that a
 * processor has more of them under way. */
static int64_t choose_tile_bytes(const fitting *r) {
    layout *l = r->layout;
    int64_t bytes = TILE_BYTES / l->tiles, least = larger(r->rows * r->cols, WARP * WARP) * r->kernel->widest;
    for (; r->batch.rank && bytes / 2 >= least && l->threads > 2 * WARP; bytes /= 2) l->group = l->threads /= 2;
    return bytes;
}

/* A tile is about square, unless the domain is `low` or `narrow`: then it spans the short side, and is long. */
static int64_t lay_out_tiled(const fitting *r) {
    layout *l = r->layout;
    geometry *g = r->g;
    bool dense = true;
    int64_t strides = r->rows, aligned = choose_tiled(r, &dense, &strides), size = r->kernel->widest;
    int64_t bytes = choose_tile_bytes(r), capacity = bytes / size, short_side = smaller(SHORT_SIDE, capacity / WARP);
    bool low = r->rows <= short_side && r->rows <= r->cols, narrow = !low && r->cols <= short_side;
    l->skeleton = SKELETON_TILED;
    l->tile_bytes = (uint16_t)(bytes + bytes / 8);
    choose_pack(r, PACK_BYTES, narrow);
    /* Rows that start anywhere write parts of sectors at a tile's edges, so their tiles are flat and wide. */
    bool ragged = size > 1 && l->v * size < PACK_BYTES;
    low &= !ragged || r->rows <= WARP;
    l->stage_v = (uint8_t)(dense && low ? aligned : smaller(aligned, lowest_bit(strides)));
    l->stage_wraps = r->rows & (l->stage_v - 1);
    l->u = unrolling(r, l->v, 64);
    l->stage_u = unrolling(r, l->stage_v, 64);

    g->tile_rows = low                   ? r->rows
                   : narrow              ? round_side(capacity / r->cols)
                   : size == 1           ? 128
                   : size == 8 || ragged ? 32
                                         : 64;
    /* The room that a column takes is that of IN_TILE, for the type with most spare elements. */
    int64_t spare = 4, column = g->tile_rows * size + (l->v > 1 && g->tile_rows >= WARP ? larger(spare, size) : 0) +
                                divide_up(larger(spare, size), l->v);
    int64_t room = smaller(capacity / g->tile_rows, l->tile_bytes / column);
    bool holds_member = r->batch.rank && low && r->cols <= room && l->v * size >= 4;
    g->tile_cols = narrow || holds_member ? r->cols : round_side(room);
    /* Packs of a byte or two spend their time on indices, which a side that is a known power of two makes cheap. */
    if (narrow && l->stage_v * size < 4) g->tile_rows = l->fixed_rows = (uint16_t)power_of_two_below(g->tile_rows);
    if (low && l->v * size < 4) g->tile_cols = l->fixed_cols = (uint16_t)power_of_two_below(g->tile_cols);
    if (!low && !narrow) {
        l->fixed_rows = (uint16_t)g->tile_rows;
        l->fixed_cols = (uint16_t)g->tile_cols;
    }

    g->tiles_across = divide_up(r->cols, g->tile_cols);
    g->tiles_down = divide_up(r->rows, g->tile_rows);
    g->per_member = g->tiles_across * g->tiles_down;
    return r->batch.members * g->per_member;
}

/* Whether each row of the operand starts where the last one ends, also from member to member. */
static bool is_seamless(const fitting *r, int32_t i) {
    bool seamless = r->operands[i].row_stride == r->cols;
    for (int64_t k = r->batch.rank - 1, size = r->rows * r->cols; k >= 0; size *= r->batch.axes[k--].length)
        seamless &= r->batch.axes[k].steps[i] == size;
    return seamless;
}

/* A few threads to a short row would each write part of a sector of memory, so its dense outputs go through tiles. */
static void tile_short_rows(const fitting *r) {
    layout *l = r->layout;
    int64_t bytes = (int64_t)l->threads * l->u * l->v * r->kernel->widest;
    if (!l->resident || l->group * l->v * r->kernel->widest >= SECTOR_BYTES || r->cols == l->v * l->group) return;
    for (int32_t i = 0; i < r->count && l->tiles < smaller(MOST_TILES, TILE_BYTES / bytes); i++) {
        const operand_info *info = &r->kernel->operands[i];
        if (!info->written || !is_stream(r, i) || !is_seamless(r, i) || start_of(r, i) % PACK_BYTES) continue;
        l->access[i] = ACCESS_TILED;
        l->tile_bytes = (uint16_t)bytes;
        l->tiles++;
    }
}

/* Whether loads run down the columns and none along the rows, so that the threads of adjacent rows share sectors. */
static bool reads_down(const fitting *r) {
    bool down = false, along = false;
    for (int32_t i = 0; i < r->count; i++) {
        down |= is_transposed(r, i);
        along |= is_stream(r, i);
    }
    return down && !along;
}

static int64_t lay_out_rows(const fitting *r) {
    layout *l = r->layout;
    const gpu_kernel *k = r->kernel;
    l->skeleton = SKELETON_ROWS;
    choose_pack(r, PACK_BYTES, false);
    /* A thread's share of a row, in packs: what suits it, and the most that its registers hold. */
    int64_t packs = r->cols / l->v, most = larger((k->widest == 8 ? 16 : 32) / larger(k->full_loads, 1) / l->v, 1);
    int64_t usual = smaller(larger(16 / l->v, 1), most), threads = smaller(THREADS / 2, r->limits->most_threads);
    int64_t group = power_of_two_above(divide_up(packs, usual));
    /* Threads that are a whole row apart share no sector, so a short row gets several if that leaves few idle. */
    int64_t least_bytes = power_of_two_above(packs) == packs ? SECTOR_BYTES : packs > 8 ? PACK_BYTES / 2 : 0;
    if (!reads_down(r)) group = larger(group, smaller(least_bytes / (l->v * k->widest), power_of_two_below(packs)));
    group = smaller(group, k->multipass ? r->limits->most_threads : threads);
    int64_t share = divide_up(packs, group);
    l->group = (uint16_t)group;
    l->threads = (uint16_t)larger(group, threads);
    l->resident = share <= (k->multipass ? most : usual) && k->program->instr_count * share * l->v <= MOST_RESIDENT;
    l->u = l->resident ? (uint8_t)(share <= 6 ? share : power_of_two_above(share)) : unrolling(r, l->v, 64);
    tile_short_rows(r);

    int64_t blocks = divide_up(r->batch.members * r->rows, l->threads / group);
    r->g->lines = r->g->per_member = r->rows;
    if (!l->resident && !k->multipass) r->g->parts = parts_for(r, blocks, divide_up(share, l->u), 16);
    return blocks * r->g->parts;
}

/* Gives a member fewer threads down its columns, and a block several members, as far as there are members to spare:
 * joining the threads' results costs as much as a trip. */
static void share_block(const fitting *r) {
    enum { MOST_TRIPS = 4, THREADS_A_PROCESSOR = 2048, SHORTEST_RUN = 2 * SECTOR_BYTES };
    const layout *l = r->layout;
    geometry *g = r->g;
    int64_t shares = divide_up(r->rows, l->u), all = r->batch.members * (r->cols / l->v) * shares;
    int64_t trips = smaller(divide_up(all, (int64_t)r->limits->processors * THREADS_A_PROCESSOR), MOST_TRIPS);
    int64_t least = smaller(divide_up(SHORTEST_RUN, g->tile_cols * l->v * r->kernel->widest), shares);
    g->tile_members = larger(g->tile_rows / larger(divide_up(shares, trips), least), 1);
    g->tile_rows /= g->tile_members;
}

static int64_t lay_out_columns(const fitting *r) {
    layout *l = r->layout;
    geometry *g = r->g;
    l->skeleton = SKELETON_COLUMNS;
    /* A pack's lanes each hold running results, but share what is computed once for a row. */
    const int64_t running_bytes = r->kernel->per_row_count >= 4 ? 128 : 32;
    choose_pack(r, larger(running_bytes / power_of_two_above(r->kernel->partial_bytes), 1), false);
    l->u = unrolling(r, l->v, 64);
    if (r->batch.rank && r->rows <= 8) l->u = (uint8_t)smaller(l->u, 4); /* The rest would load the last row again. */
    int64_t packs = r->cols / l->v;
    /* Few rows leave the threads of a block nothing to share, so they spread out instead. */
    int64_t down = smaller(power_of_two_above(divide_up(r->rows, l->u)), l->threads / WARP);
    g->tile_cols = packs <= smaller(2 * WARP, l->threads) ? packs : smaller(packs, l->threads / down);
    g->tile_rows = l->threads / g->tile_cols;
    g->tiles_across = divide_up(packs, g->tile_cols);
    g->lines = r->cols;
    if (r->batch.rank) share_block(r);
    int64_t blocks = divide_up(r->batch.members, g->tile_members) * g->tiles_across;
    /* All the blocks should run at once, and the registers for many packs leave room for fewer. */
    int64_t per_processor = g->tiles_across > 1 ? 4 : l->u > 8 ? 6 : 8;
    g->parts = parts_for(r, blocks, divide_up(r->rows, g->tile_rows * l->u), per_processor);
    g->per_member = g->tiles_across * g->parts;
    return blocks * g->parts;
}

void choose_layout(layout *out, gpu_call *call, const gpu_limits *limits, const gpu_kernel *k, const mat_launch *launch,
                   const gpu_batch *batch) {
    geometry *g = &call->values.g;
    *g = (geometry){launch->rows,      launch->cols,    .tile_rows = 1, .tile_cols = 1,
                    .tile_members = 1, .per_member = 1, .parts = 1,     .lines = 1};
    const fitting r = {limits, k, launch->operands, k->program->operand_count, launch->rows, launch->cols, *batch,
                       out,    g};
    out->threads = out->group = usual_threads(limits);
    out->batch = batch_class(batch);
    switch (k->program->reduces) {
    case MAT_VARIES_COLS: call->blocks = lay_out_rows(&r); break;
    case MAT_VARIES_ROWS: call->blocks = lay_out_columns(&r); break;
    case MAT_VARIES_BOTH: call->blocks = lay_out_flat_reduction(&r); break;
    default: call->blocks = wants_tiles(&r) ? lay_out_tiled(&r) : lay_out_flat_map(&r);
    }
    call->threads = out->threads;
    choose_access(&r);
    out->wide = needs_wide_indices(batch, r.rows, r.cols, r.operands, r.count);
    g->by_tile_rows = divisor_of(g->tile_rows);
    g->by_tile_cols = divisor_of(g->tile_cols);
    if (batch->rank) g->by_per_member = divisor_of(g->per_member);
    g->finish_lines = smaller(power_of_two_above(batch->members * g->lines), g->parts > 256 ? 1 : WARP);
}
