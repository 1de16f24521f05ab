/* Any description is either refused with a reason, or gives the simulated driver nothing to complain of. */
#include "input.h"

#include "faults/support/sim_fixture.h"

typedef struct target {
    input in;
    xh_allocator *allocator;
    xh_pool *pool;
    xh_allocation *held[4];
} target;

static xh_allocation_desc take_allocation(target *t)
{
    input *in = &t->in;
    xh_allocation_desc desc = {0};
    desc.access = (xh_access)take_u32(in);
    desc.location = (xh_location)take_u32(in);
    desc.placement = (xh_placement)take_u32(in);
    desc.priority = (xh_priority)take_u32(in);
    desc.required = take_u32(in);
    desc.preferred = take_u32(in);
    desc.memory_types = take_u32(in);
    bool *const flags[] = {&desc.shared,    &desc.mapped, &desc.within_budget, &desc.no_new_block,
                           &desc.can_alias, &desc.pinned, &desc.from_top};
    for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++)
        *flags[i] = take_bool(in);
    desc.alignment = take_u64(in);
    desc.pool = take_bool(in) ? NULL : t->pool;
    return desc;
}

static xh_requirements take_requirements(input *in)
{
    xh_requirements requirements = {take_u64(in) + 1};
    requirements.alignment = take_u64(in);
    requirements.memory_types = take_u32(in);
    requirements.contents = (xh_contents)take_u32(in);
    return requirements;
}

static void create_pool(target *t)
{
    input *in = &t->in;
    const xh_buffer_desc buffer = take_buffer(in);
    const xh_texture_desc texture = take_texture(in);
    xh_pool_desc desc = {take_bool(in) ? &buffer : NULL};
    desc.texture = take_bool(in) ? &texture : NULL;
    desc.contents = (xh_contents)take_u32(in);
    desc.access = (xh_access)take_u32(in);
    desc.location = (xh_location)take_u32(in);
    desc.required = take_u32(in);
    desc.preferred = take_u32(in);
    desc.memory_types = take_u32(in);
    desc.algorithm = (xh_algorithm)take_u32(in);
    desc.slices = take_bool(in);
    desc.block_size = take_u64(in);
    desc.min_blocks = take_byte(in) / 64; /* more is no mistake, only slow */
    desc.max_blocks = take_u32(in);
    desc.alignment = take_u64(in);
    desc.priority = (xh_priority)take_u32(in);
    accepted(xh_create_pool(t->allocator, &desc, &t->pool));
}

static xh_result allocate(target *t, uint8_t kind, const xh_allocation_desc *desc, xh_allocation **made)
{
    xh_memory_choice choice;
    if (kind == 0) {
        const xh_buffer_desc buffer = take_buffer(&t->in);
        accepted(xh_choose_buffer_memory(t->allocator, &buffer, desc, &choice));
        return xh_create_buffer(t->allocator, &buffer, desc, made);
    }
    if (kind == 1) {
        const xh_texture_desc texture = take_texture(&t->in);
        accepted(xh_choose_texture_memory(t->allocator, &texture, desc, &choice));
        return xh_create_texture(t->allocator, &texture, desc, made);
    }
    const xh_requirements requirements = take_requirements(&t->in);
    accepted(xh_choose_memory(t->allocator, &requirements, desc, &choice));
    return xh_allocate(t->allocator, &requirements, desc, made);
}

static void use(target *t, xh_allocation *allocation)
{
    const xh_allocation_info info = xh_get_info(allocation);
    const uint64_t offset = take_u64(&t->in);
    const uint8_t bytes[16] = {0};
    DEMAND(info.size > 0 && info.size <= info.block_size && info.offset <= info.block_size - info.size);
    if (accepted(xh_write(allocation, offset, bytes, sizeof bytes)))
        DEMAND(offset < info.size && info.size - offset >= sizeof bytes);

    const xh_buffer_desc buffer = take_buffer(&t->in);
    const xh_texture_desc texture = take_texture(&t->in);
    xh_allocation *alias = NULL;
    sim_allow_aliasing(true);
    if (accepted(take_bool(&t->in) ? xh_alias_texture(allocation, offset, &texture, &alias)
                                   : xh_alias_buffer(allocation, offset, &buffer, &alias)))
        DEMAND(offset < info.block_size && xh_get_info(alias).size <= info.block_size - info.offset - offset);
    sim_allow_aliasing(false);
    xh_free(alias);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target t = {{data, size}};
    sim_fixture device = sim_fixture_open(take_byte(&t.in) % sim_fixture_count());
    DEMAND(device.api->create_allocator(&device, &(xh_allocator_settings){0}, &t.allocator) == XH_OK);
    if (take_byte(&t.in) % 2)
        create_pool(&t);
    uint64_t count = 0;
    for (size_t i = 0; i < 4 && t.in.left > 0; i++) {
        const uint8_t kind = take_byte(&t.in) % 3;
        const xh_allocation_desc desc = take_allocation(&t);
        if (accepted(allocate(&t, kind, &desc, &t.held[count]))) {
            DEMAND(!desc.alignment || xh_get_info(t.held[count]).offset % desc.alignment == 0);
            use(&t, t.held[count++]);
        }
        DEMAND(xh_get_counts(t.allocator, XH_ALL_HEAPS).allocation_count == count);
    }
    while (count > 0)
        xh_free(t.held[--count]);
    DEMAND(xh_destroy_allocator(t.allocator) == 0 && device.driver->violations == 0);
    device.api->close(&device);
    return 0;
}
