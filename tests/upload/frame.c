/* The frame ring on real devices. simulated_vulkan.c holds frames back to see what it does then. */
#include "upload/support/upload_fixture.h"

#define THREADS 4
#define PER_THREAD 500

static xh_frame_ring *ring_of(const upload_fixture *d, uint64_t size)
{
    xh_frame_ring *ring = NULL;
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = d->queue, .size = size}, &ring));
    return ring;
}

static void the_gpu_reads_what_each_frame_wrote(fixture *r)
{
    fixture_need_gpu_results(r);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = ring_of(&d, 64 * KIB);
    rng random = {1};
    for (uint64_t frame = 0; frame < 40; frame++) {
        uint8_t actual[9000];
        const size_t size = (size_t)rng_size(&random, 1000, sizeof(actual));
        uint8_t *expected = random_bytes(frame, size);
        xh_frame_data data;
        assert_ok(xh_frame_allocate(ring, size, XH_BUFFER_VERTEX, &data));
        memcpy(data.data, expected, size);
        fixture_read_buffer(r, data.buffer, data.offset, actual, size);
        assert_same_bytes(actual, expected, size);
        const bool has_addresses = xh_get_device_info(r->allocator)->has_addresses;
        assert_int_equal(data.address, has_addresses ? xh_gpu_address(data.buffer) + data.offset : 0);
        assert_ok(xh_end_frame(ring, NULL));
        free(expected);
    }
    xh_destroy_frame_ring(ring);
    upload_fixture_close(&d);
}

static void data_is_aligned_for_its_use(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = ring_of(&d, 0);
    const VkPhysicalDeviceLimits *limits = r->vulkan != NULL ? &r->vulkan->properties.limits : NULL;
    const struct {
        xh_buffer_usage usage;
        uint64_t alignment;
    } uses[] = {{0, limits != NULL ? limits->minUniformBufferOffsetAlignment : 256},
                {XH_BUFFER_UNIFORM | XH_BUFFER_INDEX, limits != NULL ? limits->minUniformBufferOffsetAlignment : 256},
                {XH_BUFFER_STORAGE, limits != NULL ? limits->minStorageBufferOffsetAlignment : 16},
                {XH_BUFFER_TEXEL, limits != NULL ? limits->minTexelBufferOffsetAlignment : 16},
                {XH_BUFFER_COPY_SOURCE, 512},
                {XH_BUFFER_VERTEX, 16}};
    uint64_t end = 0;
    for (uint64_t i = 0; i < 600; i++) {
        xh_frame_data data;
        assert_ok(xh_frame_allocate(ring, 1 + i, uses[i % COUNT_OF(uses)].usage, &data));
        assert_int_equal(data.offset % uses[i % COUNT_OF(uses)].alignment, 0);
        assert_in_range(data.offset, end, end + 511);
        end = data.offset + 1 + i;
    }
    xh_destroy_frame_ring(ring);
    upload_fixture_close(&d);
}

static void one_frame_can_take_the_whole_ring_and_no_more(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = ring_of(&d, MIB);
    xh_frame_data data;
    assert_ok(xh_frame_allocate(ring, 1000, 0, &data));
    assert_ok(xh_end_frame(ring, NULL));
    assert_ok(xh_frame_allocate(ring, MIB, 0, &data));
    assert_ok(xh_end_frame(ring, NULL));
    for (uint64_t i = 0; i < MIB / 256; i++)
        assert_ok(xh_frame_allocate(ring, 256, 0, &data));
    assert_fails(xh_frame_allocate(ring, 1, 0, &data), XH_ERROR_NO_SPACE, "size");
    assert_null(data.data);
    assert_fails(xh_frame_allocate(ring, UINT64_MAX, 0, &data), XH_ERROR_TOO_LARGE, "size");
    assert_fails(xh_frame_allocate(ring, 0, 0, &data), XH_ERROR_INVALID_ARGUMENT, "size");
    assert_fails(xh_frame_allocate(ring, 1, 0x8000, &data), XH_ERROR_INVALID_ARGUMENT, "usage");
    assert_fails(xh_frame_allocate(NULL, 1, 0, &data), XH_ERROR_INVALID_ARGUMENT, "ring");
    xh_destroy_frame_ring(ring);
    assert_fails(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = d.queue, .size = UINT64_MAX}, &ring),
                 XH_ERROR_TOO_LARGE, "size");
    upload_fixture_close(&d);
}

typedef struct crowd {
    xh_frame_ring *rings[2];
    uint32_t *given[THREADS][PER_THREAD];
} crowd;

static size_t words_of(uint32_t i)
{
    return 1 + i % 61;
}

/* Now and then it turns to the second ring, which must not disturb the first. */
static void take_and_mark(void *context, uint32_t thread)
{
    crowd *c = context;
    for (uint32_t i = 0; i < PER_THREAD; i++) {
        xh_frame_data data;
        (void)xh_frame_allocate(c->rings[i % 50 > 45], words_of(i) * 4, i % 2 == 0 ? XH_BUFFER_VERTEX : 0, &data);
        c->given[thread][i] = data.data;
        for (size_t word = 0; data.data != NULL && word < words_of(i); word++)
            c->given[thread][i][word] = thread * PER_THREAD + i;
    }
}

static void threads_never_get_the_same_bytes(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    crowd *c = checked_calloc(1, sizeof(*c));
    for (int i = 0; i < 2; i++)
        assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){d.queue, MIB, XH_LOCATION_HOST, "test"}, &c->rings[i]));
    for (int frame = 0; frame < 8; frame++) {
        run_on_threads(THREADS, take_and_mark, c);
        for (uint32_t n = 0; n < THREADS * PER_THREAD; n++) {
            const uint32_t *words = c->given[n / PER_THREAD][n % PER_THREAD];
            assert_non_null(words);
            assert_true(words[0] == n && words[words_of(n % PER_THREAD) - 1] == n);
        }
        for (int i = 0; i < 2; i++)
            assert_ok(xh_end_frame(c->rings[i], NULL));
    }
    for (int i = 0; i < 2; i++)
        xh_destroy_frame_ring(c->rings[i]);
    free(c);
    upload_fixture_close(&d);
}

static void a_free_waits_for_its_frame(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = ring_of(&d, 0);
    xh_ticket ticket;
    assert_ok(xh_free_after_frame(ring, fixture_buffer(r, 100, 0, NULL)));
    assert_ok(xh_signal_queue(d.queue, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_count, 2);
    assert_ok(xh_end_frame(ring, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_count, 1);
    assert_ok(xh_free_after_frame(ring, fixture_buffer(r, 100, 0, NULL)));
    xh_destroy_frame_ring(ring);
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_count, 0);
    upload_fixture_close(&d);
}

#define RINGS 5
#define MAX_FILLERS 80

/* What one thread got from each ring, and the first request that each refused it. */
typedef struct filler {
    uint64_t taken[RINGS];
    uint64_t refused[RINGS];
    xh_result result[RINGS];
} filler;

typedef struct filling {
    xh_frame_ring *rings[RINGS];
    uint32_t ring_count;
    uint64_t seed;
    uint64_t largest;
    uint64_t quota; /* after which every thread but the first stops, and leaves its chunk as it is */
    filler fillers[MAX_FILLERS];
} filling;

static void fill_rings(void *context, uint32_t thread)
{
    filling *f = context;
    filler *own = &f->fillers[thread];
    rng random = {f->seed * MAX_FILLERS + thread};
    for (uint32_t full = 0; full < f->ring_count && (thread == 0 || own->taken[0] < f->quota);) {
        const uint64_t ring = rng_below(&random, f->ring_count);
        if (own->refused[ring] != 0)
            continue;
        const uint64_t size = 16 * rng_size(&random, 1, f->largest / 16);
        xh_frame_data data;
        own->result[ring] = xh_frame_allocate(f->rings[ring], size, XH_BUFFER_VERTEX, &data);
        *(own->result[ring] == XH_OK ? &own->taken[ring] : &own->refused[ring]) += size;
        full += own->result[ring] != XH_OK;
        if (rng_below(&random, 16) == 0)
            thread_yield();
    }
}

static void a_ring_is_full_before_it_says_so(fixture *r)
{
    static const uint32_t thread_counts[] = {1, 1, 2, 7, MAX_FILLERS};
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    filling *f = checked_calloc(1, sizeof(*f));
    for (uint32_t ring = 0; ring < RINGS; ring++)
        f->rings[ring] = ring_of(&d, MIB);
    rng random = {3};
    for (f->seed = 0; f->seed < 40; f->seed++) {
        const uint32_t threads = thread_counts[f->seed % COUNT_OF(thread_counts)];
        f->ring_count = 1 + (uint32_t)rng_below(&random, RINGS);
        f->largest = rng_size(&random, KIB, MIB);
        f->quota = rng_size(&random, KIB, MIB);
        memset(f->fillers, 0, sizeof(f->fillers));
        run_on_threads(threads, fill_rings, f);
        for (uint32_t ring = 0; ring < f->ring_count; ring++) {
            uint64_t taken = 0;
            for (uint32_t i = 0; i < threads; i++)
                taken += f->fillers[i].taken[ring];
            assert_in_range(taken, 1, MIB);
            for (const filler *each = f->fillers; each < f->fillers + threads; each++) {
                if (each->refused[ring] == 0)
                    continue;
                assert_int_equal(each->result[ring], XH_ERROR_NO_SPACE);
                assert_in_range(taken + each->refused[ring], threads == 1 ? MIB + 1 : MIB * 9 / 10, 2 * MIB);
            }
            /* A frame of any size must not push the next one into the middle. */
            xh_frame_data data;
            assert_ok(xh_end_frame(f->rings[ring], NULL));
            assert_ok(xh_frame_allocate(f->rings[ring], rng_size(&random, 1, MIB), 0, &data));
            assert_ok(xh_end_frame(f->rings[ring], NULL));
        }
        xh_ticket idle;
        assert_ok(xh_signal_queue(d.queue, &idle));
        assert_ok(xh_wait_ticket(idle, XH_WAIT_FOREVER));
    }
    for (uint32_t ring = 0; ring < RINGS; ring++)
        xh_destroy_frame_ring(f->rings[ring]);
    free(f);
    upload_fixture_close(&d);
}

static void two_rings_in_turn_each_fill(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *rings[] = {ring_of(&d, 0), ring_of(&d, 0)};
    xh_frame_data data;
    for (uint64_t i = 0; i < 16 * MIB / (48 * KIB + 256); i++) {
        assert_ok(xh_frame_allocate(rings[0], 48 * KIB, XH_BUFFER_VERTEX, &data));
        assert_ok(xh_frame_allocate(rings[0], 256, XH_BUFFER_INDEX, &data));
        assert_ok(xh_frame_allocate(rings[1], 256, 0, &data));
    }
    assert_fails(xh_frame_allocate(rings[0], 48 * KIB, XH_BUFFER_VERTEX, &data), XH_ERROR_NO_SPACE, "largest free");
    xh_destroy_frame_ring(rings[0]);
    xh_destroy_frame_ring(rings[1]);
    upload_fixture_close(&d);
}

/* The uploader stands in for work of the frame that is submitted, and that nobody waits for. */
static void destroying_a_ring_waits_for_the_frame_that_was_not_ended(fixture *r)
{
    const size_t size = 8 * MIB;
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = ring_of(&d, 0);
    xh_allocation *target = fixture_buffer(r, size, 0, NULL);
    uint8_t *expected = random_bytes(1, size);
    uint8_t *actual = checked_calloc(1, size);
    xh_frame_data data;
    xh_ticket before;
    assert_ok(xh_frame_allocate(ring, size, XH_BUFFER_COPY_SOURCE, &data));
    memcpy(data.data, expected, size);
    assert_ok(xh_read_back_buffer(d.uploader, data.buffer, &(xh_buffer_transfer){.offset = data.offset}, actual, size));
    assert_ok(xh_submit_uploads(d.uploader, &before));
    assert_ok(xh_free_after_frame(ring, target));
    xh_destroy_frame_ring(ring);
    assert_same_bytes(actual, expected, size);
    assert_true(xh_poll_ticket(before));
    free(actual);
    free(expected);
    upload_fixture_close(&d);
}

static void a_queued_copy_from_the_ring_belongs_to_its_frame(fixture *r)
{
    for (int manual = 0; manual < 2; manual++) {
        upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.manual = manual});
        xh_frame_ring *ring = NULL;
        assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){d.queue, 64 * KIB}, &ring));
        xh_allocation *buffer = fixture_buffer(r, 4, 0, NULL);
        xh_frame_data data;
        assert_ok(xh_frame_allocate(ring, 4, 0, &data));
        memcpy(data.data, "one", 4);
        assert_ok(xh_copy_buffer(d.uploader, buffer, NULL, data.buffer, &(xh_buffer_transfer){data.offset}, 4));
        if (manual) {
            assert_fails(xh_end_frame(ring, NULL), XH_ERROR_IN_USE, "manual uploader");
            assert_ok(xh_record_uploads(d.uploader, begin_own_list(r)));
            fixture_submit(r);
        }
        assert_ok(xh_end_frame(ring, NULL));
        assert_ok(xh_frame_allocate(ring, 64 * KIB, 0, &data));
        memset(data.data, 0xEE, 64 * KIB);
        finish_uploads(d.uploader);
        char actual[4];
        fixture_read_buffer(r, buffer, 0, actual, 4);
        assert_same_bytes(actual, "one", 4);
        xh_free(buffer);
        xh_destroy_frame_ring(ring);
        upload_fixture_close(&d);
    }
}

static void a_ring_whose_buffer_is_freed_by_mistake_harms_no_other(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = NULL;
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){d.queue, 64 * KIB}, &ring));
    xh_frame_data data;
    assert_ok(xh_frame_allocate(ring, 64 * KIB, 0, &data));
    xh_free(data.buffer);
    const xh_allocation_desc alike = {.access = XH_ACCESS_WRITE, .placement = XH_PLACEMENT_DEDICATED};
    xh_allocation *bystander = fixture_buffer(r, 64 * KIB, XH_BUFFER_VERTEX, &alike);
    fixture_fill(r, bystander, 1);
    memset(data.data, 0xEE, 64 * KIB);
    assert_fails(xh_copy_buffer(d.uploader, bystander, NULL, data.buffer, NULL, 4), XH_ERROR_FREED, "freed");
    xh_destroy_frame_ring(ring);
    fixture_check(r, bystander, 1);
    xh_free(bystander);
    upload_fixture_close(&d);
}

FIXTURE_MAIN(FIXTURE_TEST(a_ring_whose_buffer_is_freed_by_mistake_harms_no_other),
             FIXTURE_TEST(a_queued_copy_from_the_ring_belongs_to_its_frame),
             FIXTURE_TEST(the_gpu_reads_what_each_frame_wrote), FIXTURE_TEST(data_is_aligned_for_its_use),
             FIXTURE_TEST(one_frame_can_take_the_whole_ring_and_no_more),
             FIXTURE_TEST(threads_never_get_the_same_bytes), FIXTURE_TEST(a_free_waits_for_its_frame),
             FIXTURE_TEST(a_ring_is_full_before_it_says_so), FIXTURE_TEST(two_rings_in_turn_each_fill),
             FIXTURE_TEST(destroying_a_ring_waits_for_the_frame_that_was_not_ended))
