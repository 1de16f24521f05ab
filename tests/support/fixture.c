/* The fixture's life, and the runner. */
#include "fixture_backend.h"

bool under_wine(void)
{
#ifdef _WIN32
    return GetProcAddress(GetModuleHandleA("ntdll.dll"), "wine_get_version") != NULL;
#else
    return false;
#endif
}

bool under_emulator(void)
{
    return getenv("XH_EMULATOR") != NULL;
}

bool on_windows_itself(void)
{
#ifdef _WIN32
    return !under_wine();
#else
    return false;
#endif
}

enum {
    EXIT_ALL_SKIPPED = 77 /* CTest's SKIP_RETURN_CODE */
};

static bool any_device_ignores_commands;

void fixture_expect_gpu_work(void)
{
    if (any_device_ignores_commands)
        stop_comparing_bytes();
}

/* Anywhere but over drm-shim, a copy that does not arrive is a fault. */
static void probe_device(fixture *r)
{
    r->runs_commands = fixture_copy_arrives(r);
    if (r->runs_commands)
        return;
    assert_contains(getenv("LD_PRELOAD"), "noop_drm_shim");
    any_device_ignores_commands = true;
}

static bool vulkan_must_share;

void fixture_need_vulkan_sharing(void)
{
    vulkan_must_share = true;
}

static bool driver_lists(const char *extension)
{
    vulkan_device *device = vulkan_open(NULL);
    assert_non_null(device);
    const bool listed = vulkan_has_extension(device, extension);
    vulkan_close(device);
    return listed;
}

/* vkd3d demands this extension by name, even of a driver that has it in its core version. */
bool driver_suits_d3d12(void)
{
#ifdef _WIN32
    return true;
#else
    static int answer = -1;
    if (answer < 0)
        answer = driver_lists("VK_KHR_shader_draw_parameters");
    return answer != 0;
#endif
}

static void skip_unless_driver_suits(xh_api api)
{
    if (api == XH_API_VULKAN && vulkan_must_share && on_windows_itself())
        skip_unless(driver_lists("VK_KHR_external_memory_win32"), "the Vulkan driver shares no memory");
    if (api == XH_API_D3D12)
        skip_unless(driver_suits_d3d12(), "vkd3d needs VK_KHR_shader_draw_parameters");
}

static void record_message(void *context, xh_log_level level, const char *message)
{
    fixture *r = context;
    mutex_lock(r->log_lock);
    const size_t used = strlen(r->log);
    snprintf(r->log + used, sizeof r->log - used, "%s\n", message);
    r->logged[level]++;
    mutex_unlock(r->log_lock);
}

static void destroy_allocator(fixture *r)
{
    fixture_wait(r);
    xh_allocator *allocator = r->allocator;
    r->allocator = NULL;
    if (xh_destroy_allocator(allocator) != 0)
        fail_msg("allocations leaked:\n%s", r->log);
    assert_int_equal(r->host.live, 0);
}

xh_result fixture_create_allocator(fixture *r, const xh_allocator_settings *settings, xh_allocator **allocator)
{
    return r->backend->create_allocator(r, settings ? settings : &(xh_allocator_settings){0}, allocator);
}

void fixture_restart(fixture *r, const xh_allocator_settings *settings)
{
    destroy_allocator(r);
    r->host = (counting_host){0};
    r->log[0] = '\0';
    memset(r->logged, 0, sizeof r->logged);

    xh_allocator_settings complete = settings ? *settings : (xh_allocator_settings){0};
    if (!complete.host.allocate)
        complete.host = counting_host_allocator(&r->host);
    if (!complete.log && !complete.context) {
        complete.log = record_message;
        complete.context = r;
    }
    assert_ok(fixture_create_allocator(r, &complete, &r->allocator));
}

static void begin_test(fixture *r)
{
    r->vulkan_layout = VK_IMAGE_LAYOUT_GENERAL;
    r->d3d12_state = D3D12_RESOURCE_STATE_COMMON;
    r->validation_messages = r->backend->validation_messages(r);
    fixture_restart(r, NULL);
}

static void end_test(fixture *r)
{
    destroy_allocator(r);
    if (r->backend->validation_messages(r) != r->validation_messages)
        fail_msg("%s", "the validation layer complained");
}

static const fixture_backend *backend_of(xh_api api)
{
#if XH_VULKAN
    if (api == XH_API_VULKAN)
        return &fixture_vulkan_backend;
#endif
#if XH_D3D12
    if (api == XH_API_D3D12)
        return &fixture_d3d12_backend;
#endif
    (void)api;
    return NULL;
}

static fixture *open_device(const fixture_options *options)
{
    const fixture_backend *backend = backend_of(options->api);
    skip_unless(backend, "this build leaves the backend out");
    skip_unless_driver_suits(options->api);
    fixture *r = checked_calloc(1, sizeof *r);
    r->api = options->api;
    r->backend = backend;
    r->log_lock = mutex_create();
    backend->open(r, options);
    probe_device(r);
    return r;
}

/* Returns false if the validation layer complained, as it does of objects that were never destroyed. */
static bool close_device(fixture *r)
{
    const uint32_t before = vulkan_validation_messages();
    r->backend->close(r);
    mutex_destroy(r->log_lock);
    free(r);
    return vulkan_validation_messages() == before;
}

fixture *fixture_open(fixture_options options)
{
    fixture *r = open_device(&options);
    begin_test(r);
    return r;
}

void fixture_close(fixture *r)
{
    end_test(r);
    assert_true(close_device(r));
}

xh_allocation *fixture_buffer(fixture *r, uint64_t size, xh_buffer_usage usage, const xh_allocation_desc *desc)
{
    xh_allocation *buffer;
    assert_ok(xh_create_buffer(r->allocator, &(xh_buffer_desc){.size = size, .usage = usage}, desc, &buffer));
    return buffer;
}

xh_allocation *fixture_texture(fixture *r, const xh_texture_desc *texture, const xh_allocation_desc *desc)
{
    xh_allocation *allocation;
    assert_ok(xh_create_texture(r->allocator, texture, desc, &allocation));
    return allocation;
}

/* One device, which its first test opens. */
typedef struct group {
    const char *name;
    fixture_options options;
    fixture *fixture;
    uint32_t started, finished, passed;
} group;

typedef struct run {
    const fixture_test *test;
    group *group;
    char name[160];
} run;

static void run_on_fixture(void **state)
{
    const run *current = *state;
    if (!current->group->fixture)
        current->group->fixture = open_device(&current->group->options);
    fixture *r = current->group->fixture;
    resume_comparing_bytes();
    begin_test(r);
    current->group->started++;
    current->test->run(r);
    current->group->finished++;
    end_test(r);
    skip_unless(!resume_comparing_bytes(),
                "the device runs no commands, so its bytes were not compared; all else held");
    current->group->passed++;
}

/* A test that failed or skipped has left its allocator behind. */
static int clean_up(void **state)
{
    fixture *r = ((const run *)*state)->group->fixture;
    if (r) {
        fixture_wait(r);
        counting_host_refuse(&r->host, 0, 0);
        xh_destroy_allocator(r->allocator);
        r->allocator = NULL;
        r->host = (counting_host){0};
    }
    return 0;
}

static int run_group(group *device, const fixture_test *tests, size_t count)
{
    run *runs = checked_calloc(count, sizeof *runs);
    struct CMUnitTest *units = checked_calloc(count, sizeof *units);
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++) {
        if (tests[i].only && tests[i].only != device->options.api)
            continue;
        run *next = &runs[chosen];
        *next = (run){.test = &tests[i], .group = device};
        snprintf(next->name, sizeof next->name, "%s on %s", tests[i].name, device->name);
        units[chosen++] = (struct CMUnitTest){
            .name = next->name, .test_func = run_on_fixture, .teardown_func = clean_up, .initial_state = next};
    }
    int failures = chosen ? _cmocka_run_group_tests(device->name, units, chosen, NULL, NULL) : 0;
    /* A test that stopped for want of the GPU's results has left its queues behind. */
    const bool left_objects = any_device_ignores_commands && device->finished < device->started;
    if (device->fixture && !close_device(device->fixture) && !left_objects)
        failures++;
    free(units);
    free(runs);
    return failures;
}

int fixture_run(const fixture_test *tests, size_t count, bool every_version, int argc, char **argv)
{
    char pattern[160];
    snprintf(pattern, sizeof pattern, "%s on %s", argc > 1 ? argv[1] : "*", argc > 2 ? argv[2] : "*");
    cmocka_set_test_filter(pattern);

    group groups[] = {
        {"d3d12", {XH_API_D3D12}},
        {"vulkan", {XH_API_VULKAN}},
        {"vulkan-1.1-bare", {XH_API_VULKAN, VK_API_VERSION_1_1, UINT32_MAX}},
        {"vulkan-1.1", {XH_API_VULKAN, VK_API_VERSION_1_1}},
        {"vulkan-1.2", {XH_API_VULKAN, VK_API_VERSION_1_2}},
        {"vulkan-1.3", {XH_API_VULKAN, VK_API_VERSION_1_3}},
    };
    uint32_t highest = 0;
    if (every_version && backend_of(XH_API_VULKAN)) {
        vulkan_device *device = vulkan_open(NULL);
        highest = device ? device->api_version : 0;
        vulkan_close(device);
    }
    int failures = 0;
    uint32_t passed = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const fixture_options *options = &groups[i].options;
        /* drm-shim has 4 GiB of addresses for a process, and never takes back those that RADV has mapped. */
        const bool is_affordable = options->without || !any_device_ignores_commands;
        const bool is_lower = is_affordable && (options->api_version < highest || (options->without && highest));
        if (backend_of(options->api) && (!options->api_version || is_lower))
            failures += run_group(&groups[i], tests, count);
        passed += groups[i].passed;
    }
    if (failures)
        return EXIT_FAILURE;
    return passed ? EXIT_SUCCESS : EXIT_ALL_SKIPPED;
}
