/* xh_d3d12_create_device on the real vkd3d, with each Vulkan call that it depends on failed in turn. */
#include "support/d3d12_device.h"
#include "support/test.h"
#include "support/vulkan_device.h"

static const char *failing_call;
static VkResult failure;
static int live_instances;

static VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info,
                                                      const VkAllocationCallbacks *callbacks, VkInstance *instance)
{
    const VkResult result =
        strcmp(failing_call, "vkCreateInstance") == 0 ? failure : vkCreateInstance(info, callbacks, instance);
    live_instances += result == VK_SUCCESS;
    return result;
}

static VKAPI_ATTR void VKAPI_CALL destroy_instance(VkInstance instance, const VkAllocationCallbacks *callbacks)
{
    live_instances--;
    ((PFN_vkDestroyInstance)vkGetInstanceProcAddr(instance, "vkDestroyInstance"))(instance, callbacks);
}

static VKAPI_ATTR VkResult VKAPI_CALL fail_to_list(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices)
{
    (void)instance, (void)devices;
    *count = 0;
    return failure;
}

static VKAPI_ATTR VkResult VKAPI_CALL fail_to_create_device(VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
                                                            const VkAllocationCallbacks *callbacks, VkDevice *device)
{
    (void)adapter, (void)info, (void)callbacks, (void)device;
    return failure;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_proc_addr(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkCreateInstance") == 0)
        return (PFN_vkVoidFunction)create_instance;
    if (strcmp(name, "vkDestroyInstance") == 0)
        return (PFN_vkVoidFunction)destroy_instance;
    if (strcmp(name, failing_call) != 0)
        return vkGetInstanceProcAddr(instance, name);
    return strcmp(name, "vkCreateDevice") == 0 ? (PFN_vkVoidFunction)fail_to_create_device
                                               : (PFN_vkVoidFunction)fail_to_list;
}

static void a_failed_creation_says_why_and_leaves_nothing(void **state)
{
    (void)state;
    static const char *const calls[] = {"vkCreateInstance", "vkEnumeratePhysicalDevices", "vkCreateDevice"};
    assert_true(vulkan_load());
    const xh_d3d12_device_desc desc = {.get_instance_proc_addr = get_proc_addr};
    ID3D12Device *device = NULL;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        failing_call = calls[i];
        failure = VK_ERROR_INITIALIZATION_FAILED;
        assert_fails(xh_d3d12_create_device(&desc, &device), XH_ERROR_UNSUPPORTED, "driver");
        failure = VK_ERROR_OUT_OF_HOST_MEMORY;
        assert_int_equal(xh_d3d12_create_device(&desc, &device), XH_ERROR_OUT_OF_HOST_MEMORY);
        assert_null(device);
        assert_int_equal(live_instances, 0);
    }
    failing_call = "";
    assert_ok(xh_d3d12_create_device(&desc, &device));
    assert_int_equal(live_instances, 1);
    d3d12_release(device);
    assert_int_equal(live_instances, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failed_creation_says_why_and_leaves_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
