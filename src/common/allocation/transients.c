/* The packing of a render graph's transient resources: largest first, each at the lowest offset that is clear of those
 * already placed whose lifetimes meet its own. */
#include <stdlib.h>

#include "common/allocation/describe.h"
#include "common/util/host.h"
#include "crossheap/alias.h"

typedef struct item {
    uint64_t size;
    uint64_t alignment;
    uint64_t offset;
    uint32_t first_use;
    uint32_t last_use;
    uint32_t group;
    uint32_t index; /* in the caller's array */
    bool is_buffer;
} item;

typedef struct packer {
    size_t count;
    size_t leaf_count;
    item *items; /* by first use */
    item **by_size;
    item **rivals;   /* scratch */
    uint64_t *reach; /* a binary tree over `items`: one past the latest last use of those placed below each node */
} packer;

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Ties go by index, so that the packing is the same with every C library. */
static int by_first_use(const void *left, const void *right)
{
    const item *a = left;
    const item *b = right;
    return a->first_use != b->first_use ? compare(a->first_use, b->first_use) : compare(a->index, b->index);
}

static int by_falling_size(const void *left, const void *right)
{
    const item *a = *(const item *const *)left;
    const item *b = *(const item *const *)right;
    return a->size != b->size ? compare(b->size, a->size) : by_first_use(a, b);
}

static int by_offset(const void *left, const void *right)
{
    return compare((*(const item *const *)left)->offset, (*(const item *const *)right)->offset);
}

/* Adds the placed items below a node that are in the same group as `self` and in use together with it. */
static size_t find_rivals(const packer *state, const item *self, size_t node, size_t first, size_t width, size_t found)
{
    if (state->reach[node] <= self->first_use || state->items[first].first_use > self->last_use)
        return found;
    if (width == 1) {
        state->rivals[found] = &state->items[first];
        return found + (state->items[first].group == self->group);
    }
    found = find_rivals(state, self, 2 * node, first, width / 2, found);
    return find_rivals(state, self, 2 * node + 1, first + width / 2, width / 2, found);
}

static void place(const packer *state, item *self)
{
    const size_t rival_count = find_rivals(state, self, 1, 0, state->leaf_count, 0);
    qsort(state->rivals, rival_count, sizeof *state->rivals, by_offset);
    uint64_t offset = 0;
    for (size_t i = 0; i < rival_count && offset + self->size > state->rivals[i]->offset; i++)
        offset = xh_max(offset, xh_align_up(state->rivals[i]->offset + state->rivals[i]->size, self->alignment));
    self->offset = offset;
    for (size_t node = state->leaf_count + (size_t)(self - state->items); node != 0; node /= 2)
        state->reach[node] = xh_max(state->reach[node], (uint64_t)self->last_use + 1);
}

static bool try_to_join(const xh_allocator *allocator, xh_requirements *group, const xh_requirements *required)
{
    const xh_contents contents = group->contents == required->contents ? group->contents : XH_CONTENTS_ANY;
    const uint32_t types = group->memory_types & required->memory_types & allocator->device.types_by_contents[contents];
    const uint32_t device_local = allocator->types_having[XH_MEMORY_DEVICE_LOCAL];
    const bool loses_device_memory =
        (types & device_local) == 0 && ((group->memory_types | required->memory_types) & device_local) != 0;
    if (types == 0 || loses_device_memory)
        return false;
    group->contents = contents;
    group->memory_types = types;
    return true;
}

static xh_result start_item(const xh_allocator *allocator, const xh_transient *transient, xh_packing *packing,
                            item *self)
{
    /* With these bounds no sum over XH_MAX_TRANSIENTS resources can overflow. */
    const uint64_t limit = xh_min(allocator->device.info.max_allocation_size, XH_MAX_SIZE / 4 / XH_MAX_TRANSIENTS);
    xh_requirements required;
    const xh_result result = xh_resolve_requirements(&allocator->device, &transient->requirements, &required);
    if (result != XH_OK)
        return result;
    if (transient->first_use > transient->last_use)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "first_use is after last_use");
    if (required.size > limit || required.alignment > limit)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "requirements.size or alignment is above the largest allocation, %" PRIu64,
                       limit);
    if (required.memory_types == 0)
        return XH_FAIL(XH_ERROR_NO_SUITABLE_MEMORY, "requirements.memory_types has no type for these contents");
    uint32_t group = 0;
    while (group < packing->group_count && !try_to_join(allocator, &packing->groups[group], &required))
        group++;
    if (group == XH_MAX_TRANSIENT_GROUPS)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "the memory types make more than %d groups", XH_MAX_TRANSIENT_GROUPS);
    if (group == packing->group_count)
        packing->groups[packing->group_count++] =
            (xh_requirements){.memory_types = required.memory_types, .contents = required.contents};
    *self = (item){.size = required.size,
                   .alignment = required.alignment,
                   .first_use = transient->first_use,
                   .last_use = transient->last_use,
                   .group = group,
                   .is_buffer = required.contents == XH_CONTENTS_BUFFERS};
    return XH_OK;
}

static xh_result pack(const xh_allocator *allocator, const packer *state, xh_transient *transients, xh_packing *packing)
{
    for (size_t i = 0; i < state->count; i++) {
        const xh_result result = start_item(allocator, &transients[i], packing, &state->items[i]);
        if (result != XH_OK)
            return XH_FAIL(result, "transients[%" PRIu64 "]: %s", (uint64_t)i, xh_last_error());
        state->items[i].index = (uint32_t)i;
    }
    qsort(state->items, state->count, sizeof *state->items, by_first_use);
    for (size_t i = 0; i < state->count; i++) {
        item *self = &state->items[i];
        if (packing->groups[self->group].contents == XH_CONTENTS_ANY && !self->is_buffer) {
            self->alignment = xh_max(self->alignment, allocator->device.neighbour_granularity);
            self->size = xh_align_up(self->size, allocator->device.neighbour_granularity);
        }
        state->by_size[i] = self;
    }
    qsort(state->by_size, state->count, sizeof *state->by_size, by_falling_size);
    for (size_t i = 0; i < state->count; i++) {
        item *self = state->by_size[i];
        xh_requirements *group = &packing->groups[self->group];
        place(state, self);
        group->size = xh_max(group->size, self->offset + self->size);
        group->alignment = xh_max(group->alignment, self->alignment);
        transients[self->index].group = self->group;
        transients[self->index].offset = self->offset;
    }
    return XH_OK;
}

xh_result xh_pack_transients(xh_allocator *allocator, xh_transient *transients, size_t count, xh_packing *packing)
{
    if (packing == NULL)
        return XH_FAIL_NULL("packing");
    *packing = (xh_packing){0};
    if (allocator == NULL || (transients == NULL && count != 0))
        return XH_FAIL_NULL(allocator == NULL ? "allocator" : "transients");
    if (count > XH_MAX_TRANSIENTS)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "count is %" PRIu64 ", above %d", (uint64_t)count, XH_MAX_TRANSIENTS);
    if (count == 0)
        return XH_OK;
    const xh_host_allocator *host = &allocator->settings.host;
    packer state = {.count = count, .leaf_count = (size_t)2 << xh_highest_bit(count)};
    state.items = xh_host_allocate_array(host, count, sizeof *state.items);
    state.by_size = xh_host_allocate_array(host, count, sizeof *state.by_size);
    state.rivals = xh_host_allocate_array(host, count, sizeof *state.rivals);
    state.reach = xh_host_allocate_array(host, 2 * state.leaf_count, sizeof *state.reach);
    const bool has_memory = state.items != NULL && state.by_size != NULL && state.rivals != NULL && state.reach != NULL;
    const xh_result result = has_memory ? pack(allocator, &state, transients, packing) : XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_host_free(host, state.items);
    xh_host_free(host, state.by_size);
    xh_host_free(host, state.rivals);
    xh_host_free(host, state.reach);
    if (result != XH_OK)
        *packing = (xh_packing){0};
    return result;
}
