/* CUDA's driver API as the reader. All its work goes to the default stream, in order. */
#include "cuda_driver.h"
#include "reader.h"

#include <vulkan/vulkan_core.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses): a declarator */
CUDA_FUNCTIONS(DECLARE)

#define CALL(name, ...) check(name(__VA_ARGS__), #name)

static const cuda_shape formats[XH_FORMAT_COUNT] = {
    [XH_FORMAT_R8_UNORM] = {.format = CUDA_UINT8, .channels = 1},
    [XH_FORMAT_RG8_UNORM] = {.format = CUDA_UINT8, .channels = 2},
    [XH_FORMAT_RGBA8_UNORM] = {.format = CUDA_UINT8, .channels = 4},
    [XH_FORMAT_RGBA8_SRGB] = {.format = CUDA_UINT8, .channels = 4},
    [XH_FORMAT_RGBA16_FLOAT] = {.format = CUDA_HALF, .channels = 4},
    [XH_FORMAT_R32_UINT] = {.format = CUDA_UINT32, .channels = 1},
    [XH_FORMAT_RGBA32_FLOAT] = {.format = CUDA_FLOAT, .channels = 4},
};

struct reader {
    int device;
    void *semaphore, *memory, *texture;
    uint64_t buffer; /* a device pointer, as a kernel takes it */
    xh_texture_desc desc;
};

static bool check(int result, const char *name)
{
    return result == 0 || reader_fail("CUDA error %d in %s", result, name);
}

static bool load_function(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL || reader_fail("libcuda lacks %s", name);
}

static bool start_driver(bool *absent)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    *absent = library == NULL;
    if (*absent)
        return reader_fail("there is no NVIDIA driver: %s", dlerror());
    bool loaded = true;
#define LOAD(name, ...) loaded = loaded && load_function(library, #name, &(name));
    CUDA_FUNCTIONS(LOAD)
    if (!loaded)
        return false;
    const int result = cuInit(0);
    *absent = result == CUDA_NO_DEVICE || result == CUDA_STUB_LIBRARY;
    return *absent ? reader_fail("there is no NVIDIA GPU") : check(result, "cuInit");
}

static bool find_device(const xh_device_id *id, int *device, bool *absent)
{
    int count = 0;
    if (!CALL(cuDeviceGetCount, &count))
        return false;
    for (int i = 0; i < count; i++) {
        uint8_t uuid[16];
        if (!CALL(cuDeviceGet, device, i) || !CALL(cuDeviceGetUuid_v2, uuid, *device))
            return false;
        if (memcmp(uuid, id->device_uuid, sizeof uuid) == 0)
            return true;
    }
    *absent = true;
    return reader_fail("no CUDA device has the exporter's UUID");
}

reader *reader_open(const xh_device_id *device, bool *absent)
{
    reader *r = calloc(1, sizeof *r);
    void *context = NULL;
    *absent = false;
    reader_fail("out of memory");
    if (r != NULL && start_driver(absent) && find_device(device, &r->device, absent) &&
        CALL(cuDevicePrimaryCtxRetain, &context, r->device) && CALL(cuCtxSetCurrent, context))
        return r;
    if (context != NULL)
        cuDevicePrimaryCtxRelease_v2(r->device);
    free(r);
    return NULL;
}

void reader_close(reader *r)
{
    if (r == NULL)
        return;
    reader_drop(r);
    if (r->semaphore != NULL)
        cuDestroyExternalSemaphore(r->semaphore);
    cuCtxSetCurrent(NULL);
    cuDevicePrimaryCtxRelease_v2(r->device);
    free(r);
}

/* The shape and the flags decide the layout, so they must say what the exporter's image says. */
static bool map_texture(reader *r, const xh_share_record *record)
{
    const xh_texture_desc *texture = &record->texture;
    cuda_texture_desc desc = {.offset = record->offset, .shape = formats[texture->format], .mips = texture->mips};
    desc.shape.width = texture->width;
    desc.shape.height = texture->height;
    desc.shape.flags = (texture->usage & XH_TEXTURE_STORAGE ? CUDA_SURFACE : 0U) |
                       (texture->usage & XH_TEXTURE_RENDER_TARGET ? CUDA_COLOR_ATTACHMENT : 0U);
    r->desc = *texture;
    return CALL(cuExternalMemoryGetMappedMipmappedArray, &r->texture, r->memory, &desc);
}

/* CUDA can map a layered image with no error and yet read wrong bytes after the first layer. */
bool reader_takes_layers(const reader *r)
{
    (void)r;
    return false;
}

bool reader_import(reader *r, xh_share_record *record)
{
    const xh_share_record resource = *record;
    const bool is_buffer = resource.kind == XH_KIND_BUFFER;
    if (!is_buffer && (formats[resource.texture.format].channels == 0 || resource.texture.samples > 1 ||
                       resource.texture.dimension != XH_DIMENSION_2D || resource.texture.layers > 1))
        return reader_fail("this example lacks the texture's format or shape");
    if (!is_buffer && resource.vulkan.tiling != VK_IMAGE_TILING_OPTIMAL)
        return reader_fail("a CUDA array needs optimal tiling");

    const cuda_memory_desc memory = {.type = CUDA_OPAQUE_FD,
                                     .handle.fd = (int)resource.handle,
                                     .size = resource.memory_size,
                                     .flags = resource.dedicated ? CUDA_DEDICATED : 0};
    if (!CALL(cuImportExternalMemory, &r->memory, &memory))
        return false;
    *record = (xh_share_record){0};

    const cuda_buffer_desc buffer = {.offset = resource.offset, .size = resource.buffer.size};
    return is_buffer ? CALL(cuExternalMemoryGetMappedBuffer, &r->buffer, r->memory, &buffer)
                     : map_texture(r, &resource);
}

void reader_drop(reader *r)
{
    cuStreamSynchronize(NULL);
    if (r->buffer != 0)
        cuMemFree_v2(r->buffer);
    if (r->texture != NULL)
        cuMipmappedArrayDestroy(r->texture);
    if (r->memory != NULL)
        cuDestroyExternalMemory(r->memory);
    *r = (reader){.device = r->device, .semaphore = r->semaphore};
}

static size_t at_mip(uint32_t length, uint32_t mip)
{
    return length >> mip != 0 ? length >> mip : 1;
}

bool reader_read(reader *r, uint32_t mip, void *bytes, size_t size)
{
    if (r->buffer != 0)
        return CALL(cuMemcpyDtoH_v2, bytes, r->buffer, size);
    cuda_copy copy = {.from.type = CUDA_IN_ARRAY, .to = {.type = CUDA_IN_HOST, .host = bytes}};
    copy.to.pitch = copy.row_bytes = at_mip(r->desc.width, mip) * xh_get_format_info(r->desc.format)->block_bytes;
    copy.to.height = copy.height = at_mip(r->desc.height, mip);
    copy.depth = 1;
    if (copy.row_bytes * copy.height > size)
        return reader_fail("mip %u has more than %zu bytes", mip, size);
    return CALL(cuMipmappedArrayGetLevel, &copy.from.array, r->texture, mip) && CALL(cuMemcpy3D_v2, &copy);
}

bool reader_takes_fences(const reader *r)
{
    (void)r;
    return true;
}

bool reader_import_fence(reader *r, xh_share_record *record)
{
    const cuda_semaphore_desc desc = {.type = CUDA_TIMELINE_FD, .handle.fd = (int)record->handle};
    if (!CALL(cuImportExternalSemaphore, &r->semaphore, &desc))
        return false;
    *record = (xh_share_record){0};
    return true;
}

bool reader_wait(reader *r, uint64_t value)
{
    return CALL(cuWaitExternalSemaphoresAsync, &r->semaphore, &(cuda_semaphore_value){.value = value}, 1, NULL);
}

bool reader_signal(reader *r, uint64_t value)
{
    return CALL(cuSignalExternalSemaphoresAsync, &r->semaphore, &(cuda_semaphore_value){.value = value}, 1, NULL);
}
