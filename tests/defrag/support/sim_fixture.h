/* An allocator and a queue on a simulated driver of either API. */
#ifndef DEFRAG_SUPPORT_SIM_FIXTURE_H
#define DEFRAG_SUPPORT_SIM_FIXTURE_H

#include "run.h"
#include "sim/driver.h"

typedef struct sim_fixture sim_fixture;
struct sim_fixture {
    void *gpu; /* a sim_vk or a sim_d3d12 */
    sim_driver *driver;
    xh_allocator *allocator;
    xh_queue *queue;
    counting_host host;
    uint64_t *budgets; /* what the driver reports for each heap */
    /* The first byte of a buffer, a slice, bare memory or a texture's first mip, as the GPU sees it. */
    uint8_t *(*bytes)(const sim_fixture *s, const xh_allocation *allocation);
    void (*close_device)(sim_fixture *s);
};

/* `model` is a sim_vk_model or a sim_d3d12_model. The fixture fills in settings.host. */
sim_fixture *sim_fixture_open_vulkan(uint32_t model, xh_allocator_settings settings);
sim_fixture *sim_fixture_open_d3d12(uint32_t model, xh_allocator_settings settings);

/* Fails the test on a leak or a broken rule. */
void sim_fixture_close(sim_fixture *s);

/* Runs a test on a fresh fixture for each of a few devices of each API. */
void on_each_device(xh_allocator_settings settings, void (*test)(sim_fixture *s));

/* Marks the first and last bytes of each item with its handle, and asserts that they are still so. */
void mark_set(const sim_fixture *s, const allocation_set *c);
void check_marks(const sim_fixture *s, const allocation_set *c);

/* A handler that copies as the GPU would. Its context is the fixture. */
void copy_like_the_gpu(void *context, xh_move *move);

/* A run that goes on after each failure, up to a few. With no queue, it copies as above. */
void run_through_failures(sim_fixture *s, xh_queue *queue);

#define SIM_FIXTURE_TEST(name, ...) FIXTURE_TEST_ON(on_each_device, name, __VA_ARGS__)

#define FIXTURE_TEST_ON(on_devices, name, ...)                                                                         \
    static void name##_on(sim_fixture *s);                                                                             \
    static void name(void **state)                                                                                     \
    {                                                                                                                  \
        (void)state;                                                                                                   \
        on_devices((xh_allocator_settings){__VA_ARGS__}, name##_on);                                                   \
    }                                                                                                                  \
    static void name##_on(sim_fixture *s)

#endif
