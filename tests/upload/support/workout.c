#include "workout.h"

#include "upload_fixture.h"

workout workout_start(xh_allocator *allocator, uint64_t seed, workout_blocks blocks)
{
    const xh_texture_desc textures[] = {
        {.width = 301, .height = 257, .mips = XH_ALL_MIPS, .format = XH_FORMAT_RGBA8_UNORM},
        {.width = 33, .height = 17, .layers = 3, .mips = 3, .format = XH_FORMAT_R8_UINT},
        {.width = 70, .height = 41, .depth = 19, .mips = 2, .format = XH_FORMAT_RG16_UINT},
        {.width = 16, .height = 16, .dimension = XH_DIMENSION_CUBE, .mips = 2, .format = XH_FORMAT_RGBA32_UINT},
        {.width = 100,
         .height = blocks == TAME_BLOCKS ? 64 : 60,
         .layers = 2,
         .mips = 5,
         .format = blocks != NO_BLOCKS ? XH_FORMAT_BC1_UNORM : XH_FORMAT_RG32_UINT},
    };
    const struct {
        xh_buffer_desc buffer;
        xh_allocation_desc memory;
    } buffers[] = {
        {{300001, XH_BUFFER_VERTEX}, {0}},
        {{5000, XH_BUFFER_STORAGE}, {0}},
        {{777, XH_BUFFER_VERTEX}, {.placement = XH_PLACEMENT_SLICE}},
        {{1000, XH_BUFFER_VERTEX}, {.placement = XH_PLACEMENT_SLICE}},
        {{3000, XH_BUFFER_UNIFORM}, {.access = XH_ACCESS_WRITE}},
        {{3000, 0}, {.access = XH_ACCESS_READ}},
        {{900, XH_BUFFER_INDEX}, {.access = XH_ACCESS_WRITE_OR_STAGE, .placement = XH_PLACEMENT_SLICE}},
    };
    workout w = {.random = {seed}, .blocks = blocks};
    xh_allocation *created = NULL;
    for (size_t i = 0; i < COUNT_OF(textures); i++) {
        assert_ok(xh_create_texture(allocator, &textures[i], NULL, &created));
        w.models[w.count++] = model_of(created, seed + i);
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        assert_ok(xh_create_buffer(allocator, &buffers[i].buffer, &buffers[i].memory, &created));
        w.models[w.count++] = model_of(created, seed + 100 + i);
    }
    return w;
}

void workout_run(workout *w, xh_uploader *uploader, uint32_t steps)
{
    probe *probes = checked_calloc(steps, sizeof(*probes));
    size_t probe_count = 0;
    for (size_t i = 0; i < w->count; i++)
        assert_ok(model_upload(uploader, &w->models[i], XH_STATE_AUTO, XH_STATE_AUTO));
    for (uint32_t step = 0; step < steps; step++) {
        model *m = &w->models[rng_below(&w->random, w->count)];
        const uint64_t choice = rng_below(&w->random, 100);
        if (choice < 75)
            assert_ok(model_scribble(uploader, m, &w->random));
        else if (choice < 98)
            assert_ok(model_probe(uploader, m, &w->random, &probes[probe_count++]));
        if (choice >= 98 || (w->blocks == TAME_BLOCKS && m->desc.format == XH_FORMAT_BC1_UNORM))
            assert_ok(xh_submit_uploads(uploader, NULL));
    }
    finish_uploads(uploader);
    for (size_t i = 0; i < probe_count; i++)
        probe_check(&probes[i]);
    free(probes);
    for (size_t i = 0; i < w->count; i++)
        model_check(uploader, &w->models[i]);
}

void workout_end(workout *w)
{
    for (size_t i = 0; i < w->count; i++)
        model_free(&w->models[i]);
}
