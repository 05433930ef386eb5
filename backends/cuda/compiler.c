#include "cuda/compiler.h"

#include "cuda/libraries.h"
#include "gpu/cache.h"

#include <stdio.h>

static mat_status rtc_status(nvrtcResult result) {
    if (result == NVRTC_SUCCESS) return MAT_OK;
    return fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? MAT_ERR_MEMORY : MAT_ERR_BACKEND, "cuda: %s",
                rtc.nvrtcGetErrorString(result));
}

/* The latest architecture up to `arch` that the compiler knows. */
static int nearest_known(int arch) {
    int count = 0, known[64], nearest = 0;
    if (rtc.nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > COUNT_OF(known) ||
        rtc.nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS)
        return arch;
    for (int i = 0; i < count; i++)
        if (known[i] <= arch && known[i] > nearest) nearest = known[i];
    return nearest ? nearest : arch;
}

static mat_status compile_failure(nvrtcProgram program) {
    size_t size = 0;
    rtc.nvrtcGetProgramLogSize(program, &size);
    char *log = alloc_zeroed(NULL, size + 1);
    if (log) rtc.nvrtcGetProgramLog(program, log);
    report("cuda: a kernel does not compile: %s", log ? log : "");
    host->free(NULL, log);
    return MAT_ERR_BACKEND;
}

static mat_status extract(void **image, size_t *size, nvrtcProgram program, bool native) {
    TRY(rtc_status((native ? rtc.nvrtcGetCUBINSize : rtc.nvrtcGetPTXSize)(program, size)));
    *image = host->alloc(NULL, *size);
    if (!*image) return MAT_ERR_MEMORY;
    mat_status status = rtc_status((native ? rtc.nvrtcGetCUBIN : rtc.nvrtcGetPTX)(program, *image));
    if (status != MAT_OK) host->free(NULL, *image);
    return status;
}

mat_status cuda_build_image(void **image, bool *compiled, const char *source, int arch) {
    TRY(load_compiler());
    /* For a device that is newer than the compiler, the driver finishes the job from PTX. */
    int known = nearest_known(arch), major = 0, minor = 0;
    char target[32], compiler[128];
    snprintf(target, sizeof target, "-arch=%s_%d", known == arch ? "sm" : "compute", known);
    /* Without contraction, a fused chain rounds exactly as its separate operations do. */
    const char *options[] = {target, "--fmad=false", "-w"};
    rtc.nvrtcVersion(&major, &minor);
    snprintf(compiler, sizeof compiler, "NVRTC %d.%d %s %s", major, minor, options[0], options[1]);

    const cache_key key = {compiler, source};
    size_t size;
    *image = cache_load(&size, &key);
    *compiled = !*image;
    if (*image) return MAT_OK;

    nvrtcProgram program;
    TRY(rtc_status(rtc.nvrtcCreateProgram(&program, source, "libmat.cu", 0, NULL, NULL)));
    bool built = rtc.nvrtcCompileProgram(program, COUNT_OF(options), options) == NVRTC_SUCCESS;
    mat_status status = built ? extract(image, &size, program, known == arch) : compile_failure(program);
    rtc.nvrtcDestroyProgram(&program);
    if (status == MAT_OK) cache_store(&key, *image, size);
    return status;
}
