#include "common/allocation/spill.h"

#include "common/allocation/search.h"
#include "common/pool/growth.h"
#include "common/pool/moves.h"
#include "common/pool/paging.h"
#include "common/pool/pool.h"

/* What the caller may have learnt from xh_get_info, and so must stay true after the move. */
static xh_memory_properties properties_to_keep(const xh_plan *plan, const xh_block *block)
{
    return plan->is_for_cpu ? block->properties & (XH_MEMORY_HOST_VISIBLE | XH_MEMORY_HOST_COHERENT) : 0;
}

uint32_t xh_record_spill(const xh_plan *plan, const xh_allocation *found)
{
    /* Memory that the caller or the driver wants dedicated never moves. Memory for aliases stays in its pool, by which
     * its pending work is found. The owner of a marked allocation, such as a program for VMA, expects its type to stay.
     */
    if (!plan->may_suballocate || plan->desc->can_alias || plan->desc->marked)
        return 0;
    const xh_block *block = xh_block_of(found);
    const xh_memory_properties needed = XH_MEMORY_DEVICE_LOCAL | properties_to_keep(plan, block);
    for (uint32_t i = 0; i < plan->ranking.count && plan->ranking.order[i] != block->memory_type; i++) {
        const uint32_t type = plan->ranking.order[i];
        const xh_memory_type_info *info = &block->allocator->device.info.memory_types[type];
        const uint32_t traits = (type + 1) * XH_TRAIT_ONE_SPILL; /* which has no room for a 32nd type */
        if (info->heap != block->heap && (info->properties & needed) == needed && traits <= XH_TRAIT_SPILLED) {
            xh_note_spill(block->pool);
            return traits;
        }
    }
    return 0;
}

xh_result xh_allocate_in_wanted_type(const xh_allocation *spilled, xh_allocation **found)
{
    const xh_block *block = xh_block_of(spilled);
    const uint32_t type = xh_wanted_type(spilled);
    const bool is_mappable = (spilled->traits & XH_TRAIT_MAPPABLE) != 0;
    const xh_allocation_desc desc = {.priority = xh_block_order(block->pool, spilled->range.size).priority};
    const xh_plan plan = {
        .desc = &desc,
        .ranking = {.types = 1U << type, .count = 1, .order = {(uint8_t)type}},
        .size = spilled->range.size,
        .counted_size = spilled->size,
        .alignment = UINT64_C(1) << spilled->alignment_log2,
        .contents = (xh_contents)spilled->contents,
        .group = xh_config_of(block->pool)->group,
        .is_slice = (spilled->traits & XH_TRAIT_SLICE) != 0,
        .wants_mapping = is_mappable,
        .is_for_cpu = is_mappable,
        .may_suballocate = true,
        .may_dedicate = block->is_dedicated,
        .prefers_dedication = block->is_dedicated && block->allocator->settings.debug.dedicated,
    };
    xh_result result = xh_find_spare_memory(block->allocator, &plan, found);
    if (result != XH_OK || xh_load_u32(&xh_block_of(*found)->is_evicted) == 0)
        return result;
    result = xh_make_block_resident(xh_block_of(*found));
    if (result != XH_OK)
        xh_pool_free(*found);
    return result;
}
