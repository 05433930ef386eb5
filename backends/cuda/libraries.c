#include "cuda/libraries.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13 };

struct driver_functions cu;
struct compiler_functions rtc;
struct lt_functions lt;
struct blas_functions blas;

typedef struct {
    const char *stem;
    const char *title;
    const char *wheel;     /* Its folder among the wheels of CUDA 12; later ones share a folder. */
    const char *companion; /* What it loads by name, and so must be given first from a folder that is not searched. */
    const char *const *names;
    void *functions;
    int count;
    atomic_bool loaded;
} library;

#define QUOTE(name) #name
#define NAME(name) QUOTE(name),
#define FUNCTIONS(list, table) (const char *const[]){list(NAME)}, &(table), sizeof(table) / sizeof(void *)

static library driver = {"cuda", "NVIDIA's driver", NULL, NULL, FUNCTIONS(DRIVER_FUNCTIONS, cu)};
static library compiler = {"nvrtc", "NVRTC", "cuda_nvrtc", "nvrtc-builtins", FUNCTIONS(COMPILER_FUNCTIONS, rtc)};
static library products = {"cublasLt", "cuBLAS", "cublas", NULL, FUNCTIONS(LT_FUNCTIONS, lt)};
static library routines = {"cublas", "cuBLAS", "cublas", "cublasLt", FUNCTIONS(BLAS_FUNCTIONS, blas)};

int architecture_of(CUdevice device) {
    int major = 0, minor = 0;
    cu.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cu.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return 10 * major + minor;
}

static void *open_in(const library *l, const char *folder, int major) {
    char path[PATH_MAX + 64];
    glob_t found = {0};
    snprintf(path, sizeof path, "%s/lib%s.so.%d*", folder, l->companion ? l->companion : "", major);
    if (l->companion && !glob(path, 0, NULL, &found)) dlopen(found.gl_pathv[0], RTLD_LAZY | RTLD_LOCAL);
    globfree(&found);
    snprintf(path, sizeof path, "%s/lib%s.so.%d", folder, l->stem, major);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* The loader's own search, then NVIDIA's wheels beside the Python package, then the toolkit. */
static void *open_major(const library *l, int major) {
    char name[64], folder[PATH_MAX];
    snprintf(name, sizeof name, "lib%s.so.%d", l->stem, major);
    void *handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (major > 12)
        snprintf(name, sizeof name, "../nvidia/cu%d/lib", major);
    else
        snprintf(name, sizeof name, "../nvidia/%s/lib", l->wheel);
    if (!handle && plugin_path(folder, sizeof folder, name)) handle = open_in(l, folder, major);
    const char *roots[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (int i = 0; i < COUNT_OF(roots) && !handle; i++) {
        if (!roots[i] || *roots[i] != '/') continue;
        snprintf(folder, sizeof folder, "%s/lib64", roots[i]);
        handle = open_in(l, folder, major);
    }
    return handle;
}

/* A toolkit serves only a driver of its own major version or a later one, and CUDA 13 no GPU from before Turing. */
static int newest_usable_major(void) {
    enum { TURING = 75 };
    if (!driver.loaded) return NEWEST_MAJOR;
    int version = 0, count = 0;
    cu.cuDriverGetVersion(&version);
    cu.cuDeviceGetCount(&count);
    for (int index = 0; index < count; index++) {
        CUdevice device;
        if (cu.cuDeviceGet(&device, index) == CUDA_SUCCESS && architecture_of(device) < TURING) return OLDEST_MAJOR;
    }
    return (int)smaller(larger(version / 1000, OLDEST_MAJOR), NEWEST_MAJOR);
}

static mat_status open_library(void **handle, const library *l) {
    if (l == &driver) {
        *handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
        return *handle ? MAT_OK : fail(MAT_ERR_BACKEND, "cannot load libcuda.so.1; install %s", l->title);
    }
    int newest = newest_usable_major();
    for (int major = newest; major >= OLDEST_MAJOR && !*handle; major--) *handle = open_major(l, major);
    if (*handle) return MAT_OK;
    return fail(MAT_ERR_BACKEND, "lib%s.so.%d not found; install %s %d or add its folder to LD_LIBRARY_PATH", l->stem,
                newest, l->title, newest);
}

static mat_status bind_library(library *l) {
    void *handle = NULL;
    TRY(open_library(&handle, l));
    for (int i = 0; i < l->count; i++) {
        ((void **)l->functions)[i] = dlsym(handle, l->names[i]);
        if (!((void **)l->functions)[i])
            return fail(MAT_ERR_BACKEND, "lib%s lacks %s; update %s", l->stem, l->names[i], l->title);
    }
    l->loaded = true;
    return MAT_OK;
}

static mat_status load(library *l) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (l->loaded) return MAT_OK;
    pthread_mutex_lock(&lock);
    mat_status status = l->loaded ? MAT_OK : bind_library(l);
    pthread_mutex_unlock(&lock);
    return status;
}

mat_status load_driver(void) { return load(&driver); }
mat_status load_compiler(void) { return load(&compiler); }
mat_status load_lt(void) { return load(&products); }
mat_status load_blas(void) { return load(&routines); }
