/* Which memory a description would get, and why. */
#ifndef XH_COMMON_CHOICE_H
#define XH_COMMON_CHOICE_H

#include "common/device/device.h"

/* xh_choose_memory for any request. `result` is that of starting it. */
xh_result xh_choose(xh_allocator *allocator, xh_result result, xh_request *request, const xh_allocation_desc *desc,
                    xh_memory_choice *choice);

#endif
