#include "core/number.h"

#include <pthread.h>

static locale_t plain;

static void create(void) { plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

locale_t plain_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create);
    return plain;
}
