/* A real device of either API with an allocator, and GPU copies that owe nothing to the library.
 *
 *     static void a_buffer_keeps_its_bytes(fixture *r) { ... r->allocator ... }
 *     FIXTURE_MAIN(FIXTURE_TEST(a_buffer_keeps_its_bytes), VULKAN_TEST(...), D3D12_TEST(...))
 *
 * Each test gets a new allocator, and fails on a validation message or on leaked device or host memory.
 * Run a part of a program with `PROGRAM [TEST_PATTERN [DEVICE]]`, such as `conformance_pools 'a_ring*' d3d12`.
 * Every function here asserts its own success, so it is for the main thread.
 *
 * Mesa's drivers also run with no GPU, over drm-shim, where commands are accepted and never carried out. There a test
 * runs to its end, but from its first GPU work on, assert_same_bytes and fixture_check compare nothing, and a test that
 * asked them to counts as skipped. The fixture's reads skip the test at once. A test that looks at the GPU's
 * results in any other way starts with fixture_need_gpu_results. */
#ifndef SUPPORT_FIXTURE_H
#define SUPPORT_FIXTURE_H

#include "support/d3d12_device.h"
#include "support/vulkan_device.h"

#include "counting_host.h"
#include "random.h"
#include "test.h"
#include "thread.h"

typedef struct fixture_options {
    xh_api api;
    uint32_t api_version; /* as in vulkan_options */
    uint32_t without;
    bool second_adapter; /* Vulkan on SwiftShader. Skips the test where that is absent by design, or the first too */
    uint32_t with;
} fixture_options;

typedef struct fixture {
    xh_api api;
    xh_allocator *allocator;
    vulkan_device *vulkan; /* one of these two is null */
    d3d12_device *d3d12;
    bool runs_commands; /* false over drm-shim */
    /* Where the copies below expect and leave a texture. Each test starts with GENERAL and COMMON. */
    VkImageLayout vulkan_layout;
    D3D12_RESOURCE_STATES d3d12_state;

    counting_host host;
    char log[16384];                   /* the allocator's messages, a line each, until it is full */
    uint32_t logged[XH_LOG_ERROR + 1]; /* their number at each level */

    test_mutex *log_lock;
    uint32_t validation_messages;
    const struct fixture_backend *backend;
    void *commands; /* the backend's own */
} fixture;

/* Opens another, independent device with an allocator. */
fixture *fixture_open(fixture_options options);

/* Checks for leaks and validation messages, as the end of a test does, and closes the device. */
void fixture_close(fixture *r);

/* Replaces r->allocator, which must be empty or null. The fixture fills in `host` and `log` where they are not set. */
void fixture_restart(fixture *r, const xh_allocator_settings *settings);

/* A further allocator on the same device, with exactly these settings. The caller destroys it. */
xh_result fixture_create_allocator(fixture *r, const xh_allocator_settings *settings, xh_allocator **allocator);

/* Creation that must succeed. `desc` may be null. */
xh_allocation *fixture_buffer(fixture *r, uint64_t size, xh_buffer_usage usage, const xh_allocation_desc *desc);
xh_allocation *fixture_texture(fixture *r, const xh_texture_desc *texture, const xh_allocation_desc *desc);

/* The copies below run on the GPU and wait for it. Offsets count from the start of a slice. */
void fixture_copy_buffer(fixture *r, xh_allocation *to, uint64_t to_offset, xh_allocation *from, uint64_t from_offset,
                         uint64_t size);
void fixture_write_buffer(fixture *r, xh_allocation *buffer, uint64_t offset, const void *data, size_t size);
void fixture_read_buffer(fixture *r, xh_allocation *buffer, uint64_t offset, void *data, size_t size);

/* One mip of one layer, with all its depth slices. Its bytes are tightly packed rows of blocks. */
typedef struct fixture_subresource {
    uint32_t mip;
    uint32_t layer;
    bool stencil; /* write the depth plane first, since that write discards what was there */
} fixture_subresource;

size_t fixture_subresource_size(const xh_texture_desc *texture, fixture_subresource part);
void fixture_write_texture(fixture *r, xh_allocation *texture, fixture_subresource part, const void *data);
void fixture_read_texture(fixture *r, xh_allocation *texture, fixture_subresource part, void *data);

/* fixture_fill writes bytes made from the seed to a whole buffer, or to every mip and layer of a texture, and
 * fixture_check asserts that they are there. Both go through the GPU, but where the allocation is mappable: there they
 * use xh_write and xh_read. Stencil planes are left out. */
void fixture_fill(fixture *r, xh_allocation *allocation, uint64_t seed);
void fixture_check(fixture *r, xh_allocation *allocation, uint64_t seed);

/* The same for a resource that the test made itself. Set one handle, and the size or the description. */
typedef struct fixture_resource {
    VkBuffer buffer;
    VkImage image;
    ID3D12Resource *resource;
    uint64_t offset;
    uint64_t size;
    xh_texture_desc texture; /* with no field left to its default */
} fixture_resource;

void fixture_fill_native(fixture *r, const fixture_resource *resource, uint64_t seed);
void fixture_check_native(fixture *r, const fixture_resource *resource, uint64_t seed);

/* Your own commands: begin, record, then fixture_submit, which waits for them. Vulkan's lie between full barriers. */
VkCommandBuffer fixture_begin_vulkan(fixture *r);
ID3D12GraphicsCommandList *fixture_begin_d3d12(fixture *r);
void fixture_submit(fixture *r);

/* Fetches the native handle of a buffer or texture, as an engine does to make a view. Any device, also a simulated one.
 */
void fixture_fetch_handle(const xh_allocation *allocation);

/* Waits for all that the device's main queue was given. */
void fixture_wait(fixture *r);

/* These skip the test on a device that runs no commands. */
#define fixture_need_gpu_results(r) skip_unless((r)->runs_commands, "the device runs no commands")
#define fixture_need_exports(r) skip_unless((r)->runs_commands, "drm-shim exports no descriptor")

/* From here on, skips each test that opens a Vulkan device which cannot share memory, as lavapipe on Windows. */
void fixture_need_vulkan_sharing(void);

/* Marks the start of a test's GPU work, which is its first fixture_submit or its first queue. */
void fixture_expect_gpu_work(void);
#define xh_vk_create_queue(...) (fixture_expect_gpu_work(), xh_vk_create_queue(__VA_ARGS__))
#define xh_d3d12_create_queue(...) (fixture_expect_gpu_work(), xh_d3d12_create_queue(__VA_ARGS__))

/* False on SwiftShader, where vkd3d does not start and the tests of D3D12 skip. Main thread. */
bool driver_suits_d3d12(void);

bool under_wine(void);

/* As in `tools/test-drivers arm64`. Everything is then many times slower. */
bool under_emulator(void);

/* False where D3D12 is vkd3d: on Linux and under Wine. */
bool on_windows_itself(void);

typedef struct fixture_test {
    const char *name;
    void (*run)(fixture *r);
    xh_api only; /* 0 for both */
} fixture_test;

/* Runs the tests on D3D12 and on the highest Vulkan version. With `every_version`, also on each lower one, and on 1.1
 * with no optional feature. Returns main's result. */
int fixture_run(const fixture_test *tests, size_t count, bool every_version, int argc, char **argv);

/* clang-format off */
#define FIXTURE_TEST(function) {#function, (function), 0}
#define VULKAN_TEST(function) {#function, (function), XH_API_VULKAN}
#define D3D12_TEST(function) {#function, (function), XH_API_D3D12}
/* clang-format on */

#define FIXTURE_DEFINE_MAIN(every_version, ...)                                                                        \
    int main(int argc, char **argv)                                                                                    \
    {                                                                                                                  \
        static const fixture_test tests[] = {__VA_ARGS__};                                                             \
        return fixture_run(tests, COUNT_OF(tests), (every_version), argc, argv);                                       \
    }
#define FIXTURE_MAIN(...) FIXTURE_DEFINE_MAIN(false, __VA_ARGS__)
#define FIXTURE_MAIN_EVERY_VERSION(...) FIXTURE_DEFINE_MAIN(true, __VA_ARGS__)

#endif
