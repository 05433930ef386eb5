/* The destructors that the Python package hands out. They run on any thread, while an exception is pending, and
 * after the interpreter has gone, none of which a ctypes callback survives.
 *
 * The package passes in the few functions of the interpreter that they need, so one build serves every Python. */
#include "../../lib/interop/tensor.h"

#include <mat/base.h>

typedef struct {
    int (*is_initialized)(void);
    int (*acquire_gil)(void);
    void (*release_gil)(int state);
    void (*decrement)(void *object);
    int (*capsule_is_valid)(void *capsule, const char *name);
    void *(*capsule_pointer)(void *capsule, const char *name);
} interpreter;

static interpreter python;

/* A capsule borrows its name, which must therefore outlive the package's own objects. */
MAT_API const char mat_python_legacy[] = "dltensor";
MAT_API const char mat_python_versioned[] = "dltensor_versioned";
MAT_API const char mat_python_used_legacy[] = "used_dltensor";
MAT_API const char mat_python_used_versioned[] = "used_dltensor_versioned";

MAT_API void mat_python_start(const interpreter *functions) { python = *functions; }

/* A `mat_destroy_cb` for a reference to an object. */
MAT_API void mat_python_drop(void *object) {
    if (!python.is_initialized()) return;
    int state = python.acquire_gil();
    python.decrement(object);
    python.release_gil(state);
}

/* A consumer renames the capsule when it takes the tensor, so one that still has its first name owns it. */
MAT_API void mat_python_drop_capsule(void *capsule) {
    if (python.capsule_is_valid(capsule, mat_python_versioned))
        delete_versioned(python.capsule_pointer(capsule, mat_python_versioned));
    else if (python.capsule_is_valid(capsule, mat_python_legacy))
        delete_legacy(python.capsule_pointer(capsule, mat_python_legacy));
}
