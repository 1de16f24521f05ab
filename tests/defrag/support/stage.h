/* An allocator and a queue on a simulated driver of either API. */
#ifndef DEFRAG_SUPPORT_STAGE_H
#define DEFRAG_SUPPORT_STAGE_H

#include "run.h"
#include "sim/driver.h"

typedef struct stage stage;
struct stage {
    void *gpu; /* a sim_vk or a sim_d3d12 */
    sim_driver *driver;
    xh_allocator *allocator;
    xh_queue *queue;
    counting_host host;
    /* The first byte of a buffer, a slice, bare memory or a texture's first mip, as the GPU sees it. */
    uint8_t *(*bytes)(const stage *s, const xh_allocation *allocation);
    void (*close_device)(stage *s);
};

/* `model` is a sim_vk_model or a sim_d3d12_model. The stage fills in settings.host. */
stage *stage_open_vulkan(uint32_t model, xh_allocator_settings settings);
stage *stage_open_d3d12(uint32_t model, xh_allocator_settings settings);

/* Fails the test on a leak or a broken rule. */
void stage_close(stage *s);

/* Runs a test on a fresh stage for each of a few devices of each API. */
void on_each_device(xh_allocator_settings settings, void (*test)(stage *s));

/* Marks the first and last bytes of each member with its handle, and asserts that they are still so. */
void mark_crowd(const stage *s, const crowd *c);
void check_marks(const stage *s, const crowd *c);

/* A handler that copies as the GPU would. Its context is the stage. */
void copy_on_stage(void *context, xh_move *move);

#define STAGE_TEST(name, ...)                                                                                          \
    static void name##_on(stage *s);                                                                                   \
    static void name(void **state)                                                                                     \
    {                                                                                                                  \
        (void)state;                                                                                                   \
        on_each_device((xh_allocator_settings){__VA_ARGS__}, name##_on);                                               \
    }                                                                                                                  \
    static void name##_on(stage *s)

#endif
