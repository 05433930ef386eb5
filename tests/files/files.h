/* What the tests of files share. Each runs in an empty folder of its own, with the CPU open. */
#ifndef MAT_TESTS_FILES_H
#define MAT_TESTS_FILES_H

#include <criterion/criterion.h>
#include <mat/mat.h>
#include <string.h>

extern mat_device *cpu;

void enter_scratch(void);
void leave_scratch(void);
#define SUITE(name) TestSuite(name, .init = enter_scratch, .fini = leave_scratch)

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define MUST(call) cr_assert((call) == MAT_OK, "%s", mat_last_error())
#define OPTIONS(...) (&(mat_file_options){.size = sizeof(mat_file_options), __VA_ARGS__})

/* The call fails with `status`, and its message contains `words`. */
#define REFUSED(call, status, words)                                                                                   \
    cr_expect((call) == (status) && strstr(mat_last_error(), words), "wanted \"%s\" in \"%s\"", (const char *)(words), \
              mat_last_error())

void put_bytes(const char *path, const void *bytes, size_t size);
void put_text(const char *path, const char *text);

/* The start of a file, valid until the next call. */
const char *text_in(const char *path);

/* A matrix that lasts until the test ends. */
mat_matrix *kept(mat_matrix *x);
mat_matrix *matrix(mat_dtype dtype, int64_t rows, int64_t cols, const void *elements);
mat_matrix *loaded(const char *path, mat_dtype dtype, const mat_file_options *options);

/* Whether they have the same type, shape and bits. */
bool identical(const mat_matrix *a, const mat_matrix *b);

uint64_t random_bits(void);

#endif
