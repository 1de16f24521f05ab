/* What VMA's documentation promises. The same program runs on VMA itself, so these are its values. */
#include "fixture.h"

enum {
    NV_VRAM = 1,
    NV_HOST = 3,
    NV_CACHED = 4,
};

#define GPU_ONLY ALLOCATION(.usage = VMA_MEMORY_USAGE_GPU_ONLY)

static void a_table_without_a_loader_is_enough(void **state)
{
    (void)state;
    vma_fixture f;
    const sim_vk_config config = realistic_config(SIM_NV_BAR);
    prepare_vma(&f, &config);
#define GIVE(name) .vk##name = SIM_VK_BUILTIN(name)
    f.functions = (VmaVulkanFunctions){GIVE(GetPhysicalDeviceProperties),
                                       GIVE(GetPhysicalDeviceMemoryProperties),
                                       GIVE(AllocateMemory),
                                       GIVE(FreeMemory),
                                       GIVE(MapMemory),
                                       GIVE(UnmapMemory),
                                       GIVE(FlushMappedMemoryRanges),
                                       GIVE(InvalidateMappedMemoryRanges),
                                       GIVE(BindBufferMemory),
                                       GIVE(BindImageMemory),
                                       GIVE(GetBufferMemoryRequirements),
                                       GIVE(GetImageMemoryRequirements),
                                       GIVE(CreateBuffer),
                                       GIVE(DestroyBuffer),
                                       GIVE(CreateImage),
                                       GIVE(DestroyImage),
                                       GIVE(CmdCopyBuffer)};
    f.info.vulkanApiVersion = 0;
    start_vma(&f);
    const VkImageCreateInfo info = image_info(64, VK_IMAGE_USAGE_SAMPLED_BIT);
    VkImage image = VK_NULL_HANDLE;
    VmaAllocation allocation = NULL;
    VmaAllocationInfo made;
    assert_vk(vmaCreateImage(f.vma, &info, GPU_ONLY, &image, &allocation, &made));
    assert_int_equal(made.memoryType, NV_VRAM);
    assert_int_equal(vmaBindImageMemory2(f.vma, allocation, 0, image, &info), VK_ERROR_EXTENSION_NOT_PRESENT);
    vmaDestroyImage(f.vma, image, allocation);
    close_vma(&f);
}

static void a_resource_and_its_memory_can_part(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    vma_buffer made = create_buffer(&f, 1000, GPU_ONLY);
    destroy_raw_buffer(&f, made.buffer);
    made.buffer = create_raw_buffer(&f, 1000);
    assert_vk(vmaBindBufferMemory(f.vma, made.allocation, made.buffer));
    assert_ptr_equal(sim_vk_buffer_bytes(f.gpu, made.buffer),
                     sim_vk_memory_bytes(f.gpu, made.info.deviceMemory) + made.info.offset);
    destroy_buffer(&f, made);

    made = create_buffer(&f, 1000, GPU_ONLY);
    vmaFreeMemory(f.vma, made.allocation);
    assert_int_equal(f.gpu->driver.live_objects, 1);
    vmaDestroyBuffer(f.vma, made.buffer, NULL);
    vmaDestroyBuffer(f.vma, VK_NULL_HANDLE, NULL);
    close_vma(&f);
}

static void aliases_share_the_bytes_and_may_outlive_the_first_resource(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    sim_allow_aliasing(true);
    const VmaAllocationCreateFlags flags[] = {0, VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT |
                                                     VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const vma_buffer first = create_buffer(&f, 64 * KIB, ALLOCATION(.flags = flags[i]));
        const VkBufferCreateInfo info = buffer_info(KIB, COPIES);
        VkBuffer alias = VK_NULL_HANDLE;
        assert_vk(vmaCreateAliasingBuffer(f.vma, first.allocation, &info, &alias));
        assert_ptr_equal(sim_vk_buffer_bytes(f.gpu, alias), sim_vk_buffer_bytes(f.gpu, first.buffer));
#ifdef VMA_KHR_MAINTENANCE5 /* 3.1 */
        vmaDestroyBuffer(f.vma, alias, NULL);
        assert_vk(vmaCreateAliasingBuffer2(f.vma, first.allocation, 4 * KIB, &info, &alias));
        assert_ptr_equal(sim_vk_buffer_bytes(f.gpu, alias), sim_vk_buffer_bytes(f.gpu, first.buffer) + 4 * KIB);
#endif
        VkImageCreateInfo square = image_info(64, VK_IMAGE_USAGE_SAMPLED_BIT);
        VkImage image = VK_NULL_HANDLE;
        assert_vk(vmaCreateAliasingImage(f.vma, first.allocation, &square, &image));
        vmaDestroyImage(f.vma, image, NULL);
        square.mipLevels = 0;
        assert_int_equal(vmaCreateAliasingImage(f.vma, first.allocation, &square, &image),
                         VK_ERROR_INITIALIZATION_FAILED);
        vmaDestroyBuffer(f.vma, first.buffer, NULL);
        vmaDestroyBuffer(f.vma, alias, first.allocation);
    }
    sim_allow_aliasing(false);
    close_vma(&f);
}

static void a_priority_takes_no_memory_object_of_its_own(void **state)
{
    (void)state;
    enum {
        COUNT = 5000
    };
    vma_fixture f;
    sim_vk_config config = realistic_config(SIM_NV_BAR);
    config.features = SIM_VK_PRIORITY;
    config.max_allocation_count = 4096;
    prepare_vma(&f, &config);
    start_vma(&f);
    vma_buffer *made = checked_calloc(COUNT, sizeof *made);
    for (size_t i = 0; i < COUNT; i++)
        made[i] = create_buffer(&f, 256, ALLOCATION(.usage = VMA_MEMORY_USAGE_AUTO, .priority = 1));
    assert_int_equal(f.gpu->driver.live_memories, 1);
    for (size_t i = 0; i < COUNT; i++)
        destroy_buffer(&f, made[i]);
    free(made);

    /* The default of 0 is no wish for the lowest priority, where blocks are concerned. */
    const vma_buffer plain = create_buffer(&f, 256, GPU_ONLY);
    assert_true(sim_vk_inspect(f.gpu, plain.info.deviceMemory).priority == 0.5F);
    destroy_buffer(&f, plain);
    close_vma(&f);
}

static void limits_on_blocks_and_heaps_hold(void **state)
{
    (void)state;
    vma_fixture f;
    const sim_vk_config config = realistic_config(SIM_NV_BAR);
    const VkDeviceSize limits[] = {2 * GIB, 0, VK_WHOLE_SIZE};
    prepare_vma(&f, &config);
    f.info.pHeapSizeLimit = limits;
    f.info.preferredLargeHeapBlockSize = 2 * MIB;
    start_vma(&f);
    const VkPhysicalDeviceMemoryProperties *memory = NULL;
    vmaGetMemoryProperties(f.vma, &memory);
    assert_int_equal(memory->memoryHeaps[0].size, 2 * GIB);
    assert_int_equal(memory->memoryHeaps[2].size, 214 * MIB);

    vma_buffer made[100];
    for (size_t i = 0; i < COUNT_OF(made); i++)
        made[i] = create_buffer(&f, MIB / 2, GPU_ONLY);
    assert_int_equal(f.gpu->driver.largest_request, 2 * MIB);
    const VkMemoryRequirements page = {KIB, 1, UINT32_MAX};
    const VmaAllocationCreateInfo cached = {.requiredFlags = VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
    VmaAllocation refused = NULL;
    assert_int_equal(vmaAllocateMemory(f.vma, &page, &cached, &refused, NULL), VK_ERROR_OUT_OF_DEVICE_MEMORY);
    uint32_t type = 0;
    assert_vk(vmaFindMemoryTypeIndex(f.vma, UINT32_MAX, &cached, &type));
    assert_int_equal(type, NV_CACHED);
    for (size_t i = 0; i < COUNT_OF(made); i++)
        destroy_buffer(&f, made[i]);
    close_vma(&f);
}

static void a_budget_is_passed_unless_the_call_forbids_it(void **state)
{
    (void)state;
    vma_fixture f;
    sim_vk_config config = realistic_config(SIM_NV_BAR);
    config.features = SIM_VK_BUDGET;
    config.budgets[0] = 16 * MIB;
    prepare_vma(&f, &config);
    start_vma(&f);
    vma_buffer made[100];
    for (size_t i = 0; i < COUNT_OF(made); i++) {
        made[i] = create_buffer(&f, i % 2 ? MIB : KIB, GPU_ONLY);
        assert_int_equal(made[i].info.memoryType, NV_VRAM);
    }
    const VkFlags flags = VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT | VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    const vma_buffer careful = create_buffer(&f, MIB, ALLOCATION(flags, VMA_MEMORY_USAGE_GPU_ONLY));
    assert_int_not_equal(careful.info.memoryType, NV_VRAM);
    destroy_buffer(&f, careful);
    for (size_t i = 0; i < COUNT_OF(made); i++)
        destroy_buffer(&f, made[i]);
    close_vma(&f);
}

static uint32_t blocks_of(const vma_fixture *f, VmaPool pool)
{
    VmaStatistics statistics;
    vmaGetPoolStatistics(f->vma, pool, &statistics);
    return statistics.blockCount;
}

static void a_pool_keeps_one_empty_block_and_gives_pages_all_or_none(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    VmaPool pool = create_pool(&f, (VmaPoolCreateInfo){NV_VRAM, .blockSize = MIB, .maxBlockCount = 4});
    const VkMemoryRequirements page = {MIB, KIB, UINT32_MAX};
    VmaAllocation pages[5];
    assert_int_equal(vmaAllocateMemoryPages(f.vma, &page, ALLOCATION(.pool = pool), 5, pages, NULL),
                     VK_ERROR_OUT_OF_DEVICE_MEMORY);
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        assert_null(pages[i]);
    assert_vk(vmaAllocateMemoryPages(f.vma, &page, ALLOCATION(.pool = pool), 4, pages, NULL));
    assert_int_equal(blocks_of(&f, pool), 4);
    vmaFreeMemoryPages(f.vma, 4, pages);
    assert_int_equal(blocks_of(&f, pool), 1);

    VmaDetailedStatistics statistics;
    vmaCalculatePoolStatistics(f.vma, pool, &statistics);
    assert_true(statistics.allocationSizeMin == VK_WHOLE_SIZE && statistics.unusedRangeSizeMin == MIB);
    assert_int_equal(vmaCheckPoolCorruption(f.vma, pool), VK_ERROR_FEATURE_NOT_PRESENT);
    vmaDestroyPool(f.vma, pool);
    close_vma(&f);
}

static void the_json_string_has_the_names(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    VmaPool pool = create_pool(&f, (VmaPoolCreateInfo){NV_HOST, .blockSize = MIB});
    const char *name = "";
    vmaGetPoolName(f.vma, pool, &name);
    assert_null(name);
    vmaSetPoolName(f.vma, pool, "first");
    vmaSetPoolName(f.vma, pool, "terrain");
    vmaGetPoolName(f.vma, pool, &name);
    assert_string_equal(name, "terrain");
    const vma_buffer made = create_buffer(&f, KIB, ALLOCATION(.pool = pool));
    vmaSetAllocationName(f.vma, made.allocation, "a \"rock\"");
    char *json = NULL;
    vmaBuildStatsString(f.vma, &json, VK_TRUE);
    static const char *const parts[] = {"\"General\"",
                                        "\"MemoryInfo\"",
                                        "\"BudgetBytes\"",
                                        "\"CustomPools\"",
                                        "terrain\"",
                                        "\"Type\": \"BUFFER\"",
                                        "\"Name\": \"a \\\"rock\\\"\""};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(json, parts[i]);
    vmaFreeStatsString(f.vma, json);
    vmaBuildStatsString(f.vma, &json, VK_FALSE);
    assert_null(strstr(json, "rock"));
    vmaFreeStatsString(f.vma, json);
    destroy_buffer(&f, made);
    vmaDestroyPool(f.vma, pool);
    close_vma(&f);
}

static void memory_is_exportable_by_type_by_pool_and_by_allocation(void **state)
{
    (void)state;
    const VkExternalMemoryHandleTypeFlags type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT;
    const VkExternalMemoryHandleTypeFlags by_type[VK_MAX_MEMORY_TYPES] = {[NV_VRAM] = type};
    VkExportMemoryAllocateInfo chain = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL, type};
    vma_fixture f;
    sim_vk_config config = realistic_config(SIM_NV_BAR);
    config.features = SIM_VK_MEMORY_WIN32;
    prepare_vma(&f, &config);
    f.info.pTypeExternalMemoryHandleTypes = by_type;
    start_vma(&f);
    VmaPool pool = create_pool(&f, (VmaPoolCreateInfo){NV_VRAM + 1, .pMemoryAllocateNext = &chain});
    const VkMemoryRequirements needs = {KIB, 1, UINT32_MAX};
    VmaAllocation made[4] = {0};
    VmaAllocationInfo infos[4];
    size_t count = 3;
    assert_vk(vmaAllocateMemory(f.vma, &needs, ALLOCATION(.memoryTypeBits = 1), &made[0], &infos[0]));
    assert_vk(vmaAllocateMemory(f.vma, &needs, GPU_ONLY, &made[1], &infos[1]));
    assert_vk(vmaAllocateMemory(f.vma, &needs, ALLOCATION(.pool = pool), &made[2], &infos[2]));
#ifdef VMA_VERSION /* 3.4 */
    assert_vk(vmaAllocateDedicatedMemory(f.vma, &needs, ALLOCATION(.memoryTypeBits = 1), &chain, &made[3], &infos[3]));
    assert_int_equal(sim_vk_inspect(f.gpu, infos[count++].deviceMemory).size, KIB);
#endif
    for (size_t i = 0; i < count; i++)
        assert_int_equal(sim_vk_inspect(f.gpu, infos[i].deviceMemory).export_types, i == 0 ? 0 : type);
    vmaFreeMemoryPages(f.vma, count, made);
    vmaDestroyPool(f.vma, pool);
    close_vma(&f);
}

static void copies_and_flushes_reach_memory_that_is_not_coherent(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_MALI);
    const VmaAllocationCreateInfo info = {RANDOM_ACCESS | VMA_ALLOCATION_CREATE_MAPPED_BIT, VMA_MEMORY_USAGE_AUTO};
    vma_buffer made[100];
    VmaAllocation allocations[COUNT_OF(made)];
    VkDeviceSize sizes[COUNT_OF(made)];
    for (size_t i = 0; i < COUNT_OF(made); i++) {
        made[i] = create_buffer(&f, 100, &info);
        memset(made[i].info.pMappedData, (int)i + 1, 100);
        allocations[i] = made[i].allocation;
        sizes[i] = i == 70 ? 112 : 100; /* as the driver rounds it */
    }
    assert_int_equal(made[0].info.memoryType, 1);
    assert_vk(vmaFlushAllocations(f.vma, COUNT_OF(made), allocations, NULL, sizes));
    for (size_t i = 0; i < COUNT_OF(made); i++)
        assert_int_equal(sim_vk_buffer_bytes(f.gpu, made[i].buffer)[99], i + 1);
#ifdef VMA_KHR_MAINTENANCE5 /* 3.1 */
    char text[4] = "";
    assert_vk(vmaCopyMemoryToAllocation(f.vma, "abc", made[1].allocation, 70, 4));
    sim_vk_buffer_bytes(f.gpu, made[1].buffer)[71] = 'B';
    assert_vk(vmaCopyAllocationToMemory(f.vma, made[1].allocation, 70, text, 4));
    assert_string_equal(text, "aBc");
#endif
    for (size_t i = 0; i < COUNT_OF(made); i++)
        destroy_buffer(&f, made[i]);
    close_vma(&f);
}

/* The first move is refused, the second destroys its buffer, and the CPU copies the rest. */
static void carry_out(const vma_fixture *f, VmaDefragmentationMove *move, uint32_t number)
{
    VmaAllocationInfo info;
    vmaGetAllocationInfo(f->vma, move->srcAllocation, &info);
    vma_buffer *owner = info.pUserData;
    if (number == 0) {
        move->operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE;
        return;
    }
    destroy_raw_buffer(f, owner->buffer);
    if (number == 1) {
        move->operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY;
        *owner = (vma_buffer){0};
        return;
    }
    owner->buffer = create_raw_buffer(f, 128 * KIB);
    assert_vk(vmaBindBufferMemory(f->vma, move->dstTmpAllocation, owner->buffer));
    void *from = NULL;
    void *to = NULL;
    assert_vk(vmaMapMemory(f->vma, move->srcAllocation, &from));
    assert_vk(vmaMapMemory(f->vma, move->dstTmpAllocation, &to));
    memcpy(to, from, 128 * KIB);
    vmaUnmapMemory(f->vma, move->srcAllocation);
    vmaUnmapMemory(f->vma, move->dstTmpAllocation);
}

static VmaDefragmentationStats defragment(const vma_fixture *f, VmaPool pool)
{
    VmaDefragmentationContext run = NULL;
    assert_vk(
        vmaBeginDefragmentation(f->vma, &(VmaDefragmentationInfo){.pool = pool, .maxAllocationsPerPass = 5}, &run));
    VmaDefragmentationPassMoveInfo pass;
    for (uint32_t number = 0; vmaBeginDefragmentationPass(f->vma, run, &pass) == VK_INCOMPLETE;) {
        assert_in_range(pass.moveCount, 1, 5);
        /* A program may put the list in an order of its own. */
        const VmaDefragmentationMove first = pass.pMoves[0];
        pass.pMoves[0] = pass.pMoves[pass.moveCount - 1];
        pass.pMoves[pass.moveCount - 1] = first;
        for (uint32_t i = 0; i < pass.moveCount; i++)
            carry_out(f, &pass.pMoves[i], number++);
        assert_true(vmaEndDefragmentationPass(f->vma, run, &pass) >= VK_SUCCESS);
    }
    VmaDefragmentationStats totals;
    vmaEndDefragmentation(f->vma, run, &totals);
    return totals;
}

static void defragmentation_copies_ignores_and_destroys(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    VmaPool pool = create_pool(&f, (VmaPoolCreateInfo){NV_HOST, .blockSize = MIB});
    vma_buffer made[64];
    for (size_t i = 0; i < COUNT_OF(made); i++) {
        made[i] = create_buffer(&f, 128 * KIB,
                                ALLOCATION(VMA_ALLOCATION_CREATE_MAPPED_BIT, .pool = pool, .pUserData = &made[i]));
        memset(made[i].info.pMappedData, (int)i, 128 * KIB);
    }
    for (size_t i = 1; i < COUNT_OF(made); i += 2)
        destroy_buffer(&f, made[i]);
    assert_int_equal(defragment(&f, NULL).allocationsMoved, 0);
    const VmaDefragmentationStats totals = defragment(&f, pool);
    assert_true(totals.allocationsMoved >= 8 && totals.bytesMoved == totals.allocationsMoved * 128 * KIB);
    assert_true(totals.deviceMemoryBlocksFreed >= 2 && blocks_of(&f, pool) <= 6);
    VmaStatistics statistics;
    vmaGetPoolStatistics(f.vma, pool, &statistics);
    assert_int_equal(statistics.allocationCount, COUNT_OF(made) / 2 - 1);
    for (size_t i = 0; i < COUNT_OF(made); i += 2) {
        if (!made[i].allocation)
            continue;
        vmaGetAllocationInfo(f.vma, made[i].allocation, &made[i].info);
        assert_int_equal(sim_vk_buffer_bytes(f.gpu, made[i].buffer)[128 * KIB - 1], i);
        assert_ptr_equal(made[i].info.pMappedData, sim_vk_buffer_bytes(f.gpu, made[i].buffer));
        destroy_buffer(&f, made[i]);
    }
    vmaDestroyPool(f.vma, pool);

    pool = create_pool(&f, (VmaPoolCreateInfo){NV_HOST, VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT});
    VmaDefragmentationContext run = NULL;
    assert_int_equal(vmaBeginDefragmentation(f.vma, &(VmaDefragmentationInfo){.pool = pool}, &run),
                     VK_ERROR_FEATURE_NOT_PRESENT);
    vmaDestroyPool(f.vma, pool);
    close_vma(&f);
}

#ifdef VMA_KHR_MAINTENANCE5 /* 3.1 */
static VKAPI_ATTR VkBool32 VKAPI_CALL break_at_once(void *calls)
{
    ++*(uint32_t *)calls;
    return VK_TRUE;
}
#endif

static void the_fields_of_later_versions_count(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    const vma_buffer gap = create_buffer(&f, KIB, GPU_ONLY);
    VmaAllocationCreateInfo aligned = *GPU_ONLY;
#ifdef VMA_VERSION /* 3.4 */
    aligned.minAlignment = MIB;
#endif
    const vma_buffer made = create_buffer(&f, KIB, &aligned);
#ifdef VMA_VERSION
    assert_int_equal(made.info.offset % MIB, 0);
#endif
    destroy_buffer(&f, gap);
#ifdef VMA_KHR_MAINTENANCE5 /* 3.1 */
    uint32_t calls = 0;
    const VmaDefragmentationInfo info = {.pfnBreakCallback = break_at_once, .pBreakCallbackUserData = &calls};
    VmaDefragmentationContext run = NULL;
    VmaDefragmentationPassMoveInfo pass;
    assert_vk(vmaBeginDefragmentation(f.vma, &info, &run));
    if (vmaBeginDefragmentationPass(f.vma, run, &pass) == VK_INCOMPLETE) {
        for (uint32_t i = 0; i < pass.moveCount; i++)
            pass.pMoves[i].operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE;
        assert_true(vmaEndDefragmentationPass(f.vma, run, &pass) >= VK_SUCCESS);
    }
    vmaEndDefragmentation(f.vma, run, NULL);
    assert_true(calls > 0);
#endif
    destroy_buffer(&f, made);
    close_vma(&f);
}

static VKAPI_ATTR void VKAPI_CALL on_allocate(VmaAllocator vma, uint32_t type, VkDeviceMemory memory, VkDeviceSize size,
                                              void *context)
{
    const vma_fixture *f = context;
    const sim_vk_memory_facts facts = sim_vk_inspect(f->gpu, memory);
    assert_true(vma == f->vma && facts.type == type && facts.size == size);
    *(VkDeviceSize *)f->gpu->user += size;
}

static VKAPI_ATTR void VKAPI_CALL on_free(VmaAllocator vma, uint32_t type, VkDeviceMemory memory, VkDeviceSize size,
                                          void *context)
{
    on_allocate(vma, type, memory, size, context);
    *(VkDeviceSize *)((vma_fixture *)context)->gpu->user -= 2 * size;
}

static void the_callbacks_see_each_memory_object(void **state)
{
    (void)state;
    vma_fixture f;
    VkDeviceSize bytes = 0;
    const sim_vk_config config = realistic_config(SIM_AMD_WINDOWS);
    const VmaDeviceMemoryCallbacks callbacks = {on_allocate, on_free, &f};
    prepare_vma(&f, &config);
    f.gpu->user = &bytes;
    f.info.pDeviceMemoryCallbacks = &callbacks;
    start_vma(&f);
    const vma_buffer little = create_buffer(&f, KIB, GPU_ONLY);
    const vma_buffer large = create_buffer(&f, 200 * MIB, GPU_ONLY);
    assert_int_equal(bytes, f.gpu->driver.live_bytes);
    destroy_buffer(&f, little);
    destroy_buffer(&f, large);
    close_vma(&f);
    assert_int_equal(bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_without_a_loader_is_enough),
        cmocka_unit_test(a_resource_and_its_memory_can_part),
        cmocka_unit_test(aliases_share_the_bytes_and_may_outlive_the_first_resource),
        cmocka_unit_test(a_priority_takes_no_memory_object_of_its_own),
        cmocka_unit_test(limits_on_blocks_and_heaps_hold),
        cmocka_unit_test(a_budget_is_passed_unless_the_call_forbids_it),
        cmocka_unit_test(a_pool_keeps_one_empty_block_and_gives_pages_all_or_none),
        cmocka_unit_test(the_json_string_has_the_names),
        cmocka_unit_test(memory_is_exportable_by_type_by_pool_and_by_allocation),
        cmocka_unit_test(copies_and_flushes_reach_memory_that_is_not_coherent),
        cmocka_unit_test(defragmentation_copies_ignores_and_destroys),
        cmocka_unit_test(the_fields_of_later_versions_count),
        cmocka_unit_test(the_callbacks_see_each_memory_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
