/* The native calls, with what only newer runtimes have. */
#include "support/d3d12_fixture.h"

static const DXGI_FORMAT castable[] = {DXGI_FORMAT_R32_UINT, DXGI_FORMAT_R8G8B8A8_UNORM_SRGB};

static xh_result try_native(sim_fixture *f, xh_d3d12_resource_desc resource, xh_allocation_desc desc)
{
    xh_allocation *allocation = NULL;
    const xh_result result = xh_d3d12_create_resource(f->allocator, &resource, &desc, &allocation);
    assert_int_equal(allocation != NULL, result == XH_OK);
    keep(f, allocation);
    return result;
}

static void states_layouts_and_clear_values_reach_the_runtime(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    for (int committed = 0; committed < 2; committed++) {
        const xh_allocation_desc desc = {.placement = committed ? XH_PLACEMENT_DEDICATED : XH_PLACEMENT_SUBALLOCATED};
        xh_d3d12_resource_desc target = native_texture(64, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET);
        target.clear_value = &(D3D12_CLEAR_VALUE){.Format = DXGI_FORMAT_R8G8B8A8_UNORM};
        target.initial_state = D3D12_RESOURCE_STATE_RENDER_TARGET;
        sim_d3d12_resource_facts facts = facts_of(add_native(&f, target, desc));
        assert_string_equal(facts.call, committed ? "CreateCommittedResource" : "CreatePlacedResource");
        assert_true(facts.has_clear_value && facts.state == D3D12_RESOURCE_STATE_RENDER_TARGET);

        target.initial_layout = D3D12_BARRIER_LAYOUT_RENDER_TARGET;
        assert_fails(try_native(&f, target, desc), XH_ERROR_CONFLICT, "initial_layout");
        target.initial_state = D3D12_RESOURCE_STATE_COMMON;
        facts = facts_of(add_native(&f, target, desc));
        assert_string_equal(facts.call, committed ? "CreateCommittedResource3" : "CreatePlacedResource2");
        assert_true(facts.has_clear_value && facts.layout == D3D12_BARRIER_LAYOUT_RENDER_TARGET);

        xh_d3d12_resource_desc feedback = native_texture(256, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS);
        feedback.resource.Format = DXGI_FORMAT_SAMPLER_FEEDBACK_MIN_MIP_OPAQUE;
        feedback.mip_region[0] = feedback.mip_region[1] = 16;
        facts = facts_of(add_native(&f, feedback, desc));
        assert_string_equal(facts.call, committed ? "CreateCommittedResource2" : "CreatePlacedResource1");
        assert_int_equal(facts.desc.SamplerFeedbackMipRegion.Height, 16);
    }
    finish(&f);
}

static void a_castable_texture_is_placed_only_if_the_runtime_can_measure_it(void **state)
{
    (void)state;
    for (int measures = 0; measures < 2; measures++) {
        sim_fixture f = start(measures ? SIM_D3D12_NEWEST : SIM_D3D12_TIER_2);
        xh_d3d12_resource_desc texture = native_texture(256, 0);
        const uint64_t plain_size = xh_get_info(add_native(&f, texture, DEFAULTS)).size;
        texture.castable_formats = castable;
        texture.castable_format_count = COUNT_OF(castable);
        const xh_allocation *cast = add_native(&f, texture, DEFAULTS);
        add_native(&f, texture, DEFAULTS);
        assert_int_equal(facts_of(cast).castable_format_count, 2);
        assert_int_equal(facts_of(cast).is_committed, !measures);
        assert_int_equal(xh_get_info(cast).size > plain_size, measures);
        xh_requirements needs;
        assert_int_equal(xh_d3d12_get_requirements(f.allocator, &texture, &needs),
                         measures ? XH_OK : XH_ERROR_CONFLICT);
        finish(&f);
    }
}

static void what_the_device_lacks_is_refused_by_name(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_PLAIN);
    xh_d3d12_resource_desc desc = native_texture(64, 0);
    desc.initial_layout = D3D12_BARRIER_LAYOUT_COPY_DEST;
    assert_fails(try_native(&f, desc, DEFAULTS), XH_ERROR_UNSUPPORTED, "initial_layout");
    desc = native_texture(64, 0);
    desc.castable_formats = castable;
    desc.castable_format_count = 1;
    assert_fails(try_native(&f, desc, DEFAULTS), XH_ERROR_UNSUPPORTED, "castable_formats");
    desc = native_texture(64, 0);
    desc.mip_region[0] = 4;
    assert_fails(try_native(&f, desc, DEFAULTS), XH_ERROR_UNSUPPORTED, "mip_region");
    desc = native_buffer(64);
    desc.heap_type = XH_D3D12_HEAP_TYPE_GPU_UPLOAD;
    assert_fails(try_native(&f, desc, DEFAULTS), XH_ERROR_UNSUPPORTED, "heap_type");
    xh_pool *pool = NULL;
    const xh_d3d12_pool_desc protected_pool = {.protected_session = (ID3D12ProtectedResourceSession *)&f};
    assert_fails(xh_d3d12_create_pool(f.allocator, &(xh_pool_desc){0}, &protected_pool, &pool), XH_ERROR_UNSUPPORTED,
                 "protected_session");
    assert_int_equal(f.gpu->driver.memories_created, 0);
    finish(&f);
}

static void impossible_formats_never_reach_the_runtime(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    f.gpu->config.unsupported_format = DXGI_FORMAT_R16_SNORM;
    const struct {
        xh_texture_desc texture;
        const char *cause;
    } refused[] = {
        {SQUARE(64, .format = XH_FORMAT_R16_SNORM), "R16_SNORM"},
        {SQUARE(64, .format = XH_FORMAT_RGBA8_SRGB, .usage = XH_TEXTURE_STORAGE), "storage"},
        {SQUARE(64, .format = XH_FORMAT_RGB9E5_FLOAT, TARGET), "render target"},
        {SQUARE(64, .format = XH_FORMAT_RGBA8_UNORM, .samples = 16, TARGET), "samples"},
        {SQUARE(64, .format = XH_FORMAT_RGBA8_UNORM, .samples = 4, TARGET | XH_TEXTURE_STORAGE), "samples"},
        {SQUARE(30, .format = XH_FORMAT_BC1_UNORM), "multiple of 4"},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        xh_allocation *texture = NULL;
        assert_fails(xh_create_texture(f.allocator, &refused[i].texture, NULL, &texture), XH_ERROR_UNSUPPORTED_FORMAT,
                     refused[i].cause);
    }
    assert_int_equal(sim_calls(&f.gpu->driver, "GetResourceAllocationInfo"), 0);
    finish(&f);
}

static void a_depth_texture_is_typeless_if_it_is_sampled(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    xh_texture_desc depth = SQUARE(64, .format = XH_FORMAT_D32_FLOAT, .usage = XH_TEXTURE_DEPTH_STENCIL);
    sim_d3d12_resource_facts facts = facts_of(add_texture(&f, depth, DEFAULTS));
    assert_int_equal(facts.desc.Format, DXGI_FORMAT_D32_FLOAT);
    assert_true(facts.desc.Flags & D3D12_RESOURCE_FLAG_DENY_SHADER_RESOURCE);
    depth.usage |= XH_TEXTURE_SAMPLED;
    facts = facts_of(add_texture(&f, depth, DEFAULTS));
    assert_int_equal(facts.desc.Format, DXGI_FORMAT_R32_TYPELESS);
    assert_int_equal(facts.desc.Flags, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL);

    xh_d3d12_resource_desc native = native_texture(64, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL);
    native.resource.Format = DXGI_FORMAT_R32_TYPELESS;
    const xh_texture_desc portable = xh_get_texture_desc(add_native(&f, native, DEFAULTS));
    assert_true(portable.format == depth.format && portable.usage == depth.usage);
    finish(&f);
}

static void a_heap_type_is_obeyed_and_makes_a_buffer_mappable(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_NEWEST);
    xh_d3d12_resource_desc buffer = native_buffer(KIB);
    for (uint32_t type = D3D12_HEAP_TYPE_DEFAULT; type <= (uint32_t)XH_D3D12_HEAP_TYPE_GPU_UPLOAD; type++) {
        buffer.heap_type = (D3D12_HEAP_TYPE)type;
        const xh_allocation *allocation = add_native(&f, buffer, DEFAULTS);
        assert_int_equal(facts_of(allocation).heap.desc.Properties.Type, type);
        assert_int_equal(xh_get_info(allocation).mappable, type != D3D12_HEAP_TYPE_DEFAULT);
    }
    buffer.heap_type = D3D12_HEAP_TYPE_UPLOAD;
    buffer.initial_state = D3D12_RESOURCE_STATE_COPY_DEST;
    assert_fails(try_native(&f, buffer, DEFAULTS), XH_ERROR_CONFLICT, "heap_type");
    buffer.heap_type = 0;
    assert_string_equal(type_name(&f, add_native(&f, buffer, WITH(.access = XH_ACCESS_WRITE))), "CUSTOM_WRITE_COMBINE");

    xh_d3d12_resource_desc texture = native_texture(64, 0);
    texture.heap_type = D3D12_HEAP_TYPE_READBACK;
    assert_fails(try_native(&f, texture, DEFAULTS), XH_ERROR_CONFLICT, "heap_type");
    texture.heap_type = XH_D3D12_HEAP_TYPE_GPU_UPLOAD;
    const sim_d3d12_resource_facts facts = facts_of(add_native(&f, texture, DEFAULTS));
    assert_true(facts.is_committed && facts.heap.desc.Properties.Type == XH_D3D12_HEAP_TYPE_GPU_UPLOAD);
    finish(&f);
}

static void heap_flags_make_a_resource_committed(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_1);
    xh_d3d12_resource_desc buffer = native_buffer(KIB);
    buffer.heap_flags = D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS;
    assert_false(facts_of(add_native(&f, buffer, DEFAULTS)).is_committed);
    buffer.heap_flags |= D3D12_HEAP_FLAG_ALLOW_SHADER_ATOMICS;
    const sim_d3d12_resource_facts facts = facts_of(add_native(&f, buffer, DEFAULTS));
    assert_true(facts.is_committed && facts.heap.desc.Flags == D3D12_HEAP_FLAG_ALLOW_SHADER_ATOMICS);
    assert_fails(try_native(&f, buffer, WITH(.placement = XH_PLACEMENT_SUBALLOCATED)), XH_ERROR_CONFLICT, "heap_flags");
    assert_fails(try_native(&f, buffer, WITH(.alignment = MIB)), XH_ERROR_CONFLICT, "alignment");
    finish(&f);
}

static void a_shared_heap_flag_makes_a_shared_allocation(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_NEWEST);
    sim_d3d12_add_handles(f.gpu);
    xh_d3d12_resource_desc descs[] = {native_texture(16, 0), native_buffer(256)};
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        descs[i].heap_flags = D3D12_HEAP_FLAG_SHARED;
        const xh_allocation *shared = add_native(&f, descs[i], DEFAULTS);
        const sim_d3d12_resource_facts facts = facts_of(shared);
        assert_true(xh_get_info(shared).shared && facts.is_committed);
        assert_int_equal(facts.heap.desc.Flags, D3D12_HEAP_FLAG_SHARED);
        assert_int_equal(facts.heap.desc.Alignment, 64 * KIB);
    }
    descs[1].heap_type = D3D12_HEAP_TYPE_UPLOAD;
    assert_fails(try_native(&f, descs[1], DEFAULTS), XH_ERROR_CONFLICT, "never shares");
    finish(&f);
}

static void a_shared_heap_flag_is_refused_where_others_would_share_the_heap(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    xh_pool *pool = NULL;
    assert_fails(xh_d3d12_create_pool(f.allocator, &(xh_pool_desc){0},
                                      &(xh_d3d12_pool_desc){.heap_flags = D3D12_HEAP_FLAG_SHARED}, &pool),
                 XH_ERROR_CONFLICT, "importer");
    assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){0}, &pool));
    xh_d3d12_resource_desc texture = native_texture(64, 0);
    texture.heap_flags = D3D12_HEAP_FLAG_SHARED;
    assert_fails(try_native(&f, texture, WITH(.pool = pool)), XH_ERROR_CONFLICT, "importer");
    assert_fails(try_native(&f, texture, WITH(.placement = XH_PLACEMENT_SUBALLOCATED)), XH_ERROR_CONFLICT, "importer");
    xh_allocation *memory = NULL;
    assert_ok(xh_allocate(f.allocator, &(xh_requirements){.size = MIB}, NULL, &memory));
    ID3D12Resource *placed = NULL;
    assert_fails(xh_d3d12_place_resource(keep(&f, memory), 0, &texture, &placed), XH_ERROR_CONFLICT, "importer");
    finish(&f);
}

static void a_native_pool_gives_its_flags_and_session_to_all_its_memory(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_UMA);
    const xh_d3d12_pool_desc native = {
        .heap_type = D3D12_HEAP_TYPE_DEFAULT,
        .heap_flags = D3D12_HEAP_FLAG_ALLOW_SHADER_ATOMICS | D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS,
        .protected_session = (ID3D12ProtectedResourceSession *)&f,
    };
    xh_pool *pool = NULL;
    assert_ok(xh_d3d12_create_pool(f.allocator, &(xh_pool_desc){0}, &native, &pool));
    for (int committed = 0; committed < 2; committed++) {
        const sim_d3d12_resource_facts facts =
            facts_of(add_buffer(&f, committed ? GIB : KIB, XH_BUFFER_STORAGE, WITH(.pool = pool)));
        assert_int_equal(facts.is_committed, committed);
        assert_ptr_equal(facts.heap.session, &f);
        assert_true(facts.heap.desc.Flags & D3D12_HEAP_FLAG_ALLOW_SHADER_ATOMICS);
    }
    assert_fails(xh_d3d12_create_pool(f.allocator, &(xh_pool_desc){.contents = XH_CONTENTS_TARGETS}, &native, &pool),
                 XH_ERROR_CONFLICT, "contents");
    finish(&f);
}

static void placing_checks_the_class_the_offset_and_the_size(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_1);
    const xh_d3d12_resource_desc texture = native_texture(256, 0);
    xh_requirements needs;
    assert_ok(xh_d3d12_get_requirements(f.allocator, &texture, &needs));
    needs.size *= 2;
    xh_allocation *memory = NULL;
    add_native(&f, texture, DEFAULTS);
    assert_ok(xh_allocate(f.allocator, &needs, NULL, &memory));
    keep(&f, memory);

    ID3D12Resource *placed = NULL;
    const xh_d3d12_resource_desc buffer = native_buffer(KIB);
    assert_fails(xh_d3d12_place_resource(memory, 0, &buffer, &placed), XH_ERROR_CONFLICT, "");
    assert_fails(xh_d3d12_place_resource(memory, 4 * KIB, &texture, &placed), XH_ERROR_INVALID_ARGUMENT, "offset");
    assert_fails(xh_d3d12_place_resource(memory, 320 * KIB, &texture, &placed), XH_ERROR_OUT_OF_RANGE, "");
    assert_fails(xh_d3d12_place_resource(f.kept[0], 0, &texture, &placed), XH_ERROR_CONFLICT, "");
    sim_refuse_calls(&f.gpu->driver, "CreatePlacedResource", 0, 1, SIM_OUT_OF_HOST_MEMORY);
    assert_fails(xh_d3d12_place_resource(memory, 0, &texture, &placed), XH_ERROR_OUT_OF_HOST_MEMORY, "CreatePlaced");
    assert_null(placed);
    assert_ok(xh_d3d12_place_resource(memory, 256 * KIB, &texture, &placed));
    assert_int_equal(sim_d3d12_inspect(placed).offset, xh_get_info(memory).offset + 256 * KIB);
    xh_com_release(placed);
    finish(&f);
}

static void an_adapter_of_another_device_is_refused(void **state)
{
    (void)state;
    sim_d3d12 *gpu = sim_d3d12_open(SIM_D3D12_TIER_2);
    sim_d3d12_config config = sim_d3d12_config_of(SIM_D3D12_UMA);
    config.luid++;
    sim_d3d12 *other = sim_d3d12_create(&config);
    xh_allocator *allocator = NULL;
    assert_fails(xh_d3d12_create_allocator(&(xh_d3d12_allocator_desc){.device = gpu->device, .adapter = other->adapter},
                                           &allocator),
                 XH_ERROR_DEVICE_MISMATCH, "adapter");
    sim_d3d12_destroy(other);
    sim_d3d12_destroy(gpu);
}

/* The other tests lean on the simulation to notice these. */
static void the_simulation_notices_broken_rules(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_1);
    const xh_allocation *buffer = add_buffer(&f, KIB, 0, WITH(.access = XH_ACCESS_WRITE));
    const uint64_t taken = xh_get_info(buffer).offset;
    const struct {
        xh_d3d12_resource_desc desc;
        uint64_t offset;
        D3D12_RESOURCE_STATES state;
        const char *rule;
    } faults[] = {
        {native_buffer(KIB), taken, D3D12_RESOURCE_STATE_GENERIC_READ, "overlap"},
        {native_buffer(KIB), 256, D3D12_RESOURCE_STATE_GENERIC_READ, "misaligned"},
        {native_buffer(GIB), 0, D3D12_RESOURCE_STATE_GENERIC_READ, "passes its heap"},
        {native_buffer(KIB), MIB, D3D12_RESOURCE_STATE_COMMON, "wrong state"},
        {native_texture(4, 0), MIB, D3D12_RESOURCE_STATE_GENERIC_READ, "only buffers"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        void *resource = NULL;
        ID3D12Device_CreatePlacedResource(f.gpu->device, xh_d3d12_heap(buffer), faults[i].offset,
                                          &faults[i].desc.resource, faults[i].state, NULL, XH_IID(Resource), &resource);
        sim_expect_violation(&f.gpu->driver, faults[i].rule);
        xh_com_release(resource);
    }
    ID3D12Pageable *placed = (ID3D12Pageable *)xh_d3d12_resource(buffer);
    ID3D12Device_Evict(f.gpu->device, 1, &placed);
    sim_expect_violation(&f.gpu->driver, "not pageable");
    finish(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_layouts_and_clear_values_reach_the_runtime),
        cmocka_unit_test(a_castable_texture_is_placed_only_if_the_runtime_can_measure_it),
        cmocka_unit_test(what_the_device_lacks_is_refused_by_name),
        cmocka_unit_test(impossible_formats_never_reach_the_runtime),
        cmocka_unit_test(a_depth_texture_is_typeless_if_it_is_sampled),
        cmocka_unit_test(a_heap_type_is_obeyed_and_makes_a_buffer_mappable),
        cmocka_unit_test(heap_flags_make_a_resource_committed),
        cmocka_unit_test(a_shared_heap_flag_makes_a_shared_allocation),
        cmocka_unit_test(a_shared_heap_flag_is_refused_where_others_would_share_the_heap),
        cmocka_unit_test(a_native_pool_gives_its_flags_and_session_to_all_its_memory),
        cmocka_unit_test(placing_checks_the_class_the_offset_and_the_size),
        cmocka_unit_test(an_adapter_of_another_device_is_refused),
        cmocka_unit_test(the_simulation_notices_broken_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
