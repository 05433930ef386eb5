/* What calls need of a recording. The device's lock is held. */
#ifndef MAT_GRAPH_RECORD_H
#define MAT_GRAPH_RECORD_H

#include "run/task.h"

/* A buffer that gets its memory when the recording ends. */
mat_status recording_defer(buffer **out, mat_device *device, int64_t size);

/* Gives a deferred buffer zeroed memory of its own now, because its address is wanted. Others are left alone. */
mat_status recording_realise(buffer *b);

mat_status recording_add(mat_device *device, const task *t, bool uncounted);
void recording_drop_last(mat_device *device);

#endif
