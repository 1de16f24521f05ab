/* crossheap: GPU memory for Vulkan and D3D12. This header brings in all that needs no graphics API.
 * An allocator comes from <crossheap/vulkan.h> or <crossheap/d3d12.h>.
 *
 * What holds for every call, unless its comment says otherwise:
 * - Defaults: zero in any field of a description means a good default.
 * - Ownership: descriptions and strings are only read during the call.
 * - Errors: a null pointer or an unknown value gives XH_ERROR_INVALID_ARGUMENT. A call that creates something may give
 *   XH_ERROR_OUT_OF_HOST_MEMORY, and one that reaches the driver XH_ERROR_DEVICE_LOST or XH_ERROR_DRIVER. A failed call
 *   sets its output handle to null, leaks nothing and explains itself in xh_last_error().
 * - Threading: any thread may make any call at any time, but not on an object that another thread is destroying. */
#ifndef CROSSHEAP_CROSSHEAP_H
#define CROSSHEAP_CROSSHEAP_H

#include "alias.h"
#include "allocation.h"
#include "allocator.h"
#include "base.h"
#include "budget.h"
#include "defrag.h"
#include "dma_buf.h"
#include "dump.h"
#include "fence.h"
#include "format.h"
#include "frame.h"
#include "mapping.h"
#include "pool.h"
#include "queue.h"
#include "share.h"
#include "stream.h"
#include "upload.h"
#include "virtual.h"

#endif
