#include "test.h"

void *checked_calloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    assert_non_null(memory);
    return memory;
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" does not contain \"%s\"\n", text ? text : "(null)", part);
    _fail(file, line);
}

void check_bytes(const void *actual, const void *expected, size_t size, const char *file, int line)
{
    const uint8_t *got = actual, *wanted = expected;
    if (memcmp(got, wanted, size) == 0)
        return;
    size_t at = 0;
    while (at + 1 < size && got[at] == wanted[at])
        at++;
    print_error("byte %.0f of %.0f is 0x%02x, not 0x%02x\n", (double)at, (double)size, got[at], wanted[at]);
    _fail(file, line);
}

void skip_because(const char *reason, const char *file, int line)
{
    print_message("skipped: %s\n", reason);
    _skip(file, line);
    abort();
}
