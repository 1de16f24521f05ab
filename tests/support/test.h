/* cmocka, with the assertions that crossheap's tests share. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <crossheap/base.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* The call succeeds; if not, the failure shows xh_last_error(). */
#define assert_ok(call) check_result((call), XH_OK, "", #call, __FILE__, __LINE__)

/* The call gives `expected`, and xh_last_error() is one line that contains `field`. */
#define assert_fails(call, expected, field) check_result((call), (expected), (field), #call, __FILE__, __LINE__)

#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)

/* As assert_memory_equal, but reports only the first byte that differs. */
#define assert_same_bytes(actual, expected, size) check_bytes((actual), (expected), (size), __FILE__, __LINE__)

/* cmocka 2 deprecates its own, and cmocka 1 lacks the successors. */
#undef assert_in_range
#define assert_in_range(value, lowest, highest)                                                                        \
    check_range((uintmax_t)(value), (uintmax_t)(lowest), (uintmax_t)(highest), __FILE__, __LINE__)

/* For a feature that the device lacks, and nothing else. */
#define skip_unless(condition, reason) ((condition) ? (void)0 : skip_because((reason), __FILE__, __LINE__))

/* Between these two, assert_same_bytes compares nothing. The second tells whether it was asked to. */
void stop_comparing_bytes(void);
bool resume_comparing_bytes(void);

/* Never returns null. */
void *checked_calloc(size_t count, size_t size);

void check_result(xh_result actual, xh_result expected, const char *field, const char *call, const char *file,
                  int line);
void check_contains(const char *text, const char *part, const char *file, int line);
void check_bytes(const void *actual, const void *expected, size_t size, const char *file, int line);
void check_range(uintmax_t value, uintmax_t lowest, uintmax_t highest, const char *file, int line);
_Noreturn void skip_because(const char *reason, const char *file, int line);

/* The analyser cannot see that a failed assertion leaves the test. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#undef assert_ok
#undef fail
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_ok(call) assert_true((call) == XH_OK)
#define fail() abort()
#endif

#endif
