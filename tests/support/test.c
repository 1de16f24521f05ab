#include "test.h"

static bool bytes_unknown, comparison_left_out;

void stop_comparing_bytes(void)
{
    bytes_unknown = true;
}

bool resume_comparing_bytes(void)
{
    const bool left_out = comparison_left_out;
    bytes_unknown = comparison_left_out = false;
    return left_out;
}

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
    if (bytes_unknown) {
        comparison_left_out = true;
        return;
    }
    if (memcmp(got, wanted, size) == 0)
        return;
    size_t at = 0;
    while (at + 1 < size && got[at] == wanted[at])
        at++;
    print_error("byte %.0f of %.0f is 0x%02x, not 0x%02x\n", (double)at, (double)size, got[at], wanted[at]);
    _fail(file, line);
}

void check_range(uintmax_t value, uintmax_t lowest, uintmax_t highest, const char *file, int line)
{
    if (lowest <= value && value <= highest)
        return;
    print_error("%.0f is not between %.0f and %.0f\n", (double)value, (double)lowest, (double)highest);
    _fail(file, line);
}

void skip_because(const char *reason, const char *file, int line)
{
    print_message("skipped: %s\n", reason);
    _skip(file, line);
    abort();
}
