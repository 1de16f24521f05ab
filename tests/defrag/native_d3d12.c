/* The caller's own resources in bare memory, and resources with native extras, on a real D3D12 runtime. */
#include "support/d3d12_descs.h"

#include "support/run.h"

static void bare_memory_moves_with_the_callers_resource(fixture *r)
{
    const xh_d3d12_resource_desc native = native_buffer(64 * KIB);
    allocation_set c = create_memory_set(r->allocator, 8, 64 * KIB, DESC(.alignment = 64 * KIB));
    thin_out(&c, 8);
    fixture_resource old = {.size = 64 * KIB};
    fixture_resource fresh = old;
    assert_ok(xh_d3d12_place_resource(c.items[0], 0, &native, &old.resource));
    fixture_fill_native(r, &old, 3);
    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(r->allocator, NULL, &pass);
    assert_ok(xh_d3d12_place_resource(pass.moves[0].destination, 0, &native, &fresh.resource));
    ID3D12GraphicsCommandList *list = fixture_begin_d3d12(r);
    ID3D12GraphicsCommandList_CopyResource(list, fresh.resource, old.resource);
    fixture_submit(r);
    pass.moves[0].refuse = false;
    d3d12_release(old.resource);
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    assert_int_equal(xh_end_defrag(defrag).moves, 1);
    assert_int_equal(xh_get_info(c.items[0]).offset, 0);
    fixture_check_native(r, &fresh, 3);
    d3d12_release(fresh.resource);
    free_set(&c);
}

static void a_target_with_a_clear_value_is_remade_from_its_description(fixture *r)
{
    xh_d3d12_resource_desc native = native_texture(128, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET);
    native.clear_value = &(D3D12_CLEAR_VALUE){.Format = native.resource.Format};
    allocation_set c = {checked_calloc(8, sizeof(xh_allocation *)), 8};
    for (size_t i = 0; i < c.count; i++)
        assert_ok(
            xh_d3d12_create_resource(r->allocator, &native, DESC(.placement = XH_PLACEMENT_SUBALLOCATED), &c.items[i]));
    thin_out(&c, 8);
    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(r->allocator, NULL, &pass);
    xh_move *move = &pass.moves[0];
    const xh_d3d12_resource_desc smaller = native_texture(64, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET);
    assert_fails(xh_remake_resource(move), XH_ERROR_UNSUPPORTED, "native");
    assert_fails(xh_d3d12_remake_resource(move, &smaller), XH_ERROR_CONFLICT, "description");
    assert_ok(xh_d3d12_remake_resource(move, &native));
    ID3D12Resource *fresh = xh_d3d12_resource(move->destination);
    fixture_fill(r, move->destination, 9);
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    assert_int_equal(xh_end_defrag(defrag).moves, 1);
    assert_ptr_equal(xh_d3d12_resource(c.items[0]), fresh);
    fixture_check(r, c.items[0], 9);
    free_set(&c);
}

FIXTURE_MAIN(D3D12_TEST(bare_memory_moves_with_the_callers_resource),
             D3D12_TEST(a_target_with_a_clear_value_is_remade_from_its_description))
