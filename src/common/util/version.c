#include "common/util/version.h"

#include "common/util/error.h"

uint32_t xh_version(void)
{
    return XH_VERSION;
}

xh_result xh_check_version(uint32_t header_version)
{
    const uint32_t one_major = XH_MAKE_VERSION(1, 0, 0);
    const uint32_t one_minor = XH_MAKE_VERSION(0, 1, 0);
    if (header_version / one_minor == XH_VERSION / one_minor)
        return XH_OK;
    return XH_FAIL(XH_ERROR_VERSION_MISMATCH,
                   "the program was compiled with the headers of crossheap %" PRIu32 ".%" PRIu32
                   ", but the library is %d.%d.%d: compile it again with this library's headers",
                   header_version / one_major, header_version % one_major / one_minor, XH_VERSION_MAJOR,
                   XH_VERSION_MINOR, XH_VERSION_PATCH);
}
