/* The habits of particular drivers, which the simulated one is made to copy. */
#include "support/simulated.h"

#include "vulkan/external.h"

#include <fcntl.h>

static const xh_texture_desc square = {.width = 16, .height = 16, .format = XH_FORMAT_RGBA8_UNORM};

/* As AMD's driver on Windows. */
static VKAPI_ATTR void VKAPI_CALL deny_d3d12_timelines(VkPhysicalDevice device,
                                                       const VkPhysicalDeviceExternalSemaphoreInfo *info,
                                                       VkExternalSemaphoreProperties *properties)
{
    SIM_VK_BUILTIN(GetPhysicalDeviceExternalSemaphoreProperties)(device, info, properties);
    if (info->handleType == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE_BIT && info->pNext != NULL)
        properties->externalSemaphoreFeatures = 0;
}

/* A semaphore of the other simulated device stands in for the ID3D12Fence. */
static VKAPI_ATTR VkResult VKAPI_CALL import_as_opaque(VkDevice device, const VkImportSemaphoreWin32HandleInfoKHR *info)
{
    VkImportSemaphoreWin32HandleInfoKHR opaque = *info;
    assert_int_equal(info->handleType, VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE_BIT);
    opaque.handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_BIT;
    return SIM_VK_BUILTIN(ImportSemaphoreWin32HandleKHR)(device, &opaque);
}

static void a_d3d12_fence_opens_where_the_driver_denies_it_as_a_timeline(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_SEMAPHORE_WIN32);
    sim_vk_override(t.to_gpu, "vkGetPhysicalDeviceExternalSemaphoreProperties",
                    (PFN_vkVoidFunction)deny_d3d12_timelines);
    sim_vk_override(t.to_gpu, "vkImportSemaphoreWin32HandleKHR", (PFN_vkVoidFunction)import_as_opaque);
    xh_fence *created = NULL, *opened = NULL;
    xh_share_record record;
    assert_ok(xh_create_fence(t.from, &(xh_fence_desc){.initial_value = 7}, &created));
    assert_ok(xh_export_fence(created, &record));
    record.handle_type = XH_HANDLE_D3D12_FENCE;
    assert_ok(xh_import_fence(t.to, &record, &opened));
    assert_ok(xh_wait_fence(opened, 7, XH_NO_WAIT));
    xh_close_record(&record);
    xh_destroy_fence(created), xh_destroy_fence(opened);
    close_twins(&t);
}

/* As Intel's driver on Windows. */
static void host_pages_need_a_host_visible_type_only_to_be_mapped(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_HOST_POINTER);
    t.to_gpu->config.host_pages_unmappable = true;
    uint8_t *pages = aligned_alloc(4096, 8192);
    const xh_vk_external_desc external = {.requirements = {.size = 8192},
                                          .import_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
                                          .host_pointer = pages};
    xh_allocation *memory = NULL;
    assert_int_equal(xh_vk_allocate_external(t.to, &external, &(xh_allocation_desc){.access = XH_ACCESS_READ}, &memory),
                     XH_ERROR_NO_SUITABLE_MEMORY);
    assert_ok(xh_vk_allocate_external(t.to, &external, NULL, &memory));
    assert_ptr_equal(sim_vk_memory_bytes(t.to_gpu, xh_vk_memory(memory)), pages);
    xh_free(memory);
    free(pages);
    close_twins(&t);
}

/* Lists the one extension that sim_vk.user names. */
static VKAPI_ATTR VkResult VKAPI_CALL list_one_extension(VkPhysicalDevice device, const char *layer, uint32_t *count,
                                                         VkExtensionProperties *listed)
{
    (void)layer;
    *count = 1;
    if (listed != NULL)
        (void)snprintf(listed->extensionName, sizeof listed->extensionName, "%s", (char *)sim_vk_of(device)->user);
    return VK_SUCCESS;
}

static void a_missing_extension_is_blamed_on_whoever_left_it_out(void **state)
{
    (void)state;
    static char needed[] = "VK_KHR_external_memory_fd", other[] = "VK_KHR_swapchain";
    const twins t = open_twins(0);
    sim_vk_override(t.from_gpu, "vkEnumerateDeviceExtensionProperties", (PFN_vkVoidFunction)list_one_extension);
    const xh_allocation_desc shared = {.shared = true};
    xh_allocation *none = NULL;
    t.from_gpu->user = other;
    assert_fails(xh_create_texture(t.from, &square, &shared, &none), XH_ERROR_UNSUPPORTED,
                 "VK_KHR_external_memory_fd, which this driver does not have");
    t.from_gpu->user = needed;
    assert_fails(xh_create_texture(t.from, &square, &shared, &none), XH_ERROR_UNSUPPORTED, "does not enable");
    close_twins(&t);
}

/* As lavapipe 22. */
static VKAPI_ATTR VkResult VKAPI_CALL export_inheritable(VkDevice device, const VkMemoryGetFdInfoKHR *info, int *fd)
{
    const VkResult result = SIM_VK_BUILTIN(GetMemoryFdKHR)(device, info, fd);
    assert_int_equal(fcntl(*fd, F_SETFD, 0), 0);
    return result;
}

static void no_exported_descriptor_is_inherited(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    sim_vk_override(t.from_gpu, "vkGetMemoryFdKHR", (PFN_vkVoidFunction)export_inheritable);
    xh_allocation *texture = NULL;
    xh_share_record record;
    xh_os_handle native = -1;
    assert_ok(xh_create_texture(t.from, &square, &(xh_allocation_desc){.shared = true}, &texture));
    assert_ok(xh_export(texture, &record));
    assert_ok(xh_vk_export_handle(texture, OPAQUE_FD, &native));
    assert_false(is_inherited(record.handle) || is_inherited(native));
    xh_close_record(&record);
    close_handle(native);
    xh_free(texture);
    close_twins(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_d3d12_fence_opens_where_the_driver_denies_it_as_a_timeline),
        cmocka_unit_test(host_pages_need_a_host_visible_type_only_to_be_mapped),
        cmocka_unit_test(a_missing_extension_is_blamed_on_whoever_left_it_out),
        cmocka_unit_test(no_exported_descriptor_is_inherited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
