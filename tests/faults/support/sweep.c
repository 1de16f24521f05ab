#include "sweep.h"

typedef struct fault {
    const char *name;
    sim_outcome outcome; /* SIM_SUCCESS: a host allocation fails */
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
};

typedef struct snapshot {
    xh_counts counts, peer_counts;
    int64_t objects, handles;
    uint64_t refusals;
} snapshot;

struct fault_plan {
    const fault *fault;
    counting_host host;
    snapshot before;
    uint64_t suspended_refusals;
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
    return s->device.driver->refusals + (uint64_t)s->plan->host.refusals;
}

bool has_struck(const scene *s)
{
    return refusals(s) > 0;
}

static void arm(scene *s, uint64_t skipped, bool on)
{
    const fault *it = s->plan->fault;
    const uint64_t count = !on ? 0 : it->lasts ? INT32_MAX : 1;
    if (it->outcome == SIM_SUCCESS)
        counting_host_refuse(&s->plan->host, (int64_t)skipped, (int64_t)count);
    else
        sim_refuse_calls(s->device.driver, NULL, skipped, count, it->outcome);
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

static snapshot observe(const scene *s)
{
    return (snapshot){xh_get_counts(s->allocator, XH_ALL_HEAPS), xh_get_counts(s->peer, XH_ALL_HEAPS),
                      s->device.driver->live_objects, s->peer ? open_handle_count() : 0, refusals(s)};
}

void begin_step(scene *s)
{
    s->plan->before = observe(s);
}

static bool is_right_error(const scene *s, xh_result result)
{
    const xh_result expected = s->plan->fault->result;
    const bool out_of_memory = result == XH_ERROR_OUT_OF_DEVICE_MEMORY || result == XH_ERROR_OUT_OF_HOST_MEMORY;
    /* D3D12 has one code for both kinds of memory. */
    const sim_outcome outcome = s->plan->fault->outcome;
    const bool ambiguous = s->device.api->api == XH_API_D3D12 &&
                           (outcome == SIM_OUT_OF_DEVICE_MEMORY || outcome == SIM_OUT_OF_HOST_MEMORY);
    return result == expected || (ambiguous && out_of_memory);
}

/* Empty blocks may have gone, as they are given up under pressure. */
static bool unchanged(xh_counts before, xh_counts after)
{
    return after.allocation_count == before.allocation_count && after.allocation_bytes == before.allocation_bytes &&
           after.block_count <= before.block_count && after.block_bytes <= before.block_bytes;
}

bool must_repeat(scene *s, bool may_keep, xh_result result, const char *call)
{
    const snapshot before = s->plan->before, after = observe(s);
    const bool struck = after.refusals > before.refusals || s->device.driver->lost;
    if (after.refusals > 0)
        arm(s, 0, false);
    if (struck)
        snprintf(current_run + strlen(current_run), sizeof current_run - strlen(current_run), ", in %s", call);
    assert_int_equal(after.counts.block_bytes + after.peer_counts.block_bytes > 0, s->device.driver->live_bytes > 0);
    if (result == XH_OK)
        return false;
    if (!struck || !is_right_error(s, result) || !xh_last_error()[0])
        fail_msg("%s gave %s: %s", call, xh_result_name(result), xh_last_error());
    if (!may_keep && (!unchanged(before.counts, after.counts) || !unchanged(before.peer_counts, after.peer_counts)))
        fail_msg("%s failed and changed the counts: %s", call, xh_last_error());
    if ((!may_keep && after.objects > before.objects) || after.handles > before.handles)
        fail_msg("%s failed and kept an object or a handle: %s", call, xh_last_error());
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
}

static void create_and_play(scene *s, script *play)
{
    STEP(s, s->device.api->create_allocator(&s->device, &s->settings, &s->allocator));
    play(s);
}

/* Returns whether the fault struck, which it does not once it is placed after the script's last call. */
static bool run(subject device, script *play, const xh_allocator_settings *settings, const fault *it, uint64_t skipped)
{
    fault_plan plan = {it};
    scene s = {.device = device, .plan = &plan};
    if (settings)
        s.settings = *settings;
    s.settings.host = counting_host_allocator(&plan.host);
    snprintf(current_run, sizeof current_run, "%s: %s, after %.0f calls", device.name, it->name, (double)skipped);
    sim_allow_aliasing(false);
    arm(&s, skipped, true);
    create_and_play(&s, play);
    /* Destroying cannot fail, so it has to outlast one refusal, but could not outlast them all. */
    if (it->lasts && it->outcome != SIM_DEVICE_LOST)
        arm(&s, 0, false);
    tear_down(&s);
    const bool struck = has_struck(&s);
    device.api->close(&device);
    current_run[0] = '\0';
    return struck;
}

void sweep(script *play, const xh_allocator_settings *settings)
{
    static bool registered;
    registered = registered || atexit(report_unfinished_run) == 0;
    report_unfinished_run();
    const int64_t handles = open_handle_count();
    const uint32_t stride = getenv("XH_THOROUGH") ? 1 : 3;
    uint64_t strikes = 0;
    for (uint32_t index = 0; index < subject_count(); index++) {
        for (size_t i = index % stride; i < COUNT_OF(faults); i += stride) {
            for (uint64_t skipped = 0; run(subject_open(index), play, settings, &faults[i], skipped); skipped++)
                strikes++;
        }
    }
    assert_true(strikes > 0);
    assert_int_equal(open_handle_count(), handles);
    print_message("%.0f faults survived\n", (double)strikes);
}
