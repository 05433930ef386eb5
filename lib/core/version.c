#include <mat/base.h>

uint32_t mat_abi_version(void) { return (uint32_t)MAT_ABI_MAJOR << 16 | MAT_ABI_MINOR; }

const char *mat_version(void) { return MAT_VERSION_TEXT; }
