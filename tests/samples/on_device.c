/* `on_device NAME COMMAND...` runs a command whose "auto" device is NAME, or reports a skip if there is no such device.
 */
#include <mat/mat.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SKIPPED = 77 };

static bool is_selected(const char *name) {
    const char *list = getenv("MAT_TEST_DEVICES");
    if (!list) return true;
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && !strncmp(list, name, length)) return true;
    }
    return false;
}

int main(int argc, char **argv) {
    if (argc < 3) return EXIT_FAILURE;
    const char *name = argv[1];
    if (!is_selected(name)) {
        printf("%s is not in MAT_TEST_DEVICES\n", name);
        return SKIPPED;
    }
    mat_device *device;
    if (mat_device_open(&device, name) != MAT_OK) {
        puts(mat_last_error());
        return strcmp(name, "cpu") != 0 ? SKIPPED : EXIT_FAILURE;
    }
    mat_device_release(device);

    setenv("MAT_DEVICE", name, 1);
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return EXIT_FAILURE;
}
