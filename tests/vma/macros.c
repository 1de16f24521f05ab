/* <crossheap/vma.h> under VMA's configuration macros. */
#include "fixture.h"

static int64_t live_host_blocks;

#define VMA_DEBUG_MARGIN 16
#define VMA_DEBUG_DETECT_CORRUPTION 1
#define VMA_DEBUG_INITIALIZE_ALLOCATIONS 1
#define VMA_MIN_ALIGNMENT 512
#define VMA_DEFAULT_LARGE_HEAP_BLOCK_SIZE MIB
#define VMA_SYSTEM_ALIGNED_MALLOC(size, alignment) (live_host_blocks++, malloc(size))
#define VMA_SYSTEM_ALIGNED_FREE(memory) (live_host_blocks--, free(memory))
#define VMA_DEBUG_LOG_FORMAT(format, line) note_report(line)
#define VMA_ASSERT(condition) (noted.assertions += !(condition))
#define XH_VMA_REPORT(line)
#include <crossheap/vma.h>

#define MAPPED ALLOCATION(VMA_ALLOCATION_CREATE_MAPPED_BIT, VMA_MEMORY_USAGE_CPU_ONLY)

static void memory_is_filled_aligned_and_taken_as_the_macros_say(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    const vma_buffer first = create_buffer(&f, 512, MAPPED);
    const vma_buffer second = create_buffer(&f, 100, MAPPED);
    assert_int_equal(second.info.offset % 512, 0);
    assert_true(second.info.offset >= first.info.offset + 512 + VMA_DEBUG_MARGIN);
    assert_int_equal(f.gpu->driver.largest_request, MIB);
    assert_true(live_host_blocks > 0);
    const uint8_t *bytes = second.info.pMappedData;
    assert_int_equal(bytes[99], 0xDC);
    destroy_buffer(&f, second);
    assert_int_equal(bytes[99], 0xEF);
    destroy_buffer(&f, first);
    close_vma(&f);
    assert_int_equal(live_host_blocks, 0);
}

static void an_overrun_is_found_in_its_own_pool_alone(void **state)
{
    (void)state;
    vma_fixture f;
    open_vma(&f, SIM_NV_BAR);
    VmaPool pools[] = {create_pool(&f, (VmaPoolCreateInfo){3}), create_pool(&f, (VmaPoolCreateInfo){3})};
    const vma_buffer made = create_buffer(&f, 100, ALLOCATION(VMA_ALLOCATION_CREATE_MAPPED_BIT, .pool = pools[0]));
    vmaSetAllocationName(f.vma, made.allocation, "overrun");
    assert_vk(vmaCheckCorruption(f.vma, UINT32_MAX));
    assert_int_equal(vmaCheckCorruption(f.vma, 1 << 1), VK_ERROR_FEATURE_NOT_PRESENT);
    uint8_t *past = (uint8_t *)made.info.pMappedData + 100;
    *past ^= 1;
    assert_vk(vmaCheckPoolCorruption(f.vma, pools[1]));
    assert_int_equal(vmaCheckPoolCorruption(f.vma, pools[0]), VK_ERROR_UNKNOWN);
    assert_int_equal(vmaCheckCorruption(f.vma, UINT32_MAX), VK_ERROR_UNKNOWN);
    assert_contains(noted.last_report, "overrun");
    destroy_buffer(&f, made);
    assert_int_equal(noted.assertions, 3);
    noted.assertions = 0;
    vmaDestroyPool(f.vma, pools[0]);
    vmaDestroyPool(f.vma, pools[1]);
    close_vma(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_filled_aligned_and_taken_as_the_macros_say),
        cmocka_unit_test(an_overrun_is_found_in_its_own_pool_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
