/* What the engine does with an allocator of either API. All its sources are valid as C and as C++. */
#ifndef ENGINE_USE_H
#define ENGINE_USE_H

#include "require.h"

/* Gives a buffer of 256 bytes that has held a text. */
static xh_allocation *use_buffer(xh_allocator *allocator)
{
    static const xh_buffer_desc buffer = {256, XH_BUFFER_VERTEX}, empty = {0, XH_BUFFER_VERTEX};
    static const xh_allocation_desc writable = {XH_ACCESS_WRITE};
    xh_allocation *allocation;
    REQUIRE(xh_version() == XH_VERSION);
    REQUIRE(xh_create_buffer(allocator, &empty, NULL, &allocation) == XH_ERROR_INVALID_ARGUMENT);
    REQUIRE(strstr(xh_last_error(), "size"));

    char text[8] = "";
    REQUIRE(xh_create_buffer(allocator, &buffer, &writable, &allocation) == XH_OK);
    REQUIRE(xh_write(allocation, 100, "engine", 7) == XH_OK);
    REQUIRE(xh_read(allocation, 100, text, 7) == XH_OK);
    REQUIRE(strcmp(text, "engine") == 0);
    REQUIRE(xh_get_counts(allocator, XH_ALL_HEAPS).allocation_bytes == 256);
    return allocation;
}

#endif
