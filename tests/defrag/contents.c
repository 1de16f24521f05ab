/* Real moves on real drivers: what was written before is read back after. */
#include "support/run.h"

static void use_blocks_of(fixture *r, uint64_t size)
{
    fixture_restart(r, &(xh_allocator_settings){.block_size = size});
}

static void copy_by_hand(void *context, xh_move *move)
{
    assert_ok(xh_remake_resource(move));
    fixture_copy_buffer(context, move->destination, 0, move->allocation, 0, move->size);
}

static void four_sparse_blocks_become_one(fixture *r, xh_queue *queue)
{
    allocation_set c = create_buffer_set(r->allocator, 1024, 64 * KIB, NULL);
    assert_int_equal(block_count(r->allocator), 4);
    thin_out(&c, 4);
    fill_set(r, &c);
    const xh_defrag_totals totals =
        defragment(r->allocator, DEFRAG(.queue = queue, .max_moves = 32), queue == NULL ? copy_by_hand : NULL, r);
    assert_int_equal(block_count(r->allocator), 1);
    assert_int_equal(totals.moves, 192);
    assert_int_equal(totals.blocks_freed, 3);
    assert_int_equal(totals.bytes_freed, 48 * MIB);
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_count, 256);
    check_set(r, &c);
    free_set(&c);
}

static void the_library_packs_four_sparse_blocks_into_one(fixture *r)
{
    use_blocks_of(r, 16 * MIB);
    xh_queue *queue = open_queue(r);
    four_sparse_blocks_become_one(r, queue);
    xh_destroy_queue(queue);
}

static void the_caller_packs_four_sparse_blocks_into_one(fixture *r)
{
    use_blocks_of(r, 16 * MIB);
    four_sparse_blocks_become_one(r, NULL);
}

static void move_buffers(fixture *r, uint64_t size, size_t count, const xh_allocation_desc *desc)
{
    xh_queue *queue = open_queue(r);
    allocation_set c = create_buffer_set(r->allocator, count, size, desc);
    thin_out(&c, 3);
    fill_set(r, &c);
    assert_true(defragment(r->allocator, DEFRAG(.queue = queue, .move_addressed = true), NULL, NULL).moves != 0);
    check_set(r, &c);
    free_set(&c);
    xh_destroy_queue(queue);
    xh_trim(r->allocator);
}

static void slices_move_between_blocks_and_within_one(fixture *r)
{
    move_buffers(r, 50001, 60, DESC(.placement = XH_PLACEMENT_SLICE));
    move_buffers(r, 1001, 60, DESC(.placement = XH_PLACEMENT_SLICE));
}

static void mappable_buffers_and_slices_move(fixture *r)
{
    for (xh_access access = XH_ACCESS_WRITE; access <= XH_ACCESS_WRITE_OR_STAGE; access++) {
        move_buffers(r, 100001, 48, DESC(.access = access));
        move_buffers(r, 100001, 48, DESC(.access = access, .mapped = true));
        move_buffers(r, 1001, 48, DESC(.access = access, .placement = XH_PLACEMENT_SLICE));
    }
}

static void a_mapped_pointer_follows_the_move(fixture *r)
{
    fixture_need_gpu_results(r);
    xh_queue *queue = open_queue(r);
    allocation_set c = create_buffer_set(r->allocator, 8, 64 * KIB, DESC(.access = XH_ACCESS_READ, .mapped = true));
    thin_out(&c, 8);
    uint8_t *before = xh_get_info(c.items[0]).mapped;
    memset(before, 7, 64 * KIB);
    assert_ok(xh_flush(c.items[0], 0, XH_WHOLE_SIZE));
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue, .move_addressed = true), NULL, NULL).moves, 1);
    const uint8_t *after = xh_get_info(c.items[0]).mapped;
    assert_true(after != NULL && after != before);
    assert_int_equal(after[64 * KIB - 1], 7);
    free_set(&c);
    xh_destroy_queue(queue);
}

static void rest_textures_in(fixture *r, xh_state state)
{
#if XH_VULKAN
    r->vulkan_layout = xh_vk_layout(state);
#endif
#if XH_D3D12
    r->d3d12_state = xh_d3d12_state(state);
#endif
}

static void move_textures(fixture *r, xh_texture_desc texture, xh_state state)
{
    xh_queue *queue = open_queue(r);
    rest_textures_in(r, XH_STATE_COMMON);
    allocation_set c = create_texture_set(r->allocator, 6, &texture);
    thin_out(&c, 3);
    fill_set(r, &c);
    /* A readback is the shortest way to another state. */
    xh_uploader *uploader = NULL;
    uint8_t texel[16];
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &uploader));
    const xh_texture_transfer corner = {
        .layers = 1, .width = 1, .height = 1, .depth = 1, .before = XH_STATE_COMMON, .after = state};
    for (size_t i = 0; i < c.count && state != XH_STATE_COMMON; i++)
        assert_ok(xh_read_back_texture(uploader, c.items[i], &corner, texel,
                                       xh_get_format_info(texture.format)->block_bytes));
    assert_ok(xh_submit_uploads(uploader, &(xh_ticket){0}));
    xh_destroy_uploader(uploader);

    assert_true(defragment(r->allocator, DEFRAG(.queue = queue), tell_state, &state).moves != 0);
    rest_textures_in(r, state);
    check_set(r, &c);
    free_set(&c);
    xh_destroy_queue(queue);
    xh_trim(r->allocator);
}

static void textures_of_every_shape_keep_their_texels(fixture *r)
{
    const xh_format rgba = XH_FORMAT_RGBA8_UNORM;
    const xh_texture_desc shapes[] = {
        {.width = 300, .format = rgba, .dimension = XH_DIMENSION_1D, .layers = 2},
        {.width = 70, .height = 33, .format = XH_FORMAT_R8_UNORM, .mips = XH_ALL_MIPS},
        {.width = 40, .height = 24, .format = XH_FORMAT_RGBA32_UINT, .layers = 3, .mips = 3},
        {.width = 16, .height = 12, .depth = 9, .format = rgba, .mips = 3},
        {.width = 32, .height = 32, .format = rgba, .dimension = XH_DIMENSION_CUBE, .mips = 2},
        {.width = 64, .height = 32, .format = XH_FORMAT_BC1_UNORM, .mips = XH_ALL_MIPS},
        {.width = 64, .height = 48, .format = XH_FORMAT_D16_UNORM, .usage = XH_TEXTURE_DEPTH_STENCIL},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        move_textures(r, shapes[i], XH_STATE_COMMON);
}

static void textures_keep_their_state(fixture *r)
{
    const xh_texture_desc texture = {.width = 64,
                                     .height = 64,
                                     .format = XH_FORMAT_RGBA8_UNORM,
                                     .usage = XH_TEXTURE_SAMPLED | XH_TEXTURE_STORAGE | XH_TEXTURE_RENDER_TARGET};
    const xh_state states[] = {XH_STATE_READ, XH_STATE_STORAGE, XH_STATE_RENDER_TARGET, XH_STATE_COPY_SOURCE,
                               XH_STATE_COPY_DESTINATION};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        move_textures(r, texture, states[i]);
}

static void a_texture_moves_unasked_only_if_its_state_is_known(fixture *r)
{
    xh_queue *queue = open_queue(r);
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &uploader));
    const xh_texture_desc texture = {.width = 64, .height = 64, .format = XH_FORMAT_RGBA8_UNORM};
    allocation_set c = create_texture_set(r->allocator, 8, &texture);
    thin_out(&c, 8);
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), NULL, NULL).moves, 0);

    uint8_t *texels = random_bytes(1, 16 * KIB);
    uint8_t *read = checked_calloc(1, 16 * KIB);
    xh_ticket ticket;
    const xh_texture_transfer for_blits = {.after = XH_STATE_COPY_SOURCE};
    assert_ok(xh_upload_texture(uploader, c.items[0], &for_blits, texels, 16 * KIB));
    assert_ok(xh_submit_uploads(uploader, &ticket));
    fixture_fetch_handle(c.items[0]);
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), NULL, NULL).moves, 0);
    const xh_texture_transfer for_sampling = {.before = XH_STATE_COPY_SOURCE, .after = XH_STATE_READ};
    assert_ok(xh_upload_texture(uploader, c.items[0], &for_sampling, texels, 16 * KIB));
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), NULL, NULL).moves, 0); /* not yet submitted */
    assert_ok(xh_submit_uploads(uploader, &ticket));
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), NULL, NULL).moves, 0); /* still unannounced */
    assert_ok(xh_set_texture_state(c.items[0], XH_STATE_READ));
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), NULL, NULL).moves, 1);
    assert_ok(xh_read_back_texture(uploader, c.items[0], NULL, read, 16 * KIB));
    assert_ok(xh_submit_uploads(uploader, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_same_bytes(read, texels, 16 * KIB);
    free(read);
    free(texels);
    xh_destroy_uploader(uploader);
    free_set(&c);
    xh_destroy_queue(queue);
}

static void a_texture_that_the_caller_took_further_stays(fixture *r)
{
    xh_queue *queue = open_queue(r);
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &uploader));
    const xh_texture_desc texture = {.width = 64, .height = 64, .format = XH_FORMAT_RGBA8_UNORM};
    allocation_set c = create_texture_set(r->allocator, 8, &texture);
    thin_out(&c, 8);
    uint8_t *texels = random_bytes(1, 16 * KIB);
    xh_ticket ticket;
    const xh_texture_transfer to_common = {.after = XH_STATE_COMMON};
    assert_ok(xh_upload_texture(uploader, c.items[0], &to_common, texels, 16 * KIB));
    assert_ok(xh_submit_uploads(uploader, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    fixture_write_texture(r, c.items[0], (fixture_subresource){0}, texels);
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), NULL, NULL).moves, 0);
    free(texels);
    xh_destroy_uploader(uploader);
    free_set(&c);
    xh_destroy_queue(queue);
}

static void an_upload_during_the_pass_wins_over_the_move(fixture *r)
{
    xh_queue *queue = open_queue(r);
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &uploader));
    allocation_set c = create_buffer_set(r->allocator, 8, 64 * KIB, NULL);
    thin_out(&c, 8);
    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(r->allocator, DEFRAG(.queue = queue), &pass);
    uint8_t *bytes = random_bytes(5, 64 * KIB);
    assert_ok(xh_upload_buffer(uploader, c.items[0], NULL, bytes, 64 * KIB));
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    assert_false(pass.moves[0].moved);
    assert_ok(xh_submit_uploads(uploader, &(xh_ticket){0}));

    assert_ok(xh_begin_defrag_pass(defrag, &pass));
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    assert_int_equal(xh_end_defrag(defrag).moves, 1);
    uint8_t *read = checked_calloc(1, 64 * KIB);
    fixture_read_buffer(r, c.items[0], 0, read, 64 * KIB);
    assert_same_bytes(read, bytes, 64 * KIB);
    free(read);
    free(bytes);
    xh_destroy_uploader(uploader);
    free_set(&c);
    xh_destroy_queue(queue);
}

static void guards_move_along_with_any_damage(fixture *r)
{
    const xh_placement placements[] = {XH_PLACEMENT_SUBALLOCATED, XH_PLACEMENT_SLICE};
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        fixture_restart(r, &(xh_allocator_settings){.debug = {.guard_bytes = 32, .fill = true, .track_frees = true}});
        const xh_allocation_desc desc = {.access = XH_ACCESS_READ, .placement = placements[i], .mapped = true};
        const uint32_t errors = r->logged[XH_LOG_ERROR];
        move_buffers(r, 1000, 30, &desc);
        assert_int_equal(r->logged[XH_LOG_ERROR], errors);

        xh_queue *queue = open_queue(r);
        allocation_set c = create_buffer_set(r->allocator, 8, 1000, &desc);
        thin_out(&c, 8);
        ((uint8_t *)xh_get_info(c.items[0]).mapped)[1003] = 0;
        assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue, .move_addressed = true), NULL, NULL).moves, 1);
        assert_fails(xh_check_guards(r->allocator), XH_ERROR_CORRUPTED, "byte 1003");
        free_set(&c);
        xh_destroy_queue(queue);
    }
}

static void shared_textures_never_move(fixture *r)
{
    const xh_texture_desc texture = {.width = 256, .height = 256, .format = XH_FORMAT_RGBA8_UNORM};
    allocation_set before = create_texture_set(r->allocator, 4, &texture);
    allocation_set shared = {checked_calloc(2, sizeof(xh_allocation *)), 2};
    const xh_result result = xh_create_texture(r->allocator, &texture, DESC(.shared = true), &shared.items[0]);
    if (result == XH_ERROR_UNSUPPORTED) {
        free_set(&before);
        free_set(&shared);
    }
    skip_unless(result != XH_ERROR_UNSUPPORTED, "this device shares no textures");
    assert_ok(xh_create_texture(r->allocator, &texture, DESC(.shared = true), &shared.items[1]));
    thin_out(&before, 4);
    fill_set(r, &before);
    fill_set(r, &shared);
    xh_queue *queue = open_queue(r);
    const xh_defrag_desc desc = {.queue = queue, .move_pinned = true, .move_addressed = true};
    assert_int_equal(defragment(r->allocator, &desc, tell_state, &(xh_state){XH_STATE_COMMON}).moves, 1);
    assert_int_equal(xh_get_info(before.items[0]).offset, 0);
    check_set(r, &before);
    check_set(r, &shared);
    free_set(&before);
    free_set(&shared);
    xh_destroy_queue(queue);
}

FIXTURE_MAIN_EVERY_VERSION(FIXTURE_TEST(the_library_packs_four_sparse_blocks_into_one),
                           FIXTURE_TEST(the_caller_packs_four_sparse_blocks_into_one),
                           FIXTURE_TEST(slices_move_between_blocks_and_within_one),
                           FIXTURE_TEST(mappable_buffers_and_slices_move),
                           FIXTURE_TEST(a_mapped_pointer_follows_the_move),
                           FIXTURE_TEST(textures_of_every_shape_keep_their_texels),
                           FIXTURE_TEST(textures_keep_their_state),
                           FIXTURE_TEST(a_texture_moves_unasked_only_if_its_state_is_known),
                           FIXTURE_TEST(a_texture_that_the_caller_took_further_stays),
                           FIXTURE_TEST(an_upload_during_the_pass_wins_over_the_move),
                           FIXTURE_TEST(guards_move_along_with_any_damage), FIXTURE_TEST(shared_textures_never_move))
