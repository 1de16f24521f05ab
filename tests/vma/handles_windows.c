/* vmaGetMemoryWin32Handle, on a simulated driver whose handles are the system's own. */
#include "fixture.h"

#include <crossheap/vma.h>

#if XH_VMA_WIN32
static PFN_vkGetMemoryWin32HandleKHR drivers_export;
static HANDLE exported;

static VkResult VKAPI_CALL note_export(VkDevice device, const VkMemoryGetWin32HandleInfoKHR *info, HANDLE *handle)
{
    const VkResult result = drivers_export(device, info, handle);
    exported = *handle;
    return result;
}
#endif

static void each_caller_gets_a_duplicate_of_the_one_handle(void **state)
{
    (void)state;
#if XH_VMA_WIN32
    const VkExternalMemoryHandleTypeFlags types[VK_MAX_MEMORY_TYPES] = {
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT};
    vma_fixture f;
    sim_vk_config config = realistic_config(SIM_RASPBERRY_PI);
    config.features = SIM_VK_MEMORY_WIN32;
    prepare_vma(&f, &config);
    f.info.flags |= VMA_ALLOCATOR_CREATE_KHR_EXTERNAL_MEMORY_WIN32_BIT;
    f.info.pTypeExternalMemoryHandleTypes = types;
    drivers_export =
        (PFN_vkGetMemoryWin32HandleKHR)f.functions.vkGetDeviceProcAddr(f.info.device, "vkGetMemoryWin32HandleKHR");
    f.functions.vkGetMemoryWin32HandleKHR = note_export;
    start_vma(&f);
    VmaAllocation pages[2];
    HANDLE handles[2];
    assert_vk(vmaAllocateMemoryPages(f.vma, &(VkMemoryRequirements){KIB, 1, 1}, ALLOCATION(0), 2, pages, NULL));
    assert_vk(vmaGetMemoryWin32Handle(f.vma, pages[0], NULL, &handles[0]));
    assert_vk(vmaGetMemoryWin32Handle(f.vma, pages[1], GetCurrentProcess(), &handles[1]));
    assert_int_equal(sim_calls(&f.gpu->driver, "vkGetMemoryWin32HandleKHR"), 1);
    assert_ptr_not_equal(handles[0], handles[1]);
    assert_true(CloseHandle(handles[0]) && CloseHandle(handles[1]));
    DWORD flags = 0;
    assert_true(GetHandleInformation(exported, &flags));
    vmaFreeMemoryPages(f.vma, 2, pages);
    close_vma(&f);
    assert_false(GetHandleInformation(exported, &flags));
#else
    skip_unless(false, "VMA before 3.2 has no such function");
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_caller_gets_a_duplicate_of_the_one_handle)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
