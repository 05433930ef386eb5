/* Loading text, with no options and with some. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const int32_t delimiters[] = {0, 0, 0, ',', ';', '\t', ' ', '|'}, decimals[] = {0, 0, '.', ','};
    mat_device *device = begin(data, size);
    mat_file_options options = {.size = sizeof options, .format = MAT_FILE_TEXT};
    load_and_save(device, data, size, MAT_DTYPE_AUTO, &options);

    options.skip_rows = choose(4) / 3;
    options.delimiter = CHOOSE(delimiters);
    options.decimal = CHOOSE(decimals);
    options.header = choose(3);
    options.flags = (uint32_t)choose(2);
    load_and_save(device, data, size, choose(2) ? MAT_F64 : choose_dtype(), &options);
    return 0;
}
