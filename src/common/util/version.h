#ifndef XH_COMMON_VERSION_H
#define XH_COMMON_VERSION_H

#include "crossheap/base.h"

/* XH_ERROR_VERSION_MISMATCH unless the caller's XH_VERSION differs from the library's in the patch number at most. */
xh_result xh_check_version(uint32_t header_version);

#endif
