/* Operations that take their positions from a matrix of indices. */
#include "run/call.h"

/* The indices as one column. */
static mat_matrix index_column(call *c, const mat_matrix *indices) {
    call_require(c, dtype_is_integer(indices->dtype), MAT_ERR_TYPE, "indices must be integers, but are %s",
                 dtypes[indices->dtype].name);
    call_require(c, matrix_is_vector(indices), MAT_ERR_SHAPE, "indices must be one row or one column, but are " SHAPE,
                 SHAPE_OF(indices));
    return view_column(indices);
}

mat_status mat_one_hot(mat_matrix **out, const mat_matrix *labels, int64_t classes, mat_dtype dtype) {
    call c;
    int64_t bytes;
    if (call_begin(&c, CALLER, out, OPERANDS(labels)) && call_try(&c, matrix_bytes(&bytes, dtype, 1, classes)))
        EVAL(&c, c.out[0], "label, x -> _cast_like(col(x) == _check(i64(label), size(x)), x)",
             AT(index_column(&c, labels)), AT(shape_only(dtype, 1, classes)));
    return call_end(&c);
}

mat_status mat_take(mat_matrix **out, const mat_matrix *x, const mat_matrix *indices, mat_axis axis) {
    call c;
    if (call_begin(&c, CALLER, out, OPERANDS(x, indices)) &&
        call_require(&c, x->buffer, MAT_ERR_ARGUMENT, "x is a host scalar")) {
        mat_matrix table = *x, column = index_column(&c, indices);
        table.role = ROLE_TABLE;
        if (call_axis_is_cols(&c, axis))
            EVAL(&c, c.out[0], "x, i, n, line -> _at(x, row(line), _index(i, n))", &table, AT(view_transposed(&column)),
                 AT(weak_integer(x->cols)), AT(shape_only(x->dtype, x->rows, 1)));
        else
            EVAL(&c, c.out[0], "x, i, n, line -> _at(x, _index(i, n), col(line))", &table, &column,
                 AT(weak_integer(x->rows)), AT(shape_only(x->dtype, 1, x->cols)));
    }
    return call_end(&c);
}

static void scatter(call *c, int32_t kind, mat_matrix *x, const mat_matrix *indices, const mat_matrix *values,
                    bool by_cols) {
    mat_matrix column = index_column(c, indices);
    int64_t rows = by_cols ? x->rows : column.rows, cols = by_cols ? column.rows : x->cols;
    bool adds = kind == MAT_ROUTINE_ADD_AT;
    bool weak_integers = values->role == ROLE_WEAK && dtype_is_integer(values->dtype) && dtype_is_integer(x->dtype);
    call_require(c, matrix_broadcasts_to(values, rows, cols), MAT_ERR_SHAPE,
                 "values of shape " SHAPE " do not broadcast to the " SHAPE " that the indices select",
                 SHAPE_OF(values), rows, cols);
    call_require(c, weak_integers || dtype_same_kind(values->dtype, x->dtype), MAT_ERR_TYPE,
                 "x is %s and does not take values of %s; cast them first", dtypes[x->dtype].name,
                 dtypes[values->dtype].name);
    if (!call_require(c, !adds || x->dtype != MAT_BOOL, MAT_ERR_TYPE, "bool has no sums; cast x first")) return;

    mat_dtype dtype = adds ? dtype_computed(x->dtype) : x->dtype;
    const mat_matrix *places =
        EVAL(c, call_blank(c), "i, n -> _index(i, n)", &column, AT(weak_integer(by_cols ? x->cols : x->rows)));
    const mat_matrix *source = call_as_type(c, values, dtype);
    if (matrices_overlap(source, x)) source = call_copy(c, call_blank(c), source);
    const mat_matrix *target = call_as_type(c, x, dtype);

    mat_matrix from = view_turned(AT(view_broadcast(source, rows, cols)), by_cols), to = view_turned(target, by_cols);
    if (!adds) from.dtype = to.dtype = dtype_of_kind(KIND_UNSIGNED, dtype_size(dtype));
    call_routine(c, &(mat_routine){.kind = kind}, &from, places, &to, true);
    call_deliver(c, x, target);
}

static mat_status scatter_call(const char *name, int32_t kind, mat_matrix *x, const mat_matrix *indices,
                               const mat_matrix *values, mat_axis axis) {
    call c;
    if (call_begin(&c, name, &x, OPERANDS(x, indices, values)))
        scatter(&c, kind, x, indices, values, call_axis_is_cols(&c, axis));
    return call_end(&c);
}

mat_status mat_put(mat_matrix *x, const mat_matrix *indices, const mat_matrix *values, mat_axis axis) {
    return scatter_call(CALLER, MAT_ROUTINE_PUT, x, indices, values, axis);
}

mat_status mat_scatter_add(mat_matrix *x, const mat_matrix *indices, const mat_matrix *values, mat_axis axis) {
    return scatter_call(CALLER, MAT_ROUTINE_ADD_AT, x, indices, values, axis);
}
