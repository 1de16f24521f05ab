/* The same seeded calls on VMA and on <crossheap/vma.h>. Linked with VMA, `PROGRAM record FILE [SEED]` writes down
 * what each call gave. Linked with the header, `PROGRAM compare FILE [SEED]` fails at the first line that differs.
 * What each library decides for itself stays out: offsets in general blocks, and the sizes of growing blocks. */
#include "fixture.h"

#include "support/random.h"

enum {
    SLOTS = 48,
    POOLS = 3,
    STEPS = 700,
    EPISODES = 6, /* on each device */
};

static FILE *trace;
static bool is_recording;
static uint64_t seed = 1;

static void note(const char *format, ...) XH_PRINTF(1);
static void note(const char *format, ...)
{
    char line[1024];
    char expected[1024] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments); // NOLINT(clang-analyzer-valist.Uninitialized): just started
    va_end(arguments);
    if (is_recording) {
        (void)fprintf(trace, "%s\n", line);
        return;
    }
    assert_non_null(fgets(expected, sizeof expected, trace));
    expected[strcspn(expected, "\n")] = '\0';
    if (strcmp(line, expected) != 0)
        fail_msg("\n      VMA: %s\ncrossheap: %s\n(%s)", expected, line, xh_last_error());
}

static const VmaAllocationCreateFlags accesses[] = {
    0,
    VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT,
    RANDOM_ACCESS,
    VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT |
        VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT,
    RANDOM_ACCESS | VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT,
};

/* One letter for each pair of required and preferred properties: the memory type, or - for none. */
static void note_choices(const vma_fixture *f, VmaAllocationCreateInfo info, VkBufferUsageFlags usage)
{
    char types[257] = "";
    const VkBufferCreateInfo buffer = buffer_info(KIB, usage);
    for (uint32_t i = 0; i < 256; i++) {
        info.requiredFlags = i / 16;
        info.preferredFlags = i % 16;
        uint32_t type = 0;
        const VkResult result = vmaFindMemoryTypeIndexForBufferInfo(f->vma, &buffer, &info, &type);
        types[i] = (char)(result == VK_SUCCESS ? 'a' + (int)type : result == VK_ERROR_FEATURE_NOT_PRESENT ? '-' : '?');
    }
    note("%s, usage %d, flags 0x%x, buffer 0x%x: %s", f->gpu->config.name, info.usage, info.flags, usage, types);
}

static void every_usage_and_flag_finds_the_same_memory_type(void **state)
{
    (void)state;
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        vma_fixture f;
        open_vma(&f, model);
        for (VmaMemoryUsage usage = 0; usage <= VMA_MEMORY_USAGE_AUTO_PREFER_HOST; usage++) {
            for (size_t i = 0; i < COUNT_OF(accesses); i++) {
                note_choices(&f, *ALLOCATION(.usage = usage, .flags = accesses[i]), COPIES);
                note_choices(&f, *ALLOCATION(.usage = usage, .flags = accesses[i]), VK_BUFFER_USAGE_INDEX_BUFFER_BIT);
            }
        }
        close_vma(&f);
    }
}

typedef struct slot {
    VmaAllocation allocation;
    VkBuffer buffer;
    VkImage image;
    VkDeviceSize size;
    bool may_map; /* as the documentation allows, and not just for the bytes of an optimal image */
    uint32_t maps;
    uint64_t contents; /* at its start, or 0 if it was never written */
} slot;

typedef struct episode {
    vma_fixture f;
    rng random;
    slot slots[SLOTS];
    VmaPool pools[POOLS]; /* the first two have fixed blocks, and hold only buffers of 128 KiB */
} episode;

static uint32_t below(episode *e, size_t bound)
{
    return (uint32_t)rng_below(&e->random, bound);
}

static uint32_t sometimes(episode *e, uint32_t one_in, uint32_t bits)
{
    return below(e, one_in) == 0 ? bits : 0;
}

static VmaAllocationCreateInfo random_info(episode *e)
{
    VmaAllocationCreateInfo info = {.usage = (VmaMemoryUsage)below(e, VMA_MEMORY_USAGE_AUTO_PREFER_HOST + 1)};
    info.flags = accesses[below(e, COUNT_OF(accesses))];
    info.flags |= sometimes(e, 3, VMA_ALLOCATION_CREATE_MAPPED_BIT);
    info.flags |= sometimes(e, 8, VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT);
    info.flags |= sometimes(e, 8, VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT);
    info.flags |= sometimes(e, 8, VMA_ALLOCATION_CREATE_DONT_BIND_BIT);
    info.flags |= sometimes(e, 8, VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT);
    info.flags |= sometimes(e, 30, VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT);
    info.flags |= sometimes(e, 8, VMA_ALLOCATION_CREATE_USER_DATA_COPY_STRING_BIT);
    info.flags |= sometimes(e, 8, VMA_ALLOCATION_CREATE_STRATEGY_MIN_TIME_BIT);
    info.requiredFlags = below(e, 16);
    info.requiredFlags &= sometimes(e, 4, UINT32_MAX);
    info.preferredFlags = below(e, 256);
    info.preferredFlags &= sometimes(e, 4, UINT32_MAX);
    info.memoryTypeBits = below(e, 1 << 16);
    info.memoryTypeBits &= sometimes(e, 8, UINT32_MAX);
    info.pUserData = below(e, 2) ? (void *)"its name" : NULL;
    info.priority = (float)below(e, 5) / 4;
    if (below(e, 4) == 0)
        info.pool = e->pools[below(e, POOLS)];
    return info;
}

static void note_allocation(episode *e, const slot *s)
{
    VmaAllocationInfo info;
    VkMemoryPropertyFlags properties = 0;
    vmaGetAllocationInfo(e->f.vma, s->allocation, &info);
    vmaGetAllocationMemoryProperties(e->f.vma, s->allocation, &properties);
    const sim_vk_memory_facts memory = sim_vk_inspect(e->f.gpu, info.deviceMemory);
    assert_int_equal(memory.type, info.memoryType);
    assert_true(info.size >= s->size && info.offset + info.size <= memory.size);
    note("  type %u, properties 0x%x, mapped %d, user data %d, name %s", info.memoryType, properties,
         info.pMappedData != NULL, info.pUserData != NULL, info.pName ? info.pName : "(null)");
}

static VkResult allocate_as(episode *e, slot *s, uint32_t way, const VmaAllocationCreateInfo *info, bool has_pool)
{
    VmaAllocator vma = e->f.vma;
    const bool is_used = below(e, 2);
    const VkBufferCreateInfo buffer = buffer_info(s->size, is_used ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT : COPIES);
    VkImageCreateInfo image = image_info(1 + below(e, 200), is_used ? VK_IMAGE_USAGE_SAMPLED_BIT : COPIES);
    image.tiling = below(e, 4) ? VK_IMAGE_TILING_OPTIMAL : VK_IMAGE_TILING_LINEAR;
    const VkDeviceSize alignment = (VkDeviceSize)1 << below(e, has_pool ? 8 : 18);
    const bool must_bind = info->flags & VMA_ALLOCATION_CREATE_DONT_BIND_BIT;
    VmaAllocationInfo made = {0};
    VkResult result = VK_SUCCESS;
    if (way == 0) {
        result = vmaCreateBuffer(vma, &buffer, info, &s->buffer, &s->allocation, NULL);
    } else if (way == 1) {
        result = vmaCreateBufferWithAlignment(vma, &buffer, info, alignment, &s->buffer, &s->allocation, &made);
    } else if (way == 2) {
        s->buffer = create_raw_buffer(&e->f, s->size);
        result = vmaAllocateMemoryForBuffer(vma, s->buffer, info, &s->allocation, NULL);
    } else if (way == 3) {
        const VkMemoryRequirements needs = {s->size, alignment, e->f.gpu->config.buffer_types};
        result = vmaAllocateMemory(vma, &needs, info, &s->allocation, &made);
    } else {
        s->size = 4 * (VkDeviceSize)image.extent.width * image.extent.height;
        result = vmaCreateImage(vma, &image, info, &s->image, &s->allocation, NULL);
    }
    assert_int_equal(made.offset % alignment, 0);
    if (result == VK_SUCCESS && s->buffer && (must_bind || way == 2))
        assert_vk(vmaBindBufferMemory(vma, s->allocation, s->buffer));
    if (result == VK_SUCCESS && s->image && must_bind)
        assert_vk(vmaBindImageMemory2(vma, s->allocation, 0, s->image, NULL));
    return result;
}

static void allocate(episode *e, slot *s)
{
    const VmaAllocationCreateInfo info = random_info(e);
    const bool is_fixed = info.pool && info.pool != e->pools[POOLS - 1];
    const uint32_t way = below(e, is_fixed ? 4 : 6);
    *s = (slot){.size = is_fixed ? 128 * KIB : rng_size(&e->random, 8, 256 * KIB)};
    const VkResult result = allocate_as(e, s, way, &info, is_fixed);
    note("way %u, usage %d, flags 0x%x, required 0x%x, preferred 0x%x, types 0x%x, pool %d: %d", way, info.usage,
         info.flags, info.requiredFlags, info.preferredFlags, info.memoryTypeBits, !!info.pool + is_fixed, result);
    assert_int_equal(s->allocation != NULL, result == VK_SUCCESS);
    if (result != VK_SUCCESS) {
        assert_true(!s->image && (!s->buffer || way == 2));
        vmaDestroyBuffer(e->f.vma, s->buffer, NULL);
        return;
    }
    s->may_map = (info.flags & (accesses[1] | accesses[2])) || (info.usage < VMA_MEMORY_USAGE_AUTO && !s->image);
    note_allocation(e, s);
    if (info.flags & VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT) {
        VmaAllocationInfo made;
        vmaGetAllocationInfo(e->f.vma, s->allocation, &made);
        const sim_vk_memory_facts memory = sim_vk_inspect(e->f.gpu, made.deviceMemory);
        note("  dedicated at %.0f: %.0f of %.0f bytes, to its resource %d, priority %.2f", (double)made.offset,
             (double)made.size, (double)memory.size, memory.dedicated, (double)memory.priority);
    }
}

static void release(episode *e, slot *s)
{
    for (; s->maps > 0; s->maps--)
        vmaUnmapMemory(e->f.vma, s->allocation);
    const bool is_apart = below(e, 3) == 0;
    if (s->image)
        vmaDestroyImage(e->f.vma, s->image, is_apart ? NULL : s->allocation);
    else if (!is_apart)
        vmaDestroyBuffer(e->f.vma, s->buffer, s->allocation);
    else if (s->buffer)
        destroy_raw_buffer(&e->f, s->buffer);
    if (is_apart)
        vmaFreeMemory(e->f.vma, s->allocation);
    s->allocation = NULL;
}

/* Reads what was last written and writes anew, and checks that against what the GPU sees. */
static void map_and_write(episode *e, slot *s)
{
    VmaAllocationInfo info;
    VkMemoryPropertyFlags properties = 0;
    vmaGetAllocationInfo(e->f.vma, s->allocation, &info);
    vmaGetAllocationMemoryProperties(e->f.vma, s->allocation, &properties);
    const bool is_visible = properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    if (!is_visible)
        note("flush of unmappable memory: %d", vmaFlushAllocation(e->f.vma, s->allocation, 0, VK_WHOLE_SIZE));
    if (!is_visible || !s->may_map || s->size < sizeof s->contents)
        return;
    void *data = NULL;
    assert_vk(vmaMapMemory(e->f.vma, s->allocation, &data));
    s->maps++;
    assert_vk(vmaInvalidateAllocations(e->f.vma, 1, &s->allocation, NULL, NULL));
    if (s->contents)
        assert_memory_equal(data, &s->contents, sizeof s->contents);
    s->contents = rng_next(&e->random) | 1;
    memcpy(data, &s->contents, sizeof s->contents);
    assert_vk(vmaFlushAllocation(e->f.vma, s->allocation, 0, info.size));
    assert_memory_equal(sim_vk_memory_bytes(e->f.gpu, info.deviceMemory) + info.offset, &s->contents,
                        sizeof s->contents);
    for (uint32_t ends = below(e, 3); ends > 0 && s->maps > 0; ends--, s->maps--)
        vmaUnmapMemory(e->f.vma, s->allocation);
    note_allocation(e, s);
}

static void note_counts(episode *e)
{
    VmaTotalStatistics all;
    VmaBudget budgets[VK_MAX_MEMORY_HEAPS];
    vmaCalculateStatistics(e->f.vma, &all); /* it empties crossheap's caches, and so may itself free a block */
    vmaCalculateStatistics(e->f.vma, &all);
    vmaGetHeapBudgets(e->f.vma, budgets);
    assert_int_equal(all.total.statistics.blockBytes, e->f.gpu->driver.live_bytes);
    assert_int_equal(all.total.statistics.blockCount, e->f.gpu->driver.live_memories);
    for (uint32_t i = 0; i < e->f.gpu->config.memory.memoryHeapCount; i++) {
        assert_memory_equal(&budgets[i].statistics, &all.memoryHeap[i].statistics, sizeof(VmaStatistics));
        note("heap %u: %u allocations, a budget of %.0f MiB", i, budgets[i].statistics.allocationCount,
             (double)(budgets[i].budget >> 20));
    }
    for (uint32_t i = 0; i < POOLS; i++) {
        VmaStatistics pool = {0};
        if (e->pools[i])
            vmaGetPoolStatistics(e->f.vma, e->pools[i], &pool);
        note("pool %u: %u allocations of %.0f bytes", i, pool.allocationCount,
             i + 1 < POOLS ? (double)pool.allocationBytes : 0.0);
    }
}

static void create_pools(episode *e)
{
    const sim_vk_config *config = &e->f.gpu->config;
    for (uint32_t i = 0; i < POOLS; i++) {
        VmaPoolCreateInfo info = {.blockSize = i + 1 < POOLS ? 256 * KIB : 0, .minBlockCount = i == 0};
        do
            info.memoryTypeIndex = below(e, config->memory.memoryTypeCount + 1);
        while (!(config->buffer_types >> info.memoryTypeIndex & 1));
        info.maxBlockCount = below(e, 3);
        info.priority = (float)below(e, 5) / 4;
        note("pool of type %u: %d", info.memoryTypeIndex, vmaCreatePool(e->f.vma, &info, &e->pools[i]));
    }
}

static void run_episode(sim_vk_model model, uint32_t number)
{
    episode e = {.random = {seed * 1000 + (uint64_t)model * EPISODES + number}};
    sim_vk_config config = realistic_config(model);
    config.features = number % 2 ? SIM_VK_BUDGET | SIM_VK_PRIORITY | SIM_VK_DEVICE_COHERENT | SIM_VK_ADDRESS : 0;
    config.api_version = number == 0 ? VK_API_VERSION_1_0 : VK_API_VERSION_1_2;
#ifndef VMA_VERSION
    config.granularity = 1; /* before 3.4, VMA itself could break that rule */
#endif
    prepare_vma(&e.f, &config);
    start_vma(&e.f);
    /* From the start, since later the two would have different room left in their blocks. */
    if (number >= EPISODES / 2) {
        const uint32_t half_of_the_types = below(&e, 1 << 16);
        e.f.gpu->driver.refused_types = half_of_the_types & below(&e, 1 << 16);
    }
    note("%s, episode %u", config.name, number);
    create_pools(&e);
    for (uint32_t step = 0; step < STEPS; step++) {
        slot *s = &e.slots[below(&e, SLOTS)];
        const uint32_t choice = below(&e, 20);
        if (!s->allocation) {
            allocate(&e, s);
        } else if (choice < 12) {
            release(&e, s);
        } else if (choice < 17) {
            map_and_write(&e, s);
        } else if (choice < 19) {
            static const char *const names[] = {NULL, "", "a", "a name that is longer than any before it, by far"};
            vmaSetAllocationName(e.f.vma, s->allocation, names[below(&e, COUNT_OF(names))]);
            vmaSetAllocationUserData(e.f.vma, s->allocation, choice % 2 ? s : NULL);
            note_allocation(&e, s);
        } else {
            note_counts(&e);
        }
    }
    for (size_t i = 0; i < SLOTS; i++) {
        if (e.slots[i].allocation)
            release(&e, &e.slots[i]);
    }
    for (size_t i = 0; i < POOLS; i++)
        vmaDestroyPool(e.f.vma, e.pools[i]);
    close_vma(&e.f);
}

static void random_calls_give_the_same_results(void **state)
{
    (void)state;
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        for (uint32_t number = 0; number < EPISODES; number++)
            run_episode(model, number);
    }
}

typedef enum discipline {
    DOUBLE_STACK,
    RING,
    LOWEST_OFFSET,
    DISCIPLINES,
} discipline;

/* Here VMA's documentation fixes each offset. */
static void run_virtual_block(discipline kind, rng *random)
{
    const VmaVirtualBlockCreateInfo info = {
        .size = 4000, .flags = kind != LOWEST_OFFSET ? VMA_VIRTUAL_BLOCK_CREATE_LINEAR_ALGORITHM_BIT : 0};
    VmaVirtualBlock block = NULL;
    assert_vk(vmaCreateVirtualBlock(&info, &block));
    VmaVirtualAllocation ranges[2][STEPS];
    size_t counts[2] = {0};
    for (uint32_t step = 0; step < STEPS; step++) {
        const size_t end = kind == DOUBLE_STACK ? (size_t)rng_below(random, 2) : 0;
        VmaVirtualAllocation *live = ranges[end];
        if (counts[end] != 0 && rng_below(random, 5) < 2) {
            const size_t any = (size_t)rng_below(random, counts[end]--);
            const size_t i = kind == RING ? 0 : kind == DOUBLE_STACK ? counts[end] : any;
            vmaVirtualFree(block, live[i]);
            memmove((void *)&live[i], (void *)&live[i + 1], (counts[end] - i) * sizeof *live);
            continue;
        }
        VmaVirtualAllocationCreateInfo wanted = {.size = 1 + rng_below(random, 200)};
        wanted.alignment = (VkDeviceSize)1 << rng_below(random, 5);
        wanted.flags = end ? VMA_VIRTUAL_ALLOCATION_CREATE_UPPER_ADDRESS_BIT : 0;
        wanted.flags |= kind == LOWEST_OFFSET ? VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT : 0;
        VkDeviceSize offset = 0;
        const VkResult result = vmaVirtualAllocate(block, &wanted, &live[counts[end]], &offset);
        counts[end] += result == VK_SUCCESS;
        VmaStatistics statistics = {0};
        if (kind == LOWEST_OFFSET) /* VMA miscounts the ranges of a linear block */
            vmaGetVirtualBlockStatistics(block, &statistics);
        note("virtual %d, step %u, %.0f bytes: %d at %.0f, then %u of %.0f bytes", kind, step, (double)wanted.size,
             result, (double)offset, statistics.allocationCount, (double)statistics.allocationBytes);
    }
    vmaClearVirtualBlock(block);
    assert_true(vmaIsVirtualBlockEmpty(block));
    vmaDestroyVirtualBlock(block);
}

static void virtual_blocks_give_the_same_offsets(void **state)
{
    (void)state;
    rng random = {seed};
    for (discipline kind = 0; kind < DISCIPLINES; kind++)
        run_virtual_block(kind, &random);
}

/* One test, since the trace cannot be picked up again after a difference. */
static void both_do_the_same(void **state)
{
    every_usage_and_flag_finds_the_same_memory_type(state);
    random_calls_give_the_same_results(state);
    virtual_blocks_give_the_same_offsets(state);
    assert_true(is_recording || fgetc(trace) == EOF);
}

int main(int argc, char **argv)
{
    is_recording = argc > 2 && strcmp(argv[1], "record") == 0;
    trace = argc > 2 ? fopen(argv[2], is_recording ? "w" : "r") : NULL;
    if (!trace) {
        (void)fprintf(stderr, "usage: %s record|compare FILE [SEED]\n", argv[0]);
        return 2;
    }
    seed = argc > 3 ? strtoull(argv[3], NULL, 10) : seed;
    const struct CMUnitTest tests[] = {cmocka_unit_test(both_do_the_same)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return fclose(trace) == 0 ? failures : 1;
}
