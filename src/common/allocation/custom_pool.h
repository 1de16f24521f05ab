/* The user's own pools, for the backends. */
#ifndef XH_COMMON_CUSTOM_POOL_H
#define XH_COMMON_CUSTOM_POOL_H

#include "common/device/request.h"

xh_result xh_create_native_pool(xh_allocator *allocator, const xh_pool_desc *desc, xh_native_options options,
                                xh_pool **pool);

#endif
