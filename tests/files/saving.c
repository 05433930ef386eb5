/* Saving is atomic, and the system's refusals reach the caller. */
#include "files.h"

#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

static mat_matrix *counting(int64_t rows, int64_t cols) {
    static int32_t elements[1 << 21];
    for (int32_t i = 0; i < rows * cols; i++) elements[i] = i;
    return matrix(MAT_I32, rows, cols, elements);
}

static bool no_draft_is_left(void) {
    glob_t found;
    bool none = glob(".mat-*", 0, NULL, &found) == GLOB_NOMATCH;
    globfree(&found);
    return none;
}

FILE_TEST(saving, a_failed_write_keeps_the_old_file) {
    mat_matrix *x = counting(100, 100);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    static const char *const paths[] = {"t.npy", "t.csv"};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        put_text(paths[i], "old");
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, usual.rlim_max});
        mat_status status = mat_save(paths[i], x);
        int cause = errno;
        setrlimit(RLIMIT_FSIZE, &usual);
        REFUSED(MAT_ERR_IO, "cannot write it: File too large", status);
        CHECK(cause == EFBIG && !strcmp(text_in(paths[i]), "old") && no_draft_is_left());
    }
}

FILE_TEST(saving, a_refused_call_touches_nothing) {
    mat_matrix *x = counting(2, 2);
    REFUSED(MAT_ERR_ARGUMENT, "save: path is NULL", mat_save(NULL, x));
    REFUSED(MAT_ERR_ARGUMENT, "x is NULL", mat_save("t.csv", NULL));
    REFUSED(MAT_ERR_ARGUMENT, "end the name with .npy", mat_save("t.npz", x));
    REFUSED(MAT_ERR_SHAPE, "cannot keep the shape 0x3", mat_save("t.csv", counting(0, 3)));
    REFUSED(MAT_ERR_TYPE, "no bf16", mat_save("t.npy", matrix(MAT_BF16, 1, 1, "ab")));
    REFUSED(MAT_ERR_ARGUMENT, "both", mat_save_with("t.csv", x, OPTIONS(.delimiter = ',', .decimal = ',')));
    CHECK(access("t.csv", F_OK) && access("t.npy", F_OK) && access("t.npz", F_OK) && no_draft_is_left());
}

FILE_TEST(saving, errno_and_the_device_say_why) {
    mat_matrix *x = counting(1, 1);
    CHECK(!mkdir("folder.csv", 0700) && !symlink("loop.csv", "loop.csv"));
    const struct {
        const char *path;
        int cause;
    } cases[] = {{"missing/t.csv", ENOENT}, {"folder.csv", EISDIR}, {"loop.csv", ELOOP}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        bool save_says = mat_save(cases[i].path, x) == MAT_ERR_IO && errno == cases[i].cause;
        bool load_says = mat_load(&x, device, MAT_F64, cases[i].path) == MAT_ERR_IO && errno == cases[i].cause;
        char message[256];
        mat_device_last_error(message, sizeof message, device);
        CHECK_CASE(save_says && load_says && strstr(message, cases[i].path) &&
                       strstr(message, strerror(cases[i].cause)),
                   "%s", message);
    }
}

FILE_TEST(saving, links_and_permissions_stay) {
    struct stat about;
    mode_t usual = umask(027);
    CHECK(!mkdir("a", 0700) && !symlink("real.csv", "a/link.csv"));
    OK(mat_save("a/link.csv", counting(1, 1)));
    CHECK(!stat("a/real.csv", &about) && (about.st_mode & 0777) == 0640);
    CHECK(!chmod("a/real.csv", 0604));
    OK(mat_save("a/link.csv", counting(1, 2)));
    CHECK(!stat("a/real.csv", &about) && (about.st_mode & 0777) == 0604);
    CHECK(!lstat("a/link.csv", &about) && S_ISLNK(about.st_mode));
    CHECK_TEXT(text_in("a/real.csv"), "0,1\n");
    umask(usual);
}

FILE_TEST(saving, a_read_only_file_is_not_replaced) {
    put_text("t.csv", "old");
    CHECK(!chmod("t.csv", 0400));
    if (!access("t.csv", W_OK)) skip_test("this user may write any file");
    REFUSED(MAT_ERR_IO, "Permission denied", mat_save("t.csv", counting(1, 1)));
    CHECK_TEXT(text_in("t.csv"), "old");
}

FILE_TEST(saving, views_scalars_and_large_matrices) {
    mat_matrix *tall = counting(600000, 2);
    const mat_matrix *cases[] = {tall, NEW(mat_view_transpose, tall), real(2.5)};
    static const char *const paths[] = {"t.npy", "t.csv"};
    for (int i = 0; i < COUNT_OF(cases); i++)
        for (int k = 0; k < COUNT_OF(paths); k++) {
            OK(mat_save(paths[k], cases[i]));
            CHECK_CASE(identical(loaded(paths[k], mat_dtype_of(cases[i]), NULL), cases[i]), "case %d, %s", i, paths[k]);
        }
    OK(mat_save("t.npy", counting(3, 0)));
    CHECK(identical(loaded("t.npy", MAT_DTYPE_AUTO, NULL), counting(3, 0)));
}

static void *save_often(void *x) {
    for (int i = 0; i < 10; i++)
        if (mat_save("t.npy", x) != MAT_OK) return NULL;
    return x;
}

FILE_TEST(saving, a_reader_sees_whole_files_among_writers) {
    mat_matrix *choices[] = {counting(200, 300), counting(7, 5)};
    pthread_t writers[2];
    OK(mat_save("t.npy", choices[0]));
    for (int i = 0; i < 2; i++) pthread_create(&writers[i], NULL, save_often, choices[i]);
    for (int i = 0; i < 100; i++) {
        mat_matrix *x = loaded("t.npy", MAT_DTYPE_AUTO, NULL);
        CHECK(identical(x, choices[0]) || identical(x, choices[1]));
    }
    for (int i = 0; i < 2; i++) {
        void *result;
        pthread_join(writers[i], &result);
        CHECK(result);
    }
    CHECK(no_draft_is_left());
}

static void *save_to_both(void *x) {
    return mat_save("pipe.npy", x) == MAT_OK && mat_save("pipe.csv", x) == MAT_OK ? x : NULL;
}

FILE_TEST(saving, pipes_and_unnamed_files_are_written_in_place) {
    mat_matrix *x = counting(300, 200);
    pthread_t writer;
    CHECK(!mkfifo("pipe.npy", 0600) && !mkfifo("pipe.csv", 0600));
    pthread_create(&writer, NULL, save_to_both, x);
    CHECK(identical(loaded("pipe.npy", MAT_I32, NULL), x));
    CHECK(identical(loaded("pipe.csv", MAT_I32, NULL), x));
    pthread_join(writer, NULL);

    char path[32];
    int unnamed = memfd_create("matrix", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", unnamed);
    OK(mat_save_with(path, x, OPTIONS(.format = MAT_FILE_NPY)));
    CHECK(identical(loaded(path, MAT_I32, NULL), x));
    close(unnamed);
}
