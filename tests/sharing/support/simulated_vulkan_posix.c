#include "simulated.h"

#include "sim/files.h"

twins open_twins(uint32_t features)
{
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.features |= features;
    config.luid = 0x1234;
    twins t = {.handles = count_open_handles(), .from_gpu = sim_vk_create(&config), .to_gpu = sim_vk_create(&config)};
    t.from = sim_vk_allocator(t.from_gpu, NULL);
    t.to = sim_vk_allocator(t.to_gpu, NULL);
    return t;
}

void close_twins(const twins *t)
{
    sim_vk_close(t->from_gpu, t->from);
    sim_vk_close(t->to_gpu, t->to);
    assert_int_equal(count_open_handles(), t->handles);
}

xh_share_record export_memory(const twins *t, uint64_t size, uint32_t memory_type)
{
    const xh_vk_external_desc external = {
        .requirements = {size, 1, 1U << memory_type},
        .export_types = (t->from_gpu->config.features & SIM_VK_MEMORY_FD) != 0 ? OPAQUE_FD : OPAQUE_WIN32,
    };
    xh_allocation *memory = NULL;
    assert_ok(xh_vk_allocate_external(t->from, &external, NULL, &memory));
    xh_share_record record;
    assert_ok(xh_export(memory, &record));
    xh_free(memory);
    return record;
}

picture_gpu open_picture_gpu(sim_vk_model model, uint32_t features)
{
    sim_vk_config config = sim_vk_config_of(model);
    config.features |= SIM_VK_PICTURES | features;
    picture_gpu gpu = {.handles = count_open_handles(), .sim = sim_vk_create(&config)};
    gpu.allocator = sim_vk_allocator(gpu.sim, NULL);
    assert_ok(xh_vk_create_queue(gpu.allocator, &(xh_vk_queue_desc){sim_vk_queue(gpu.sim, 0, 0)}, &gpu.queue));
    return gpu;
}

void close_picture_gpu(const picture_gpu *gpu)
{
    xh_destroy_queue(gpu->queue);
    sim_vk_close(gpu->sim, gpu->allocator);
    assert_int_equal(count_open_handles(), gpu->handles);
}

int make_simulated_dma_buf(const void *bytes, size_t size)
{
    const int file = sim_create_file((sim_label){SIM_MEMORY_LABEL, .size = size});
    sim_unmap_file(memcpy(sim_map_file(file, size), bytes, size), size);
    return file;
}
