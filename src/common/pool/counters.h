/* Counting allocations, cheaply enough for xh_get_counts to run in every frame. */
#ifndef XH_COMMON_COUNTERS_H
#define XH_COMMON_COUNTERS_H

#include "common/pool/registry.h"

static XH_ALWAYS_INLINE void xh_count_allocation(xh_counters *counters, uint64_t bytes)
{
    xh_store_u64(&counters->count, xh_load_u64(&counters->count) + 1);
    xh_store_u64(&counters->bytes, xh_load_u64(&counters->bytes) + bytes);
}

static XH_ALWAYS_INLINE void xh_count_free(xh_counters *counters, uint64_t bytes)
{
    xh_store_u64(&counters->count, xh_load_u64(&counters->count) - 1);
    xh_store_u64(&counters->bytes, xh_load_u64(&counters->bytes) - bytes);
}

/* Adds the counters of a default pool, or of one of its caches, to those that xh_get_counts sums. */
void xh_register_counters(const xh_pool_config *config, xh_counters *counters);

uint64_t xh_allocation_count(const xh_pool *pool);

#endif
