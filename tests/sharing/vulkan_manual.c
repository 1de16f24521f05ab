/* The code of docs/sharing.md for frames in flight and resizing, which the build cuts out of that page. */
#include "support/side.h"

#include "frames_in_flight.inc"

enum {
    FRAMES = 60
};

/* Sizes last for runs of one frame, and of many more than the ring holds. */
static uint32_t width_of(uint64_t frame)
{
    return frame < 20 ? 40 : frame < 25 ? (uint32_t)frame : frame < 45 ? 97 : 8;
}

static void draw(fixture *r, party *writer, party *reader, uint64_t frame)
{
    xh_handover_item target = {0};
    assert_ok(begin_drawing(writer, reader, frame, width_of(frame), 23, &target));
    const xh_state state = target.state == XH_STATE_UNDEFINED ? XH_STATE_COMMON : target.state;
    tell_fixture(r, state);
    fixture_fill(r, target.allocation, frame);
    assert_ok(end_drawing(writer, frame, state));
}

static void show(fixture *r, const party *reader, uint64_t frame)
{
    xh_allocation *texture = NULL;
    assert_ok(begin_showing(reader, frame, &texture));
    assert_int_equal(xh_get_texture_desc(texture).width, width_of(frame));
    tell_fixture(r, XH_STATE_READ);
    fixture_check(r, texture, frame);
    assert_ok(end_showing(reader, frame));
}

static void close_party(const party *p)
{
    xh_destroy_fence(p->drawn), xh_destroy_fence(p->shown);
    xh_destroy_queue(p->queue);
    for (size_t i = 0; i < SLOTS; i++)
        xh_free(p->slots[i]);
}

static void run_ring(fixture *from, fixture *to)
{
    party writer = {from->allocator, open_side(from).queue}, reader = {to->allocator, open_side(to).queue};
    assert_ok(open_ring(&writer, &reader));
    rng random = {7};
    for (uint64_t drawn = 0, shown = 0; shown < FRAMES;) {
        const bool may_draw = drawn < FRAMES && drawn - shown < SLOTS;
        if (may_draw && (drawn == shown || rng_below(&random, 3) != 0))
            draw(from, &writer, &reader, ++drawn);
        else
            show(to, &reader, ++shown);
    }
    close_party(&writer), close_party(&reader);
}

static void the_writer_runs_ahead_and_resizes(fixture *r)
{
    fixture *other = open_vulkan();
    run_ring(r, other);
    run_ring(other, r);
    fixture_close(other);
}

SHARING_MAIN(FIXTURE_TEST(the_writer_runs_ahead_and_resizes))
