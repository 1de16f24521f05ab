#include "common/util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static XH_THREAD_LOCAL char last_error[XH_MESSAGE_SIZE];

const char *xh_last_error(void)
{
    return last_error;
}

void xh_set_error(const char *format, ...)
{
    /* Formatted aside, since the old message may be an argument. */
    char message[XH_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    xh_tidy_message(message);
    memcpy(last_error, message, strlen(message) + 1);
}

/* The bounds of the second byte are those of RFC 3629, which rule out overlong forms, surrogates and all past U+10FFFF.
 */
size_t xh_utf8_length(const unsigned char *text)
{
    const unsigned char lead = text[0];
    const unsigned char low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    const unsigned char high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (lead < 0xC2 || lead > 0xF4 || text[1] < low || text[1] > high)
        return 0;
    const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    for (size_t i = 2; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
    }
    return length;
}

void xh_tidy_message(char *message)
{
    for (unsigned char *next = (unsigned char *)message; *next != '\0'; next++) {
        if (*next < ' ' || *next == 0x7F) {
            *next = ' ';
        } else if (*next >= 0x80) {
            const size_t length = xh_utf8_length(next);
            if (length == 0)
                *next = '?';
            else
                next += length - 1;
        }
    }
}

#define NAME(result)                                                                                                   \
    case result:                                                                                                       \
        return #result

const char *xh_result_name(xh_result result)
{
    switch (result) {
        NAME(XH_OK);
        NAME(XH_ERROR_INVALID_ARGUMENT);
        NAME(XH_ERROR_TOO_LARGE);
        NAME(XH_ERROR_OUT_OF_RANGE);
        NAME(XH_ERROR_CONFLICT);
        NAME(XH_ERROR_UNSUPPORTED_FORMAT);
        NAME(XH_ERROR_UNSUPPORTED);
        NAME(XH_ERROR_NOT_MAPPABLE);
        NAME(XH_ERROR_NO_SUITABLE_MEMORY);
        NAME(XH_ERROR_OUT_OF_DEVICE_MEMORY);
        NAME(XH_ERROR_OUT_OF_HOST_MEMORY);
        NAME(XH_ERROR_OVER_BUDGET);
        NAME(XH_ERROR_NO_SPACE);
        NAME(XH_ERROR_TOO_MANY_OBJECTS);
        NAME(XH_ERROR_IN_USE);
        NAME(XH_ERROR_FREED);
        NAME(XH_ERROR_CORRUPTED);
        NAME(XH_ERROR_NOT_SHARED);
        NAME(XH_ERROR_DEVICE_MISMATCH);
        NAME(XH_ERROR_INVALID_HANDLE);
        NAME(XH_ERROR_INVALID_RECORD);
        NAME(XH_ERROR_NEWER_VERSION);
        NAME(XH_ERROR_TIMEOUT);
        NAME(XH_ERROR_DEVICE_LOST);
        NAME(XH_ERROR_DRIVER);
        NAME(XH_ERROR_SYSTEM);
        NAME(XH_ERROR_NO_PEER);
        NAME(XH_ERROR_PEER_LOST);
        NAME(XH_ERROR_VERSION_MISMATCH);
    }
    return "XH_ERROR_UNKNOWN";
}
