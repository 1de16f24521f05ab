/* What only a simulated Vulkan driver can show: a GPU that lags, and memory that is not coherent. */
#include "sim/vulkan.h"
#include "support/sim_fixture.h"

static allocation_set two_stragglers(const sim_fixture *s, const xh_allocation_desc *desc)
{
    allocation_set c = create_buffer_set(s->allocator, 16, 64 * KIB, desc);
    thin_out(&c, 8);
    mark_set(s, &c);
    return c;
}

static void what_the_gpu_still_copies_outlives_a_free(void **state)
{
    (void)state;
    sim_fixture *s = sim_fixture_open_vulkan(SIM_NV_BAR, (xh_allocator_settings){0});
    allocation_set c = two_stragglers(s, NULL);
    const uint64_t destroyed = sim_calls(s->driver, "vkDestroyBuffer");
    sim_vk_set_pace(s->gpu, SIM_VK_HELD);
    xh_defrag_pass pass;
    xh_ticket ticket;
    xh_defrag *defrag = begin_first_pass(s->allocator, DEFRAG(.queue = s->queue), &pass);
    VkBuffer old = xh_vk_buffer(c.items[1]);
    assert_ok(xh_end_defrag_pass(defrag, &ticket));
    assert_true(xh_vk_buffer(c.items[1]) != old);
    xh_free(c.items[0]);
    c.items[0] = NULL;
    assert_false(xh_poll_ticket(ticket));
    assert_int_equal(sim_calls(s->driver, "vkDestroyBuffer"), destroyed);

    sim_vk_set_pace(s->gpu, SIM_VK_WHEN_AWAITED);
    assert_int_equal(xh_end_defrag(defrag).moves, 2);
    assert_int_equal(sim_calls(s->driver, "vkDestroyBuffer"), destroyed + 3);
    check_marks(s, &c);
    free_set(&c);
    sim_fixture_close(s);
}

static void what_waits_to_be_freed_is_not_listed(void **state)
{
    (void)state;
    sim_fixture *s = sim_fixture_open_vulkan(SIM_NV_BAR, (xh_allocator_settings){0});
    allocation_set c = two_stragglers(s, NULL);
    sim_vk_set_pace(s->gpu, SIM_VK_WHEN_AWAITED);
    xh_ticket ticket;
    assert_ok(xh_signal_queue(s->queue, &ticket));
    assert_ok(xh_free_after(ticket, c.items[0]));
    c.items[0] = NULL;
    assert_int_equal(defragment(s->allocator, DEFRAG(.move_pinned = true), copy_like_the_gpu, s).moves, 1);
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    free_set(&c);
    sim_fixture_close(s);
}

static void a_timeout_leaves_mappable_buffers_where_they_were(void **state)
{
    (void)state;
    sim_fixture *s = sim_fixture_open_vulkan(SIM_NV_BAR, (xh_allocator_settings){0});
    xh_queue *hasty = NULL;
    const xh_vk_queue_desc desc = {sim_vk_queue(s->gpu, 0, 1), 0, {.timeout_ns = 1000}};
    assert_ok(xh_vk_create_queue(s->allocator, &desc, &hasty));
    allocation_set c = two_stragglers(s, DESC(.access = XH_ACCESS_WRITE));
    sim_vk_set_pace(s->gpu, SIM_VK_HELD);
    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(s->allocator, DEFRAG(.queue = hasty), &pass);
    assert_fails(xh_end_defrag_pass(defrag, NULL), XH_ERROR_TIMEOUT, "ticket");
    check_marks(s, &c);
    assert_fails(xh_begin_defrag_pass(defrag, &pass), XH_ERROR_TIMEOUT, "ticket");

    sim_vk_set_pace(s->gpu, SIM_VK_AT_SUBMIT);
    sim_vk_run(s->gpu, UINT64_MAX);
    assert_ok(xh_begin_defrag_pass(defrag, &pass));
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    assert_int_equal(xh_end_defrag(defrag).moves, 2);
    check_marks(s, &c);
    free_set(&c);
    xh_destroy_queue(hasty);
    sim_fixture_close(s);
}

/* Without the transfer bits the GPU cannot copy it. */
static void move_incoherent_buffer(sim_fixture *s, VkBufferUsageFlags usage)
{
    enum {
        BUFFER_SIZE = 1001
    };
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = BUFFER_SIZE, .usage = usage};
    const xh_allocation_desc desc = {.access = XH_ACCESS_READ, .memory_types = 1 << 1, .mapped = true};
    allocation_set c = {checked_calloc(8, sizeof(xh_allocation *)), 8};
    for (size_t i = 0; i < c.count; i++)
        assert_ok(xh_vk_create_buffer(s->allocator, &info, &desc, &c.items[i]));
    thin_out(&c, 8);
    uint8_t *bytes = random_bytes(usage, BUFFER_SIZE);
    memcpy(s->bytes(s, c.items[0]), bytes, BUFFER_SIZE);
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue, .move_addressed = true), NULL, NULL).moves, 1);
    assert_same_bytes(s->bytes(s, c.items[0]), bytes, BUFFER_SIZE);
    assert_same_bytes(xh_get_info(c.items[0]).mapped, bytes, BUFFER_SIZE);
    free(bytes);
    free_set(&c);
    xh_trim(s->allocator);
}

static void count_errors(void *context, xh_log_level level, const char *message)
{
    (void)message;
    *(uint32_t *)context += level == XH_LOG_ERROR;
}

static void both_views_of_incoherent_memory_are_right_after_a_move(void **state)
{
    (void)state;
    for (uint32_t guard_bytes = 0; guard_bytes <= 16; guard_bytes += 16) {
        uint32_t errors = 0;
        const xh_allocator_settings settings = {
            .debug.guard_bytes = guard_bytes, .log = count_errors, .context = &errors};
        sim_fixture *s = sim_fixture_open_vulkan(SIM_MALI, settings);
        sim_vk_set_pace(s->gpu, SIM_VK_WHEN_AWAITED);
        move_incoherent_buffer(s, VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
        move_incoherent_buffer(s, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);
        assert_int_equal(errors, 0);
        sim_fixture_close(s);
    }
}

static uint64_t move_textures(sim_fixture *s, xh_queue *queue, xh_texture_desc texture, xh_state state)
{
    allocation_set c = create_texture_set(s->allocator, 8, &texture);
    thin_out(&c, 8);
    const uint64_t moves = defragment(s->allocator, DEFRAG(.queue = queue), tell_state, &state).moves;
    free_set(&c);
    xh_trim(s->allocator);
    return moves;
}

static void what_the_queue_cannot_copy_moves_only_without_its_contents(void **state)
{
    (void)state;
    sim_fixture *s = sim_fixture_open_vulkan(SIM_NV_BAR, (xh_allocator_settings){0});
    xh_queue *transfer = NULL;
    const xh_vk_queue_desc desc = {.queue = sim_vk_queue(s->gpu, SIM_VK_TRANSFER_FAMILY, 0),
                                   .family = SIM_VK_TRANSFER_FAMILY};
    assert_ok(xh_vk_create_queue(s->allocator, &desc, &transfer));
    const xh_texture_desc depth = {64, 64, .format = XH_FORMAT_D32_FLOAT, .usage = XH_TEXTURE_DEPTH_STENCIL};
    const xh_texture_desc transient = {64, 64, .format = XH_FORMAT_RGBA8_UNORM,
                                       .usage = XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_TRANSIENT};
    assert_int_equal(move_textures(s, transfer, depth, XH_STATE_COMMON), 0);
    assert_int_equal(move_textures(s, s->queue, transient, XH_STATE_RENDER_TARGET), 0);
    assert_int_equal(move_textures(s, s->queue, transient, XH_STATE_UNDEFINED), 1);
    assert_int_equal(((sim_vk *)s->gpu)->copied_bytes, 0);
    xh_destroy_queue(transfer);
    sim_fixture_close(s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_the_gpu_still_copies_outlives_a_free),
        cmocka_unit_test(what_waits_to_be_freed_is_not_listed),
        cmocka_unit_test(a_timeout_leaves_mappable_buffers_where_they_were),
        cmocka_unit_test(both_views_of_incoherent_memory_are_right_after_a_move),
        cmocka_unit_test(what_the_queue_cannot_copy_moves_only_without_its_contents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
