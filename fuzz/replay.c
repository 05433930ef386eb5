/* Stands in for libFuzzer under any compiler: runs a target on each file in a folder. */
#include "fuzz.h"

#include <glob.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static uint8_t data[1 << 20];
    char pattern[4096];
    glob_t found;
    EXPECT(argc == 2);
    snprintf(pattern, sizeof pattern, "%s/*", argv[1]);
    EXPECT(!glob(pattern, 0, NULL, &found));
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "rb");
        EXPECT(file);
        fprintf(stderr, "%s\n", found.gl_pathv[i]);
        LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, file));
        fclose(file);
    }
    globfree(&found);
    return 0;
}
