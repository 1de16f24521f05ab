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
    xh_memory_properties avoided;
} xh_intent;

bool xh_wants_device_memory(const xh_intent *intent);

void xh_rank_memory_types(const xh_device_traits *device, const xh_intent *intent, xh_ranking *ranking);

/* Fills in the allocator's tables for the intents that name no unusual property. */
void xh_rank_common_intents(xh_allocator *allocator);

#define XH_NO_TYPE XH_MAX_MEMORY_TYPES

/* From the tables: the first of `types` in the ranking that is not barred, or XH_NO_TYPE. */
uint32_t xh_best_type_among(const xh_allocator *allocator, xh_access access, xh_location location, xh_gpu_use use,
                            uint32_t types);

/* The slow half of xh_best_type_by_properties. */
uint32_t xh_rank_and_remember(const xh_allocator *allocator, uint64_t key);

static XH_ALWAYS_INLINE uint32_t xh_first_slot_for(uint64_t key)
{
    return (uint32_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 56) % XH_REMEMBERED_CHOICES;
}

/* The best of `types` for a valid description with XH_LOCATION_ANY and no access, or XH_NO_TYPE. A program uses only a
 * few of these, so the answers are remembered: an entry holds the question, with the type in its lowest five bits. */
static XH_ALWAYS_INLINE uint32_t xh_best_type_by_properties(const xh_allocator *allocator,
                                                            const xh_allocation_desc *desc, uint32_t types)
{
    const uint64_t key = (uint64_t)types << 32 | desc->required << 23 | desc->preferred << 14 | desc->avoided << 5;
    const uint64_t type = xh_load_u64(&allocator->remembered_choices[xh_first_slot_for(key)]) ^ key;
    return XH_LIKELY(type < XH_NO_TYPE && types != 0) ? (uint32_t)type : xh_rank_and_remember(allocator, key);
}

static inline bool xh_needs_mapping(xh_access access)
{
    return access == XH_ACCESS_WRITE || access == XH_ACCESS_READ;
}

#endif
