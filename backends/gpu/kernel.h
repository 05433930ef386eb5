/* A program, and the variants of it that have been compiled for different layouts of its operands. */
#ifndef MAT_GPU_KERNEL_H
#define MAT_GPU_KERNEL_H

#include "gpu/batch.h"
#include "gpu/module.h"

typedef enum { SKELETON_FLAT, SKELETON_TILED, SKELETON_ROWS, SKELETON_COLUMNS } skeleton;

typedef enum {
    ACCESS_STRIDED,  /* An element at a time. */
    ACCESS_ADJACENT, /* The same, with a column stride of 1. */
    ACCESS_REPEATED, /* The same, with a column stride of 0. */
    ACCESS_PACKED,   /* A pack at a time, within a row. */
    ACCESS_DENSE,    /* A pack at a time, by its place in the domain. */
    ACCESS_TILED
} access_kind;

/* Everything about a launch that its source depends on. The kernel files explain the names. */
typedef struct {
    uint16_t threads, group, tile_bytes, fixed_rows, fixed_cols;
    uint8_t skeleton, v, u, stage_v, stage_u, tiles, batch;
    bool wide, wraps, stage_wraps, spans, resident;
    uint8_t access[MOST_OPERANDS];
} layout;

typedef struct variant {
    struct variant *next;
    gpu_module module;
    layout layout;
} variant;

typedef enum {
    USE_ELEMENTS, /* Loaded or stored as part of `element`; see access.cl. */
    USE_LINES,    /* The same, of `line`. */
    USE_TABLE,    /* Gathered from. */
    USE_SCALAR
} operand_use;

typedef struct {
    uint8_t use, varies, size;
    bool written;
    int16_t word, pointer; /* Where it stands among a kernel's parameters. */
} operand_info;

typedef struct {
    const mat_program *program;
    variant *variants;
    int32_t stage_count, word_count, pointer_count, partial_bytes;
    int32_t unrolled_count;     /* The instructions that unrolling repeats: not those on a reduction's results. */
    int32_t per_row_count;      /* Those that vary only from row to row, loads aside. */
    int32_t widest, full_loads; /* Of the operands that vary along both axes. */
    bool multipass;             /* Values go on at full size after a reduction. */
    bool checks;                /* It may meet a bad index. */
    operand_info operands[MOST_OPERANDS];
    uint8_t stages[]; /* For each instruction, how many reductions in a row are done before it. */
} gpu_kernel;

/* Whether a value belongs to `line` and not to `element`. */
static inline bool is_line_value(const mat_program *program, const mat_instr *instr) {
    return !(instr->varies & (program->reduces ? program->reduces : MAT_VARIES_BOTH));
}

/* Chooses the layout, and sets the geometry and the number of blocks in `call`. */
void choose_layout(layout *out, gpu_call *call, const gpu_limits *limits, const gpu_kernel *k, const mat_launch *launch,
                   const gpu_batch *batch);

/* The text that precedes any kernel's own. */
void write_prelude(text *t, const gpu_queue *q, const layout *l, int32_t operand_count, int32_t pointer_count,
                   int32_t word_count);

void write_program(text *t, const gpu_queue *q, const gpu_kernel *k, const layout *l);

/* OpenCL C has a `bool` of its own, of no set size. */
static inline const char *kernel_type(mat_dtype dtype) { return dtype == MAT_BOOL ? "b8" : dtypes[dtype].name; }

/* The embedded files. */
extern const char text_of_cuda[], text_of_opencl[], text_of_numerics[], text_of_geometry[], text_of_access[],
    text_of_reduce[], text_of_sweep[], text_of_flat[], text_of_tiled[], text_of_rows[], text_of_columns[],
    text_of_stock[], text_of_product[], text_of_addresses[], text_of_scan[], text_of_scatter[], text_of_correlate[];

#endif
