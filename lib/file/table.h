/* Tables of numbers as text. */
#ifndef MAT_FILE_TABLE_H
#define MAT_FILE_TABLE_H

#include "core/error.h"
#include "file/io.h"
#include "file/numeral.h"
#include "file/row.h"

#include <mat/file.h>

typedef struct {
    const mat_file_options *options;
    span text;
    const char *first; /* The first row of numbers. */
    int64_t cols;
    char delimiter;
} table;

static inline bool table_fills_gaps(const table *t) { return t->options->flags & MAT_FILE_EMPTY_AS_NAN; }

static inline const char *table_skip_blank_rows(const table *t, const char *at) {
    /* A single column's empty cell is written as "" or as a blank line. */
    if (t->cols == 1 && (*at == '"' || (table_fills_gaps(t) && is_line_end(*at)))) return at;
    return skip_blank_rows(at, t->delimiter, table_fills_gaps(t));
}

/* Whether spreadsheets that are set to decimal commas also write tables of this form. */
static inline bool table_may_be_foreign(int delimiter, int64_t cols) {
    return delimiter == ';' || delimiter == '\t' || cols == 1;
}

/* Fails with the line of `at`, a cell's `column` counted from 0, and a message. */
#define table_fail(t, at, column, format, ...)                                                              \
    fail(MAT_ERR_FORMAT, "line %" PRId64 ", column %" PRId64 ": " format, line_number((t)->text.start, at), \
         (int64_t)(column) + 1, ##__VA_ARGS__)

/* Reads the file whole, and gives its text: without a byte-order mark or final line ends, and never in UTF-16. */
mat_status text_decode(span *text, source *s);

/* Finds the delimiter, the first row of numbers and the width, and checks that what lies above holds no data. */
mat_status table_find_layout(table *t);

mat_status table_load(mat_matrix **out, mat_device *device, mat_dtype dtype, source *s,
                      const mat_file_options *options);

/* Writes the elements of `block`, which start at `col` of a matrix with `cols` columns. The options are all set. */
mat_status table_write(sink *s, const mat_matrix *block, const void *elements, int64_t col, int64_t cols,
                       const mat_file_options *options);

#endif
