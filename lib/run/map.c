/* `mat_map` and its short forms. */
#include "run/call.h"

static bool check_function(call *c, const mat_fn *fn, int32_t output_count, int32_t input_count) {
    return call_require(c, fn, MAT_ERR_ARGUMENT, "fn is NULL") &&
           call_require(c, fn->formula.input_count == input_count, MAT_ERR_ARGUMENT,
                        "the function takes %d operand%s, but is given %d", fn->formula.input_count,
                        fn->formula.input_count == 1 ? "" : "s", input_count) &&
           call_require(c, fn->formula.output_count == output_count, MAT_ERR_ARGUMENT,
                        "the function gives %d result%s, but there is room for %d", fn->formula.output_count,
                        fn->formula.output_count == 1 ? "" : "s", output_count);
}

static mat_status map(const char *name, mat_matrix **outputs, int32_t output_count, const mat_matrix *const *inputs,
                      int32_t input_count, const mat_fn *fn) {
    call c;
    if (call_begin_on(&c, name, NULL, outputs, output_count, inputs, input_count) &&
        check_function(&c, fn, output_count, input_count))
        call_map(&c, fn, c.out, inputs);
    return call_end(&c);
}

mat_status mat_map(mat_matrix **outputs, int32_t output_count, const mat_matrix *const *inputs, int32_t input_count,
                   const mat_fn *fn) {
    return map(CALLER, outputs, output_count, inputs, input_count, fn);
}

mat_status mat_each_op(mat_matrix **out, const mat_matrix *x, const mat_fn *fn) {
    return map(CALLER, out, 1, OPERANDS(x), fn);
}

/* Refuses a second operand that does not have the size of `x` along exactly the axes in `varies`. */
static mat_status check_partner(const char *name, const mat_matrix *x, const mat_matrix *partner, unsigned varies) {
    if (!x || !partner) return MAT_OK; /* The call reports these. */
    int64_t rows = varies & MAT_VARIES_ROWS ? x->rows : 1, cols = varies & MAT_VARIES_COLS ? x->cols : 1;
    if (partner->rows == rows && partner->cols == cols) return MAT_OK;
    const char *what = !varies ? "scalar" : varies == MAT_VARIES_COLS ? "row" : "col";
    error_set("%s is " SHAPE ", but x is " SHAPE " and needs a " SHAPE " %s", what, SHAPE_OF(partner), SHAPE_OF(x),
              rows, cols, what);
    return device_blame(mat_device_of(x), MAT_ERR_SHAPE, name);
}

mat_status mat_scalar_apply(mat_matrix **out, const mat_matrix *x, const mat_matrix *scalar, const mat_fn *fn) {
    TRY(check_partner(CALLER, x, scalar, 0));
    return map(CALLER, out, 1, OPERANDS(x, scalar), fn);
}

mat_status mat_row_op(mat_matrix **out, const mat_matrix *x, const mat_matrix *row, const mat_fn *fn) {
    TRY(check_partner(CALLER, x, row, MAT_VARIES_COLS));
    return map(CALLER, out, 1, OPERANDS(x, row), fn);
}

mat_status mat_col_op(mat_matrix **out, const mat_matrix *x, const mat_matrix *col, const mat_fn *fn) {
    TRY(check_partner(CALLER, x, col, MAT_VARIES_ROWS));
    return map(CALLER, out, 1, OPERANDS(x, col), fn);
}

mat_status mat_add_row(mat_matrix **out, const mat_matrix *x, const mat_matrix *row) {
    TRY(check_partner(CALLER, x, row, MAT_VARIES_COLS));
    return operate(CALLER, out, "x, row -> x + row", OPERANDS(x, row));
}
