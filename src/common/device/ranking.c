#include "common/device/ranking.h"

#define MAX_SMALL_BAR_SIZE (256 * XH_MIB)

/* Each flaw outweighs all the lesser ones that can occur with it. */
enum flaw_cost {
    COST_NEEDLESSLY_CACHED = 1,  /* the GPU has to snoop it, and writes in order gain nothing */
    COST_NEEDLESSLY_VISIBLE = 2, /* mappable device memory may be scarce */
    COST_NEEDS_FLUSHING = 2,
    COST_NEEDS_STAGING = 4,
    COST_OTHER_SIDE = 8,
    COST_TAKES_SMALL_BAR = 12, /* for static data, worse than the host's memory: dynamic data needs that heap */
    COST_NOT_LAZY = 24,
    COST_NOT_WHERE_ASKED = 64,
    COST_SLOW_TO_READ = 96, /* uncached reads are tens of times slower, wherever the memory lives */
    COST_LACKS_PREFERENCE = 256,
    COST_NOT_ASKED_FOR = 8192, /* with XH_LOCATION_ANY: protected or exotic */
};

bool xh_wants_device_memory(const xh_intent *intent)
{
    if (intent->location != XH_LOCATION_AUTO)
        return intent->location == XH_LOCATION_DEVICE;
    if (intent->access == XH_ACCESS_WRITE)
        return intent->use != XH_GPU_USE_COPIES;
    return intent->access != XH_ACCESS_READ;
}

#define DEVICE_COHERENCE (XH_MEMORY_DEVICE_COHERENT | XH_MEMORY_DEVICE_UNCACHED)

/* The unusual properties of a type that the intent does not call for. */
static xh_memory_properties unasked(xh_memory_properties properties, const xh_intent *intent)
{
    /* Only protected resources can use protected memory, so a preference is not enough. */
    xh_memory_properties allowed =
        XH_ORDINARY_PROPERTIES | intent->required | (intent->preferred & ~(uint32_t)XH_MEMORY_PROTECTED);
    if (intent->use == XH_GPU_USE_TRANSIENT)
        allowed |= XH_MEMORY_LAZY;
    if ((allowed & DEVICE_COHERENCE) != 0)
        allowed |= DEVICE_COHERENCE;
    return properties & ~allowed;
}

static bool is_eligible(xh_memory_properties properties, const xh_intent *intent)
{
    const xh_memory_properties required =
        intent->required | (xh_needs_mapping(intent->access) ? XH_MEMORY_HOST_VISIBLE : 0U);
    return (properties & required) == required &&
           (intent->location == XH_LOCATION_ANY || unasked(properties, intent) == 0);
}

static uint32_t cost_of_preferences(xh_memory_properties properties, const xh_intent *intent)
{
    uint32_t cost = 0;
    for (uint32_t missed = (intent->preferred & ~properties) | (intent->avoided & properties); missed != 0;
         missed &= missed - 1)
        cost += COST_LACKS_PREFERENCE;
    const xh_memory_properties unusual = unasked(properties, intent);
    cost += (unusual & DEVICE_COHERENCE) != 0 ? COST_LACKS_PREFERENCE : 0U;
    return cost + ((unusual & (XH_MEMORY_PROTECTED | XH_MEMORY_EXOTIC)) != 0 ? COST_NOT_ASKED_FOR : 0U);
}

static uint32_t cost_of_access(xh_memory_properties properties, xh_access access)
{
    const bool cached = (properties & XH_MEMORY_HOST_CACHED) != 0;
    if ((properties & XH_MEMORY_HOST_VISIBLE) == 0)
        return access == XH_ACCESS_WRITE_OR_STAGE ? COST_NEEDS_STAGING : 0U;
    if (access == XH_ACCESS_NONE)
        return COST_NEEDLESSLY_VISIBLE + (cached ? COST_NEEDLESSLY_CACHED : 0U);
    const uint32_t flushing = (properties & XH_MEMORY_HOST_COHERENT) != 0 ? 0U : COST_NEEDS_FLUSHING;
    if (access == XH_ACCESS_READ)
        return flushing + (cached ? 0U : COST_SLOW_TO_READ);
    return flushing + (cached ? COST_NEEDLESSLY_CACHED : 0U);
}

/* Without resizable BAR, the CPU sees device memory through a small window, which drivers list as a heap of its own. */
static bool is_in_small_bar(const xh_device_info *info, const xh_memory_type_info *type)
{
    const xh_memory_properties mappable_vram = XH_MEMORY_DEVICE_LOCAL | XH_MEMORY_HOST_VISIBLE;
    const uint64_t size = info->heaps[type->heap].size;
    if ((type->properties & mappable_vram) != mappable_vram || size == 0 || size > MAX_SMALL_BAR_SIZE)
        return false;
    for (uint32_t heap = 0; heap < info->heap_count; heap++) {
        if (info->heaps[heap].device_local && info->heaps[heap].size > size)
            return true;
    }
    return false;
}

static uint32_t cost_of(const xh_device_info *info, const xh_memory_type_info *type, const xh_intent *intent)
{
    const xh_memory_properties properties = type->properties;
    uint32_t cost = cost_of_preferences(properties, intent);
    if (intent->location == XH_LOCATION_ANY)
        return cost;
    cost += cost_of_access(properties, intent->access);
    if (!xh_needs_mapping(intent->access) && is_in_small_bar(info, type))
        cost += COST_TAKES_SMALL_BAR;
    if (((properties & XH_MEMORY_DEVICE_LOCAL) != 0) != xh_wants_device_memory(intent))
        cost += intent->location == XH_LOCATION_AUTO ? COST_OTHER_SIDE : COST_NOT_WHERE_ASKED;
    if (intent->use == XH_GPU_USE_TRANSIENT && (properties & XH_MEMORY_LAZY) == 0)
        cost += COST_NOT_LAZY;
    return cost;
}

void xh_rank_memory_types(const xh_device_traits *device, const xh_intent *intent, xh_ranking *ranking)
{
    uint32_t costs[XH_MAX_MEMORY_TYPES];
    *ranking = (xh_ranking){0};
    for (uint32_t type = 0; type < device->info.memory_type_count; type++) {
        const xh_memory_properties properties = device->info.memory_types[type].properties;
        if ((device->usable_types >> type & 1) == 0 || !is_eligible(properties, intent))
            continue;
        /* Ties keep the driver's order, which puts the faster type first. */
        const uint32_t cost = cost_of(&device->info, &device->info.memory_types[type], intent);
        uint32_t place = ranking->count++;
        for (; place > 0 && costs[place - 1] > cost; place--) {
            costs[place] = costs[place - 1];
            ranking->order[place] = ranking->order[place - 1];
        }
        costs[place] = cost;
        ranking->order[place] = (uint8_t)type;
        ranking->types |= 1U << type;
    }
}

uint32_t xh_best_type_among(const xh_allocator *allocator, xh_access access, xh_location location, xh_gpu_use use,
                            uint32_t types)
{
    const xh_ranking *ranking = &allocator->rankings[access][location][use];
    types &= ~allocator->device.barred_by_access[access];
    for (uint32_t i = 0; i < ranking->count; i++) {
        if ((types >> ranking->order[i] & 1) != 0)
            return ranking->order[i];
    }
    return XH_NO_TYPE;
}

uint32_t xh_rank_and_remember(const xh_allocator *allocator, uint64_t key)
{
    enum {
        MAX_PROBES = 8
    };
    const uint32_t types = (uint32_t)(key >> 32) & ~allocator->device.barred_by_access[XH_ACCESS_NONE];
    if (types == 0)
        return XH_NO_TYPE;
    /* An entry is written once and never replaced, so that threads do not fight over it. */
    xh_atomic_u64 *empty = NULL;
    for (uint32_t i = 0; i < MAX_PROBES && empty == NULL; i++) {
        const xh_atomic_u64 *slot =
            &allocator->remembered_choices[(xh_first_slot_for(key) + i) % XH_REMEMBERED_CHOICES];
        const uint64_t entry = xh_load_u64(slot);
        if ((entry ^ key) < XH_NO_TYPE)
            return (uint32_t)(entry ^ key);
        empty = entry == 0 ? (xh_atomic_u64 *)slot : NULL;
    }
    const xh_intent intent = {.location = XH_LOCATION_ANY,
                              .required = (uint32_t)(key >> 23) & XH_ALL_PROPERTIES,
                              .preferred = (uint32_t)(key >> 14) & XH_ALL_PROPERTIES,
                              .avoided = (uint32_t)(key >> 5) & XH_ALL_PROPERTIES};
    xh_ranking ranking;
    xh_rank_memory_types(&allocator->device, &intent, &ranking);
    for (uint32_t i = 0; i < ranking.count; i++) {
        if ((types >> ranking.order[i] & 1) == 0)
            continue;
        if (empty != NULL)
            xh_store_u64(empty, key | ranking.order[i]);
        return ranking.order[i];
    }
    return XH_NO_TYPE;
}

void xh_rank_common_intents(xh_allocator *allocator)
{
    const xh_device_info *info = &allocator->device.info;
    for (uint32_t access = 0; access < XH_ACCESS_COUNT; access++) {
        for (uint32_t location = 0; location < XH_LOCATION_COUNT; location++) {
            for (uint32_t use = 0; use < XH_GPU_USE_COUNT; use++) {
                const xh_intent intent = {
                    .access = (xh_access)access, .location = (xh_location)location, .use = (xh_gpu_use)use};
                xh_rank_memory_types(&allocator->device, &intent, &allocator->rankings[access][location][use]);
                allocator->best_types[access][location][use] =
                    (uint8_t)xh_best_type_among(allocator, intent.access, intent.location, intent.use, UINT32_MAX);
            }
        }
    }
    for (uint32_t properties = 0; properties <= XH_ORDINARY_PROPERTIES; properties++) {
        for (uint32_t type = 0; type < info->memory_type_count; type++) {
            if ((info->memory_types[type].properties & properties) == properties)
                allocator->types_having[properties] |= 1U << type;
        }
    }
}
