/* The host memory behind the driver's objects. */
#include "common/device/slabs.h"

#include "support/counting_host.h"
#include "support/random.h"
#include "support/test.h"
#include "support/thread.h"

#include <string.h>

typedef struct piece {
    uint8_t *memory;
    size_t size, alignment;
    uint8_t mark;
} piece;

static xh_slabs *new_slabs(counting_host *host)
{
    xh_slabs *slabs = checked_calloc(1, sizeof *slabs);
    slabs->host = counting_host_allocator(host);
    return slabs;
}

static void delete_slabs(xh_slabs *slabs, const counting_host *host)
{
    xh_trim_slabs(slabs);
    assert_int_equal(host->live, 0);
    free(slabs);
}

static bool is_marked(const piece *held, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (held->memory[i] != held->mark)
            return false;
    return true;
}

/* Mostly a few sizes, as a driver asks for. */
static size_t roll_size(rng *random)
{
    static const size_t usual[] = {1, 112, 376, 1456, XH_MAX_SLOT_SIZE - 8, XH_MAX_SLOT_SIZE - 7};
    return (size_t)(rng_below(random, 8) ? usual[rng_below(random, COUNT_OF(usual))] : rng_size(random, 1, 20000));
}

static void change(xh_slabs *slabs, piece *held, rng *random, const counting_host *host)
{
    const size_t size = held->memory && rng_below(random, 4) ? 0 : roll_size(random);
    const int64_t refusals = host->refusals;
    if (!held->memory)
        *held = (piece){.alignment = (size_t)1 << rng_below(random, rng_below(random, 8) ? 5 : 13)};
    uint8_t *memory = xh_slab_reallocate(slabs, held->memory, size, held->alignment);
    assert_int_equal(memory == NULL, size == 0 || host->refusals != refusals);
    if (!memory && size != 0)
        return;
    held->memory = memory;
    assert_true((uintptr_t)memory % held->alignment == 0 && is_marked(held, size < held->size ? size : held->size));
    held->size = size;
    held->mark = (uint8_t)rng_below(random, 256);
    if (memory)
        memset(memory, held->mark, size);
}

static void pieces_keep_their_bytes_through_trims_and_refusals(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        counting_host host = {0};
        xh_slabs *slabs = new_slabs(&host);
        rng random = {seed};
        piece pieces[600] = {0};
        for (int step = 0; step < 8000; step++) {
            piece *held = &pieces[rng_below(&random, COUNT_OF(pieces))];
            assert_true(is_marked(held, held->size));
            change(slabs, held, &random, &host);
            if (rng_below(&random, 500) == 0)
                xh_trim_slabs(slabs);
            if (rng_below(&random, 100) == 0)
                counting_host_refuse(&host, 0, 2);
        }
        for (size_t i = 0; i < COUNT_OF(pieces); i++) {
            assert_true(is_marked(&pieces[i], pieces[i].size));
            xh_slab_free(slabs, pieces[i].memory);
        }
        delete_slabs(slabs, &host);
    }
}

static void slots_are_reused_and_a_trim_keeps_only_slabs_in_use(void **state)
{
    (void)state;
    counting_host host = {0};
    xh_slabs *slabs = new_slabs(&host);
    void *held[10 * XH_SLAB_SLOTS];
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT_OF(held); i++)
            held[i] = xh_slab_allocate(slabs, 376, 8);
        for (size_t i = round == 2; i < COUNT_OF(held); i++)
            xh_slab_free(slabs, held[i]);
    }
    assert_int_equal(host.calls, 10);
    xh_trim_slabs(slabs);
    assert_int_equal(host.live, 1);
    xh_slab_free(slabs, held[0]);
    assert_null(xh_slab_allocate(slabs, SIZE_MAX - 8, 8));
    delete_slabs(slabs, &host);
}

typedef struct market {
    xh_slabs *slabs;
    test_mutex *mutex;
    piece stall[256];
    int64_t faults;
} market;

static void trade(void *context, uint32_t index)
{
    market *place = context;
    rng random = {index};
    for (int step = 0; step < 20000; step++) {
        piece own = {.size = rng_below(&random, 2) ? 112 : 376, .mark = (uint8_t)step};
        own.memory = xh_slab_allocate(place->slabs, own.size, 8);
        memset(own.memory, own.mark, own.size);
        piece *stall = &place->stall[rng_below(&random, COUNT_OF(place->stall))];
        mutex_lock(place->mutex);
        const piece other = *stall;
        *stall = own;
        mutex_unlock(place->mutex);
        counter_add(&place->faults, !is_marked(&other, other.size));
        xh_slab_free(place->slabs, other.memory);
        if (step % 1000 == 0)
            xh_trim_slabs(place->slabs);
    }
}

static void threads_free_each_others_pieces_while_they_trim(void **state)
{
    (void)state;
    counting_host host = {0};
    market place = {new_slabs(&host), mutex_create()};
    run_on_threads(6, trade, &place);
    assert_int_equal(place.faults, 0);
    for (size_t i = 0; i < COUNT_OF(place.stall); i++)
        xh_slab_free(place.slabs, place.stall[i].memory);
    mutex_destroy(place.mutex);
    delete_slabs(place.slabs, &host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_keep_their_bytes_through_trims_and_refusals),
        cmocka_unit_test(slots_are_reused_and_a_trim_keeps_only_slabs_in_use),
        cmocka_unit_test(threads_free_each_others_pieces_while_they_trim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
