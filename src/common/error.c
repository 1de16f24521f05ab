#include "common/error.h"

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

void xh_tidy_message(char *message)
{
    size_t last_start = 0;
    size_t length = 0;
    for (; message[length] != '\0'; length++) {
        const unsigned char byte = (unsigned char)message[length];
        if (byte < 0x20 || byte == 0x7F)
            message[length] = ' ';
        if ((byte & 0xC0) != 0x80)
            last_start = length;
    }
    const unsigned char lead = (unsigned char)message[last_start];
    const size_t sequence_length = 1U + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
    if (length - last_start < sequence_length)
        message[last_start] = '\0';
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
    }
    return "XH_ERROR_UNKNOWN";
}
