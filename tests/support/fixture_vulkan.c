#include "fixture_backend.h"

#define assert_vk(call) assert_int_equal((call), VK_SUCCESS)

typedef struct vulkan_commands {
    VkCommandPool pool;
    VkCommandBuffer buffer;
} vulkan_commands;

static vulkan_commands *commands(const fixture *r)
{
    return r->commands;
}

/* The variable serves programs that were built on another machine. */
static const char *swiftshader_manifest(void)
{
    const char *manifest = getenv("XH_SWIFTSHADER");
    if (!manifest)
        manifest = XH_SWIFTSHADER;
    if (strstr(manifest, "-NOTFOUND"))
        fail_msg("%s", "SwiftShader is missing; install chromium-common (apt), or name its manifest in XH_SWIFTSHADER");
    const char *first = getenv("VK_DRIVER_FILES");
    skip_unless(manifest[0], "this platform has no SwiftShader to be a second adapter");
    skip_unless(!first || strcmp(first, manifest) != 0, "SwiftShader is the only adapter");
    return manifest;
}

static void open_device(fixture *r, const fixture_options *options)
{
    /* Wine passes no layers on. Everywhere else a missing layer fails the tests. */
    r->vulkan = vulkan_open(&(vulkan_options){.api_version = options->api_version,
                                              .without = options->without,
                                              .with = options->with,
                                              .driver = options->second_adapter ? swiftshader_manifest() : NULL,
                                              .validation = !under_wine() && wants_validation()});
    assert_non_null(r->vulkan);
    const vulkan_device *d = r->vulkan;
    r->commands = checked_calloc(1, sizeof(vulkan_commands));
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = d->graphics.family};
    assert_vk(d->vk.vkCreateCommandPool(d->device, &pool, NULL, &commands(r)->pool));
    const VkCommandBufferAllocateInfo buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = commands(r)->pool,
                                                .commandBufferCount = 1};
    assert_vk(d->vk.vkAllocateCommandBuffers(d->device, &buffer, &commands(r)->buffer));
}

static void close_device(fixture *r)
{
    r->vulkan->vk.vkDestroyCommandPool(r->vulkan->device, commands(r)->pool, NULL);
    free(r->commands);
    vulkan_close(r->vulkan);
}

static xh_result create_allocator(fixture *r, const xh_allocator_settings *settings, xh_allocator **allocator)
{
    xh_vk_allocator_desc desc = vulkan_allocator_desc(r->vulkan);
    desc.settings = *settings;
    return xh_vk_create_allocator(&desc, allocator);
}

static uint32_t validation_messages(const fixture *r)
{
    (void)r;
    return vulkan_validation_messages();
}

static fixture_resource resource(const xh_allocation *allocation)
{
    return (fixture_resource){.buffer = xh_vk_buffer(allocation), .image = xh_vk_image(allocation)};
}

static uint32_t staging_type(const vulkan_device *d, uint32_t allowed)
{
    const VkMemoryPropertyFlags coherent = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags choices[] = {coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, coherent};
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(d->physical_device, &memory);
    for (size_t choice = 0; choice < COUNT_OF(choices); choice++)
        for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
            if ((allowed >> i & 1) && (memory.memoryTypes[i].propertyFlags & choices[choice]) == choices[choice])
                return i;
    fail_msg("%s", "the device has no coherent memory for buffers");
    return 0;
}

static fixture_staging create_staging(fixture *r, size_t size, bool for_reading)
{
    const vulkan_device *d = r->vulkan;
    fixture_staging staging = {0};
    const VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                       .size = size,
                                       .usage = for_reading ? VK_BUFFER_USAGE_TRANSFER_DST_BIT
                                                            : VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    assert_vk(d->vk.vkCreateBuffer(d->device, &buffer, NULL, &staging.buffer.buffer));
    VkMemoryRequirements needs;
    d->vk.vkGetBufferMemoryRequirements(d->device, staging.buffer.buffer, &needs);
    const VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                         .allocationSize = needs.size,
                                         .memoryTypeIndex = staging_type(d, needs.memoryTypeBits)};
    assert_vk(d->vk.vkAllocateMemory(d->device, &memory, NULL, &staging.memory));
    assert_vk(d->vk.vkBindBufferMemory(d->device, staging.buffer.buffer, staging.memory, 0));
    void *bytes;
    assert_vk(d->vk.vkMapMemory(d->device, staging.memory, 0, VK_WHOLE_SIZE, 0, &bytes));
    staging.bytes = memset(bytes, 0, size);
    return staging;
}

static void destroy_staging(fixture *r, const fixture_staging *staging)
{
    r->vulkan->vk.vkDestroyBuffer(r->vulkan->device, staging->buffer.buffer, NULL);
    r->vulkan->vk.vkFreeMemory(r->vulkan->device, staging->memory, NULL);
}

static void full_barrier(fixture *r)
{
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT |
                                                      VK_ACCESS_HOST_READ_BIT};
    r->vulkan->vk.vkCmdPipelineBarrier(commands(r)->buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier,
                                       0, NULL, 0, NULL);
}

static void begin(fixture *r)
{
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    assert_vk(r->vulkan->vk.vkResetCommandPool(r->vulkan->device, commands(r)->pool, 0));
    assert_vk(r->vulkan->vk.vkBeginCommandBuffer(commands(r)->buffer, &info));
    full_barrier(r);
}

VkCommandBuffer fixture_begin_vulkan(fixture *r)
{
    begin(r);
    return commands(r)->buffer;
}

static void copy_buffer(fixture *r, const fixture_resource *to, const fixture_resource *from, uint64_t size)
{
    const VkBufferCopy region = {.srcOffset = from->offset, .dstOffset = to->offset, .size = size};
    r->vulkan->vk.vkCmdCopyBuffer(commands(r)->buffer, from->buffer, to->buffer, 1, &region);
}

static void change_layout(fixture *r, VkImage image, VkImageSubresourceRange range, VkImageLayout from,
                          VkImageLayout to)
{
    const VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                          .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                          .oldLayout = from,
                                          .newLayout = to,
                                          .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .image = image,
                                          .subresourceRange = range};
    r->vulkan->vk.vkCmdPipelineBarrier(commands(r)->buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
}

static void copy_texture(fixture *r, const fixture_resource *texture, const fixture_footprint *footprint,
                         const fixture_resource *buffer, bool to_texture)
{
    const xh_format_info *format = xh_get_format_info(texture->texture.format);
    const fixture_subresource part = footprint->part;
    const VkImageAspectFlags first = format->has_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
    const VkImageAspectFlags all = format->has_stencil ? first | VK_IMAGE_ASPECT_STENCIL_BIT : first;
    /* For a 3D image that can be viewed as an array, a count of 1 may mean one depth slice. */
    const uint32_t layers = texture->texture.layers == 1 ? VK_REMAINING_ARRAY_LAYERS : 1;
    const VkImageSubresourceRange range = {all, part.mip, 1, part.layer, layers};
    const VkBufferImageCopy region = {
        .bufferRowLength = footprint->row_pitch / footprint->block_bytes * footprint->block_width,
        .imageSubresource = {part.stencil ? VK_IMAGE_ASPECT_STENCIL_BIT : first, part.mip, part.layer, 1},
        .imageExtent = {footprint->width, footprint->height, footprint->depth}};
    const VkImageLayout before = to_texture && !part.stencil ? VK_IMAGE_LAYOUT_UNDEFINED : r->vulkan_layout;
    const VkImageLayout during =
        to_texture ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;

    change_layout(r, texture->image, range, before, during);
    if (to_texture)
        r->vulkan->vk.vkCmdCopyBufferToImage(commands(r)->buffer, buffer->buffer, texture->image, during, 1, &region);
    else
        r->vulkan->vk.vkCmdCopyImageToBuffer(commands(r)->buffer, texture->image, during, buffer->buffer, 1, &region);
    change_layout(r, texture->image, range, during, r->vulkan_layout);
}

static void wait_idle(fixture *r)
{
    assert_vk(r->vulkan->vk.vkQueueWaitIdle(r->vulkan->graphics.queue));
}

static void submit(fixture *r)
{
    full_barrier(r);
    assert_vk(r->vulkan->vk.vkEndCommandBuffer(commands(r)->buffer));
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands(r)->buffer};
    assert_vk(r->vulkan->vk.vkQueueSubmit(r->vulkan->graphics.queue, 1, &info, VK_NULL_HANDLE));
    wait_idle(r);
}

const fixture_backend fixture_vulkan_backend = {
    .open = open_device,
    .close = close_device,
    .create_allocator = create_allocator,
    .validation_messages = validation_messages,
    .resource = resource,
    .create_staging = create_staging,
    .destroy_staging = destroy_staging,
    .begin = begin,
    .copy_buffer = copy_buffer,
    .copy_texture = copy_texture,
    .submit = submit,
    .wait = wait_idle,
};
