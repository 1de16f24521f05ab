#include "common/allocation/tools.h"

#include <string.h>

#include "common/util/error.h"

/* Vulkan demands valid UTF-8, and D3D12's wide characters are decoded from it. */
static void copy_valid_name(char copy[XH_NATIVE_NAME_SIZE], const char *name)
{
    size_t size = 0;
    for (const unsigned char *next = (const unsigned char *)name; *next != '\0';) {
        const size_t valid_length = *next < 0x80 ? 1 : xh_utf8_length(next);
        const size_t length = valid_length != 0 ? valid_length : 1;
        if (size + length >= XH_NATIVE_NAME_SIZE)
            break;
        memcpy(copy + size, valid_length != 0 ? (const char *)next : "?", length);
        size += length;
        next += length;
    }
    copy[size] = '\0';
}

void xh_name_native_objects(const xh_allocation *allocation, const char *name)
{
    const xh_block *block = xh_block_of(allocation);
    xh_allocator *allocator = block->allocator;
    /* A slice shares its buffer, and a wrapped resource is its owner's to name. */
    if (!allocator->names_natively || (allocation->traits & (XH_TRAIT_SLICE | XH_TRAIT_WRAPPED)) != 0)
        return;
    char copy[XH_NATIVE_NAME_SIZE];
    copy_valid_name(copy, name);
    if (allocation->resource != 0)
        allocator->backend->name_object(allocator, (xh_kind)allocation->kind, allocation->resource, copy);
    if (block->is_dedicated && block->memory.handle != 0 && (allocation->traits & XH_TRAIT_ALIAS) == 0)
        allocator->backend->name_object(allocator, XH_KIND_MEMORY, block->memory.handle, copy);
}

static void report(const xh_allocation *allocation, const xh_allocation *place, bool created, bool moved)
{
    const xh_block *block = xh_block_of(place);
    const xh_allocator_settings *settings = &block->allocator->settings;
    if (settings->on_allocation == NULL)
        return;
    const xh_allocation_event event = {
        .created = created,
        .moved = moved,
        .allocation = allocation,
        .kind = (xh_kind)allocation->kind,
        .memory_type = block->memory_type,
        .heap = block->heap,
        .size = allocation->size,
        .memory = block->memory.handle,
        .offset = place->range.offset,
        .name = xh_name_of(allocation),
        .user_data = allocation->user_data,
    };
    settings->on_allocation(settings->context, &event);
}

void xh_report_creation(const xh_allocation *allocation)
{
    report(allocation, allocation, true, false);
}

void xh_report_free(const xh_allocation *allocation)
{
    report(allocation, allocation, false, false);
}

void xh_report_move(const xh_allocation *allocation, const xh_allocation *old_place)
{
    report(allocation, old_place, false, true);
    report(allocation, allocation, true, true);
}
