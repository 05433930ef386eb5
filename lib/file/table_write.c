/* Writing a table's numbers. */
#include "core/number.h"
#include "file/table.h"
#include "matrix/matrix.h"

static int write_cell(char *to, const void *element, mat_dtype dtype, int64_t cols, const mat_file_options *options) {
    int length = numeral_write(to, element, dtype);
    if (options->decimal == '.' && !table_may_be_foreign(options->delimiter, cols)) return length;
    /* Here 1.125 could be read as a thousand and more, which 1.1250 cannot. */
    numeral thousands;
    char *point = strchr(to, '.');
    if (point && numeral_read(&thousands, (span){to, to + length}, ',', false)) {
        memmove(point + 5, point + 4, (size_t)(to + length++ - (point + 4)));
        point[4] = '0';
    }
    if (point) *point = (char)options->decimal;
    return length;
}

mat_status table_write(sink *s, const mat_matrix *block, const void *elements, int64_t col, int64_t cols,
                       const mat_file_options *options) {
    char text[1 << 14];
    int64_t used = 0;
    mat_status status = MAT_OK;
    locale_t callers = uselocale(plain_locale());
    for (int64_t i = 0, count = matrix_count(block); i < count && status == MAT_OK; i++) {
        used +=
            write_cell(text + used, (const char *)elements + i * dtype_size(block->dtype), block->dtype, cols, options);
        if (++col == cols) col = 0;
        text[used++] = (char)(col ? options->delimiter : '\n');
        if (i + 1 < count && used + NUMERAL_CAPACITY < COUNT_OF(text)) continue;
        status = sink_write(s, text, used);
        used = 0;
    }
    uselocale(callers);
    return status;
}
