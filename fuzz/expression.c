/* Parsing an expression, then typing, planning and running it. */
#include "fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mat_device *device = begin(data, size);
    char *text = text_of(data, size);
    mat_fn *fn = NULL;
    mat_status status = mat_fn_parse(&fn, text);
    free(text);
    EXPECT(accepted(status) || (status == MAT_ERR_PARSE && !fn));
    for (int i = 0; fn && i < 3; i++) exercise(device, fn);
    mat_fn_release(fn);
    return 0;
}
