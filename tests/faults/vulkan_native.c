/* The calls that take Vulkan's own objects, with each driver call and host allocation failed in turn. */
#include "support/remake.h"

#include "sim/vulkan.h"
#include "support/os.h"

static const VkBufferCreateInfo buffer_info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 1000,
                                               .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
static const VkImageCreateInfo image_info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                             .imageType = VK_IMAGE_TYPE_2D,
                                             .format = VK_FORMAT_R8G8B8A8_UNORM,
                                             .extent = {1024, 512, 1},
                                             .mipLevels = 1,
                                             .arrayLayers = 1,
                                             .samples = 1,
                                             .usage = VK_IMAGE_USAGE_SAMPLED_BIT};

static void allocate_and_bind(scene *s, VkBuffer buffer, VkImage image)
{
    xh_requirements needs;
    STEP(s, xh_vk_get_buffer_requirements(s->allocator, &buffer_info, &needs));
    STEP(s, xh_vk_get_image_requirements(s->allocator, &image_info, &needs));
    STEP(s, xh_vk_choose_buffer_memory(s->allocator, &buffer_info, NULL, &(xh_memory_choice){0}));
    STEP(s, xh_vk_choose_image_memory(s->allocator, &image_info, NULL, &(xh_memory_choice){0}));
    STEP(s, xh_vk_create_buffer(s->allocator, &buffer_info, NULL, &s->held[0]));
    STEP(s, xh_vk_create_image(s->allocator, &image_info, NULL, &s->held[1]));
    STEP(s, xh_vk_allocate_for_buffer(s->allocator, buffer, NULL, &s->held[2]));
    STEP(s, xh_vk_allocate_for_image(s->allocator, image, NULL, &s->held[3]));
    STEP(s, xh_vk_allocate_for_plane(s->allocator, image, VK_IMAGE_ASPECT_PLANE_0_BIT, NULL, &s->held[4]));
    STEP(s, xh_vk_detach_resource(s->held[2]));
    STEP(s, xh_vk_bind_buffer(s->held[2], 0, buffer, NULL));
    STEP(s, xh_vk_bind_image(s->held[3], 0, image, NULL));
    STEP(s, xh_vk_create_pool(s->allocator, &(xh_pool_desc){.min_blocks = 1}, NULL, &s->pool));
    const VkSwapchainCreateInfoKHR swapchain = {.imageFormat = image_info.format,
                                                .imageExtent = {1024, 512},
                                                .imageArrayLayers = 1,
                                                .imageUsage = image_info.usage};
    STEP(s, xh_vk_wrap_buffer(s->allocator, buffer, &buffer_info,
                              "a name that is too long for the room in a new record", &s->held[5]));
    STEP(s, xh_vk_wrap_image(s->allocator, image, &image_info, NULL, &s->held[6]));
    STEP(s, xh_vk_wrap_swapchain_image(s->allocator, image, &swapchain, NULL, &s->held[7]));
}

/* No call here reaches a driver that could fail, so the resources end up the caller's again. */
static void lend_resources(scene *s, VkBuffer buffer, VkImage image)
{
    STEP(s, xh_vk_attach_buffer(s->held[2], buffer, &buffer_info));
    STEP(s, xh_vk_detach_resource(s->held[2]));
    STEP(s, xh_vk_attach_image(s->held[3], image, &image_info));
    STEP(s, xh_vk_free_memory(s->held[3]));
    s->held[3] = NULL;
}

static void play_resources(scene *s)
{
    if (s->device.api->api != XH_API_VULKAN)
        return;
    sim_vk *gpu = s->device.native;
    VkBuffer buffer = VK_NULL_HANDLE;
    VkImage image = VK_NULL_HANDLE;
    suspend_fault(s);
    SIM_VK_CALL(gpu, CreateBuffer)(gpu->device, &buffer_info, NULL, &buffer);
    SIM_VK_CALL(gpu, CreateImage)(gpu->device, &image_info, NULL, &image);
    resume_fault(s);
    allocate_and_bind(s, buffer, image);
    lend_resources(s, buffer, image);
    SIM_VK_CALL(gpu, DestroyBuffer)(gpu->device, buffer, NULL);
    SIM_VK_CALL(gpu, DestroyImage)(gpu->device, image, NULL);
}

static void create_infos_and_the_callers_resources(void **state)
{
    (void)state;
    sweep(play_resources, NULL);
}

/* An import owns a descriptor whatever its result, and borrows a Win32 handle. So each attempt fetches a new one. */
static xh_result export_and_import(scene *s, xh_allocation *exported, VkExternalMemoryHandleTypeFlagBits type,
                                   const xh_allocation_desc *desc, xh_allocation **imported)
{
    xh_os_handle handle = -1;
    xh_result result = xh_vk_export_handle(exported, type, &handle);
    if (result != XH_OK)
        return result;
    const xh_allocation_info info = xh_get_info(exported);
    const bool is_fd =
        type & (VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT | VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT);
    const xh_vk_external_desc external = {{MIB, 256},
                                          .import_type = type,
                                          .fd = is_fd ? (int)handle : 0,
                                          .win32_handle = is_fd ? NULL : (void *)handle,
                                          .exporter_size = info.block_size,
                                          .exporter_memory_type_bit = 1U << info.memory_type};
    result = xh_vk_allocate_external(s->peer, &external, desc, imported);
    if (!is_fd)
        close_handle(handle);
    return result;
}

/* The first export of an NT handle keeps one, since it can be fetched only once. */
static xh_result export_and_close(xh_allocation *exported, VkExternalMemoryHandleTypeFlagBits type)
{
    xh_os_handle handle = -1;
    const xh_result result = xh_vk_export_handle(exported, type, &handle);
    if (result == XH_OK)
        close_handle(handle);
    return result;
}

static void play_external(scene *s)
{
    static const VkExternalMemoryHandleTypeFlagBits types[2][2] = {
        {VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT, VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP_BIT},
        {VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT, VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT}};
    static _Alignas(4096) uint8_t pages[8192];
    const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE, .mapped = true, .name = "external"};
    if (s->device.api->api != XH_API_VULKAN)
        return;
    const bool has_descriptors = ((const sim_vk *)s->device.native)->config.features & SIM_VK_MEMORY_FD;
    STEP(s, s->device.api->create_allocator(&s->device, &s->settings, &s->peer));
    for (size_t i = 0; i < 2; i++) {
        const VkExternalMemoryHandleTypeFlagBits type = types[has_descriptors][i];
        STEP(s, xh_vk_allocate_external(s->allocator, &(xh_vk_external_desc){{MIB, 256}, type}, &desc, &s->held[i]));
        STEP(s, export_and_close(s->held[i], type));
        STEP(s, export_and_import(s, s->held[i], type, &desc, &s->held[2 + i]));
    }
    const xh_vk_external_desc host = {{sizeof pages, 256},
                                      .import_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
                                      .host_pointer = pages};
    STEP(s, xh_vk_allocate_external(s->allocator, &host, &desc, &s->held[4]));
}

static void external_memory(void **state)
{
    (void)state;
    sweep(play_external, NULL);
}

static void upload_in_own_commands(scene *s, VkCommandBuffer commands)
{
    sim_vk *gpu = s->device.native;
    xh_ticket ticket = {0};
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    STEP(s, xh_create_uploader(&(xh_uploader_desc){s->queue, .staging_size = MIB, .manual = true}, &s->uploader));
    STEP(s, xh_create_buffer(s->allocator, &(xh_buffer_desc){KIB, XH_BUFFER_VERTEX}, NULL, &s->held[0]));
    STEP(s, xh_upload_buffer(s->uploader, s->held[0], NULL, "recorded", 9));
    STEP(s, xh_record_uploads(s->uploader, xh_vk_command_list(commands)));
    suspend_fault(s);
    SIM_VK_CALL(gpu, EndCommandBuffer)(commands);
    const VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    SIM_VK_CALL(gpu, QueueSubmit)(sim_vk_queue(gpu, SIM_VK_GRAPHICS_FAMILY, 0), 1, &submit, VK_NULL_HANDLE);
    resume_fault(s);
    STEP(s, xh_submit_uploads(s->uploader, &ticket));
    STEP(s, xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_string_equal((const char *)sim_vk_buffer_bytes(gpu, xh_vk_buffer(s->held[0])), "recorded");
}

static void with_own_commands(scene *s, void (*record)(scene *s, VkCommandBuffer commands))
{
    if (s->device.api->api != XH_API_VULKAN)
        return;
    sim_vk *gpu = s->device.native;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    suspend_fault(s);
    SIM_VK_CALL(gpu, CreateCommandPool)(gpu->device, &(VkCommandPoolCreateInfo){0}, NULL, &info.commandPool);
    SIM_VK_CALL(gpu, AllocateCommandBuffers)(gpu->device, &info, &commands);
    SIM_VK_CALL(gpu, BeginCommandBuffer)(commands, &(VkCommandBufferBeginInfo){0});
    resume_fault(s);
    record(s, commands);
    SIM_VK_CALL(gpu, DestroyCommandPool)(gpu->device, info.commandPool, NULL);
}

static void play_recording(scene *s)
{
    with_own_commands(s, upload_in_own_commands);
}

static void uploads_in_the_callers_command_buffer(void **state)
{
    (void)state;
    sweep(play_recording, NULL);
}

static void hand_over_in_own_commands(scene *s, VkCommandBuffer commands)
{
    if (!s->device.can_share)
        return;
    STEP(s, xh_vk_create_buffer(s->allocator, &buffer_info, &(xh_allocation_desc){.shared = true}, &s->held[0]));
    STEP(s, xh_vk_create_image(s->allocator, &image_info, &(xh_allocation_desc){.shared = true}, &s->held[1]));
    for (size_t i = 0; i < 2; i++) {
        STEP(s, xh_vk_record_release(commands, SIM_VK_GRAPHICS_FAMILY, s->held[i], VK_IMAGE_LAYOUT_UNDEFINED));
        STEP(s, xh_vk_record_acquire(commands, SIM_VK_GRAPHICS_FAMILY, s->held[i], VK_IMAGE_LAYOUT_GENERAL));
    }
}

static void play_handover(scene *s)
{
    with_own_commands(s, hand_over_in_own_commands);
}

static void hand_overs_in_the_callers_command_buffer(void **state)
{
    (void)state;
    sweep(play_handover, NULL);
}

static VKAPI_ATTR VkResult VKAPI_CALL enumerate_devices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices)
{
    sim_vk *gpu = sim_vk_of(instance);
    const VkResult result = sim_vk_try(gpu, "vkEnumeratePhysicalDevices");
    if (result == VK_SUCCESS) {
        *count = 1;
        if (devices)
            devices[0] = gpu->physical_device;
    }
    return sim_vk_leave(gpu, result);
}

static xh_result find_device(const sim_vk *gpu, const xh_device_id *id)
{
    VkPhysicalDevice found = VK_NULL_HANDLE;
    const xh_result result = xh_vk_find_device(gpu->instance, sim_vk_get_instance_proc_addr, id, &found);
    assert_ptr_equal(found, result == XH_OK ? gpu->physical_device : VK_NULL_HANDLE);
    return result;
}

static void play_search(scene *s)
{
    if (s->device.api->api != XH_API_VULKAN)
        return;
    const xh_device_id id = xh_get_device_id(s->allocator);
    sim_vk_override(s->device.native, "vkEnumeratePhysicalDevices", (PFN_vkVoidFunction)enumerate_devices);
    STEP(s, find_device(s->device.native, &id));
}

static void finding_a_device(void **state)
{
    (void)state;
    sweep(play_search, NULL);
}

static const VkBufferCreateInfo moving_buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 60 * KIB,
                                                 .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};

static VkImageCreateInfo moving_image(void)
{
    VkImageCreateInfo info = image_info;
    info.extent = (VkExtent3D){128, 120, 1};
    return info;
}

static xh_result create_buffer(xh_allocator *allocator, const xh_allocation_desc *desc, xh_allocation **allocation)
{
    return xh_vk_create_buffer(allocator, &moving_buffer, desc, allocation);
}

static xh_result remake_buffer(xh_move *move)
{
    return xh_vk_remake_buffer(move, &moving_buffer);
}

static xh_result create_image(xh_allocator *allocator, const xh_allocation_desc *desc, xh_allocation **allocation)
{
    const VkImageCreateInfo info = moving_image();
    return xh_vk_create_image(allocator, &info, desc, allocation);
}

static xh_result remake_image(xh_move *move)
{
    const VkImageCreateInfo info = moving_image();
    return xh_vk_remake_image(move, &info);
}

static void play_buffer_moves(scene *s)
{
    const xh_buffer_desc like = {KIB, XH_BUFFER_VERTEX};
    if (s->device.api->api == XH_API_VULKAN)
        play_remake(s, &(native_resource){{&like}, create_buffer, remake_buffer});
}

static void play_image_moves(scene *s)
{
    const xh_texture_desc like = {.width = 16, .height = 16, .format = XH_FORMAT_RGBA8_UNORM};
    if (s->device.api->api == XH_API_VULKAN)
        play_remake(s, &(native_resource){{.texture = &like}, create_image, remake_image});
}

static void remaking_from_create_infos(void **state)
{
    (void)state;
    sweep(play_buffer_moves, NULL);
    sweep(play_image_moves, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(create_infos_and_the_callers_resources),
        cmocka_unit_test(external_memory),
        cmocka_unit_test(uploads_in_the_callers_command_buffer),
        cmocka_unit_test(hand_overs_in_the_callers_command_buffer),
        cmocka_unit_test(finding_a_device),
        cmocka_unit_test(remaking_from_create_infos),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
