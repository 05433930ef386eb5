#include "files.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

mat_device *cpu;
static char scratch[4096];
static mat_matrix *matrices[1024];
static size_t matrix_count;

void enter_scratch(void) {
    snprintf(scratch, sizeof scratch, "%s/mat-files-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    MUST(mat_device_open(&cpu, "cpu"));
    cr_assert(mkdtemp(scratch) && !chdir(scratch));
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

void leave_scratch(void) {
    while (matrix_count) mat_release(matrices[--matrix_count]);
    mat_device_release(cpu);
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void put_bytes(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

void put_text(const char *path, const char *text) { put_bytes(path, text, strlen(text)); }

const char *text_in(const char *path) {
    static char text[4096];
    FILE *file = fopen(path, "rb");
    cr_assert(file, "%s is missing", path);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

mat_matrix *kept(mat_matrix *x) {
    cr_assert(matrix_count < LENGTH(matrices));
    return matrices[matrix_count++] = x;
}

mat_matrix *matrix(mat_dtype dtype, int64_t rows, int64_t cols, const void *elements) {
    mat_matrix *x;
    MUST(mat_from_host(&x, cpu, dtype, rows, cols, elements));
    return kept(x);
}

mat_matrix *loaded(const char *path, mat_dtype dtype, const mat_file_options *options) {
    mat_matrix *x = NULL;
    cr_expect(mat_load_with(&x, cpu, dtype, path, options) == MAT_OK, "%s", mat_last_error());
    return kept(x);
}

bool identical(const mat_matrix *a, const mat_matrix *b) {
    if (mat_dtype_of(a) != mat_dtype_of(b) || mat_rows(a) != mat_rows(b) || mat_cols(a) != mat_cols(b)) return false;
    size_t size = (size_t)(mat_rows(a) * mat_cols(a)) * mat_dtype_size(mat_dtype_of(a));
    char *both = malloc(2 * size + 1);
    MUST(mat_to_host(both, size, a));
    MUST(mat_to_host(both + size, size, b));
    bool same = !memcmp(both, both + size, size);
    free(both);
    return same;
}

uint64_t random_bits(void) {
    static uint64_t state = 88172645463325252U;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}
