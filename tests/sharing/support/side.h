/* One side of a hand-over: a device, its queue and its end of the fence. */
#ifndef SHARING_SIDE_H
#define SHARING_SIDE_H

#include "support/fixture.h"
#include "support/os.h"

typedef struct side {
    fixture *fixture;
    xh_queue *queue;
    xh_fence *fence;
} side;

/* With no fence yet. */
side open_side(fixture *r);
/* Destroys the queue and the fence, and leaves the fixture. */
void close_side(side *s);

/* Two sides with one fence. */
void open_sides(fixture *first_fixture, fixture *second_fixture, side *first, side *second);

/* Tells the fixture's copies which state to expect a texture in, and to leave it in. */
void tell_fixture(fixture *r, xh_state state);

/* Hand-overs of one resource that must succeed. They tell the fixture's copies which state it is in. */
void release_from(const side *s, xh_allocation *allocation, xh_state state, uint64_t value);
void acquire_into(const side *s, xh_allocation *allocation, xh_state state, uint64_t value);

/* Fills a resource on the side that holds it in XH_STATE_COMMON, hands it over and checks it on the other. It raises
 * the fence by one. */
void send_contents(const side *from, xh_allocation *source, const side *to, xh_allocation *destination);

fixture *open_vulkan(void);

/* Whether D3D12 shares through vkd3d's Vulkan device, and not through handles of its own. */
bool shares_through_vulkan(const fixture *r);

/* fixture_run, under Wine with the stand-in for the calls that it lacks. */
int run_sharing_tests(fixture_test *tests, size_t count, int argc, char **argv);

#define SHARING_MAIN(...)                                                                                              \
    int main(int argc, char **argv)                                                                                    \
    {                                                                                                                  \
        static fixture_test tests[] = {__VA_ARGS__};                                                                   \
        return run_sharing_tests(tests, COUNT_OF(tests), argc, argv);                                                  \
    }

#endif
