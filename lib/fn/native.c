/* Loops over a scalar C function: direct calls for the common signatures, and libffi for the rest. */
#include "common/scalar.h"
#include "core/dtype.h"
#include "core/error.h"
#include "core/util.h"
#include "fn/fn.h"

#define UNPACK(...) __VA_ARGS__

/* A loop over functions from (A, B, C), as far as `parameters` uses them, to R. */
#define LOOP(name, R, A, B, C, parameters, arguments)                                            \
    static void name(const mat_fn *fn, void *output, const void *const *inputs, int64_t count) { \
        R *results = output;                                                                     \
        const A *a = inputs[0];                                                                  \
        __attribute__((unused)) const B *b = inputs[fn->formula.input_count > 1];                \
        __attribute__((unused)) const C *c = inputs[fn->formula.input_count - 1];                \
        void *payload = fn->payload;                                                             \
        R (*plain)(UNPACK parameters) = (R(*)(UNPACK parameters))fn->callback;                   \
        R (*closed)(UNPACK parameters, void *) = (R(*)(UNPACK parameters, void *))fn->callback;  \
        if (fn->passes_payload)                                                                  \
            for (int64_t i = 0; i < count; i++) results[i] = closed(UNPACK arguments, payload);  \
        else                                                                                     \
            for (int64_t i = 0; i < count; i++) results[i] = plain(UNPACK arguments);            \
    }

#define LOOPS(T)                                                 \
    LOOP(unary_##T, T, T, T, T, (T), (a[i]))                     \
    LOOP(binary_##T, T, T, T, T, (T, T), (a[i], b[i]))           \
    LOOP(ternary_##T, T, T, T, T, (T, T, T), (a[i], b[i], c[i])) \
    LOOP(with_int_##T, T, T, i32, T, (T, i32), (a[i], b[i]))

LOOPS(f32)
LOOPS(f64)
LOOPS(i32)
LOOPS(i64)

static native_loop direct_loop(const mat_fn *fn) {
#define ROW(T) \
    { unary_##T, binary_##T, ternary_##T, with_int_##T }
    static const native_loop loops[DTYPE_END][4] = {
        [MAT_F32] = ROW(f32), [MAT_F64] = ROW(f64), [MAT_I32] = ROW(i32), [MAT_I64] = ROW(i64)};
#undef ROW
    mat_dtype type = fn->output_types[0];
    int32_t count = fn->formula.input_count, alike = 0;
    while (alike < count && fn->input_types[alike] == type) alike++;
    if (alike == count && count <= 3) return loops[type][count - 1];
    return alike == 1 && count == 2 && fn->input_types[1] == MAT_I32 ? loops[type][3] : NULL;
}

static void ffi_loop(const mat_fn *fn, void *output, const void *const *inputs, int64_t count) {
    mat_dtype type = fn->output_types[0];
    int32_t input_count = fn->formula.input_count;
    void *arguments[MAT_MAX_INPUTS + 1], *payload = fn->payload;
    for (int64_t i = 0; i < count; i++) {
        for (int32_t k = 0; k < input_count; k++) arguments[k] = (char *)inputs[k] + i * dtype_size(fn->input_types[k]);
        arguments[input_count] = &payload;
        union {
            ffi_arg word;
            u64 widest;
        } returned;
        ffi_call((ffi_cif *)&fn->cif, fn->callback, &returned, arguments);
        /* libffi widens a small integer to a whole word. */
        bool widened = !dtype_is_float(type) && dtype_size(type) < (int64_t)sizeof(ffi_arg);
        if (widened) returned.widest = returned.word;
        element_cast((char *)output + i * dtype_size(type), type, &returned, widened ? MAT_U64 : type);
    }
}

mat_status native_prepare(mat_fn *fn) {
    static ffi_type *const types[DTYPE_END] = {
        [MAT_BOOL] = &ffi_type_uint8, [MAT_I8] = &ffi_type_sint8,   [MAT_I16] = &ffi_type_sint16,
        [MAT_I32] = &ffi_type_sint32, [MAT_I64] = &ffi_type_sint64, [MAT_U8] = &ffi_type_uint8,
        [MAT_U16] = &ffi_type_uint16, [MAT_U32] = &ffi_type_uint32, [MAT_U64] = &ffi_type_uint64,
        [MAT_F32] = &ffi_type_float,  [MAT_F64] = &ffi_type_double,
    };
    int32_t count = fn->formula.input_count;
    bool known = types[fn->output_types[0]];
    for (int32_t i = 0; i < count; i++) {
        fn->ffi_types[i] = types[fn->input_types[i]];
        known &= fn->ffi_types[i] != NULL;
    }
    if (!known)
        return fail(MAT_ERR_TYPE, "signature: C cannot pass f16 or bf16 by value; use f32, or a block callback");
    fn->ffi_types[count] = &ffi_type_pointer;
    if (ffi_prep_cif(&fn->cif, FFI_DEFAULT_ABI, (unsigned)count + fn->passes_payload, types[fn->output_types[0]],
                     fn->ffi_types) != FFI_OK)
        return fail(MAT_ERR_UNSUPPORTED, "signature: libffi cannot call %.64s", fn->text);
    fn->loop = direct_loop(fn);
    if (!fn->loop) fn->loop = ffi_loop;
    return MAT_OK;
}
