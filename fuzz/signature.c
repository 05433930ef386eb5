/* Parsing a signature, then mapping a block callback of those types. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

/* Every type has at least one byte for each element. */
static mat_status touch_spans(void *const *outputs, const void *const *inputs, int64_t count, void *payload) {
    const mat_fn *fn = *(mat_fn **)payload;
    for (int32_t i = 0; i < mat_fn_output_count(fn); i++)
        for (int32_t k = 0; k < mat_fn_input_count(fn); k++) memcpy(outputs[i], inputs[k], (size_t)count);
    return MAT_OK;
}

static void count_call(void *payload) { ++*(int *)payload; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mat_device *device = begin(data, size);
    char *text = text_of(data, size);
    mat_fn *native = NULL, *block = NULL;
    int destroyed = 0;
    accepted(mat_fn_native_payload(&native, text, abort, count_call, &destroyed));
    accepted(mat_fn_block(&block, text, touch_spans, 0, NULL, &block));
    free(text);
    EXPECT(!native || (block && mat_fn_input_count(native) == mat_fn_input_count(block)));
    if (block) exercise(device, block);
    mat_fn_release(native);
    mat_fn_release(block);
    EXPECT(destroyed == 1);
    return 0;
}
