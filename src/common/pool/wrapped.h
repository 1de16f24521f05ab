/* The records of wrapped resources. They have no memory, so each is kept like an alias, of a stand-in host whose block
 * and pool no walk, count or dump reaches. */
#ifndef XH_COMMON_POOL_WRAPPED_H
#define XH_COMMON_POOL_WRAPPED_H

#include "common/pool/record.h"

/* A record with extra data, which is not live. It ends with xh_remove_alias. Null if host memory ran out. */
xh_allocation *xh_add_wrapped(xh_allocator *allocator, uint32_t memory_type);

/* Deletes the stand-ins. `free_one` must free each record that is left; their number is returned. */
uint64_t xh_delete_wrapped(xh_allocator *allocator, void (*free_one)(xh_allocation *allocation));

#endif
