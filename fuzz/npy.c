/* Loading a .npy file, as its own type and as another. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mat_device *device = begin(data, size);
    mat_file_options options = {.size = sizeof options, .format = MAT_FILE_NPY};
    load_and_save(device, data, size, MAT_DTYPE_AUTO, &options);
    load_and_save(device, data, size, choose_dtype(), &options);
    return 0;
}
