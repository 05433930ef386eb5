/* Each primitive on one element, as a function such as ADD_f32. */
#ifndef MAT_CPU_KERNELS_PRIMITIVES_H
#define MAT_CPU_KERNELS_PRIMITIVES_H

#include "isa.h"

#include <tgmath.h>

#define RESULT_T(type) type
#define RESULT_b8(type) b8

#define DEFINE_ONE(dtype, type, wrapping, op, result, ...)                           \
    INLINE RESULT_##result(type) op##_##type(type a, UNUSED type b, UNUSED type c) { \
        UNUSED typedef type T;                                                       \
        UNUSED typedef wrapping W;                                                   \
        __VA_ARGS__                                                                  \
    }
#define PRIMITIVE(op, types, arity, result, ...) types(DEFINE_ONE, op, result, __VA_ARGS__)
#define ELEMENTARY(...)
#include "common/primitives.def"
#undef PRIMITIVE
#undef ELEMENTARY

#endif
