/* What <crossheap/vma.h> does beyond VMA: the way to crossheap's own calls, and failures that say why. */
#include "fixture.h"

#include <crossheap/vma_handles.h>

#include "support/counting_host.h"
#include "support/thread.h"

#define AUTO ALLOCATION(.usage = VMA_MEMORY_USAGE_AUTO)

/* The call gives `expected`, and reports one line that contains `part`. */
#define assert_refused(call, expected, part)                                                                           \
    do {                                                                                                               \
        noted.reports = 0;                                                                                             \
        assert_int_equal((call), (expected));                                                                          \
        assert_int_equal(noted.reports, 1);                                                                            \
        assert_contains(noted.last_report, (part));                                                                    \
    } while (0)

static xh_uploader *open_with_uploader(vma_fixture *f, xh_queue **queue)
{
    open_vma(f, SIM_NV_BAR);
    assert_ok(xh_vk_create_queue(xh_vma_allocator(f->vma), &(xh_vk_queue_desc){sim_vk_queue(f->gpu, 0, 0)}, queue));
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){*queue}, &uploader));
    return uploader;
}

static void finish_uploads(xh_uploader *uploader)
{
    xh_ticket ticket;
    assert_ok(xh_submit_uploads(uploader, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
}

static void the_uploader_fills_what_vma_calls_made(void **state)
{
    (void)state;
    vma_fixture f;
    xh_queue *queue = NULL;
    xh_uploader *uploader = open_with_uploader(&f, &queue);
    const vma_buffer made = create_buffer(&f, 6, AUTO);
    const VkImageCreateInfo info = image_info(1, VK_IMAGE_USAGE_SAMPLED_BIT | COPIES);
    VkImage image = VK_NULL_HANDLE;
    VmaAllocation texture = NULL;
    assert_vk(vmaCreateImage(f.vma, &info, AUTO, &image, &texture, NULL));
    assert_ok(xh_upload_buffer(uploader, xh_vma_allocation(made.allocation), NULL, "hello", 6));
    assert_ok(xh_upload_texture(uploader, xh_vma_allocation(texture), NULL, "red", 4));

    /* Neither way of destroying a buffer lets its upload reach a dead one. */
    const vma_buffer doomed[] = {create_buffer(&f, 6, AUTO), create_buffer(&f, 6, AUTO)};
    for (size_t i = 0; i < COUNT_OF(doomed); i++)
        assert_ok(xh_upload_buffer(uploader, xh_vma_allocation(doomed[i].allocation), NULL, "adieu", 6));
    destroy_buffer(&f, doomed[0]);
    vmaFreeMemory(f.vma, doomed[1].allocation);
    destroy_raw_buffer(&f, doomed[1].buffer);

    finish_uploads(uploader);
    assert_string_equal((char *)sim_vk_buffer_bytes(f.gpu, made.buffer), "hello");
    assert_memory_equal(sim_vk_image_bytes(f.gpu, image, (VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT}), "red", 4);
    xh_free(xh_vma_allocation(made.allocation));
    vmaDestroyImage(f.vma, image, texture);
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    close_vma(&f);
    assert_null(xh_vma_allocator(NULL));
}

static void memory_is_freed_apart_from_its_buffer_on_a_lost_device(void **state)
{
    (void)state;
    vma_fixture f;
    xh_queue *queue = NULL;
    xh_uploader *uploader = open_with_uploader(&f, &queue);
    const vma_buffer made = create_buffer(&f, 6, AUTO);
    assert_ok(xh_upload_buffer(uploader, xh_vma_allocation(made.allocation), NULL, "hello", 6));
    sim_lose_device(&f.gpu->driver);
    vmaFreeMemory(f.vma, made.allocation);
    destroy_raw_buffer(&f, made.buffer);
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    close_vma(&f);
}

static void sharing_finds_its_extensions_and_features_can_be_added(void **state)
{
    (void)state;
    vma_fixture f;
    sim_vk_config config = realistic_config(SIM_NV_BAR);
    config.features = SIM_VK_MEMORY_FD | SIM_VK_MEMORY_WIN32 | SIM_VK_PRIORITY | SIM_VK_PAGEABLE;
    prepare_vma(&f, &config);
    for (int has_more = 0; has_more < 2; has_more++) {
        vmaDestroyAllocator(f.vma);
        const xh_vk_allocator_desc more = {.device_create_info = &f.gpu->create_info};
        assert_vk(xh_vma_create_allocator(&f.info, has_more ? &more : NULL, &f.vma));
        assert_int_equal(xh_get_device_info(xh_vma_allocator(f.vma))->has_repriority, has_more);
        xh_allocation *shared = NULL;
        assert_ok(xh_create_buffer(xh_vma_allocator(f.vma), &(xh_buffer_desc){KIB},
                                   &(xh_allocation_desc){.shared = true}, &shared));
        assert_int_not_equal(f.gpu->last_memory.export_types, 0);
        xh_free(shared);
    }
    close_vma(&f);
}

static void count_bytes(void *bytes, const xh_allocation_event *event)
{
    *(uint64_t *)bytes += event->created ? event->size : 0 - event->size;
}

static VKAPI_ATTR VkResult VKAPI_CALL forbid_naming(VkDevice device, const VkDebugUtilsObjectNameInfoEXT *info)
{
    (void)device;
    fail_msg("an object was named %s", info->pObjectName);
    return VK_SUCCESS;
}

static void a_profiler_hears_of_allocations_and_no_object_is_named(void **state)
{
    (void)state;
    vma_fixture f;
    const sim_vk_config config = realistic_config(SIM_NV_BAR);
    prepare_vma(&f, &config);
    sim_vk_override(f.gpu, "vkSetDebugUtilsObjectNameEXT", (PFN_vkVoidFunction)forbid_naming);
    uint64_t bytes = 0;
    const xh_vk_allocator_desc more = {.settings = {.on_allocation = count_bytes, .context = &bytes}};
    assert_vk(xh_vma_create_allocator(&f.info, &more, &f.vma));
    const vma_buffer made = create_buffer(&f, KIB, ALLOCATION(.usage = VMA_MEMORY_USAGE_AUTO));
    vmaSetAllocationName(f.vma, made.allocation, "rock");
    assert_int_equal(bytes, KIB);
    destroy_buffer(&f, made);
    assert_int_equal(bytes, 0);
    close_vma(&f);
}

static void each_side_defragments_only_its_own_allocations(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    xh_allocator *allocator = xh_vma_allocator(f.vma);
    vma_buffer theirs[60];
    xh_allocation *ours[COUNT_OF(theirs)];
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        theirs[i] = create_buffer(&f, MIB / 4, ALLOCATION(.usage = VMA_MEMORY_USAGE_AUTO, .pUserData = theirs));
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        assert_ok(xh_create_buffer(allocator, &(xh_buffer_desc){MIB / 4}, NULL, &ours[i]));
    for (size_t i = 0; i < COUNT_OF(theirs); i += 2) {
        destroy_buffer(&f, theirs[i]);
        xh_free(ours[i]);
    }
    VmaDefragmentationContext context = NULL;
    VmaDefragmentationPassMoveInfo moves;
    assert_vk(vmaBeginDefragmentation(f.vma, &(VmaDefragmentationInfo){0}, &context));
    assert_int_equal(vmaBeginDefragmentationPass(f.vma, context, &moves), VK_INCOMPLETE);
    for (uint32_t i = 0; i < moves.moveCount; i++)
        assert_ptr_equal(xh_get_info(xh_vma_allocation(moves.pMoves[i].srcAllocation)).user_data, theirs);
    vmaEndDefragmentation(f.vma, context, NULL);

    xh_defrag *run = NULL;
    xh_defrag_pass pass;
    assert_ok(xh_begin_defrag(allocator, &(xh_defrag_desc){.move_pinned = true}, &run));
    assert_ok(xh_begin_defrag_pass(run, &pass));
    assert_true(pass.move_count > 0);
    for (uint32_t i = 0; i < pass.move_count; i++)
        assert_null(pass.moves[i].user_data);
    xh_end_defrag(run);
    for (size_t i = 1; i < COUNT_OF(theirs); i += 2) {
        destroy_buffer(&f, theirs[i]);
        xh_free(ours[i]);
    }
    close_vma(&f);
}

/* The program binds a new buffer and destroys the old one before the pass ends, so nothing may undo the move. */
static void transfers_cannot_cancel_a_move_that_the_program_carries_out(void **state)
{
    (void)state;
    vma_fixture f;
    xh_queue *queue = NULL;
    xh_uploader *uploader = open_with_uploader(&f, &queue);
    const vma_buffer gap = create_buffer(&f, MIB, ALLOCATION(.usage = VMA_MEMORY_USAGE_CPU_ONLY));
    vma_buffer made = create_buffer(&f, MIB, ALLOCATION(.usage = VMA_MEMORY_USAGE_CPU_ONLY));
    xh_allocation *allocation = xh_vma_allocation(made.allocation);
    destroy_buffer(&f, gap);
    VmaDefragmentationContext run = NULL;
    VmaDefragmentationPassMoveInfo pass;
    assert_vk(vmaBeginDefragmentation(f.vma, &(VmaDefragmentationInfo){0}, &run));
    assert_int_equal(vmaBeginDefragmentationPass(f.vma, run, &pass), VK_INCOMPLETE);
    assert_int_equal(pass.moveCount, 1);

    assert_int_equal(xh_upload_buffer(uploader, allocation, NULL, "lost", 5), XH_ERROR_IN_USE);
    assert_contains(xh_last_error(), "defragmentation");
    xh_ticket ticket;
    assert_ok(xh_signal_queue(queue, &ticket));
    assert_int_equal(xh_free_after(ticket, allocation), XH_ERROR_IN_USE);
    assert_ok(xh_write(allocation, 0, "kept", 5));
    VkBuffer moved = create_raw_buffer(&f, MIB);
    assert_vk(vmaBindBufferMemory(f.vma, pass.pMoves[0].dstTmpAllocation, moved));
    memcpy(sim_vk_buffer_bytes(f.gpu, moved), sim_vk_buffer_bytes(f.gpu, made.buffer), MIB);
    destroy_raw_buffer(&f, made.buffer);
    made.buffer = moved;
    assert_int_equal(vmaEndDefragmentationPass(f.vma, run, &pass), VK_INCOMPLETE);
    vmaEndDefragmentation(f.vma, run, NULL);
    char text[5];
    assert_ok(xh_read(allocation, 0, text, sizeof text));
    assert_string_equal(text, "kept");

    /* The new buffer is the program's, until it is attached. */
    assert_int_not_equal(xh_upload_buffer(uploader, allocation, NULL, "next", 5), XH_OK);
    destroy_buffer(&f, made);
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    close_vma(&f);
}

/* One pass, in which the program moves `made` if it is listed. Gives whether it was. */
static bool move_and_attach(const vma_fixture *f, vma_buffer *made)
{
    VmaDefragmentationContext run = NULL;
    VmaDefragmentationPassMoveInfo pass;
    assert_vk(vmaBeginDefragmentation(f->vma, &(VmaDefragmentationInfo){0}, &run));
    const bool is_listed = vmaBeginDefragmentationPass(f->vma, run, &pass) == VK_INCOMPLETE;
    if (is_listed) {
        assert_int_equal(pass.moveCount, 1);
        assert_ptr_equal(pass.pMoves[0].srcAllocation, made->allocation);
        const VkBufferCreateInfo info = buffer_info(MIB, COPIES);
        VkBuffer moved = create_raw_buffer(f, MIB);
        assert_vk(vmaBindBufferMemory(f->vma, pass.pMoves[0].dstTmpAllocation, moved));
        assert_int_equal(xh_vk_attach_buffer(xh_vma_allocation(pass.pMoves[0].dstTmpAllocation), moved, &info),
                         XH_ERROR_IN_USE);
        memcpy(sim_vk_buffer_bytes(f->gpu, moved), sim_vk_buffer_bytes(f->gpu, made->buffer), MIB);
        vmaDestroyBuffer(f->vma, made->buffer, NULL);
        made->buffer = moved;
        assert_int_equal(vmaEndDefragmentationPass(f->vma, run, &pass), VK_INCOMPLETE);
        assert_ok(xh_vk_attach_buffer(xh_vma_allocation(made->allocation), moved, &info));
    }
    vmaEndDefragmentation(f->vma, run, NULL);
    return is_listed;
}

static void a_moved_buffer_takes_uploads_that_the_next_move_keeps(void **state)
{
    (void)state;
    vma_fixture f;
    xh_queue *queue = NULL;
    xh_uploader *uploader = open_with_uploader(&f, &queue);
    const vma_buffer gaps[] = {create_buffer(&f, MIB, AUTO), create_buffer(&f, MIB, AUTO)};
    vma_buffer made = create_buffer(&f, MIB, AUTO);
    destroy_buffer(&f, gaps[1]);
    assert_true(move_and_attach(&f, &made));

    destroy_buffer(&f, gaps[0]);
    assert_ok(xh_upload_buffer(uploader, xh_vma_allocation(made.allocation), NULL, "next", 5));
    assert_false(move_and_attach(&f, &made));
    finish_uploads(uploader);
    assert_true(move_and_attach(&f, &made));
    assert_string_equal((char *)sim_vk_buffer_bytes(f.gpu, made.buffer), "next");

    assert_ok(xh_upload_buffer(uploader, xh_vma_allocation(made.allocation), NULL, "last", 5));
    destroy_buffer(&f, made);
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    close_vma(&f);
}

static void an_attached_resource_keeps_its_own_size_and_its_contents(void **state)
{
    (void)state;
    vma_fixture f;
    xh_queue *queue = NULL;
    xh_uploader *uploader = open_with_uploader(&f, &queue);
    const VkMemoryRequirements needs = {64 * KIB, 64 * KIB, UINT32_MAX};
    VmaAllocation memory[2];
    assert_vk(vmaAllocateMemoryPages(f.vma, &needs, ALLOCATION(.usage = VMA_MEMORY_USAGE_GPU_ONLY), 2, memory, NULL));

    xh_allocation *small_buffer = xh_vma_allocation(memory[0]);
    VkBufferCreateInfo info = buffer_info(MIB, COPIES);
    VkBuffer buffer = create_raw_buffer(&f, 6);
    assert_vk(vmaBindBufferMemory(f.vma, memory[0], buffer));
    assert_fails(xh_vk_attach_buffer(small_buffer, buffer, &info), XH_ERROR_OUT_OF_RANGE, "1048576");
    assert_fails(xh_vk_attach_buffer(small_buffer, buffer, NULL), XH_ERROR_INVALID_ARGUMENT, "info");
    info.size = 6;
    assert_ok(xh_vk_attach_buffer(small_buffer, buffer, &info));
    assert_fails(xh_vk_attach_buffer(small_buffer, buffer, &info), XH_ERROR_CONFLICT, "has one");
    assert_int_equal(xh_get_buffer_desc(small_buffer).size, 6);
    assert_fails(xh_upload_buffer(uploader, small_buffer, NULL, "hello!", 7), XH_ERROR_OUT_OF_RANGE, "6 bytes");
    assert_ok(xh_upload_buffer(uploader, small_buffer, NULL, "hello", 6));

    xh_allocation *texture = xh_vma_allocation(memory[1]);
    VkImageCreateInfo picture = image_info(2, VK_IMAGE_USAGE_SAMPLED_BIT | COPIES);
    picture.mipLevels = 2;
    VkImage image = VK_NULL_HANDLE;
    assert_vk(vmaCreateAliasingImage(f.vma, memory[1], &picture, &image));
    assert_ok(xh_vk_attach_image(texture, image, &picture));
    const uint32_t texels[4] = {1, 2, 3, 4};
    assert_fails(xh_upload_texture(uploader, texture, NULL, texels, sizeof texels), XH_ERROR_INVALID_ARGUMENT,
                 "before");
    assert_ok(xh_upload_texture(uploader, texture, &(xh_texture_transfer){.before = XH_STATE_UNDEFINED}, texels,
                                sizeof texels));
    finish_uploads(uploader);
    assert_string_equal((char *)sim_vk_buffer_bytes(f.gpu, buffer), "hello");
    assert_memory_equal(sim_vk_image_bytes(f.gpu, image, (VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT}), texels,
                        sizeof texels);
    vmaDestroyBuffer(f.vma, buffer, memory[0]);
    xh_free(texture);
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    close_vma(&f);
}

static void memory_that_its_buffer_does_not_fill_is_not_moved_as_that_buffer(void **state)
{
    (void)state;
    for (uint64_t size = MIB / 2; size <= MIB; size *= 2) {
        vma_fixture f;
        open_vma(&f, SIM_NV_BAR);
        xh_allocator *allocator = xh_vma_allocator(f.vma);
        xh_allocation *memory[2];
        const xh_requirements needs = {MIB, KIB, .contents = XH_CONTENTS_BUFFERS};
        assert_ok(xh_allocate_pages(allocator, &needs, NULL, 2, memory));
        xh_free(memory[0]);
        const VkBufferCreateInfo info = buffer_info(size, COPIES);
        VkBuffer buffer = create_raw_buffer(&f, size);
        assert_ok(xh_vk_bind_buffer(memory[1], 0, buffer, NULL));
        assert_ok(xh_vk_attach_buffer(memory[1], buffer, &info));
        xh_defrag *run = NULL;
        xh_defrag_pass pass;
        assert_ok(xh_begin_defrag(allocator, &(xh_defrag_desc){.move_pinned = true}, &run));
        assert_ok(xh_begin_defrag_pass(run, &pass));
        assert_int_equal(pass.move_count, size == MIB);
        xh_end_defrag(run);
        xh_free(memory[1]);
        close_vma(&f);
    }
}

typedef struct worker_job {
    VmaAllocator vma;
    VmaAllocation allocation;
    VkBuffer second;
    VkResult bound;
} worker_job;

static void bind_and_free(void *context)
{
    worker_job *job = context;
    sim_allow_aliasing(true);
    job->bound = vmaBindBufferMemory(job->vma, job->allocation, job->second);
    vmaFreeMemory(job->vma, job->allocation);
}

/* Another thread may not submit, and nobody can finish an open staging. */
static void memory_is_freed_apart_from_its_buffer_after_work_that_cannot_be_hastened(void **state)
{
    (void)state;
    vma_fixture f;
    xh_queue *queue = NULL;
    xh_uploader *uploader = open_with_uploader(&f, &queue);
    const vma_buffer made =
        create_buffer(&f, 6, ALLOCATION(VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT, VMA_MEMORY_USAGE_AUTO));
    const vma_buffer staged = create_buffer(&f, 6, AUTO);
    assert_ok(xh_upload_buffer(uploader, xh_vma_allocation(made.allocation), NULL, "hello", 6));
    worker_job job = {f.vma, made.allocation, create_raw_buffer(&f, 6)};
    thread_join(thread_start(bind_and_free, &job));
    assert_vk(job.bound);
    VmaTotalStatistics statistics;
    vmaCalculateStatistics(f.vma, &statistics);
    assert_int_equal(statistics.total.statistics.allocationBytes,
                     xh_get_counts(xh_vma_allocator(f.vma), XH_ALL_HEAPS).allocation_bytes);
    xh_staging staging;
    assert_ok(xh_stage_buffer(uploader, xh_vma_allocation(staged.allocation), NULL, 6, &staging));
    vmaFreeMemory(f.vma, staged.allocation);
    assert_int_equal(xh_commit_staging(&staging), XH_ERROR_FREED);
    xh_cancel_staging(&staging);
    finish_uploads(uploader);
    destroy_raw_buffer(&f, made.buffer);
    destroy_raw_buffer(&f, job.second);
    destroy_raw_buffer(&f, staged.buffer);

    /* These take the same records, and their buffers are destroyed as usual. */
    const vma_buffer later[] = {create_buffer(&f, 6, AUTO), create_buffer(&f, 6, AUTO)};
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        vmaSetAllocationName(f.vma, later[i].allocation, "later");
        assert_ok(xh_upload_buffer(uploader, xh_vma_allocation(later[i].allocation), NULL, "adieu", 6));
        destroy_buffer(&f, later[i]);
    }
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    assert_int_equal(noted.reports, 0);
    close_vma(&f);
}

/* The program has its own way to fill images, and a barrier from the undefined layout would discard that work. */
static void an_upload_of_some_mips_does_not_take_an_image_for_new(void **state)
{
    (void)state;
    vma_fixture f;
    xh_queue *queue = NULL;
    xh_uploader *uploader = open_with_uploader(&f, &queue);
    VkImageCreateInfo info = image_info(2, VK_IMAGE_USAGE_SAMPLED_BIT | COPIES);
    info.mipLevels = 2;
    VkImage image = VK_NULL_HANDLE;
    VmaAllocation allocation = NULL;
    assert_vk(vmaCreateImage(f.vma, &info, AUTO, &image, &allocation, NULL));
    xh_allocation *texture = xh_vma_allocation(allocation);
    const uint32_t texels[4] = {1, 2, 3, 4};
    assert_int_equal(xh_upload_texture(uploader, texture, NULL, texels, sizeof texels), XH_ERROR_INVALID_ARGUMENT);
    assert_contains(xh_last_error(), "before");
    assert_ok(xh_upload_texture(uploader, texture, &(xh_texture_transfer){.before = XH_STATE_UNDEFINED}, texels,
                                sizeof texels));
    xh_destroy_uploader(uploader);
    assert_memory_equal(sim_vk_image_bytes(f.gpu, image, (VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT}), texels,
                        sizeof texels);
    vmaDestroyImage(f.vma, image, allocation);
    xh_destroy_queue(queue);
    close_vma(&f);
}

static void refusals_say_why(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    VkBuffer buffer = VK_NULL_HANDLE;
    VmaAllocation allocation = NULL;
    const VkMemoryRequirements needs = {KIB, 1, UINT32_MAX};
    assert_refused(vmaAllocateMemory(f.vma, &needs, AUTO, &allocation, NULL), VK_ERROR_FEATURE_NOT_PRESENT, "AUTO");
    assert_refused(vmaAllocateMemory(f.vma, &needs, ALLOCATION(.usage = 77), &allocation, NULL),
                   VK_ERROR_INITIALIZATION_FAILED, "usage");
    VkBufferCreateInfo info = buffer_info(KIB, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    assert_refused(vmaCreateBuffer(f.vma, &info, AUTO, &buffer, &allocation, NULL), VK_ERROR_INITIALIZATION_FAILED,
                   "address");
    info = buffer_info(0, COPIES);
    assert_refused(vmaCreateBuffer(f.vma, &info, AUTO, &buffer, &allocation, NULL), VK_ERROR_INITIALIZATION_FAILED,
                   "size");

    const vma_buffer made = create_buffer(&f, KIB, AUTO);
    void *data = NULL;
    assert_refused(vmaMapMemory(f.vma, made.allocation, &data), VK_ERROR_MEMORY_MAP_FAILED, "not host-visible");
    vmaUnmapMemory(f.vma, made.allocation);
    assert_int_equal(noted.assertions--, 1);
    destroy_buffer(&f, made);

    VmaAllocator other = NULL;
    f.info.pVulkanFunctions = NULL;
    assert_refused(vmaCreateAllocator(&f.info, &other), VK_ERROR_INITIALIZATION_FAILED, "pVulkanFunctions");
    close_vma(&f);
}

static void a_leak_is_named_and_its_resource_left_alone(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    const vma_buffer made = create_buffer(&f, KIB, AUTO);
    vmaSetAllocationName(f.vma, made.allocation, "forgotten");
    destroy_raw_buffer(&f, made.buffer);
    vmaDestroyAllocator(f.vma);
    assert_contains(noted.last_report, "forgotten");
    assert_int_equal(noted.assertions, 1);
    sim_vk_destroy(f.gpu);
}

static VKAPI_ATTR void *VKAPI_CALL allocate_counted(void *context, size_t size, size_t alignment,
                                                    VkSystemAllocationScope scope)
{
    (void)scope;
    /* The simulated driver's own requests, which it cannot do without, are the less aligned ones. */
    counting_host *host = (counting_host *)context + (alignment < 16);
    void **memory = counting_host_allocator(host).allocate(host, size + 16);
    if (memory)
        *memory = host;
    return memory ? (char *)memory + 16 : NULL;
}

static VKAPI_ATTR void VKAPI_CALL free_counted(void *context, void *memory)
{
    (void)context;
    void **start = (void **)((char *)memory - 16);
    counting_host_allocator(*start).free(*start, (void *)start);
}

/* Makes one of each object. Any call may fail for want of host memory, and for no other reason. */
static void use_host_memory(vma_fixture *f)
{
    VmaPool pool = NULL;
    vma_buffer made = {0};
    VmaVirtualBlock block = NULL;
    VmaDefragmentationContext run = NULL;
    VmaDefragmentationPassMoveInfo pass;
    const VkBufferCreateInfo info = buffer_info(KIB, COPIES);
    VkResult result = vmaCreateAllocator(&f->info, &f->vma);
    if (result == VK_SUCCESS)
        result = vmaCreatePool(f->vma, &(VmaPoolCreateInfo){0}, &pool);
    if (result == VK_SUCCESS)
        result = vmaCreateBuffer(f->vma, &info, ALLOCATION(.pool = pool), &made.buffer, &made.allocation, NULL);
    if (result == VK_SUCCESS)
        result = vmaCreateVirtualBlock(&(VmaVirtualBlockCreateInfo){KIB, 0, f->info.pAllocationCallbacks}, &block);
    if (result == VK_SUCCESS)
        result = vmaBeginDefragmentation(f->vma, &(VmaDefragmentationInfo){.pool = pool}, &run);
    if (result == VK_SUCCESS)
        result = vmaBeginDefragmentationPass(f->vma, run, &pass);
    assert_true(result == VK_SUCCESS || result == VK_ERROR_OUT_OF_HOST_MEMORY);
    if (run)
        vmaEndDefragmentation(f->vma, run, NULL);
    vmaDestroyVirtualBlock(block);
    destroy_buffer(f, made);
    vmaDestroyPool(f->vma, pool);
}

static void each_refusal_of_host_memory_is_survived(void **state)
{
    (void)state;
    const sim_vk_config config = realistic_config(SIM_NV_BAR);
    int64_t skipped = 0;
    for (bool was_refused = true; was_refused; skipped++) {
        counting_host hosts[2] = {{0}};
        const VkAllocationCallbacks callbacks = {hosts, allocate_counted, NULL, free_counted};
        counting_host_refuse(&hosts[0], skipped, 1);
        vma_fixture f;
        prepare_vma(&f, &config);
        f.info.pAllocationCallbacks = &callbacks;
        use_host_memory(&f);
        close_vma(&f);
        assert_int_equal(hosts[0].live + hosts[1].live, 0);
        was_refused = hosts[0].refusals != 0;
    }
    assert_true(skipped > 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_uploader_fills_what_vma_calls_made),
        cmocka_unit_test(memory_is_freed_apart_from_its_buffer_on_a_lost_device),
        cmocka_unit_test(sharing_finds_its_extensions_and_features_can_be_added),
        cmocka_unit_test(a_profiler_hears_of_allocations_and_no_object_is_named),
        cmocka_unit_test(each_side_defragments_only_its_own_allocations),
        cmocka_unit_test(transfers_cannot_cancel_a_move_that_the_program_carries_out),
        cmocka_unit_test(a_moved_buffer_takes_uploads_that_the_next_move_keeps),
        cmocka_unit_test(an_attached_resource_keeps_its_own_size_and_its_contents),
        cmocka_unit_test(memory_that_its_buffer_does_not_fill_is_not_moved_as_that_buffer),
        cmocka_unit_test(memory_is_freed_apart_from_its_buffer_after_work_that_cannot_be_hastened),
        cmocka_unit_test(an_upload_of_some_mips_does_not_take_an_image_for_new),
        cmocka_unit_test(refusals_say_why),
        cmocka_unit_test(a_leak_is_named_and_its_resource_left_alone),
        cmocka_unit_test(each_refusal_of_host_memory_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
