/* The order of memory types for an intent. */
#ifndef XH_COMMON_RANKING_H
#define XH_COMMON_RANKING_H

#include "common/device/device.h"

#define XH_ORDINARY_PROPERTIES 0xFU
#define XH_ALL_PROPERTIES 0x1FFU

typedef struct xh_intent {
    xh_access access;
    xh_location location;
    xh_gpu_use use;
    xh_memory_properties required;
    xh_memory_properties preferred;
} xh_intent;

bool xh_wants_device_memory(const xh_intent *intent);

void xh_rank_memory_types(const xh_device_traits *device, const xh_intent *intent, xh_ranking *ranking);

/* Fills in the allocator's tables for the intents that name no unusual property. */
void xh_rank_common_intents(xh_allocator *allocator);

#define XH_NO_TYPE XH_MAX_MEMORY_TYPES

/* From the tables: the first of `types` in the ranking that is not barred, or XH_NO_TYPE. */
uint32_t xh_best_type_among(const xh_allocator *allocator, xh_access access, xh_location location, xh_gpu_use use,
                            uint32_t types);

static inline bool xh_needs_mapping(xh_access access)
{
    return access == XH_ACCESS_WRITE || access == XH_ACCESS_READ;
}

#endif
