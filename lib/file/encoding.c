/* From a file's bytes to text. Numbers are ASCII, so every encoding that extends ASCII is read as it is. */
#include "device/device.h"
#include "file/table.h"

/* Surrogates stay as they are: they can only be part of a title or a header. */
static mat_status from_utf16(source *s, bool big_endian) {
    if (s->size % 2) return fail(MAT_ERR_FORMAT, "the UTF-16 text ends in the middle of a character");
    unsigned char *text = heap_alloc(NULL, (size_t)(s->size / 2 * 3 + 1)), *to = text;
    if (!text) return MAT_ERR_MEMORY;
    const unsigned char *from = (const unsigned char *)s->contents;
    for (int64_t i = 0; i < s->size; i += 2) {
        unsigned unit = (unsigned)from[i + !big_endian] << 8 | from[i + big_endian];
        int more = (unit >= 0x80) + (unit >= 0x800);
        *to++ = (unsigned char)((more == 2 ? 0xe0 : more ? 0xc0 : 0) | unit >> 6 * more);
        while (more--) *to++ = 0x80 | (unit >> 6 * more & 0x3f);
    }
    *to = '\0';
    heap_free(NULL, s->contents);
    s->contents = (char *)text;
    s->size = to - text;
    return MAT_OK;
}

mat_status text_decode(span *text, source *s) {
    TRY(source_read_all(s));
    if (prefix_length(s->contents, "PK\3\4"))
        return fail(MAT_ERR_FORMAT, "this is a zip archive, such as .xlsx or .npz; save one table as .csv or .npy");
    if (prefix_length(s->contents, "\x1f\x8b")) return fail(MAT_ERR_FORMAT, "this is a gzip file; unpack it first");
    bool big_endian = prefix_length(s->contents, "\xfe\xff");
    if (big_endian || prefix_length(s->contents, "\xff\xfe")) TRY(from_utf16(s, big_endian));

    char *end = s->contents + s->size;
    while (end > s->contents && (end[-1] == '\n' || end[-1] == '\r')) *--end = '\0';
    *text = (span){s->contents + prefix_length(s->contents, "\ufeff"), end};
    const char *nul = text->start + strlen(text->start);
    if (nul == text->end) return MAT_OK;
    return fail(MAT_ERR_FORMAT,
                "line %" PRId64 ": a NUL character; the file is damaged, binary, UTF-32, or UTF-16 without a "
                "byte-order mark",
                line_number(text->start, nul));
}
