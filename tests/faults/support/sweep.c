#include "sweep.h"
#include "system.h"

#include "common/defrag/defrag.h"
#include "common/upload/uploader.h"
#include "support/os.h"

typedef struct fault {
    const char *name;
    sim_outcome outcome; /* SIM_SUCCESS: a host allocation or a system call fails, as the result tells */
    xh_result result;
    bool lasts; /* until the step returns, so that no fallback helps */
} fault;

static const fault faults[] = {
    {"one host allocation", SIM_SUCCESS, XH_ERROR_OUT_OF_HOST_MEMORY, false},
    {"every host allocation", SIM_SUCCESS, XH_ERROR_OUT_OF_HOST_MEMORY, true},
    {"device memory, once", SIM_OUT_OF_DEVICE_MEMORY, XH_ERROR_OUT_OF_DEVICE_MEMORY, false},
    {"device memory, for good", SIM_OUT_OF_DEVICE_MEMORY, XH_ERROR_OUT_OF_DEVICE_MEMORY, true},
    {"the driver's host memory", SIM_OUT_OF_HOST_MEMORY, XH_ERROR_OUT_OF_HOST_MEMORY, false},
    {"an unknown error", SIM_UNKNOWN_ERROR, XH_ERROR_DRIVER, false},
    {"a lost device", SIM_DEVICE_LOST, XH_ERROR_DEVICE_LOST, true},
    {"one system call", SIM_SUCCESS, XH_ERROR_SYSTEM, false},
    {"every system call", SIM_SUCCESS, XH_ERROR_SYSTEM, true},
};

typedef struct snapshot {
    xh_counts counts, peer_counts; /* these and `objects` leave out what is set aside for the GPU */
    int64_t objects, handles;
    uint64_t driver_bytes, submissions, refusals;
    uint32_t unused_pages; /* of staging memory */
    uint32_t bridges;      /* to the Vulkan device under vkd3d */
} snapshot;

struct fault_plan {
    const fault *fault;
    counting_host host;
    snapshot before;
    uint64_t suspended_refusals;
    /* Counting handles is slow, so it starts at the step in which the run before met its fault. */
    uint64_t first_step_at_risk, steps_until_struck;
};

/* Names the run in which an assertion failed, as cmocka leaves by a jump. */
static char current_run[512];

static void report_unfinished_run(void)
{
    if (current_run[0])
        fprintf(stderr, "the failed run: %s\n", current_run);
    current_run[0] = '\0';
}

static uint64_t refusals(const scene *s)
{
    return s->device.driver->refusals + (uint64_t)s->plan->host.refusals + the_system.refusals;
}

bool has_struck(const scene *s)
{
    return refusals(s) > 0;
}

static void arm(scene *s, uint64_t skipped, bool on)
{
    const fault *it = s->plan->fault;
    const uint64_t count = !on ? 0 : it->lasts ? INT32_MAX : 1;
    if (it->result == XH_ERROR_SYSTEM)
        the_system.to_skip = skipped, the_system.to_refuse = count;
    else if (it->outcome == SIM_SUCCESS)
        counting_host_refuse(&s->plan->host, (int64_t)skipped, (int64_t)count);
    else
        sim_refuse_calls(s->device.driver, NULL, skipped, count, it->outcome);
}

/* Destroying cannot fail, so it has to outlast one refusal, but could not outlast them all. */
void end_lasting_fault(scene *s)
{
    if (s->plan->fault->lasts && s->plan->fault->outcome != SIM_DEVICE_LOST)
        arm(s, 0, false);
}

void suspend_fault(scene *s)
{
    s->plan->suspended_refusals = s->device.driver->calls_to_refuse;
    s->device.driver->calls_to_refuse = 0;
}

void resume_fault(scene *s)
{
    s->device.driver->calls_to_refuse = s->plan->suspended_refusals;
}

static void set_aside(snapshot *seen, const xh_allocation *dedicated)
{
    const xh_allocation_info info = xh_get_info(dedicated);
    seen->counts.allocation_count--;
    seen->counts.allocation_bytes -= info.size;
    seen->counts.block_count--;
    seen->counts.block_bytes -= info.block_size;
    seen->objects--;
}

static void add_driver(snapshot *seen, const sim_driver *driver)
{
    seen->objects += driver->live_objects;
    seen->handles -= driver->fetched_handles;
    seen->driver_bytes += driver->live_bytes;
    seen->submissions += driver->submissions;
}

static bool has_bridge(const xh_allocator *allocator)
{
    return allocator && allocator->device.info.api == XH_API_D3D12 && xh_load_pointer(&allocator->sharing);
}

static snapshot observe(const scene *s, bool counts_handles)
{
    snapshot seen = {xh_get_counts(s->allocator, XH_ALL_HEAPS), xh_get_counts(s->peer, XH_ALL_HEAPS),
                     .handles = counts_handles ? open_handle_count() + the_system.mappings : 0, .refusals = refusals(s),
                     .bridges = (uint32_t)has_bridge(s->allocator) + has_bridge(s->peer)};
    add_driver(&seen, s->device.driver);
    if (s->device.other)
        add_driver(&seen, s->device.other->driver);
    const bool has_blocks = seen.counts.block_bytes + seen.peer_counts.block_bytes > 0;
    assert_true(has_blocks == (seen.driver_bytes > 0) || (seen.bridges > 0 && seen.submissions > 0 && !has_blocks));
    for (const xh_staging_page *page = s->uploader ? s->uploader->staging.pages : NULL; page; page = page->next) {
        set_aside(&seen, page->buffer);
        seen.unused_pages += page->last_batch == 0 && page->used_bytes == 0;
    }
    if (s->defrag && s->defrag->scratch && s->defrag->ticket.queue)
        set_aside(&seen, s->defrag->scratch);
    return seen;
}

void begin_step(scene *s)
{
    fault_plan *plan = s->plan;
    const bool may_be_struck = !has_struck(s) && ++plan->steps_until_struck >= plan->first_step_at_risk;
    plan->before = observe(s, may_be_struck);
    if (!may_be_struck)
        plan->before.handles = INT64_MAX;
}

static bool is_right_error(const scene *s, xh_result result)
{
    const xh_result expected = s->plan->fault->result;
    const bool out_of_memory = result == XH_ERROR_OUT_OF_DEVICE_MEMORY || result == XH_ERROR_OUT_OF_HOST_MEMORY;
    /* D3D12 has one code for both kinds of memory. */
    const sim_outcome outcome = s->plan->fault->outcome;
    const bool ambiguous = (s->device.api->api == XH_API_D3D12 || s->device.other) &&
                           (outcome == SIM_OUT_OF_DEVICE_MEMORY || outcome == SIM_OUT_OF_HOST_MEMORY);
    return result == expected || (ambiguous && out_of_memory);
}

/* Empty blocks may have gone, as they are given up under pressure. */
static bool unchanged(xh_counts before, xh_counts after)
{
    return after.allocation_count == before.allocation_count && after.allocation_bytes == before.allocation_bytes &&
           after.block_count <= before.block_count && after.block_bytes <= before.block_bytes;
}

bool must_repeat(scene *s, xh_result result, const char *call)
{
    const snapshot before = s->plan->before, after = observe(s, result != XH_OK);
    const bool struck = after.refusals > before.refusals || s->device.driver->lost;
    if (after.refusals > 0)
        arm(s, 0, false);
    if (struck)
        snprintf(current_run + strlen(current_run), sizeof current_run - strlen(current_run), ", in %s", call);
    if (result == XH_OK)
        return false;
    if (!struck || !is_right_error(s, result) || !xh_last_error()[0])
        fail_msg("%s gave %s: %s", call, xh_result_name(result), xh_last_error());
    if (!unchanged(before.counts, after.counts) || !unchanged(before.peer_counts, after.peer_counts) ||
        after.unused_pages > before.unused_pages)
        fail_msg("%s failed and changed the counts: %s", call, xh_last_error());
    const bool has_submitted = after.submissions > before.submissions;
    const bool kept_object = after.objects > before.objects && after.bridges == before.bridges;
    if (!has_submitted && (kept_object || after.handles > before.handles))
        fail_msg("%s failed and kept %s: %s", call, kept_object ? "an object" : "a handle", xh_last_error());
    return !s->device.driver->lost;
}

static void tear_down(scene *s)
{
    xh_end_defrag(s->defrag);
    xh_cancel_staging(&s->staging);
    xh_destroy_uploader(s->uploader);
    xh_destroy_frame_ring(s->ring);
    xh_destroy_queue(s->second_queue);
    xh_destroy_queue(s->queue);
    xh_destroy_fence(s->peer_fence);
    xh_destroy_fence(s->fence);
    xh_close_record(&s->record);
    for (size_t i = 0; i < COUNT_OF(s->channels) && s->channels[i].connection; i++)
        close_handle(s->channels[i].connection);
    xh_destroy_virtual(s->space);
    xh_free_dump(s->json);
    free(s->bytes);
    const int64_t host_calls = s->plan->host.calls;
    for (size_t i = 0; i < COUNT_OF(s->held); i++)
        xh_free(s->held[i]);
    assert_int_equal(s->plan->host.calls, host_calls);
    assert_ok(xh_destroy_pool(s->pool));
    assert_int_equal(xh_destroy_allocator(s->peer), 0);
    assert_int_equal(xh_destroy_allocator(s->allocator), 0);
    assert_int_equal(s->plan->host.live, 0);
    assert_int_equal(the_system.mappings, 0);
    assert_int_equal(the_system.bad_closes, 0);
}

static void create_and_play(scene *s, scenario *play)
{
    STEP(s, s->device.api->create_allocator(&s->device, &s->settings, &s->allocator));
    play(s);
}

/* Returns whether the fault struck, which it does not once it is placed after the script's last call. */
static bool run(sim_fixture device, scenario *play, const xh_allocator_settings *settings, fault_plan *plan,
                uint64_t skipped)
{
    const fault *it = plan->fault;
    *plan = (fault_plan){it, .first_step_at_risk = plan->steps_until_struck};
    the_system = (system_calls){0};
    scene s = {.device = device, .plan = plan};
    if (settings)
        s.settings = *settings;
    s.settings.host = counting_host_allocator(&plan->host);
    snprintf(current_run, sizeof current_run, "%s: %s, after %.0f calls", device.name, it->name, (double)skipped);
    sim_allow_aliasing(false);
    arm(&s, skipped, true);
    create_and_play(&s, play);
    end_lasting_fault(&s);
    tear_down(&s);
    const bool struck = has_struck(&s);
    arm(&s, 0, false);
    sim_fixture_close(&device);
    current_run[0] = '\0';
    return struck;
}

static uint64_t strike_each_call(sim_fixture (*open)(uint32_t), uint32_t index, scenario *play,
                                 const xh_allocator_settings *settings, const fault *it)
{
    fault_plan plan = {it};
    uint64_t skipped = 0;
    while (run(open(index), play, settings, &plan, skipped))
        skipped++;
    return skipped;
}

static void sweep_with_pairs(scenario *play, const xh_allocator_settings *settings, uint32_t fixtures, uint32_t pairs)
{
    static bool registered;
    registered = registered || atexit(report_unfinished_run) == 0;
    report_unfinished_run();
    const int64_t handles = open_handle_count();
    const uint32_t stride = getenv("XH_THOROUGH") ? 1 : 3;
    uint64_t strikes = 0;
    for (uint32_t index = 0; index < fixtures; index++) {
        for (size_t i = index % stride; i < COUNT_OF(faults); i += stride)
            strikes += strike_each_call(sim_fixture_open, index, play, settings, &faults[i]);
    }
    for (uint32_t index = 0; index < pairs; index++) {
        for (size_t i = 0; i < COUNT_OF(faults); i++)
            strikes += strike_each_call(pair_open, index, play, settings, &faults[i]);
    }
    assert_true(strikes > 0 && handles > 0);
    assert_int_equal(open_handle_count(), handles);
    print_message("%.0f faults survived\n", (double)strikes);
}

void sweep(scenario *play, const xh_allocator_settings *settings)
{
    sweep_with_pairs(play, settings, sim_fixture_count(), 0);
}

void sweep_sharing(scenario *play)
{
    sweep_with_pairs(play, NULL, sim_fixture_count(), pair_count());
}

void sweep_pairs(scenario *play, uint32_t count)
{
    if (getenv("XH_THOROUGH") || pair_count() == 0)
        sweep_sharing(play);
    else
        sweep_with_pairs(play, NULL, 0, count < pair_count() ? count : pair_count());
}
