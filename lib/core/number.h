/* Decimal text for numbers, whatever the process's locale. */
#ifndef MAT_CORE_NUMBER_H
#define MAT_CORE_NUMBER_H

#include <locale.h>

/* The "C" locale, for `strtod_l` and `uselocale`. The C library keeps it static, so getting it allocates nothing. */
locale_t plain_locale(void);

#endif
