/* The per-thread explanation of a failure. */
#ifndef XH_COMMON_ERROR_H
#define XH_COMMON_ERROR_H

#include <inttypes.h>

#include "common/os/platform_compiler.h"
#include "crossheap/base.h"

#define XH_MESSAGE_SIZE 512

/* Replaces the thread's message. xh_last_error() may be among the arguments, to add context to it. */
XH_COLD XH_PRINTF(1) void xh_set_error(const char *format, ...);

/* As `return XH_FAIL(XH_ERROR_..., "field is %d", value);`. A macro, so that analysers see which result it gives. */
#define XH_FAIL(result, ...) (xh_set_error(__VA_ARGS__), (xh_result)(result))

#define XH_FAIL_NULL(field) XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is null", field)

/* The length of the UTF-8 character of several bytes at `text`, or 0 if there is none. */
size_t xh_utf8_length(const unsigned char *text);

/* Makes formatted text one line of UTF-8, whatever names it holds and wherever it was cut. */
void xh_tidy_message(char *message);

#endif
