/* The simulated driver needs the whole of Vulkan's header, so VMA's calls are in with_glad_layer.c. */
#include "sim/vulkan.h"

#include "support/test.h"

#include "with_glad.h"

static void check_text(void *gpu, VkBuffer buffer)
{
    assert_string_equal((char *)sim_vk_buffer_bytes(gpu, buffer), "glad");
}

static void a_generated_header_of_vulkan_1_0_is_enough(void **state)
{
    (void)state;
    const sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    sim_vk *gpu = sim_vk_create(&config);
    assert_int_equal(write_through_vma(gpu->instance, gpu->physical_device, gpu->device, sim_vk_get_instance_proc_addr,
                                       "glad", check_text, gpu),
                     VK_SUCCESS);
    sim_vk_destroy(gpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_generated_header_of_vulkan_1_0_is_enough)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
