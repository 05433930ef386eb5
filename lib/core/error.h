/* The calling thread's latest error message. */
#ifndef MAT_CORE_ERROR_H
#define MAT_CORE_ERROR_H

#include "common/util.h"

#include <stdarg.h>

enum { ERROR_CAPACITY = 512 };

#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Replaces the message, which the arguments may quote. `errno` is kept. */
void error_set(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((cold));
void error_set_list(const char *format, va_list args) PRINTF_LIKE(1, 0);

/* Runs a payload's destructor, if there is one, and keeps the message from whatever that calls. */
void destroy_payload(mat_destroy_cb destroy, void *payload);

/* Sets the message and evaluates to `status`. */
#define fail(status, ...) (error_set(__VA_ARGS__), (mat_status)(status))

/* Puts "context: " before the message and evaluates to `status`. */
#define fail_within(status, context) fail(status, "%s: %s", context, mat_last_error())

/* Refuses a NULL argument of the enclosing public function. */
#define REQUIRE(pointer)                                                                   \
    do {                                                                                   \
        if (!(pointer)) return fail(MAT_ERR_ARGUMENT, "%s: %s is NULL", CALLER, #pointer); \
    } while (0)

/* The enclosing public function's name, less its "mat_". */
#define CALLER (&__func__[4])

#endif
