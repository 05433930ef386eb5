/* A task is one checked piece of work: what a call runs at once, and what a graph keeps as a node. */
#ifndef MAT_RUN_TASK_H
#define MAT_RUN_TASK_H

#include "device/device.h"
#include "fn/fn.h"
#include "matrix/overlap.h"
#include "matrix/view.h"

enum { MAX_WORK_OPERANDS = 12, ROUTINE_BIAS = 2, ROUTINE_ADDEND = 3 };

typedef enum {
    TASK_PROGRAM,
    TASK_ROUTINE, /* Its inputs are a, b, the bias and perhaps an addend. Stacks give it its batch. */
    TASK_WORK,    /* The stack of its first output is its batch. An operand that it lacks is `no_operand`. */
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
    int32_t work_kind;
    union { /* Either starts with its size. */
        const mat_routine *routine;
        const void *parameters; /* Of a work. */
    };
    const mat_fn *fn;
} task;

/* Sets all but the operands and the domain, field by field: clearing the whole would slow the smallest operations. */
static inline void task_init(task *t, task_kind kind, const char *name, int32_t input_count, int32_t output_count) {
    t->kind = kind;
    t->name = name;
    t->input_count = input_count;
    t->output_count = output_count;
    t->scratch_count = t->work_kind = 0;
    t->updates = t->in_place = t->blocking = false;
    t->plan = NULL;
    t->parameters = NULL;
    t->fn = NULL;
}

static inline int32_t task_operand_count(const task *t) { return t->input_count + t->output_count + t->scratch_count; }

/* A bit for each output of a mapped function that would spoil an input before it is read. It sets `in_place`. */
uint32_t task_unsafe_outputs(task *t);

/* Where and how a task runs. */
typedef struct {
    mat_device *device;
    void *queue;      /* The device's own, or a capture. */
    uint32_t prepare; /* 0 to run, or MAT_WORK_PREPARE with or without MAT_WORK_AHEAD. */
    bool uncounted;   /* It only moves data, so no launch or fallback is counted, and none is forbidden. */
    bool needed_host; /* Set when the task left the queue, or would. */
    buffer *staging;  /* Host memory for a fallback, grown as needed. The runner's owner releases it. */
} runner;

/* Holds the device's lock exactly once, and lets go of it around the caller's callbacks. */
mat_status task_run(runner *r, const task *t);

/* The flags that prepare a graph's work for the first time. */
static inline uint32_t preparing_ahead(const mat_device *device) {
    return MAT_WORK_PREPARE | (device->about.flags & MAT_DEVICE_PREPARES_AHEAD ? MAT_WORK_AHEAD : 0);
}

/* Has the device prepare a routine or a work, which it may decline with MAT_ERR_UNSUPPORTED. */
mat_status task_offer(mat_device *device, const task *t);

/* The parts of `task_run` that have files of their own. */
mat_status program_run(runner *r, const task *t);
mat_status routine_run(runner *r, const task *t);
mat_status transfer_run(const runner *r, const task *t);
mat_status spans_run(runner *r, const task *t);
mat_status host_task_run(runner *r, const task *t);
mat_status stream_task_run(const runner *r, const task *t);

/* Calls back on the inputs of a TASK_HOST, without the lock, and gives its results: handles on the host, which the
 * caller releases whatever the status. */
mat_status host_task_call(mat_matrix **results, mat_device *device, const task *t);

/* To a routine and to the works of work.h, integers are the unsigned type of their size. */
static inline mat_dtype routine_dtype(mat_dtype dtype) {
    return !dtype || dtype_is_float(dtype) ? dtype : dtype_of_kind(KIND_UNSIGNED, dtype_size(dtype));
}

static inline mat_operand routine_operand(const mat_matrix *x) {
    mat_operand operand = matrix_operand(x);
    operand.dtype = routine_dtype(x->dtype);
    return operand;
}

/* In the place of an operand that a routine does not have. */
extern const mat_matrix no_operand;

/* Counts a departure for the host, if the device allows one. */
mat_status fallback_begin(runner *r);

/* Around a callback: the first sets the thread's message aside in `earlier`. The second puts it back, or makes a
 * failure of `status` and of the message that the callback left. */
void callback_begin(char earlier[ERROR_CAPACITY]);
mat_status callback_end(mat_status status, const char *earlier);

#endif
