/* Loading a scene on Vulkan. The peer is VMA with staging pages that last, and barriers batched for each page. */
#include "commands.h"
#include "side.h"
#include "upload.h"

#include <stdlib.h>
#include <string.h>

static xh_queue *open_vulkan(void *device, xh_allocator **allocator)
{
    const our_queue opened = open_our_queue(device);
    *allocator = opened.allocator;
    return opened.queue;
}

#if BENCH_VMA

typedef struct staged_asset {
    const scene_asset *asset;
    size_t offset;
} staged_asset;

typedef struct page {
    VkBuffer buffer;
    VmaAllocation allocation;
    uint8_t *data;
    recorder commands;
    bool is_in_flight;
} page;

typedef struct ring {
    page pages[RING_PAGES];
    uint32_t current;
    size_t used;
    staged_asset *staged;
    VkImageMemoryBarrier *barriers;
    size_t count;
} ring;

typedef struct their_load {
    scene_load *load;
    VmaAllocator allocator;
    ring *rings; /* one for each thread */
} their_load;

static VkBufferCreateInfo mesh_info(const scene_asset *asset)
{
    return (VkBufferCreateInfo){.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = asset->size,
                                .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
                                         VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
}

static VkImageCreateInfo texture_info(const scene_asset *asset)
{
    return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = xh_vk_format(asset->format),
                               .extent = {asset->side, asset->side, 1},
                               .mipLevels = asset->mips,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                        VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

static void create_asset(VmaAllocator allocator, scene_asset *asset)
{
    const VmaAllocationCreateInfo on_device = {.usage = VMA_MEMORY_USAGE_AUTO};
    VmaAllocation allocation;
    if (asset->side == 0) {
        const VkBufferCreateInfo info = mesh_info(asset);
        check_vk(vmaCreateBuffer(allocator, &info, &on_device, &asset->buffer, &allocation, NULL));
    } else {
        const VkImageCreateInfo info = texture_info(asset);
        check_vk(vmaCreateImage(allocator, &info, &on_device, &asset->image, &allocation, NULL));
    }
    vmaSetAllocationName(allocator, allocation, asset->name);
    asset->theirs = allocation;
}

static void wait_for_page(page *self)
{
    if (!self->is_in_flight)
        return;
    wait_for_fence(self->commands.device, self->commands.fence);
    reset_recorder(&self->commands);
    self->is_in_flight = false;
}

static page *ready_page(const their_load *self, ring *own)
{
    page *current = &own->pages[own->current];
    wait_for_page(current);
    if (current->data != NULL)
        return current;
    const VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                       .size = RING_PAGE_BYTES,
                                       .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    /* Dedicated, or VMA would take a larger block of host memory, which costs time. */
    const VmaAllocationCreateInfo mapped = {.usage = VMA_MEMORY_USAGE_AUTO,
                                            .flags = VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT |
                                                     VMA_ALLOCATION_CREATE_MAPPED_BIT |
                                                     VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT,
                                            .requiredFlags = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT};
    VmaAllocationInfo info;
    check_vk(vmaCreateBuffer(self->allocator, &buffer, &mapped, &current->buffer, &current->allocation, &info));
    current->data = info.pMappedData;
    current->commands = open_recorder(self->load->run->device);
    return current;
}

static void record_copy(const page *from, VkCommandBuffer commands, staged_asset staged)
{
    const struct VolkDeviceTable *vk = &from->commands.device->vk;
    const scene_asset *asset = staged.asset;
    if (asset->side == 0) {
        vk->vkCmdCopyBuffer(commands, from->buffer, asset->buffer, 1, &(VkBufferCopy){staged.offset, 0, asset->size});
        return;
    }
    VkBufferImageCopy regions[16];
    for (uint32_t mip = 0; mip < asset->mips; mip++) {
        regions[mip] = (VkBufferImageCopy){.bufferOffset = staged.offset,
                                           .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, mip, 0, 1},
                                           .imageExtent = {asset->side >> mip, asset->side >> mip, 1}};
        staged.offset += mip_rows(asset, mip) * mip_row_bytes(asset, mip);
    }
    vk->vkCmdCopyBufferToImage(commands, from->buffer, asset->image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, asset->mips,
                               regions);
}

static void record_transitions(ring *own, VkCommandBuffer commands, VkImageLayout from, VkImageLayout to)
{
    const VkMemoryBarrier meshes = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                                    VK_ACCESS_MEMORY_READ_BIT};
    const bool is_before = from == VK_IMAGE_LAYOUT_UNDEFINED;
    uint32_t count = 0;
    for (size_t i = 0; i < own->count; i++) {
        if (own->staged[i].asset->side == 0)
            continue;
        own->barriers[count] = image_barrier(own->staged[i].asset->image, from, to);
        own->barriers[count].srcAccessMask = is_before ? 0 : VK_ACCESS_TRANSFER_WRITE_BIT;
        own->barriers[count++].dstAccessMask = is_before ? VK_ACCESS_TRANSFER_WRITE_BIT : VK_ACCESS_MEMORY_READ_BIT;
    }
    own->pages[own->current].commands.device->vk.vkCmdPipelineBarrier(
        commands, is_before ? VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT,
        is_before ? VK_PIPELINE_STAGE_TRANSFER_BIT : VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, is_before ? 0 : 1, &meshes,
        0, NULL, count, own->barriers);
}

static void submit_page(const their_load *self, ring *own)
{
    page *current = &own->pages[own->current];
    if (own->count == 0)
        return;
    VkCommandBuffer commands = begin_commands(&current->commands);
    record_transitions(own, commands, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    for (size_t i = 0; i < own->count; i++)
        record_copy(current, commands, own->staged[i]);
    record_transitions(own, commands, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    pthread_mutex_lock(&self->load->queue_lock);
    submit_commands(&current->commands, (VkSubmitInfo){0}, current->commands.fence);
    pthread_mutex_unlock(&self->load->queue_lock);
    current->is_in_flight = true;
    own->current = (own->current + 1) % RING_PAGES;
    own->used = own->count = 0;
}

static void load_assets(void *context, uint32_t thread)
{
    const their_load *self = context;
    ring own = self->rings[thread];
    for (scene_asset *asset; (asset = take_asset(self->load)) != NULL;) {
        create_asset(self->allocator, asset);
        if (own.used + asset->size > RING_PAGE_BYTES)
            submit_page(self, &own);
        memcpy(ready_page(self, &own)->data + own.used, asset->data, asset->size);
        own.staged[own.count++] = (staged_asset){asset, own.used};
        own.used = (own.used + asset->size + 63) & ~(size_t)63;
    }
    submit_page(self, &own);
    for (size_t i = 0; i < RING_PAGES; i++)
        wait_for_page(&own.pages[i]);
    self->rings[thread] = own;
}

static void verify_through_wrappers(scene_load *load)
{
    our_queue ours = open_our_queue(load->run->device);
    for (scene_asset *asset = load->assets; asset < load->assets + load->count; asset++) {
        const VkBufferCreateInfo mesh = mesh_info(asset);
        const VkImageCreateInfo texture = texture_info(asset);
        check_xh(asset->side == 0 ? xh_vk_wrap_buffer(ours.allocator, asset->buffer, &mesh, NULL, &asset->ours)
                                  : xh_vk_wrap_image(ours.allocator, asset->image, &texture, NULL, &asset->ours));
    }
    verify_and_free(load, ours.queue);
    close_our_queue(&ours);
}

static void destroy_all(const their_load *self)
{
    for (const scene_asset *asset = self->load->assets; asset < self->load->assets + self->load->count; asset++) {
        if (asset->side == 0)
            vmaDestroyBuffer(self->allocator, asset->buffer, asset->theirs);
        else
            vmaDestroyImage(self->allocator, asset->image, asset->theirs);
    }
    for (ring *own = self->rings; own < self->rings + self->load->threads; own++) {
        for (page *each = own->pages; each < own->pages + RING_PAGES && each->data != NULL; each++) {
            vmaDestroyBuffer(self->allocator, each->buffer, each->allocation);
            close_recorder(&each->commands);
        }
        free(own->staged);
        free(own->barriers);
    }
    free(self->rings);
}

static double load_by_hand(scene_load *load)
{
    their_load self = {load, .rings = allocate_array(load->threads, sizeof(ring))};
    for (ring *own = self.rings; own < self.rings + load->threads; own++) {
        own->staged = allocate_array(load->count, sizeof *own->staged);
        own->barriers = allocate_array(load->count, sizeof *own->barriers);
    }
    const double start = seconds_now();
    side *vma = open_theirs(load->run, NULL);
    self.allocator = their_allocator(vma);
    run_workers(load->workers, load_assets, &self);
    const double seconds = seconds_now() - start;
    verify_through_wrappers(load);
    destroy_all(&self);
    close_side(vma);
    return seconds;
}

#else

static double load_by_hand(scene_load *load)
{
    (void)load;
    return ABSENT;
}

#endif

static double take_turn(scene_load *load, role who, void *device)
{
    return who == OURS ? load_with_uploader(load, open_vulkan, device) : load_by_hand(load);
}

void bench_upload(const bench *run)
{
    compare_loads(run, &(row){0}, take_turn, run->device);
#if XH_D3D12
    bench_upload_d3d12(run);
#endif
}
