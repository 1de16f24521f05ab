#include "test.h"

void check_result(xh_result actual, xh_result expected, const char *field, const char *call, const char *file, int line)
{
    const char *message = actual == XH_OK ? "" : xh_last_error();
    if (actual != expected) {
        print_error("%s\ngave %s, not %s: %s\n", call, xh_result_name(actual), xh_result_name(expected), message);
        _fail(file, line);
    }
    if (actual != XH_OK && (!message[0] || strchr(message, '\n'))) {
        print_error("%s\nleft an error that is not one line: \"%s\"\n", call, message);
        _fail(file, line);
    }
    check_contains(message, field, file, line);
}
