/**
 * The work that a backend is given: programs, routines and works. This is part of the plugin ABI; see `backend.h`.
 *
 * Numbers are append-only, and a backend answers `MAT_ERR_UNSUPPORTED` to any that it does not know. `mat_operand`,
 * `mat_instr` and `mat_batch_axis` stand in arrays, so they never change; every other struct starts with its size and
 * may grow.
 */
#ifndef MAT_WORK_H
#define MAT_WORK_H

#include <mat/nn.h>

MAT_BEGIN_DECLS

/** A strided matrix in a buffer, or a scalar. */
typedef struct mat_operand {
    void *memory;   /**< The handle from `alloc`; NULL for a scalar. */
    int64_t offset; /**< Of element (0, 0), in bytes. */
    int64_t rows, cols;
    int64_t row_stride, col_stride; /**< In elements. */
    uint64_t scalar;                /**< A scalar's element, in the first bytes. */
    mat_dtype dtype;
    uint32_t reserved;
} mat_operand;

/** The axes of a program's domain along which a value changes. */
enum { MAT_VARIES_ROWS = 1, MAT_VARIES_COLS = 2, MAT_VARIES_BOTH = 3 };

/**
 * Opcodes. `a`, `b` and `c` are an instruction's arguments, and are of its own type unless a comment says otherwise.
 * Only loads, stores, casts, broadcasts, gathers and `WHERE` meet `f16` or `bf16`: arithmetic on them is in `f32`.
 * The element-wise ones mean what the functions of `elementwise.h` mean.
 */
enum {
    MAT_OP_LOAD = 1,      /**< The element of operand `bits`. */
    MAT_OP_SCALAR = 2,    /**< The scalar that is operand `bits`. */
    MAT_OP_CONSTANT = 3,  /**< The element in the first bytes of `bits`. */
    MAT_OP_STORE = 4,     /**< Writes `a` to operand `bits`. */
    MAT_OP_BROADCAST = 5, /**< `a`, repeated along more axes. */
    MAT_OP_CAST = 6,      /**< `a`, of any type. Halves are cast to and from `f32`, and from `f64`. */
    MAT_OP_ROW = 7,       /**< The row index, an `i64`. */
    MAT_OP_COL = 8,       /**< The column index, an `i64`. */
    MAT_OP_GATHER = 9,    /**< Element (`a`, `b`) of operand `bits`, or zero outside it. The indices are `i64`. */
    MAT_OP_CHECK = 10,    /**< `a` if it is in [0, `b`); else -1, and the next `synchronize` reports a bad index. */
    MAT_OP_WHERE = 11,    /**< `a ? b : c`, for a `bool` `a`. */
    MAT_OP_ADD = 12,
    MAT_OP_SUBTRACT = 13,
    MAT_OP_MULTIPLY = 14,
    MAT_OP_DIVIDE = 15,
    MAT_OP_FLOOR_DIVIDE = 16,
    MAT_OP_REMAINDER = 17,
    MAT_OP_POWER = 18,
    MAT_OP_MINIMUM = 19,
    MAT_OP_MAXIMUM = 20,
    MAT_OP_NEGATIVE = 21,
    MAT_OP_ABS = 22,
    MAT_OP_SIGN = 23,
    MAT_OP_FLOOR = 24,
    MAT_OP_CEIL = 25,
    MAT_OP_ROUND = 26,
    MAT_OP_SQRT = 27,
    MAT_OP_EXP = 28,
    MAT_OP_EXPM1 = 29,
    MAT_OP_LOG = 30,
    MAT_OP_LOG1P = 31,
    MAT_OP_LOG2 = 32,
    MAT_OP_SIN = 33,
    MAT_OP_COS = 34,
    MAT_OP_TAN = 35,
    MAT_OP_ARCSIN = 36,
    MAT_OP_ARCCOS = 37,
    MAT_OP_ARCTAN = 38,
    MAT_OP_ARCTAN2 = 39,
    MAT_OP_SINH = 40,
    MAT_OP_COSH = 41,
    MAT_OP_TANH = 42,
    MAT_OP_ERF = 43,
    MAT_OP_EQUAL = 44, /**< This and the next three give `bool` from two arguments of one type. */
    MAT_OP_NOT_EQUAL = 45,
    MAT_OP_LESS = 46,
    MAT_OP_LESS_EQUAL = 47,
    MAT_OP_AND = 48,
    MAT_OP_OR = 49,
    MAT_OP_XOR = 50,
    MAT_OP_INVERT = 51,
    MAT_OP_LEFT_SHIFT = 52,
    MAT_OP_RIGHT_SHIFT = 53,
    MAT_OP_MULTIPLY_HIGH = 54, /**< The upper half of a product of two `u64`. */
    MAT_OP_PHILOX = 55,        /**< The first two words of Philox4x32-10 for key `a` and counter (`b`, `c`). */
    MAT_OP_PERMUTE = 56,       /**< Where key `c` puts `a` of [0, `b`): `permute` in common/numerics.h. */
    MAT_OP_SUM = 57,           /**< This and the next five reduce `a` along the program's `reduces`. */
    MAT_OP_PROD = 58,
    MAT_OP_MIN = 59,
    MAT_OP_MAX = 60,
    MAT_OP_ARGMIN = 61, /**< This and the next give an `i64`: `row * cols + col` if both axes are reduced. */
    MAT_OP_ARGMAX = 62,
    /* Since 1.1: */
    MAT_OP_TRUNC = 63,
    MAT_OP_FMOD = 64,
    MAT_OP_FMIN = 65,
    MAT_OP_FMAX = 66,
    MAT_OP_GCD = 67,
    MAT_OP_LCM = 68,
    MAT_OP_COPYSIGN = 69,
    MAT_OP_NEXTAFTER = 70,
    MAT_OP_NEXTAFTER_F16 = 71, /**< This and the next step as that half does, between `f32` values that it holds. */
    MAT_OP_NEXTAFTER_BF16 = 72,
    MAT_OP_EXP2 = 73,
    MAT_OP_LOG10 = 74,
    MAT_OP_CBRT = 75,
    MAT_OP_HYPOT = 76,
    MAT_OP_ARCSINH = 77,
    MAT_OP_ARCCOSH = 78,
    MAT_OP_ARCTANH = 79
};

/** One value of a program. Except for broadcasts and reductions, its arguments vary along the same axes as it does. */
typedef struct mat_instr {
    uint16_t op;
    uint8_t dtype;
    uint8_t varies;
    int32_t args[3]; /**< Indices of earlier instructions, then -1. */
    uint64_t bits;
} mat_instr;

/**
 * A function to map over a domain of rows x cols, in static single assignment, with its stores last.
 *
 * A stored value varies along both axes, or along those that are not reduced. Values may go on at full size after a
 * reduction only if `reduces` is `MAT_VARIES_COLS`. An output either shares no memory with an input, or is that very
 * input, whose old values every instruction must then see.
 */
typedef struct mat_program {
    size_t size;
    const mat_instr *instrs;
    int32_t instr_count;
    int32_t operand_count;
    uint32_t reduces; /**< The axes that all of its reductions remove, or 0. */
} mat_program;

enum {
    /** Run nothing, but compile and reserve what running this needs, or decline it. Memory may be NULL. */
    MAT_WORK_PREPARE = 1,
    MAT_WORK_IN_PLACE = 2, /**< An output of the program is also an input. */
    /** Since 1.1, with `MAT_WORK_PREPARE`: it will be prepared again before it runs, so compiling may wait till then.
     */
    MAT_WORK_AHEAD = 4
};

/**
 * One axis of a batch, along which the same work is done `length` times, which is 2 or more. From one member to the
 * next, operand `i` moves on by `steps[i]` elements: of any sign, and 0 for one that is shared or is a scalar.
 * Members write no element that another uses, so they may run in any order.
 */
typedef struct mat_batch_axis {
    int64_t length;
    const int64_t *steps;
} mat_batch_axis;

/**
 * One run of a program. The domain is never empty, and is turned so that columns are adjacent in memory where that
 * is possible. An operand's stride is 0 along an axis on which its value does not vary.
 */
typedef struct mat_launch {
    size_t size;
    const char *name; /**< For profilers. */
    uint32_t flags;
    int64_t rows, cols;
    const mat_operand *operands;
    /** Since 1.1: up to `MAT_MAX_RANK` axes around the domain, outermost first, for a `MAT_DEVICE_BATCHES` device. */
    const mat_batch_axis *batch;
    int64_t batch_rank;
} mat_launch;

/** The routines, to which no more are added. Integers come as the unsigned type of their size, and only gemm meets
 * `f16` and `bf16`. */
enum {
    MAT_ROUTINE_GEMM = 1,      /**< `c = activation(alpha * a @ b + beta * c + bias)`, for `batch` triples. */
    MAT_ROUTINE_SYMM = 2,      /**< `c = alpha * a @ b + beta * c`; `b` is not transposed. */
    MAT_ROUTINE_SYRK = 3,      /**< `c = alpha * a @ a.T + beta * c`. */
    MAT_ROUTINE_SYR2K = 4,     /**< `c = alpha * (a @ b.T + b @ a.T) + beta * c`; `b` is transposed if `a` is. */
    MAT_ROUTINE_TRMM = 5,      /**< `c = alpha * a @ c`. */
    MAT_ROUTINE_TRSM = 6,      /**< `c = alpha * inverse(a) @ c`. */
    MAT_ROUTINE_CUMSUM = 7,    /**< `c` is the running sum along each row of `a`, which may be `c` itself. */
    MAT_ROUTINE_PUT = 8,       /**< Row `b[i]` of `c` becomes row `i` of `a`, in order; `b` is an `i64` column. */
    MAT_ROUTINE_ADD_AT = 9,    /**< The same, adding. Both skip an index of -1. */
    MAT_ROUTINE_CORRELATE = 10 /**< `c[i, j]` is the sum of `a[i + p - top, j + q - left] * b[p, q]` inside `a`. */
};

/**
 * One call of a routine. No operand is empty, and `c` overlaps no other.
 *
 * The first six are ready for column-major BLAS: `c` is column-major, and the fields from `m` on are its arguments.
 * The operands describe the same matrices by their strides, with transposition applied. `upper` is said of the
 * matrix as it is stored, and `right` puts `a` on the right of the product.
 */
typedef struct mat_routine {
    size_t size;
    const char *name;
    uint32_t flags;
    int32_t kind;
    mat_operand a, b, c;
    mat_operand bias; /**< A contiguous column. */
    int32_t has_bias;
    mat_activation activation;
    int32_t tf32;
    int64_t batch, a_step, b_step, c_step; /**< The steps are in elements. */
    int64_t top, left;
    double alpha, beta;
    int64_t m, n, k, lda, ldb, ldc;
    int32_t transpose_a, transpose_b, upper, right, unit;
} mat_routine;

/** The kinds of work, with their operands. As for routines, integers come as the unsigned type of their size. */
enum {
    /**
     * (`x`; `out`), of one shape and type, which is no half: `out` is the running reduction along each row of `x`,
     * which may be `out` itself. The parameters are a `mat_scan_parameters`.
     */
    MAT_WORK_KIND_SCAN = 1,
    /**
     * (`mask`; `places`), two rows of adjacent elements: the `u64` `places` get the columns in which the `u8` `mask`
     * is not 0, in order. There are as many of these as `places` has room for. It has no parameters and no batch.
     */
    MAT_WORK_KIND_NONZERO = 2,
    /**
     * (`a`, `b`; `c`): a product for each member of the batch. The parameters are a `mat_routine` for the first
     * member, with the same three operands: a `MAT_ROUTINE_GEMM` whose own `batch` is 1.
     */
    MAT_WORK_KIND_GEMM = 3,
    /**
     * (`a`, `b`, `addend`; `c`): the gemm that is its parameters, whose `beta` is 0, with `addend` added after the
     * activation. That has the type, shape and strides of `c`, and may be `c` itself. There is no batch.
     */
    MAT_WORK_KIND_GEMM_ADD = 4
};

typedef struct mat_scan_parameters {
    size_t size;
    int32_t op; /**< `MAT_OP_SUM` or `MAT_OP_PROD`. */
    uint32_t reserved;
} mat_scan_parameters;

/**
 * Since 1.1: one call of a kind of work. No operand is empty, and no output overlaps another operand unless its kind
 * says that it may.
 */
typedef struct mat_work {
    size_t size;
    const char *name;
    uint32_t flags; /**< `MAT_WORK_PREPARE` and `MAT_WORK_AHEAD`. */
    int32_t kind;
    const mat_operand *operands; /**< The inputs, then the outputs. */
    int32_t input_count, output_count;
    const mat_batch_axis *batch; /**< As a launch's. */
    int64_t batch_rank;
    const void *parameters; /**< The kind's own struct, which starts with its size, or NULL. */
} mat_work;

MAT_END_DECLS

#endif
