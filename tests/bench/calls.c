/* The other calls, on allocators that hold 10,000 buffers and textures. */
#include "player.h"
#include "reports.h"

#include <stdlib.h>
#include <string.h>

enum {
    LIVE = 10000,
    BUFFER_BYTES = 4 << 20,
    ACCESS_BYTES = 256, /* of each write or flush */
    MANY_POOLS = 20000,
};

/* Buffer 0 is for writing and stays mapped. Buffer 1 is for reading, and only VMA keeps it mapped, as it advises. */
typedef struct scene {
    report_scene reports; /* first, so that a scene serves the calls of reports.h */
    const vulkan_device *device;
    uint8_t data[ACCESS_BYTES];
    uint32_t heaps;
    uint32_t pool_type;
    void **pools;        /* room for MANY_POOLS */
    uint32_t pool_count; /* that a call creates and then destroys */

    xh_allocator *ours;
    xh_allocation *our_buffers[2];
#if BENCH_VMA
    VmaAllocator theirs;
    VmaAllocator their_budgeted; /* holds nothing */
    VmaAllocation their_buffers[2];
    VkBuffer their_handles[2];
#endif
    VkDeviceMemory driver_memory[2];
    void *driver_mapping;
} scene;

static void our_map(void *context)
{
    const scene *on = context;
    void *data;
    check_xh(xh_map(on->our_buffers[1], &data));
    check_xh(xh_unmap(on->our_buffers[1]));
}

static void our_flush(void *context)
{
    const scene *on = context;
    check_xh(xh_flush(on->our_buffers[0], 0, ACCESS_BYTES));
}

static void our_write(void *context)
{
    const scene *on = context;
    check_xh(xh_write(on->our_buffers[0], 0, on->data, ACCESS_BYTES));
}

static void our_info(void *context)
{
    if (!xh_get_info(((scene *)context)->our_buffers[0]).mapped)
        fail("crossheap's info lacks the mapping");
}

static void our_counts(void *context)
{
    const scene *on = context;
    if (xh_get_counts(on->ours, XH_ALL_HEAPS).allocation_count != on->reports.allocations)
        fail("crossheap's counts are wrong");
}

static void our_budgets(void *context)
{
    const scene *on = context;
    uint64_t usage = 0;
    for (uint32_t heap = 0; heap < on->heaps; heap++)
        usage += xh_get_budget(on->ours, heap).usage;
    if (usage == 0)
        fail("crossheap's budgets show no usage");
}

static void our_pool(void *context)
{
    const scene *on = context;
    for (uint32_t i = 0; i < on->pool_count; i++) {
        xh_pool *pool;
        check_xh(xh_create_pool(on->ours, &(xh_pool_desc){.memory_types = 1U << on->pool_type}, &pool));
        on->pools[i] = pool;
    }
    for (uint32_t i = 0; i < on->pool_count; i++)
        check_xh(xh_destroy_pool(on->pools[i]));
}

#if BENCH_VMA
static void their_map(void *context)
{
    const scene *on = context;
    void *data;
    check_vk(vmaMapMemory(on->theirs, on->their_buffers[1], &data));
    vmaUnmapMemory(on->theirs, on->their_buffers[1]);
}

static void their_flush(void *context)
{
    const scene *on = context;
    check_vk(vmaFlushAllocation(on->theirs, on->their_buffers[0], 0, ACCESS_BYTES));
}

static void their_write(void *context)
{
    const scene *on = context;
    check_vk(vmaCopyMemoryToAllocation(on->theirs, on->data, on->their_buffers[0], 0, ACCESS_BYTES));
}

static void their_info(void *context)
{
    const scene *on = context;
    VmaAllocationInfo info;
    vmaGetAllocationInfo(on->theirs, on->their_buffers[0], &info);
    if (!info.pMappedData)
        fail("VMA's info lacks the mapping");
}

static void their_real_budgets(void *context)
{
    VmaBudget budgets[VK_MAX_MEMORY_HEAPS];
    vmaGetHeapBudgets(((const scene *)context)->their_budgeted, budgets);
    if (budgets[0].budget == 0)
        fail("VMA shows no budget");
}

/* One call gives VMA's counts, and its guess at the budgets. */
static void their_budgets(void *context)
{
    const scene *on = context;
    VmaBudget budgets[VK_MAX_MEMORY_HEAPS];
    vmaGetHeapBudgets(on->theirs, budgets);
    uint64_t count = 0;
    for (uint32_t heap = 0; heap < on->heaps; heap++)
        count += budgets[heap].statistics.allocationCount;
    if (count != on->reports.allocations)
        fail("VMA's counts are wrong");
}

static void their_pool(void *context)
{
    const scene *on = context;
    for (uint32_t i = 0; i < on->pool_count; i++) {
        VmaPool pool;
        check_vk(vmaCreatePool(on->theirs, &(VmaPoolCreateInfo){.memoryTypeIndex = on->pool_type}, &pool));
        on->pools[i] = pool;
    }
    for (uint32_t i = 0; i < on->pool_count; i++)
        vmaDestroyPool(on->theirs, on->pools[i]);
}
#endif

static void driver_map(void *context)
{
    const scene *on = context;
    void *data;
    check_vk(on->device->vk.vkMapMemory(on->device->device, on->driver_memory[1], 0, VK_WHOLE_SIZE, 0, &data));
    on->device->vk.vkUnmapMemory(on->device->device, on->driver_memory[1]);
}

static void driver_flush(void *context)
{
    const scene *on = context;
    const VkMappedMemoryRange range = {
        .sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, .memory = on->driver_memory[0], .size = ACCESS_BYTES};
    check_vk(on->device->vk.vkFlushMappedMemoryRanges(on->device->device, 1, &range));
}

static void driver_write(void *context)
{
    const scene *on = context;
    memcpy(on->driver_mapping, on->data, ACCESS_BYTES);
}

/* Staging and readback buffers, which every side places in the host's memory. */
static void create_buffers(scene *on, size_t index)
{
    const bool writes = index == 0;
    const xh_allocation_desc desc = {.access = writes ? XH_ACCESS_WRITE : XH_ACCESS_READ, .mapped = writes};
    check_xh(xh_create_buffer(on->ours, &(xh_buffer_desc){.size = BUFFER_BYTES}, &desc, &on->our_buffers[index]));
#if BENCH_VMA
    const VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                       .size = BUFFER_BYTES,
                                       .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    const VmaAllocationCreateInfo info = {.usage = VMA_MEMORY_USAGE_AUTO,
                                          .flags = VMA_ALLOCATION_CREATE_MAPPED_BIT |
                                                   (writes ? VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT
                                                           : VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT)};
    check_vk(vmaCreateBuffer(on->theirs, &buffer, &info, &on->their_handles[index], &on->their_buffers[index], NULL));
#endif
    const VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                         .allocationSize = BUFFER_BYTES,
                                         .memoryTypeIndex = xh_get_info(on->our_buffers[index]).memory_type};
    check_vk(on->device->vk.vkAllocateMemory(on->device->device, &memory, NULL, &on->driver_memory[index]));
    if (writes)
        check_vk(on->device->vk.vkMapMemory(on->device->device, on->driver_memory[index], 0, VK_WHOLE_SIZE, 0,
                                            &on->driver_mapping));
}

static void destroy_buffers(scene *on, size_t index)
{
    xh_free(on->our_buffers[index]);
#if BENCH_VMA
    vmaDestroyBuffer(on->theirs, on->their_handles[index], on->their_buffers[index]);
#endif
    on->device->vk.vkFreeMemory(on->device->device, on->driver_memory[index], NULL);
}

static void run_case(const bench *run, scene *on, const char *name, timed_call *const calls[ROLES])
{
    row result = {.least_ratio = SMALL_CALL_RATIO};
    if (!begin_case(run, &result.name, "%s", name))
        return;
    compare_calls(run, calls, on, &result);
    print_row(run, &result);
}

static void run_cases(const bench *run, scene *on)
{
    static const struct {
        const char *name;
        timed_call *calls[ROLES];
        uint32_t pool_count;
    } cases[] = {
        {"map and unmap", {IF_VMA(their_map), our_map, driver_map}},
        {"flush", {IF_VMA(their_flush), our_flush, driver_flush}},
        {"write 256 B", {IF_VMA(their_write), our_write, driver_write}},
        {"allocation info", {IF_VMA(their_info), our_info}},
        {"counts", {IF_VMA(their_budgets), our_counts}},
        {"budgets", {IF_VMA(their_real_budgets), our_budgets}},
        {"create and destroy a pool", {IF_VMA(their_pool), our_pool}, 1},
        {"create and destroy 20000 pools", {IF_VMA(their_pool), our_pool}, MANY_POOLS},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        on->pool_count = cases[i].pool_count;
        run_case(run, on, cases[i].name, cases[i].calls);
    }
    run_case(run, on, "statistics", statistics_calls);
    run_case(run, on, "dump", dump_calls);
}

static void run_pool_churn(const bench *run)
{
    case_name name;
    if (!begin_case(run, &name, "allocate and free in a pool"))
        return;
    row result = time_recipe(run, &(recipe){.mix = MIX_SMALL, .alignment = 1024}, LIVE, (side_desc){.pooled = true});
    result.name = name;
    result.least_ratio = LEAST_CASE_RATIO;
    print_row(run, &result);
}

void bench_calls(const bench *run)
{
    trace steps = make_trace(run, &(trace_desc){{.mix = MIX_BOTH}, LIVE, 2 * LIVE});
    scene on = {
        .reports.allocations = LIVE + 2, .device = run->device, .pools = allocate_array(MANY_POOLS, sizeof(void *))};
    const side_desc resources = {.style = STYLE_PORTABLE};
    on.reports.sides[THEIRS] = open_theirs(run, &resources);
    on.reports.sides[OURS] = open_ours(run, &resources);
    on.ours = our_allocator(on.reports.sides[OURS]);
    side *budgeted = open_theirs(run, &(side_desc){.asks_budget = true});
#if BENCH_VMA
    on.their_budgeted = their_allocator(budgeted);
    on.theirs = their_allocator(on.reports.sides[THEIRS]);
#endif
    player players[DRIVER] = {0};
    for (role who = BENCH_VMA ? THEIRS : OURS; who < DRIVER; who++) {
        players[who] = new_player(on.reports.sides[who], &steps);
        play(&players[who], steps.count);
    }
    on.heaps = xh_get_device_info(on.ours)->heap_count;
    on.pool_type = find_memory_type(run, common_memory_types(run), VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    create_buffers(&on, 0);
    create_buffers(&on, 1);

    run_cases(run, &on);

    destroy_buffers(&on, 0);
    destroy_buffers(&on, 1);
    for (role who = 0; who < DRIVER; who++) {
        finish_player(&players[who]);
        close_side(on.reports.sides[who]);
    }
    close_side(budgeted);
    free(on.pools);
    free_trace(&steps);
    run_pool_churn(run);
}
