/* A task is one checked piece of work: what a call runs at once, and what a graph keeps as a node. */
#ifndef MAT_RUN_TASK_H
#define MAT_RUN_TASK_H

#include "device/device.h"
#include "fn/fn.h"
#include "matrix/matrix.h"

typedef enum {
    TASK_PROGRAM,
    TASK_ROUTINE, /* Its inputs are a, b and the bias. For a batch, each is a vector that spans all the matrices. */
    TASK_UPLOAD,  /* Both sides of this and the next have adjacent columns. */
    TASK_DOWNLOAD,
    TASK_SPANS, /* A native function or a block callback. */
    TASK_HOST,  /* A `mat_host_cb`, whose operands are on the host already. */
    TASK_STREAM
} task_kind;

/* An output shares no memory with an input, unless it coincides with one in a task that is `in_place`. */
typedef struct {
    task_kind kind;
    const char *name;                  /* Static. */
    const mat_matrix *const *operands; /* The inputs, the outputs, then a program's scratch. */
    int32_t input_count, output_count, scratch_count;
    bool updates; /* Its outputs are read too, or are written only in part. */
    bool in_place;
    bool blocking; /* A transfer that is done with the host's memory when it returns. */
    plan *plan;
    domain domain;
    const mat_routine *routine;
    const mat_fn *fn;
} task;

static inline int32_t task_operand_count(const task *t) { return t->input_count + t->output_count + t->scratch_count; }

/* A bit for each output of a mapped function that would spoil an input before it is read. It sets `in_place`. */
uint32_t task_unsafe_outputs(task *t);

/* Where and how a task runs. */
typedef struct {
    mat_device *device;
    void *queue;      /* The device's own, or a capture. */
    bool prepare;     /* As MAT_WORK_PREPARE. */
    bool uncounted;   /* It only moves data, so no launch or fallback is counted, and none is forbidden. */
    bool needed_host; /* Set when the task left the queue, or would. */
    buffer *staging;  /* Host memory for a fallback, grown as needed. The runner's owner releases it. */
} runner;

/* Holds the device's lock exactly once, and lets go of it around the caller's callbacks. */
mat_status task_run(runner *r, const task *t);

/* Whether the device itself would run `routine`. */
bool routine_is_native(mat_device *device, const mat_routine *routine);

/* The parts of `task_run` that have files of their own. */
mat_status program_run(runner *r, const task *t);
mat_status spans_run(runner *r, const task *t);
mat_status host_task_run(runner *r, const task *t);

/* Counts a departure for the host, if the device allows one. */
mat_status fallback_begin(runner *r);

/* Around a callback: the first sets the thread's message aside in `earlier`. The second puts it back, or makes a
 * failure of `status` and of the message that the callback left. */
void callback_begin(char earlier[ERROR_CAPACITY]);
mat_status callback_end(mat_status status, const char *earlier);

#endif
