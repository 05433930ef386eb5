#include "file/span.h"

#include <stdio.h>

bool span_is(span s, const char *word) {
    for (; s.start < s.end && *word; s.start++, word++)
        if ((is_letter(*s.start) ? *s.start | 0x20 : *s.start) != *word) return false;
    return span_is_empty(s) && !*word;
}

excerpt span_excerpt(span s) {
    excerpt e = {""};
    size_t used = 0;
    for (; s.start < s.end && used + sizeof "\\xff..." <= sizeof e.text; s.start++) {
        unsigned char c = (unsigned char)*s.start;
        used += (size_t)snprintf(e.text + used, sizeof e.text - used, c >= ' ' && c <= '~' ? "%c" : "\\x%02x", c);
    }
    if (s.start < s.end) memcpy(e.text + used, "...", sizeof "...");
    return e;
}
