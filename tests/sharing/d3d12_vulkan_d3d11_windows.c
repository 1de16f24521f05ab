/* D3D11's textures, by NT handle, KMT handle and name, and their keyed mutexes. The stand-in plays D3D11. */
#include "support/pictures.h"
#include "support/side.h"
#include "support/stand_in.h"

#define NAME L"Local\\caf\u00e9 picture"

/* The texture that D3D11 has, and the record that its program would fill in. */
typedef struct producer {
    side side;
    xh_allocation *texture;
    xh_share_record exported, record;
} producer;

static producer open_producer(stand_in_d3d11 how)
{
    skip_unless(under_wine(), "only the stand-in plays D3D11");
    producer p = {open_side(fixture_open((fixture_options){XH_API_D3D12}))};
    const xh_texture_desc desc = texture_of(&rgba8);
    p.texture = fixture_texture(p.side.fixture, &desc, &(xh_allocation_desc){.shared = true});
    upload_picture(p.side.queue, p.texture, &rgba8, 1);
    assert_ok(xh_export(p.texture, &p.exported));
    how.handle = (void *)p.exported.handle;
    void *handle = stand_in_share_d3d11(&how);
    p.record = (xh_share_record){.handle_type = how.is_kmt ? XH_HANDLE_D3D11_TEXTURE_KMT : XH_HANDLE_D3D11_TEXTURE,
                                 .handle = how.name ? 0 : (xh_os_handle)handle,
                                 .device = p.exported.device,
                                 .kind = XH_KIND_TEXTURE,
                                 .texture = desc,
                                 .keyed_mutex = how.has_keyed_mutex,
                                 .name = how.name};
    return p;
}

static void close_device(side *s)
{
    fixture *r = s->fixture;
    close_side(s);
    fixture_close(r);
}

static void close_producer(producer *p)
{
    stand_in_forget_d3d11();
    xh_close_record(&p->exported);
    xh_free(p->texture);
    close_device(&p->side);
    stand_in_check_leaks();
}

static side open_with_keyed_mutexes(uint32_t without)
{
    return open_side(fixture_open((fixture_options){XH_API_VULKAN, .without = without, .with = VULKAN_KEYED_MUTEX}));
}

static const stand_in_d3d11 ways[] = {{0}, {.is_kmt = true}, {.name = NAME}};

static void a_texture_comes_in_by_each_way_that_the_api_has(fixture *r)
{
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        producer p = open_producer(ways[i]);
        xh_allocation *view = NULL;
        if (r->api == XH_API_D3D12 && ways[i].is_kmt) {
            assert_fails(xh_import(r->allocator, &p.record, NULL, &view), XH_ERROR_UNSUPPORTED, "KMT");
        } else {
            side own = open_side(r);
            assert_ok(xh_import(r->allocator, &p.record, NULL, &view));
            assert_ok(xh_create_fence(r->allocator, NULL, &own.fence));
            assert_ok(xh_acquire(own.queue, HANDOVER(view, own.fence, .reclaim = true)));
            check_picture(own.queue, view, &rgba8, 1);
            xh_free(view);
            close_side(&own);
        }
        close_producer(&p);
    }
}

static void a_wrong_name_or_kind_of_handle_is_refused(fixture *r)
{
    xh_allocation *view = NULL;
    producer p = open_producer((stand_in_d3d11){.name = NAME});
    p.record.name = L"another";
    assert_fails(xh_import(r->allocator, &p.record, NULL, &view), XH_ERROR_INVALID_HANDLE, "");
    close_producer(&p);

    p = open_producer((stand_in_d3d11){.is_kmt = true});
    p.record.handle_type = XH_HANDLE_D3D11_TEXTURE;
    assert_fails(xh_import(r->allocator, &p.record, NULL, &view), XH_ERROR_INVALID_HANDLE, "");
    close_producer(&p);

    /* D3D12 has no way to take the mutex, and this Vulkan device has the extension off. */
    p = open_producer((stand_in_d3d11){.has_keyed_mutex = true});
    assert_fails(xh_import(r->allocator, &p.record, NULL, &view), XH_ERROR_UNSUPPORTED, "keyed_mutex");
    close_producer(&p);
}

static void the_sides_take_turns_by_the_keyed_mutex(fixture *r)
{
    (void)r;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        stand_in_d3d11 how = ways[i];
        how.has_keyed_mutex = true;
        producer p = open_producer(how);
        side own = open_with_keyed_mutexes(i == 1 ? VULKAN_TIMELINE_SEMAPHORES : 0);
        xh_allocation *view = NULL;
        assert_ok(xh_import(own.fixture->allocator, &p.record, NULL, &view));
        assert_true(stand_in_acquire_sync(0));
        for (uint64_t seed = 2; seed < 8; seed += 2) {
            upload_picture(p.side.queue, p.texture, &rgba8, seed);
            assert_fails(xh_acquire(own.queue, HANDOVER(view, .key = seed, .timeout_ns = XH_NO_WAIT)), XH_ERROR_TIMEOUT,
                         "");
            stand_in_release_sync(seed);
            assert_fails(xh_acquire(own.queue, HANDOVER(view, .key = 1, .timeout_ns = MILLISECOND)), XH_ERROR_TIMEOUT,
                         "");
            assert_ok(xh_acquire(own.queue, HANDOVER(view, .key = seed)));
            assert_false(stand_in_acquire_sync(seed));
            check_picture(own.queue, view, &rgba8, seed);
            upload_picture(own.queue, view, &rgba8, seed + 1);
            assert_ok(xh_release(own.queue, HANDOVER(view, .key = seed + 1)));
            assert_true(stand_in_acquire_sync(seed + 1));
            check_picture(p.side.queue, p.texture, &rgba8, seed + 1);
        }
        xh_free(view);
        close_device(&own);
        close_producer(&p);
    }
}

static void the_stand_in_catches_a_keyed_mutex_that_is_not_there(fixture *r)
{
    (void)r;
    producer p = open_producer((stand_in_d3d11){0});
    side own = open_with_keyed_mutexes(0);
    xh_allocation *view = NULL;
    p.record.keyed_mutex = true;
    assert_ok(xh_import(own.fixture->allocator, &p.record, NULL, &view));
    stand_in_try();
    assert_int_not_equal(xh_acquire(own.queue, IMPLICITLY(view)), XH_OK);
    assert_contains(stand_in_catch(), "created with its keyed mutex");
    xh_free(view);
    close_device(&own);
    close_producer(&p);
}

SHARING_MAIN(FIXTURE_TEST(a_texture_comes_in_by_each_way_that_the_api_has),
             FIXTURE_TEST(a_wrong_name_or_kind_of_handle_is_refused),
             VULKAN_TEST(the_sides_take_turns_by_the_keyed_mutex),
             VULKAN_TEST(the_stand_in_catches_a_keyed_mutex_that_is_not_there))
