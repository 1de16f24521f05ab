/* Loads a folder of pictures and a mesh, then runs frames with per-frame uniforms. Only open_gpu knows the API.
 *
 *     load_scene vulkan|d3d12 examples/scene/pictures examples/scene/cube.stl
 */
#include "support/d3d12_device.h"
#include "support/folder.h"
#include "support/vulkan_device.h"

#include <stb_image.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAMES 100

typedef struct uniforms {
    float transform[16];
    uint32_t frame;
} uniforms;

typedef struct scene {
    vulkan_device *vulkan;
    d3d12_device *d3d12;
    xh_allocator *allocator;
    xh_queue *queue;
    xh_uploader *uploader;
    xh_frame_ring *ring;
    xh_allocation *textures; /* linked through their user data */
    xh_allocation *mesh;
    unsigned pictures;
    unsigned long long texels;
    uint32_t triangles;
} scene;

static bool fail(const char *subject, const char *cause)
{
    fprintf(stderr, "%s: %s\n", subject, cause);
    return false;
}

static bool check(xh_result result, const char *subject)
{
    return result == XH_OK || fail(subject, xh_last_error());
}

static bool open_gpu(scene *s, const char *api)
{
#if XH_VULKAN
    if (strcmp(api, "vulkan") == 0) {
        s->vulkan = vulkan_open(NULL);
        if (s->vulkan == NULL)
            return false;
        const xh_vk_allocator_desc device = vulkan_allocator_desc(s->vulkan);
        const xh_vk_queue_desc queue = {.queue = s->vulkan->graphics.queue, .family = s->vulkan->graphics.family};
        return check(xh_vk_create_allocator(&device, &s->allocator), api) &&
               check(xh_vk_create_queue(s->allocator, &queue, &s->queue), api);
    }
#endif
#if XH_D3D12
    if (strcmp(api, "d3d12") == 0) {
        s->d3d12 = d3d12_open(NULL);
        if (s->d3d12 == NULL)
            return false;
        const xh_d3d12_allocator_desc device = d3d12_allocator_desc(s->d3d12);
        const xh_d3d12_queue_desc queue = {.queue = s->d3d12->queue};
        return check(xh_d3d12_create_allocator(&device, &s->allocator), api) &&
               check(xh_d3d12_create_queue(s->allocator, &queue, &s->queue), api);
    }
#endif
    return fail(api, "this build has no such API");
}

static bool load_picture(void *context, const char *path)
{
    scene *s = context;
    int width = 0, height = 0;
    stbi_uc *pixels = stbi_load(path, &width, &height, NULL, 4);
    if (pixels == NULL) {
        fprintf(stderr, "%s: skipped, as it is no picture (%s)\n", path, stbi_failure_reason());
        return true;
    }
    const xh_texture_desc desc = {.width = (uint32_t)width, .height = (uint32_t)height, .format = XH_FORMAT_RGBA8_SRGB};
    const size_t texels = (size_t)width * (size_t)height;
    xh_allocation *texture = NULL;
    bool ok = check(
        xh_create_texture(s->allocator, &desc, &(xh_allocation_desc){.name = path, .user_data = s->textures}, &texture),
        path);
    if (ok) {
        s->textures = texture;
        s->pictures++;
        s->texels += texels;
        ok = check(xh_upload_texture(s->uploader, texture, NULL, pixels, texels * 4), path);
    }
    stbi_image_free(pixels); /* the uploader has its own copy */
    return ok;
}

/* A binary STL file: 80 bytes of title, a count, then for each triangle a normal, three corners and two spare bytes. */
enum {
    STL_TITLE = 80,
    STL_RECORD = 50,
    STL_NORMAL = 12,
    STL_CORNERS = 36,
    TRIANGLES_AT_ONCE = 1 << 16
};

/* Decodes straight into staging memory. */
static bool read_triangles(scene *s, FILE *file, uint32_t first, const char *path)
{
    const size_t count = s->triangles - first < TRIANGLES_AT_ONCE ? s->triangles - first : TRIANGLES_AT_ONCE;
    const xh_buffer_transfer place = {.offset = (uint64_t)first * STL_CORNERS};
    xh_staging staging;
    if (!check(xh_stage_buffer(s->uploader, s->mesh, &place, count * STL_CORNERS, &staging), path))
        return false;
    uint8_t record[STL_RECORD];
    size_t done = 0;
    for (; done < count && fread(record, sizeof(record), 1, file) == 1; done++)
        memcpy((uint8_t *)staging.data + done * STL_CORNERS, record + STL_NORMAL, STL_CORNERS);
    const bool ok = done == count ? check(xh_commit_staging(&staging), path) : fail(path, "cannot read a triangle");
    xh_cancel_staging(&staging); /* does nothing after a commit */
    return ok;
}

static bool read_mesh(scene *s, FILE *file, const char *path)
{
    const long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    if (fseek(file, STL_TITLE, SEEK_SET) != 0 || fread(&s->triangles, sizeof(s->triangles), 1, file) != 1 ||
        s->triangles == 0 || size != ftell(file) + (long long)s->triangles * STL_RECORD)
        return fail(path, "this is no binary STL file with triangles");
    const xh_buffer_desc desc = {.size = (uint64_t)s->triangles * STL_CORNERS, .usage = XH_BUFFER_VERTEX};
    bool ok = check(xh_create_buffer(s->allocator, &desc, &(xh_allocation_desc){.name = path}, &s->mesh), path);
    for (uint32_t first = 0; ok && first < s->triangles; first += TRIANGLES_AT_ONCE)
        ok = read_triangles(s, file, first, path);
    return ok;
}

static bool load_mesh(scene *s, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        perror(path);
        return false;
    }
    const bool ok = read_mesh(s, file, path);
    fclose(file);
    return ok;
}

/* `seen` gets the uniforms as the GPU read them. */
static bool run_frame(scene *s, uint32_t frame, uniforms *seen, xh_ticket *ticket)
{
    const uniforms values = {.transform = {[0] = 1, [5] = 1, [10] = 1, [12] = (float)frame, [15] = 1}, .frame = frame};
    xh_frame_data data;
    if (!check(xh_frame_allocate(s->ring, sizeof(values), XH_BUFFER_UNIFORM, &data), "uniforms"))
        return false;
    memcpy(data.data, &values, sizeof(values));
    /* An engine would now bind data.buffer at data.offset, and draw. Here a copy by the GPU stands in for that. */
    const xh_buffer_transfer place = {.offset = data.offset};
    return check(xh_read_back_buffer(s->uploader, data.buffer, &place, seen, sizeof(*seen)), "frame") &&
           check(xh_submit_uploads(s->uploader, NULL), "frame") && check(xh_end_frame(s->ring, ticket), "frame");
}

static bool run_frames(scene *s)
{
    static uniforms seen[FRAMES];
    xh_ticket last = {0};
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        if (!run_frame(s, frame, &seen[frame], &last))
            return false;
    }
    if (!check(xh_wait_ticket(last, XH_WAIT_FOREVER), "the last frame"))
        return false;
    unsigned right = 0;
    for (uint32_t frame = 0; frame < FRAMES; frame++)
        right += seen[frame].frame == frame;
    printf("%u pictures of %llu texels, %u triangles; %u of %d frames read their own uniforms\n", s->pictures,
           s->texels, (unsigned)s->triangles, right, FRAMES);
    return right == FRAMES;
}

static void close_scene(scene *s)
{
    xh_destroy_uploader(s->uploader); /* these two wait for the GPU */
    xh_destroy_frame_ring(s->ring);
    while (s->textures != NULL) {
        xh_allocation *texture = s->textures;
        s->textures = xh_get_info(texture).user_data;
        xh_free(texture);
    }
    xh_free(s->mesh);
    xh_destroy_queue(s->queue);
    xh_destroy_allocator(s->allocator);
#if XH_VULKAN
    vulkan_close(s->vulkan);
#endif
#if XH_D3D12
    d3d12_close(s->d3d12);
#endif
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: load_scene vulkan|d3d12 FOLDER MESH.stl\n", stderr);
        return EXIT_FAILURE;
    }
    scene s = {0};
    /* Nothing waits for the uploads: what comes later on their queue sees them. */
    const bool ok = open_gpu(&s, argv[1]) &&
                    check(xh_create_uploader(&(xh_uploader_desc){.queue = s.queue}, &s.uploader), "uploader") &&
                    check(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = s.queue}, &s.ring), "frame ring") &&
                    visit_files(argv[2], load_picture, &s) && (s.pictures > 0 || fail(argv[2], "it has no picture")) &&
                    load_mesh(&s, argv[3]) && check(xh_submit_uploads(s.uploader, NULL), "uploads") && run_frames(&s);
    close_scene(&s);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
