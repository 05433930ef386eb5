/* How a product in blocks is done. */
#ifndef MAT_CPU_PRODUCT_PLAN_H
#define MAT_CPU_PRODUCT_PLAN_H

#include "cpu/product/gemm.h"

typedef struct {
    const micro_kernel *kernel;
    const vendor_blas *vendor; /* If set, it computes each block. */
    bool turned;               /* The kernel computes the transpose, `b.T @ a.T`. What follows is said of that. */
    int64_t m, n, k;
    bool packs_a, packs_b;
    bool prepacked;    /* `a` is panels already, each of the whole depth. */
    bool shares_b;     /* It is packed beforehand, by all threads for all blocks. */
    bool keeps_panels; /* A room holds all the slices of a block, which serve the next block of those rows too. */
    bool looks_ahead;
    bool direct; /* The sums are made in `c`. */

    /* A small result of a long depth is summed in `splits` ranges of the depth, which are then added as a tree. */
    int64_t splits, split_depth;
    int64_t partial_pitch, partial_bytes;

    int64_t slice, strip;                /* A depth and a width. */
    int64_t most_height, most_width;     /* Of a block, for its room. */
    int64_t panel_room, column_room;     /* Bytes at the start of a room, before the sums. */
    int64_t height, width, down, across; /* The blocks. */
    int64_t slab; /* The columns that the blocks cover at a time: all, or those of `b` that can be shared. */
    int32_t threads;
    int64_t parts_each; /* Runs of blocks, for each thread. */
} block_plan;

/* The elements from column to column of a block's sums. A spare line keeps tall ones in different sets of the cache. */
static inline int64_t sums_pitch(const block_plan *plan, int64_t rows) {
    return round_up(rows, plan->kernel->lanes) + (rows > 64 ? CACHE_LINE / dtype_size(plan->kernel->sum) : 0);
}

void plan_product(block_plan *plan, const gemm_means *means, const gemm_problem *p);

static inline mat_operand left_operand(const block_plan *plan, const gemm_problem *p) {
    return plan->turned ? operand_transposed(&p->b) : p->a;
}

static inline mat_operand right_operand(const block_plan *plan, const gemm_problem *p) {
    return plan->turned ? operand_transposed(&p->a) : p->b;
}

#endif
