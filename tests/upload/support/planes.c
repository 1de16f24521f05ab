#include "planes.h"

#include "upload_fixture.h"

void exercise_planes(xh_uploader *uploader, xh_allocation *texture, const xh_format_info *format, uint32_t regions,
                     model planes[XH_MAX_PLANES])
{
    rng random = {(uint64_t)format->block_bytes * format->block_width};
    for (uint32_t i = 0; i < format->plane_count; i++) {
        planes[i] = model_of_plane(texture, format, i, rng_next(&random));
        assert_ok(model_upload(uploader, &planes[i], XH_STATE_AUTO, XH_STATE_COPY_SOURCE));
    }
    for (uint32_t i = 0; i < regions * format->plane_count; i++) {
        model *plane = &planes[i % format->plane_count];
        probe sample;
        /* A batch of its own, since older validation layers misjudge which blocks a box covers. */
        assert_ok(xh_submit_uploads(uploader, NULL));
        assert_ok(model_probe(uploader, plane, &random, &sample));
        finish_uploads(uploader);
        probe_check(&sample);
        assert_ok(model_scribble(uploader, plane, &random));
    }
    for (uint32_t i = 0; i < format->plane_count; i++)
        model_check(uploader, &planes[i]);
}

void free_planes(model planes[XH_MAX_PLANES])
{
    for (uint32_t i = 1; i < planes[0].format->plane_count; i++)
        free(planes[i].bytes);
    model_free(&planes[0]);
}

bool is_video(const xh_format_info *format)
{
    return (format->plane_count > 1 && !format->has_stencil) || (format->block_width > 1 && !format->is_compressed);
}
