/* Allocations that spilled out of device memory come back, on the simulated drivers. */
#if XH_D3D12
#include "sim/d3d12.h"
#endif
#if XH_VULKAN
#include "sim/vulkan.h"
#endif

#include "support/sim_fixture.h"

enum {
    DEVICE_HEAP = 0,
    COUNT = 40,
};

/* Another program's demand, as the driver reports it. */
static void limit_device_memory(sim_fixture *s, uint64_t bytes)
{
    s->budgets[DEVICE_HEAP] = bytes;
    xh_refresh_budget(s->allocator);
}

/* With no refresh: the run must find out for itself. */
static void lift_limit(sim_fixture *s)
{
    s->budgets[DEVICE_HEAP] = 4 * GIB;
}

static size_t count_spilled(const allocation_set *set)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += set->items[i] != NULL && xh_get_info(set->items[i]).heap != DEVICE_HEAP;
    return count;
}

/* Marked buffers of 1 MiB, of which a quarter fit into device memory while they are created. */
static allocation_set spill_buffers(sim_fixture *s, const xh_allocation_desc *desc)
{
    limit_device_memory(s, COUNT / 4 * MIB + xh_get_budget(s->allocator, DEVICE_HEAP).usage);
    const allocation_set set = create_buffer_set(s->allocator, COUNT, MIB, desc);
    assert_true(count_spilled(&set) >= COUNT / 2);
    mark_set(s, &set);
    lift_limit(s);
    return set;
}

static xh_defrag_totals run_on_queue(sim_fixture *s)
{
    return defragment(s->allocator, DEFRAG(.queue = s->queue, .move_addressed = true), NULL, NULL);
}

static void check_and_free(sim_fixture *s, allocation_set *set)
{
    check_marks(s, set);
    free_set(set);
    assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_count, 0);
    xh_trim(s->allocator);
    assert_int_equal(s->driver->live_memories, 0);
}

static void on_each_discrete_device(xh_allocator_settings settings, void (*test)(sim_fixture *s))
{
    sim_fixture *devices[] = {
#if XH_VULKAN
        sim_fixture_open_vulkan(SIM_NV_BAR, settings),
        sim_fixture_open_vulkan(SIM_NV_REBAR, settings),
#endif
#if XH_D3D12
        sim_fixture_open_d3d12(SIM_D3D12_TIER_1, settings),
        sim_fixture_open_d3d12(SIM_D3D12_NEWEST, settings),
#endif
    };
    for (size_t i = 0; i < sizeof devices / sizeof devices[0]; i++) {
        test(devices[i]);
        sim_fixture_close(devices[i]);
    }
}

#define SPILL_TEST(name, ...) FIXTURE_TEST_ON(on_each_discrete_device, name, __VA_ARGS__)

SPILL_TEST(buffers_and_slices_come_back_with_their_bytes, 0)
{
    for (int i = 0; i < 4; i++) {
        const bool copies_itself = i % 2 != 0;
        allocation_set set = spill_buffers(s, DESC(.placement = i / 2 != 0 ? XH_PLACEMENT_SLICE : 0, .name = "mesh"));
        const uint64_t spilled_bytes = count_spilled(&set) * MIB;
        const xh_defrag_totals totals = defragment(
            s->allocator, DEFRAG(.queue = copies_itself ? NULL : s->queue, .max_moves = 7, .move_addressed = true),
            copies_itself ? copy_like_the_gpu : NULL, s);
        assert_int_equal(count_spilled(&set), 0);
        assert_int_equal(totals.bytes_unspilled, spilled_bytes);
        assert_int_equal(xh_get_counts(s->allocator, DEVICE_HEAP).allocation_bytes, COUNT * MIB);
        assert_int_equal(xh_get_counts(s->allocator, DEVICE_HEAP).block_bytes,
                         xh_get_counts(s->allocator, XH_ALL_HEAPS).block_bytes);
        assert_string_equal(xh_get_info(set.items[COUNT - 1]).name, "mesh");
        assert_int_equal(run_on_queue(s).bytes_unspilled, 0);
        /* The pools that they left hold nothing now, and the handles must outlive a trim of those. */
        xh_trim(s->allocator);
        check_and_free(s, &set);
    }
}

#if XH_VULKAN
/* D3D12 keeps textures in device memory, and pages it out instead. */
static void textures_come_back_once_the_budget_has_recovered(void **state)
{
    (void)state;
    sim_fixture *s = sim_fixture_open_vulkan(SIM_NV_REBAR, (xh_allocator_settings){0});
    limit_device_memory(s, 77 * MIB);
    allocation_set set = create_texture_set(
        s->allocator, 100, &(xh_texture_desc){.width = 512, .height = 512, .format = XH_FORMAT_RGBA8_UNORM});
    assert_true(count_spilled(&set) >= 23);
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = s->queue}, &uploader));
    uint8_t *pixels = checked_calloc(1, MIB);
    for (size_t i = 0; i < set.count; i++)
        assert_ok(xh_upload_texture(uploader, set.items[i], NULL, pixels, MIB));
    xh_destroy_uploader(uploader);
    free(pixels);
    mark_set(s, &set);
    xh_state resting = XH_STATE_READ;
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue), tell_state, &resting).bytes_unspilled, 0);

    lift_limit(s);
    defragment(s->allocator, DEFRAG(.queue = s->queue, .max_bytes = 8 * MIB), tell_state, &resting);
    assert_int_equal(count_spilled(&set), 0);
    check_and_free(s, &set);
    sim_fixture_close(s);
}
#endif

SPILL_TEST(bare_memory_comes_back_when_you_copy, 0)
{
    limit_device_memory(s, 4 * MIB);
    allocation_set set = create_memory_set(s->allocator, COUNT, MIB, NULL);
    mark_set(s, &set);
    assert_true(count_spilled(&set) != 0);
    lift_limit(s);
    defragment(s->allocator, NULL, copy_like_the_gpu, s);
    assert_int_equal(count_spilled(&set), 0);
    check_and_free(s, &set);
}

SPILL_TEST(what_was_dedicated_for_its_size_comes_back_but_not_what_asked_to_be, .block_size = 4 * MIB)
{
    limit_device_memory(s, MIB);
    allocation_set large = create_buffer_set(s->allocator, 2, 9 * MIB, NULL);
    allocation_set asked = create_buffer_set(s->allocator, 1, 9 * MIB, DESC(.placement = XH_PLACEMENT_DEDICATED));
    assert_int_equal(count_spilled(&large) + count_spilled(&asked), 3);
    mark_set(s, &large);
    lift_limit(s);
    assert_int_equal(run_on_queue(s).moves, 2);
    assert_int_equal(count_spilled(&large), 0);
    assert_int_equal(xh_get_info(large.items[0]).placement, XH_PLACEMENT_DEDICATED);
    assert_int_equal(count_spilled(&asked), 1);
    free_set(&asked);
    check_and_free(s, &large);
}

SPILL_TEST(what_was_meant_for_the_host_or_is_pinned_stays, 0)
{
    allocation_set host = create_buffer_set(s->allocator, 8, MIB, DESC(.location = XH_LOCATION_HOST));
    allocation_set pinned = spill_buffers(s, DESC(.pinned = true));
    assert_int_equal(run_on_queue(s).bytes_unspilled, 0);
    for (size_t i = 0; i < pinned.count; i++)
        xh_set_pinned(pinned.items[i], false);
    run_on_queue(s);
    assert_int_equal(count_spilled(&pinned), 0);
    assert_int_equal(count_spilled(&host), host.count);
    free_set(&host);
    check_and_free(s, &pinned);
}

/* VMA promises that of its allocations. */
SPILL_TEST(what_is_marked_keeps_its_memory_type, 0)
{
    limit_device_memory(s, MIB);
    allocation_set past_budget = create_buffer_set(s->allocator, COUNT, MIB, DESC(.marked = true));
    assert_int_equal(count_spilled(&past_budget), 0);
    free_set(&past_budget);
    xh_trim(s->allocator);

    allocation_set set = spill_buffers(s, DESC(.marked = true, .within_budget = true));
    const size_t spilled = count_spilled(&set);
    defragment(s->allocator, DEFRAG(.marked = true, .move_addressed = true), copy_like_the_gpu, s);
    assert_int_equal(count_spilled(&set), spilled);
    check_and_free(s, &set);
}

SPILL_TEST(what_could_be_mapped_still_can, .debug.guard_bytes = 16, .debug.track_frees = true)
{
    const xh_access accesses[] = {XH_ACCESS_WRITE, XH_ACCESS_WRITE_OR_STAGE};
    for (size_t i = 0; i < 2; i++) {
        xh_memory_choice first_choice;
        const xh_allocation_desc desc = {.access = accesses[i]};
        assert_ok(
            xh_choose_buffer_memory(s->allocator, &(xh_buffer_desc){MIB, XH_BUFFER_VERTEX}, &desc, &first_choice));
        if ((first_choice.properties & XH_MEMORY_DEVICE_LOCAL) == 0)
            continue;
        s->driver->refused_heaps = 1U << first_choice.heap;
        allocation_set set = create_buffer_set(s->allocator, 8, MIB, &desc);
        s->driver->refused_heaps = 0;
        const xh_allocation_info before = xh_get_info(set.items[0]);
        assert_int_not_equal(before.heap, first_choice.heap);
        mark_set(s, &set);
        run_on_queue(s);
        assert_int_equal(xh_get_info(set.items[0]).mappable, before.mappable);
        if (first_choice.mappable)
            assert_int_equal(xh_get_info(set.items[0]).memory_type, first_choice.memory_type);
        if (before.mappable) {
            uintptr_t mark = 0;
            assert_ok(xh_read(set.items[0], 0, &mark, sizeof mark));
            assert_int_equal(mark, (uintptr_t)set.items[0]);
        }
        assert_ok(xh_check_guards(s->allocator));
        check_and_free(s, &set);
    }
}

static bool count_pressure(void *context, const xh_pressure *pressure)
{
    (void)pressure;
    ++*(uint32_t *)context;
    return false;
}

static uint32_t pressure_calls;

SPILL_TEST(only_as_much_comes_back_as_the_budget_allows, .on_pressure = count_pressure, .context = &pressure_calls)
{
    allocation_set set = spill_buffers(s, NULL);
    const size_t spilled = count_spilled(&set);
    s->budgets[DEVICE_HEAP] = COUNT / 2 * MIB;
    pressure_calls = 0;
    run_on_queue(s);
    assert_true(count_spilled(&set) < spilled);
    assert_true(s->driver->peak_heap_bytes[DEVICE_HEAP] <= COUNT / 2 * MIB);
    assert_int_equal(pressure_calls, 0);
    check_and_free(s, &set);
}

SPILL_TEST(compacting_device_memory_makes_the_room, .block_size = 4 * MIB)
{
    limit_device_memory(s, 16 * MIB);
    allocation_set small = create_buffer_set(s->allocator, 256, 64 * KIB, NULL);
    allocation_set large = create_buffer_set(s->allocator, 4, MIB, NULL);
    assert_int_equal(count_spilled(&large), large.count);
    thin_out(&small, 4);
    mark_set(s, &large);
    run_on_queue(s);
    assert_int_equal(count_spilled(&large), 0);
    free_set(&small);
    check_and_free(s, &large);
}

SPILL_TEST(a_driver_that_is_out_of_memory_is_asked_seldom_and_again_in_the_next_run, 0)
{
    s->driver->refused_heaps = 1U << DEVICE_HEAP;
    allocation_set set = create_buffer_set(s->allocator, 500, 64 * KIB, NULL);
    mark_set(s, &set);
    const uint64_t calls_before = s->driver->fallible_calls;
    assert_int_equal(defragment(s->allocator, NULL, refuse_move, NULL).moves, 0);
    assert_true(s->driver->fallible_calls - calls_before < 20);
    s->driver->refused_heaps = 0;
    run_on_queue(s);
    assert_int_equal(count_spilled(&set), 0);
    check_and_free(s, &set);
}

SPILL_TEST(an_upload_or_a_free_during_the_pass_cancels_the_move, 0)
{
    allocation_set set = spill_buffers(s, NULL);
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = s->queue}, &uploader));
    const uint64_t value = 0x0123456789ABCDEF;
    const xh_buffer_transfer middle = {.offset = 4096};
    xh_allocation *queued_before = set.items[COUNT - 1];
    assert_ok(xh_upload_buffer(uploader, queued_before, &middle, &value, sizeof value));

    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(
        s->allocator, DEFRAG(.queue = s->queue, .move_addressed = true, .only_empty_blocks = true), &pass);
    xh_allocation *uploaded = pass.moves[0].allocation;
    xh_allocation *freed = pass.moves[1].allocation;
    xh_allocation *freed_in_flight = pass.moves[2].allocation;
    assert_int_not_equal(xh_get_info(uploaded).heap, DEVICE_HEAP);
    assert_ok(xh_upload_buffer(uploader, uploaded, &middle, &value, sizeof value));
    forget_item(&set, freed);
    xh_free(freed);
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    assert_false(pass.moves[0].moved || pass.moves[1].moved);
    assert_true(pass.moves[2].moved);
    forget_item(&set, freed_in_flight);
    xh_free(freed_in_flight);
    xh_end_defrag(defrag);
    assert_int_equal(count_spilled(&set), 2);

    xh_destroy_uploader(uploader);
    run_on_queue(s);
    assert_int_equal(count_spilled(&set), 0);
    assert_same_bytes(s->bytes(s, uploaded) + middle.offset, &value, sizeof value);
    assert_same_bytes(s->bytes(s, queued_before) + middle.offset, &value, sizeof value);
    check_and_free(s, &set);
}

SPILL_TEST(no_failure_loses_or_leaks_anything, .block_size = 8 * MIB)
{
    for (int on_host = 0; on_host <= 1; on_host++) {
        for (int64_t skipped = 0, refusals = -1; refusals != s->host.refusals + (int64_t)s->driver->refusals;
             skipped++) {
            allocation_set set = spill_buffers(s, NULL);
            thin_out(&set, 4);
            refusals = s->host.refusals + (int64_t)s->driver->refusals;
            counting_host_refuse(&s->host, skipped, on_host);
            sim_refuse_calls(s->driver, NULL, (uint64_t)skipped, !on_host, SIM_OUT_OF_HOST_MEMORY);
            run_through_failures(s, s->queue);
            counting_host_refuse(&s->host, 0, 0);
            sim_refuse_calls(s->driver, NULL, 0, 0, SIM_SUCCESS);
            run_on_queue(s);
            assert_int_equal(count_spilled(&set), 0);
            check_and_free(s, &set);
        }
    }
}

typedef struct bystander {
    sim_fixture *device;
    allocation_set *set;
    int64_t is_done;
    bool has_failed;
} bystander;

/* Frees the set from its end, and uses both pools meanwhile. */
static void free_and_dump(void *context)
{
    bystander *self = context;
    xh_allocator *allocator = self->device->allocator;
    while (counter_add(&self->is_done, 0) == 0) {
        if (self->set->count != 0)
            xh_free(self->set->items[--self->set->count]);
        xh_allocation *other = NULL;
        char *json = NULL;
        self->has_failed |= xh_create_buffer(allocator, &(xh_buffer_desc){.size = KIB}, NULL, &other) != XH_OK ||
                            xh_dump(allocator, XH_DUMP_MAP, &json) != XH_OK;
        xh_free_dump(json);
        xh_free(other);
        xh_trim(allocator);
        thread_yield();
    }
}

SPILL_TEST(another_thread_frees_allocates_trims_and_dumps_meanwhile, 0)
{
    for (int round = 0; round < 5; round++) {
        allocation_set kept = spill_buffers(s, DESC(.name = "kept"));
        allocation_set doomed = spill_buffers(s, NULL);
        bystander other = {.device = s, .set = &doomed};
        test_thread *thread = thread_start(free_and_dump, &other);
        defragment(s->allocator, DEFRAG(.queue = s->queue, .max_moves = 2, .move_addressed = true), NULL, NULL);
        counter_add(&other.is_done, 1);
        thread_join(thread);
        assert_false(other.has_failed);
        assert_int_equal(count_spilled(&kept), 0);
        free_set(&doomed);
        check_and_free(s, &kept);
    }
}

#if XH_VULKAN
static void accept_move(void *context, xh_move *move)
{
    (void)context;
    move->refuse = false;
}

/* The host's pool is the older here, so it is destroyed first. */
static void leaks_are_counted_after_they_came_back(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_REBAR);
    xh_allocator *allocator = sim_vk_allocator(gpu, NULL);
    allocation_set host = create_memory_set(allocator, 1, KIB, DESC(.location = XH_LOCATION_HOST));
    gpu->driver.refused_heaps = 1U << DEVICE_HEAP;
    allocation_set set = create_memory_set(allocator, 8, KIB, NULL);
    gpu->driver.refused_heaps = 0;
    defragment(allocator, NULL, accept_move, NULL);
    assert_int_equal(count_spilled(&set), 0);
    xh_free(set.items[0]);
    free_set(&host);
    assert_int_equal(xh_destroy_allocator(allocator), 7);
    free(set.items);
    sim_vk_destroy(gpu);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_and_slices_come_back_with_their_bytes),
        cmocka_unit_test(bare_memory_comes_back_when_you_copy),
        cmocka_unit_test(what_was_dedicated_for_its_size_comes_back_but_not_what_asked_to_be),
        cmocka_unit_test(what_was_meant_for_the_host_or_is_pinned_stays),
        cmocka_unit_test(what_is_marked_keeps_its_memory_type),
        cmocka_unit_test(what_could_be_mapped_still_can),
        cmocka_unit_test(only_as_much_comes_back_as_the_budget_allows),
        cmocka_unit_test(compacting_device_memory_makes_the_room),
        cmocka_unit_test(a_driver_that_is_out_of_memory_is_asked_seldom_and_again_in_the_next_run),
        cmocka_unit_test(an_upload_or_a_free_during_the_pass_cancels_the_move),
        cmocka_unit_test(no_failure_loses_or_leaks_anything),
        cmocka_unit_test(another_thread_frees_allocates_trims_and_dumps_meanwhile),
#if XH_VULKAN
        cmocka_unit_test(textures_come_back_once_the_budget_has_recovered),
        cmocka_unit_test(leaks_are_counted_after_they_came_back),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
