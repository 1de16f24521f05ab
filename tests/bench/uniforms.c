/* 256-byte uniforms that live for one frame, with three frames in flight. */
#include "commands.h"
#include "compare.h"
#include "side.h"

#include <stdlib.h>
#include <string.h>

enum {
    UNIFORM_BYTES = 256,
    IN_FLIGHT = 3,
};

typedef struct scene {
    const vulkan_device *device;
    uint32_t uniforms; /* in each frame */
    bool writes;
    uint8_t contents[UNIFORM_BYTES];
    xh_frame_ring *ring;
    VkFence fences[IN_FLIGHT];
    uint64_t driver_frames;
#if BENCH_VMA
    VmaAllocator theirs;
    VmaAllocationCreateInfo from_pool;
    uint8_t *mapping; /* of the pool's one block */
    VmaAllocation *in_flight;
    uint64_t their_frames;
#endif
} scene;

static inline void fill_uniform(const scene *on, void *data)
{
    if (!data)
        fail("a uniform has no memory");
    if (on->writes)
        memcpy(data, on->contents, UNIFORM_BYTES);
}

static void our_frame(void *context)
{
    const scene *on = context;
    for (uint32_t i = 0; i < on->uniforms; i++) {
        xh_frame_data uniform;
        const xh_result result = xh_frame_allocate(on->ring, UNIFORM_BYTES, XH_BUFFER_UNIFORM, &uniform);
        if (result != XH_OK)
            check_xh(result);
        fill_uniform(on, uniform.data);
    }
    check_xh(xh_flush_frame(on->ring));
    check_xh(xh_end_frame(on->ring, NULL));
}

/* What it costs to learn when a frame has finished. */
static void driver_frame(void *context)
{
    scene *on = context;
    VkFence fence = on->fences[on->driver_frames % IN_FLIGHT];
    if (on->driver_frames++ >= IN_FLIGHT)
        wait_for_fence(on->device, fence);
    check_vk(on->device->vk.vkQueueSubmit(on->device->graphics.queue, 0, NULL, fence));
}

#if BENCH_VMA
/* VMA gets the cheapest way: bare memory in a block that is mapped once, with no buffer, flush or fence. */
static void their_frame(void *context)
{
    scene *on = context;
    const VkMemoryRequirements requirements = {
        UNIFORM_BYTES, on->device->properties.limits.minUniformBufferOffsetAlignment, UINT32_MAX};
    VmaAllocation *oldest = on->in_flight + on->their_frames++ % IN_FLIGHT * on->uniforms;
    for (uint32_t i = 0; i < on->uniforms; i++)
        vmaFreeMemory(on->theirs, oldest[i]);
    for (uint32_t i = 0; i < on->uniforms; i++) {
        VmaAllocationInfo info;
        const VkResult result = vmaAllocateMemory(on->theirs, &requirements, &on->from_pool, &oldest[i], &info);
        if (result != VK_SUCCESS)
            check_vk(result);
        fill_uniform(on, on->mapping + info.offset);
    }
}

/* In the same memory as our ring, so that writes cost the same. */
static void open_pool(scene *on, side *theirs, uint64_t size)
{
    xh_frame_data probe;
    check_xh(xh_frame_allocate(on->ring, UNIFORM_BYTES, XH_BUFFER_UNIFORM, &probe));
    const VmaPoolCreateInfo pool = {.memoryTypeIndex = xh_get_info(probe.buffer).memory_type,
                                    .flags = VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT |
                                             VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT,
                                    .blockSize = size,
                                    .minBlockCount = 1,
                                    .maxBlockCount = 1};
    on->theirs = their_allocator(theirs);
    check_vk(vmaCreatePool(on->theirs, &pool, &on->from_pool.pool));
    VmaAllocation first;
    VmaAllocationInfo info;
    check_vk(vmaAllocateMemory(on->theirs, &(VkMemoryRequirements){1, 1, UINT32_MAX}, &on->from_pool, &first, &info));
    check_vk(on->device->vk.vkMapMemory(on->device->device, info.deviceMemory, 0, size, 0, (void **)&on->mapping));
    vmaFreeMemory(on->theirs, first);
    on->in_flight = allocate_array((size_t)IN_FLIGHT * on->uniforms, sizeof *on->in_flight);
}

static void close_pool(scene *on)
{
    for (uint32_t frame = 0; frame < IN_FLIGHT; frame++)
        for (uint32_t i = 0; i < on->uniforms; i++)
            vmaFreeMemory(on->theirs, on->in_flight[(on->their_frames + frame) % IN_FLIGHT * on->uniforms + i]);
    vmaDestroyPool(on->theirs, on->from_pool.pool);
    free(on->in_flight);
}
#endif

static void run_case(const bench *run, uint32_t uniforms, bool writes)
{
    row result = {.least_ratio = writes ? 0 : 10};
    if (!begin_case(run, &result.name, "%s/%u", writes ? "allocate and write" : "allocate", uniforms))
        return;
    scene on = {.device = run->device, .uniforms = uniforms, .writes = writes};
    our_queue ours = open_our_queue(run->device);
    side *theirs = open_theirs(run, NULL);
    const uint64_t needed = (uint64_t)(IN_FLIGHT + 1) * uniforms * UNIFORM_BYTES;
    const uint64_t size = needed > 16 * MIB ? needed : 16 * MIB;
    check_xh(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = ours.queue, .size = size}, &on.ring));
    for (size_t i = 0; i < IN_FLIGHT; i++)
        on.fences[i] = create_fence(run->device);
#if BENCH_VMA
    open_pool(&on, theirs, size);
#endif

    timed_call *const calls[ROLES] = {IF_VMA(their_frame), our_frame, driver_frame};
    for (uint64_t used = 0; used < size; used += (uint64_t)uniforms * UNIFORM_BYTES) /* faults every page in */
        for (role who = calls[THEIRS] ? THEIRS : OURS; who <= OURS; who++)
            calls[who](&on);
    compare_calls(run, calls, &on, &result);
    result.ours /= uniforms;
    result.theirs /= uniforms;
    result.driver /= uniforms;
    print_row(run, &result);

#if BENCH_VMA
    close_pool(&on);
#endif
    check_vk(run->device->vk.vkQueueWaitIdle(run->device->graphics.queue));
    for (size_t i = 0; i < IN_FLIGHT; i++)
        run->device->vk.vkDestroyFence(run->device->device, on.fences[i], NULL);
    xh_destroy_frame_ring(on.ring);
    close_side(theirs);
    close_our_queue(&ours);
}

void bench_uniforms(const bench *run)
{
    run_case(run, 10000, false);
    run_case(run, 10000, true);
}
