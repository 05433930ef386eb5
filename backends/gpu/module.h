/* A kernel's text, and what the driver makes of it. */
#ifndef MAT_GPU_MODULE_H
#define MAT_GPU_MODULE_H

#include "gpu/gpu.h"
#include "gpu/text.h"

struct gpu_module {
    void *loaded;     /* The driver's, or NULL. */
    text source;      /* Until then. */
    bool compiled;    /* It was not in the disk cache. */
    gpu_module *next; /* Of those that wait. */
};

/* Puts a module whose source has been written among those that wait to be loaded. */
void module_enlist(gpu_module *m, gpu_queue *q);

/* If it has to compile this one, it goes on to all that wait, side by side. */
mat_status module_load(gpu_module *m, gpu_queue *q);

/* Makes it ready for work with these flags. */
static inline mat_status module_prepare(gpu_module *m, gpu_queue *q, uint32_t flags) {
    return m->loaded || flags & MAT_WORK_AHEAD ? MAT_OK : module_load(m, q);
}

void module_release(gpu_module *m, gpu_queue *q);

#endif
