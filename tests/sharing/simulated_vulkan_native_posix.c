/* xh_vk_allocate_external on a simulated driver. */
#include "support/simulated.h"

#include <unistd.h>

static xh_vk_external_desc import_of(const xh_share_record *record)
{
    const bool is_fd = record->handle_type == XH_HANDLE_OPAQUE_FD;
    return (xh_vk_external_desc){
        .requirements = {.size = MIB},
        .import_type = is_fd ? OPAQUE_FD : OPAQUE_WIN32,
        .fd = is_fd ? (int)record->handle : -1,
        .win32_handle = is_fd ? NULL : (void *)record->handle,
        .exporter_size = record->memory_size,
        .exporter_memory_type_bit = 1U << record->memory_type,
    };
}

static void it_owns_a_descriptor_and_borrows_a_win32_handle(void **state)
{
    (void)state;
    static const char *const failing[] = {"no call", "vkAllocateMemory", "vkMapMemory"};
    for (int is_fd = 0; is_fd < 2; is_fd++) {
        for (size_t i = 0; i < COUNT_OF(failing); i++) {
            const twins t = open_twins(is_fd ? SIM_VK_MEMORY_FD : SIM_VK_MEMORY_WIN32);
            xh_share_record record = export_memory(&t, 4 * MIB, 3);
            const xh_vk_external_desc external = import_of(&record);
            sim_refuse_calls(&t.to_gpu->driver, failing[i], 0, 1, SIM_OUT_OF_HOST_MEMORY);
            xh_allocation *memory = NULL;
            assert_int_equal(
                xh_vk_allocate_external(t.to, &external, &(xh_allocation_desc){.access = XH_ACCESS_WRITE}, &memory),
                i == 0 ? XH_OK : XH_ERROR_OUT_OF_HOST_MEMORY);
            assert_true(i != 0 || (t.to_gpu->last_memory.size == 4 * MIB && t.to_gpu->last_memory.type == 3));
            xh_free(memory);
            assert_int_equal(is_open(record.handle), !is_fd);
            if (!is_fd)
                xh_close_record(&record);
            close_twins(&t);
        }
    }
}

static void a_failed_bind_leaves_the_descriptor_with_the_driver(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    const VkExternalMemoryBufferCreateInfo types = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                    OPAQUE_FD};
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .pNext = &types,
                                     .size = MIB,
                                     .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    VkBuffer buffer = VK_NULL_HANDLE;
    assert_int_equal(SIM_VK_CALL(t.to_gpu, CreateBuffer)(t.to_gpu->device, &info, NULL, &buffer), VK_SUCCESS);
    const xh_share_record record = export_memory(&t, 4 * MIB, 2);
    const xh_vk_external_desc external = import_of(&record);
    xh_allocation *memory = NULL;
    assert_ok(xh_vk_allocate_external(t.to, &external, NULL, &memory));
    sim_refuse_calls(&t.to_gpu->driver, "vkBindBufferMemory2", 0, 1, SIM_OUT_OF_HOST_MEMORY);
    assert_fails(xh_vk_bind_buffer(memory, 0, buffer, NULL), XH_ERROR_OUT_OF_HOST_MEMORY, "vkBind");
    assert_true(is_open(record.handle));
    assert_ok(xh_vk_bind_buffer(memory, 0, buffer, NULL));
    SIM_VK_CALL(t.to_gpu, DestroyBuffer)(t.to_gpu->device, buffer, NULL);
    xh_free(memory);
    close_twins(&t);
}

static void refuse(const twins *t, xh_allocator *allocator, xh_vk_external_desc external,
                   const xh_allocation_desc *desc, xh_result result, const char *field)
{
    external.fd = (int)open_other_handle();
    xh_allocation *memory = NULL;
    assert_fails(xh_vk_allocate_external(allocator, &external, desc, &memory), result, field);
    assert_false(is_open(external.fd));
    assert_int_equal(sim_calls(&t->to_gpu->driver, "vkAllocateMemory"), 0);
}

static void every_refusal_closes_the_descriptor(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    const xh_vk_external_desc good = {
        .requirements = {.size = MIB}, .import_type = OPAQUE_FD, .exporter_size = MIB, .exporter_memory_type_bit = 4};
    refuse(&t, NULL, good, NULL, XH_ERROR_INVALID_ARGUMENT, "allocator");
    refuse(&t, t.to, good, &(xh_allocation_desc){.placement = XH_PLACEMENT_SUBALLOCATED}, XH_ERROR_CONFLICT, "shared");
    refuse(&t, t.to, good, &(xh_allocation_desc){.access = XH_ACCESS_READ}, XH_ERROR_NO_SUITABLE_MEMORY, "");
    xh_vk_external_desc bad = good;
    bad.exporter_size = 0;
    refuse(&t, t.to, bad, NULL, XH_ERROR_INVALID_ARGUMENT, "exporter_size");
    bad.exporter_size = KIB;
    refuse(&t, t.to, bad, NULL, XH_ERROR_OUT_OF_RANGE, "reach past");
    bad = good, bad.exporter_memory_type_bit = 0;
    refuse(&t, t.to, bad, NULL, XH_ERROR_INVALID_ARGUMENT, "exporter_memory_type_bit");
    bad.exporter_memory_type_bit = 6;
    refuse(&t, t.to, bad, NULL, XH_ERROR_INVALID_ARGUMENT, "exporter_memory_type_bit");
    bad = good, bad.requirements.memoryTypeBits = 3;
    refuse(&t, t.to, bad, NULL, XH_ERROR_NO_SUITABLE_MEMORY, "0x3");
    bad = good, bad.requirements.size = 0;
    refuse(&t, t.to, bad, NULL, XH_ERROR_INVALID_ARGUMENT, "size");
    bad = good, bad.export_types = OPAQUE_FD;
    refuse(&t, t.to, bad, NULL, XH_ERROR_CONFLICT, "export_types");
    bad = good, bad.import_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT;
    refuse(&t, t.to, bad, NULL, XH_ERROR_UNSUPPORTED, "dma_buf");
    close_twins(&t);
}

static void it_asks_for_memory_once(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD | SIM_VK_DMA_BUF);
    const xh_share_record record = export_memory(&t, MIB, 1);
    const xh_vk_external_desc descs[] = {
        {.requirements = {.size = MIB}, .export_types = OPAQUE_FD},
        {.requirements = {.size = MIB},
         .import_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT,
         .fd = (int)record.handle},
    };
    t.to_gpu->driver.refused_types = 1 << 1;
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        xh_allocation *memory = NULL;
        assert_int_equal(xh_vk_allocate_external(t.to, &descs[i], NULL, &memory), XH_ERROR_OUT_OF_DEVICE_MEMORY);
        assert_int_equal(sim_calls(&t.to_gpu->driver, "vkAllocateMemory"), i + 1);
    }
    close_twins(&t);
}

static int reopened = -1;

/* As lavapipe does, and as if another thread then opened a file. */
static VKAPI_ATTR VkResult VKAPI_CALL close_and_fail(VkDevice device, const VkMemoryAllocateInfo *info,
                                                     const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory)
{
    (void)device, (void)callbacks, (void)memory;
    const VkImportMemoryFdInfoKHR *import = sim_vk_find(info->pNext, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    const xh_os_handle other = open_other_handle();
    reopened = dup2((int)other, import->fd);
    close_handle(other);
    return VK_ERROR_INVALID_EXTERNAL_HANDLE;
}

static void a_descriptor_that_the_driver_closed_is_not_closed_again(void **state)
{
    (void)state;
    twins t = open_twins(SIM_VK_MEMORY_FD);
    xh_destroy_allocator(t.to);
    sim_vk_override(t.to_gpu, "vkAllocateMemory", (PFN_vkVoidFunction)close_and_fail);
    t.to = sim_vk_allocator(t.to_gpu, NULL);
    const xh_share_record record = export_memory(&t, MIB, 1);
    const xh_vk_external_desc external = import_of(&record);
    xh_allocation *memory = NULL, *view = NULL;
    assert_fails(xh_import(t.to, &record, NULL, &view), XH_ERROR_INVALID_HANDLE, "vkAllocateMemory");
    close_handle(reopened);
    assert_ok(xh_allocate(t.from, &(xh_requirements){.size = MIB}, &(xh_allocation_desc){.shared = true}, &memory));
    assert_fails(xh_share(memory, t.to, &view), XH_ERROR_INVALID_HANDLE, "vkAllocateMemory");
    close_handle(reopened);
    xh_free(memory);
    assert_fails(xh_vk_allocate_external(t.to, &external, NULL, &memory), XH_ERROR_INVALID_HANDLE, "vkAllocateMemory");
    close_handle(reopened);
    close_twins(&t);
}

static void win32_rights_go_with_the_opaque_type_alone(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD | SIM_VK_MEMORY_WIN32);
    const VkExternalMemoryHandleTypeFlags choices[] = {OPAQUE_FD, OPAQUE_WIN32, OPAQUE_FD | OPAQUE_WIN32};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        const xh_vk_external_desc external = {.requirements = {.size = 1000}, .export_types = choices[i]};
        xh_allocation *memory = NULL;
        assert_ok(xh_vk_allocate_external(t.from, &external, NULL, &memory));
        const sim_vk_memory_facts facts = t.from_gpu->last_memory;
        const bool is_win32 = (choices[i] & OPAQUE_WIN32) != 0;
        assert_true(facts.export_types == choices[i] && facts.size == 1000 && facts.has_win32_info == is_win32);
        assert_int_equal(facts.win32_access, is_win32 ? 0x10000000 : 0);
        xh_os_handle handle = 0;
        assert_int_equal(xh_vk_export_handle(memory, OPAQUE_WIN32, &handle), is_win32 ? XH_OK : XH_ERROR_NOT_SHARED);
        if (is_win32)
            close_handle(handle);
        xh_free(memory);
    }
    close_twins(&t);
}

static void host_pages_become_device_memory(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_HOST_POINTER);
    uint8_t *pages = aligned_alloc(4096, 8192);
    xh_vk_external_desc external = {.requirements = {.size = 5000},
                                    .import_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
                                    .host_pointer = pages};
    xh_allocation *memory = NULL;
    assert_fails(xh_vk_allocate_external(t.to, &external, NULL, &memory), XH_ERROR_INVALID_ARGUMENT, "4096");
    external.exporter_size = 8192;
    external.host_pointer = pages + 64;
    assert_fails(xh_vk_allocate_external(t.to, &external, NULL, &memory), XH_ERROR_INVALID_ARGUMENT, "host_pointer");
    external.host_pointer = pages;
    assert_ok(xh_vk_allocate_external(t.to, &external, NULL, &memory));
    assert_ptr_equal(sim_vk_memory_bytes(t.to_gpu, xh_vk_memory(memory)), pages);
    xh_free(memory);
    free(pages);
    close_twins(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_owns_a_descriptor_and_borrows_a_win32_handle),
        cmocka_unit_test(a_failed_bind_leaves_the_descriptor_with_the_driver),
        cmocka_unit_test(every_refusal_closes_the_descriptor),
        cmocka_unit_test(it_asks_for_memory_once),
        cmocka_unit_test(a_descriptor_that_the_driver_closed_is_not_closed_again),
        cmocka_unit_test(win32_rights_go_with_the_opaque_type_alone),
        cmocka_unit_test(host_pages_become_device_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
