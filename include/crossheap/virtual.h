/* The sub-allocator on its own, with no device: it hands out ranges of any units, such as descriptors or vertices. */
#ifndef CROSSHEAP_VIRTUAL_H
#define CROSSHEAP_VIRTUAL_H

#include "allocator.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_virtual xh_virtual;
typedef struct xh_virtual_range xh_virtual_range;

typedef enum xh_algorithm {
    XH_ALGORITHM_GENERAL = 0, /* any sizes, freed in any order, in constant time */
    /* Each range follows the one before. Freeing the newest makes a stack, freeing the oldest a ring, and from_top a
     * double stack. Space freed in the middle comes back once the ranges on one side of it have gone. */
    XH_ALGORITHM_LINEAR,
} xh_algorithm;

typedef struct xh_virtual_desc {
    uint64_t size; /* from 1 to 2^63 */
    xh_algorithm algorithm;
    bool single_threaded; /* a promise that calls never overlap, which saves their lock */
    xh_host_allocator host;
} xh_virtual_desc;

typedef struct xh_virtual_request {
    uint64_t size;
    uint64_t alignment; /* a power of two. Default: 1 */
    bool from_top;      /* XH_ALGORITHM_LINEAR only: from the stack that grows down from the end */
    void *user_data;
    bool
        lowest; /* XH_ALGORITHM_GENERAL: at the lowest offset that fits, in time that grows with the ranges before it */
} xh_virtual_request;

typedef struct xh_virtual_info {
    uint64_t offset;
    uint64_t size;
    void *user_data;
} xh_virtual_info;

/* For the call below; see xh_version. */
XH_API xh_result xh_create_virtual_versioned(uint32_t header_version, const xh_virtual_desc *desc, xh_virtual **space);

/* Creates a space that the caller owns. XH_ERROR_TOO_LARGE past the size above. Unless it is single_threaded, any
 * thread may then make any of the calls below but xh_destroy_virtual at any time. */
static inline xh_result xh_create_virtual(const xh_virtual_desc *desc, xh_virtual **space)
{
    return xh_create_virtual_versioned(XH_VERSION, desc, space);
}

/* Destroys the space with all its ranges. Null is ignored. Never fails. */
XH_API void xh_destroy_virtual(xh_virtual *space);

/* Takes exactly request->size units, which are the caller's until xh_virtual_free. `offset` may be null.
 * XH_ERROR_NO_SPACE if no gap fits; XH_ERROR_TOO_LARGE if the whole space is too small. */
XH_API xh_result xh_virtual_allocate(xh_virtual *space, const xh_virtual_request *request, xh_virtual_range **range,
                                     uint64_t *offset);

/* Gives a range back to its space. Null is ignored. Never fails and allocates nothing. */
XH_API void xh_virtual_free(xh_virtual *space, xh_virtual_range *range);

/* Frees all ranges at once. Null is ignored. Never fails. */
XH_API void xh_virtual_reset(xh_virtual *space);

/* A range's place and user data; all zero for null. Never fails. */
XH_API xh_virtual_info xh_virtual_get_info(const xh_virtual_range *range);

/* Stores a pointer that crossheap never follows. Null is ignored. Not while another thread reads this range's info. */
XH_API void xh_virtual_set_user_data(xh_virtual *space, xh_virtual_range *range, void *user_data);

/* The space as one block, with its ranges as allocations; all zero for null. Constant time. Never fails. */
XH_API xh_counts xh_virtual_get_counts(xh_virtual *space);

#ifdef __cplusplus
}
#endif

#endif
