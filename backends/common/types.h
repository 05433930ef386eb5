/* The element types as backends need them: sizes, and lists to stamp code from. */
#ifndef MAT_COMMON_TYPES_H
#define MAT_COMMON_TYPES_H

#include "common/util.h"

enum { TYPE_END = MAT_F64 + 1, OP_END = MAT_OP_ARGMAX + 1 };

/* Each list calls X(dtype, T, W, ...), where W is as in primitives.def. */
/* clang-format off */
#define BOOLS(X, ...)    X(MAT_BOOL, b8, u32, __VA_ARGS__)
#define ONLY_I64(X, ...) X(MAT_I64, i64, u64, __VA_ARGS__)
#define ONLY_U64(X, ...) X(MAT_U64, u64, u64, __VA_ARGS__)
#define SIGNED(X, ...)   X(MAT_I8, i8, u32, __VA_ARGS__) X(MAT_I16, i16, u32, __VA_ARGS__) \
                         X(MAT_I32, i32, u32, __VA_ARGS__) ONLY_I64(X, __VA_ARGS__)
#define UNSIGNED(X, ...) X(MAT_U8, u8, u32, __VA_ARGS__) X(MAT_U16, u16, u32, __VA_ARGS__) \
                         X(MAT_U32, u32, u32, __VA_ARGS__) ONLY_U64(X, __VA_ARGS__)
#define FLOATS(X, ...)   X(MAT_F32, f32, f32, __VA_ARGS__) X(MAT_F64, f64, f64, __VA_ARGS__)
#define INTEGERS(X, ...) SIGNED(X, __VA_ARGS__) UNSIGNED(X, __VA_ARGS__)
#define WHOLES(X, ...)   BOOLS(X, __VA_ARGS__) INTEGERS(X, __VA_ARGS__)
#define COMPUTED(X, ...) WHOLES(X, __VA_ARGS__) FLOATS(X, __VA_ARGS__)
#define ROUTINE_TYPES(X, ...) UNSIGNED(X, __VA_ARGS__) FLOATS(X, __VA_ARGS__)
/* clang-format on */

static inline int type_size(mat_dtype dtype) {
    static const uint8_t sizes[TYPE_END] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
    return sizes[dtype];
}

static inline bool type_is_half(mat_dtype dtype) { return dtype == MAT_F16 || dtype == MAT_BF16; }
static inline bool type_is_float(mat_dtype dtype) { return dtype >= MAT_F16; }

/* The primitive that joins two partial results of a reduction, or their values if it gives an index. */
static inline int reduction_primitive(int op) {
    if (op == MAT_OP_SUM || op == MAT_OP_PROD) return op == MAT_OP_SUM ? MAT_OP_ADD : MAT_OP_MULTIPLY;
    return op == MAT_OP_MIN || op == MAT_OP_ARGMIN ? MAT_OP_MINIMUM : MAT_OP_MAXIMUM;
}

/* Whether a backend of this release knows all of the program's opcodes and types. */
static inline bool program_is_known(const mat_program *program) {
    for (int32_t i = 0; i < program->instr_count; i++)
        if (program->instrs[i].op >= OP_END || program->instrs[i].dtype >= TYPE_END) return false;
    return true;
}

#endif
