#include "device/loader.h"

#include "core/error.h"
#include "device/device.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    char name[BACKEND_NAME_CAPACITY];
    const mat_backend *table; /* NULL until it is loaded. */
    bool inherited;
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry entries[64] = {{.name = "cpu"}, {.name = "cuda"}, {.name = "opencl"}};
static int32_t entry_count = 3;
static char own_folder[PATH_MAX];

static void count_compile(mat_device *device) { device->stats.compiles++; }

static void run_parts(mat_device *device, int64_t count, mat_part_cb part, void *payload) {
    const mat_device *cpu = device->host ? device->host : device;
    if (cpu->backend.parallel)
        cpu->backend.parallel(cpu->threads, count, part, payload);
    else
        for (int64_t i = 0; i < count; i++) part(i, payload);
}

static const mat_host host = {
    .size = sizeof host,
    .abi_version = (uint32_t)MAT_ABI_MAJOR << 16 | MAT_ABI_MINOR,
    .set_error = mat_set_error,
    .alloc = heap_alloc,
    .free = heap_free,
    .compiled = count_compile,
    .parallel = run_parts,
};

/* At load, because the library's path may be relative to a working directory that the program later leaves. */
__attribute__((constructor)) static void find_own_folder(void) {
    Dl_info self;
    if (dladdr(&host, &self) && realpath(self.dli_fname, own_folder))
        *strrchr(own_folder, '/') = '\0';
    else
        own_folder[0] = '\0';
}

static void loader_lock(void) {
    fork_guard_install();
    pthread_mutex_lock(&lock);
}

void loader_before_fork(void) { pthread_mutex_lock(&lock); }

void loader_after_fork(int child) {
    for (int32_t i = 1; child && i < entry_count; i++) entries[i].inherited = entries[i].table != NULL;
    pthread_mutex_unlock(&lock);
}

static bool is_backend_name(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return length && length < BACKEND_NAME_CAPACITY && !name[length] && strcmp(name, "auto") != 0 &&
           strcmp(name, "arena") != 0;
}

static entry *entry_named(const char *name) {
    for (int32_t i = 0; i < entry_count; i++)
        if (!strcmp(entries[i].name, name)) return &entries[i];
    return NULL;
}

static entry *entry_add(const char *name) {
    entry *found = entry_named(name);
    if (found || entry_count == COUNT_OF(entries)) return found;
    memcpy(entries[entry_count].name, name, strlen(name) + 1);
    return &entries[entry_count++];
}

/* Steps through the absolute folders of MAT_BACKEND_PATH, then the library's own. `*rest` starts at search_path(). */
static bool next_folder(char folder[PATH_MAX], const char **rest) {
    while (*rest && **rest) {
        const char *start = *rest;
        size_t length = strcspn(start, ":");
        *rest += length + (start[length] == ':');
        if (*start != '/' || length >= PATH_MAX) continue;
        snprintf(folder, PATH_MAX, "%.*s", (int)length, start);
        return true;
    }
    if (!*rest || !own_folder[0]) return false;
    *rest = NULL;
    memcpy(folder, own_folder, PATH_MAX);
    return true;
}

static const char *search_path(void) {
    const char *path = secure_getenv("MAT_BACKEND_PATH");
    return path ? path : "";
}

static void discover(void) {
    char folder[PATH_MAX];
    for (const char *rest = search_path(); next_folder(folder, &rest);) {
        DIR *listing = opendir(folder);
        if (!listing) continue;
        for (struct dirent *file; (file = readdir(listing));) {
            char name[BACKEND_NAME_CAPACITY];
            int end = 0;
            if (sscanf(file->d_name, "mat-%31[^.].so%n", name, &end) == 1 && end && !file->d_name[end] &&
                is_backend_name(name))
                entry_add(name);
        }
        closedir(listing);
    }
}

static mat_status check_table(const mat_backend *table, const char *path) {
    if (!table) return fail(MAT_ERR_BACKEND, "%s refuses to serve this version of libmat", path);
    if (table->size >= offsetof(mat_backend, name) && table->abi_major != MAT_ABI_MAJOR)
        return fail(MAT_ERR_BACKEND, "%s is built for major version %u of the ABI, and this library has %d", path,
                    table->abi_major, MAT_ABI_MAJOR);
    if (table->size < offsetof(mat_backend, synchronize) || !table->device_count || !table->open || !table->close ||
        !table->alloc || !table->free || !table->write || !table->read)
        return fail(MAT_ERR_BACKEND, "%s lacks a required slot of the backend table", path);
    if (!table->name || !is_backend_name(table->name))
        return fail(MAT_ERR_BACKEND, "%s needs a name of lower-case letters, digits and underscores", path);
    return MAT_OK;
}

static mat_status open_library(void **library, const char *path) {
    *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (*library) return MAT_OK;
    const char *cause = dlerror();
    /* In the words of glibc, and of musl. */
    bool lacks_library =
        (strstr(cause, "cannot open shared object") || strstr(cause, "(needed by ")) && !access(path, R_OK);
    return fail(MAT_ERR_BACKEND, "cannot load %s: %s%s", path, cause,
                lacks_library ? "; install that library or add its folder to LD_LIBRARY_PATH" : "");
}

enum { FOUND_PATH_CAPACITY = PATH_MAX + 2 * BACKEND_NAME_CAPACITY };

static bool find_file(char path[FOUND_PATH_CAPACITY], const char *prefix, const char *name) {
    char folder[PATH_MAX];
    for (const char *rest = search_path(); next_folder(folder, &rest);) {
        snprintf(path, FOUND_PATH_CAPACITY, "%s/%s%s.so", folder, prefix, name);
        if (!access(path, F_OK)) return true;
    }
    return false;
}

mat_status loader_find_companion(void **address, const char *name, const char *symbol) {
    char path[FOUND_PATH_CAPACITY];
    if (!find_file(path, "libmat-", name))
        return fail(MAT_ERR_BACKEND, "libmat-%s.so is not in %s; libmat was built without it", name, own_folder);
    void *library;
    loader_lock();
    mat_status status = open_library(&library, path);
    pthread_mutex_unlock(&lock);
    if (status != MAT_OK) return status;
    *address = dlsym(library, symbol);
    return *address ? MAT_OK : fail(MAT_ERR_BACKEND, "%s lacks %s", path, symbol);
}

static mat_status load_file(const mat_backend **table, const char *path) {
    void *library;
    TRY(open_library(&library, path));
    const mat_backend *(*enter)(const mat_host *);
    *(void **)&enter = dlsym(library, "mat_backend_entry");
    mat_status status = enter ? check_table(*table = enter(&host), path)
                              : fail(MAT_ERR_BACKEND, "%s is no libmat plugin: it lacks mat_backend_entry", path);
    if (status != MAT_OK) dlclose(library);
    return status;
}

static mat_status enrol(entry **out, const mat_backend *table) {
    entry *e = entry_add(table->name);
    if (!e) return fail(MAT_ERR_BACKEND, "there are already %d backends", entry_count);
    if (e->table && e->table != table)
        return fail(MAT_ERR_BACKEND, "another plugin is already loaded as '%s'", table->name);
    e->table = table;
    *out = e;
    return MAT_OK;
}

static mat_status load_named(entry **out, const char *name) {
    *out = entry_named(name);
    if (*out && (*out)->table) return MAT_OK;
    char path[FOUND_PATH_CAPACITY];
    if (is_backend_name(name) && find_file(path, "mat-", name)) {
        const mat_backend *table;
        TRY(load_file(&table, path));
        if (strcmp(table->name, name) != 0)
            return fail(MAT_ERR_BACKEND, "%s calls itself '%s' and not '%s'", path, table->name, name);
        return enrol(out, table);
    }
    if (*out) return fail(MAT_ERR_BACKEND, "mat-%s.so is neither in %s nor in MAT_BACKEND_PATH", name, own_folder);
    return fail(MAT_ERR_DEVICE, "no such backend; the built-in ones are cpu, cuda and opencl");
}

/* Some slots are of use only together, and a shorter table may end among them. */
static void copy_table(mat_backend *out, const mat_backend *table) {
    *out = (mat_backend){0};
    memcpy(out, table, table->size < sizeof *out ? table->size : sizeof *out);
    if (out->abi_minor < 1) out->work = NULL;
    if (!out->release_kernel || !out->launch) out->compile = NULL;
    if (!out->free_pinned) out->alloc_pinned = NULL;
    if (!out->time_between || !out->release_mark) out->mark = NULL;
    if (!out->unmap) out->map = NULL;
    if (!out->capture_node || !out->capture_end || !out->capture_launch) out->capture_begin = NULL;
}

mat_status loader_find(mat_backend *out, const char *name) {
    loader_lock();
    entry *e;
    mat_status status = load_named(&e, name);
    if (status == MAT_OK && e->inherited)
        status = fail(MAT_ERR_STATE, "its driver was started before fork and cannot serve the child; use spawn");
    if (status == MAT_OK) copy_table(out, e->table);
    pthread_mutex_unlock(&lock);
    return status;
}

int32_t mat_backend_count(void) {
    loader_lock();
    discover();
    int32_t count = entry_count;
    pthread_mutex_unlock(&lock);
    return count;
}

const char *mat_backend_name(int32_t index) {
    return index >= 0 && index < mat_backend_count() ? entries[index].name : NULL;
}

mat_status mat_backend_device_count(int32_t *count, const char *name) {
    REQUIRE(count);
    REQUIRE(name);
    mat_backend backend;
    mat_status status = loader_find(&backend, name);
    if (status == MAT_OK) status = backend.device_count(count);
    return status == MAT_OK ? MAT_OK : fail_within(status, name);
}

mat_status mat_backend_load(const char **name, const char *path) {
    REQUIRE(name);
    REQUIRE(path);
    if (!strchr(path, '/')) return fail(MAT_ERR_ARGUMENT, "backend_load: '%s' has no slash; write ./%s", path, path);
    loader_lock();
    const mat_backend *table;
    entry *e;
    mat_status status = load_file(&table, path);
    if (status == MAT_OK) status = enrol(&e, table);
    pthread_mutex_unlock(&lock);
    if (status != MAT_OK) return fail_within(status, CALLER);
    *name = e->name;
    return MAT_OK;
}
