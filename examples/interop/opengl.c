/* OpenGL 4.5 as the reader, with no window: GL_EXT_memory_object_fd, and GL_NV_timeline_semaphore for the fence. */
#include "reader.h"

#define EGL_NO_X11
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <vulkan/vulkan_core.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* An extension's function, which libOpenGL does not export. */
#define EXT(name) ((__typeof__(name) *)eglGetProcAddress(#name))

typedef struct gl_format {
    GLenum internal, channels, type;
} gl_format;

static const gl_format formats[XH_FORMAT_COUNT] = {
    [XH_FORMAT_R8_UNORM] = {GL_R8, GL_RED, GL_UNSIGNED_BYTE},
    [XH_FORMAT_RG8_UNORM] = {GL_RG8, GL_RG, GL_UNSIGNED_BYTE},
    [XH_FORMAT_RGBA8_UNORM] = {GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE},
    [XH_FORMAT_RGBA8_SRGB] = {GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE},
    [XH_FORMAT_RGBA16_FLOAT] = {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT},
    [XH_FORMAT_R32_UINT] = {GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT},
    [XH_FORMAT_RGBA32_FLOAT] = {GL_RGBA32F, GL_RGBA, GL_FLOAT},
};

/* Where xh_release leaves a texture, and xh_acquire expects it. */
static const GLenum shared_layout = GL_LAYOUT_GENERAL_EXT;

struct reader {
    EGLDisplay display;
    EGLContext context;
    GLuint semaphore, memory, buffer, texture;
    gl_format format;
};

static bool check(const char *step)
{
    const GLenum error = glGetError();
    return error == GL_NO_ERROR || reader_fail("OpenGL error 0x%x in %s", error, step);
}

static bool has_extension(const char *name)
{
    GLint count = 0;
    glGetIntegerv(GL_NUM_EXTENSIONS, &count);
    for (GLuint i = 0; i < (GLuint)count; i++) {
        if (strcmp((const char *)glGetStringi(GL_EXTENSIONS, i), name) == 0)
            return true;
    }
    return false;
}

static bool open_context(reader *r, EGLDeviceEXT device)
{
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5, EGL_NONE};
    r->display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
    if (!eglInitialize(r->display, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API))
        return false;
    r->context = eglCreateContext(r->display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    return r->context != EGL_NO_CONTEXT && eglMakeCurrent(r->display, EGL_NO_SURFACE, EGL_NO_SURFACE, r->context);
}

static void close_context(reader *r)
{
    eglMakeCurrent(r->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(r->display); /* and the context with it */
    eglReleaseThread();
}

/* An opaque descriptor means something only to the same driver on the same device. */
static bool can_import_from(const xh_device_id *id)
{
    if (!has_extension("GL_EXT_memory_object_fd"))
        return false;
    xh_device_id own = {0};
    EXT(glGetUnsignedBytei_vEXT)(GL_DEVICE_UUID_EXT, 0, own.device_uuid);
    EXT(glGetUnsignedBytevEXT)(GL_DRIVER_UUID_EXT, own.driver_uuid);
    return memcmp(own.device_uuid, id->device_uuid, GL_UUID_SIZE_EXT) == 0 &&
           memcmp(own.driver_uuid, id->driver_uuid, GL_UUID_SIZE_EXT) == 0;
}

reader *reader_open(const xh_device_id *device, bool *absent)
{
    EGLDeviceEXT devices[32];
    EGLint count = 0;
    const PFNEGLQUERYDEVICESEXTPROC query = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    if (query != NULL)
        query(32, devices, &count);
    reader *r = calloc(1, sizeof *r);
    *absent = false;
    reader_fail("EGL has no device with OpenGL 4.5");
    for (EGLint i = 0; r != NULL && i < count; i++) {
        if (open_context(r, devices[i])) {
            *absent = !can_import_from(device);
            if (!*absent)
                return r;
            reader_fail("no OpenGL driver with GL_EXT_memory_object_fd has the exporter's device and driver UUIDs; "
                        "the last was %s, %s",
                        glGetString(GL_RENDERER), glGetString(GL_VERSION));
        }
        close_context(r);
    }
    free(r);
    return NULL;
}

void reader_close(reader *r)
{
    if (r == NULL)
        return;
    reader_drop(r);
    if (r->semaphore != 0)
        EXT(glDeleteSemaphoresEXT)(1, &r->semaphore);
    close_context(r);
    free(r);
}

static void create_texture(reader *r, const xh_share_record *record)
{
    const xh_texture_desc *desc = &record->texture;
    const GLenum target = desc->dimension == XH_DIMENSION_3D     ? GL_TEXTURE_3D
                          : desc->dimension == XH_DIMENSION_CUBE ? GL_TEXTURE_CUBE_MAP_ARRAY
                          : desc->layers > 1                     ? GL_TEXTURE_2D_ARRAY
                                                                 : GL_TEXTURE_2D;
    const GLsizei mips = (GLsizei)desc->mips, width = (GLsizei)desc->width, height = (GLsizei)desc->height;
    const GLsizei depth = (GLsizei)(desc->depth * desc->layers);
    const GLenum format = r->format.internal;
    const bool is_linear = record->vulkan.tiling == VK_IMAGE_TILING_LINEAR;
    glCreateTextures(target, 1, &r->texture);
    glTextureParameteri(r->texture, GL_TEXTURE_TILING_EXT, is_linear ? GL_LINEAR_TILING_EXT : GL_OPTIMAL_TILING_EXT);
    if (target == GL_TEXTURE_2D)
        EXT(glTextureStorageMem2DEXT)(r->texture, mips, format, width, height, r->memory, record->offset);
    else
        EXT(glTextureStorageMem3DEXT)(r->texture, mips, format, width, height, depth, r->memory, record->offset);
}

bool reader_takes_layers(const reader *r)
{
    (void)r;
    return true;
}

bool reader_import(reader *r, xh_share_record *record)
{
    const xh_share_record resource = *record;
    const bool is_buffer = resource.kind == XH_KIND_BUFFER;
    r->format = formats[resource.texture.format];
    if (!is_buffer &&
        (r->format.internal == 0 || resource.texture.samples > 1 || resource.texture.dimension == XH_DIMENSION_1D))
        return reader_fail("this example lacks the texture's format or shape");

    const GLint dedicated = resource.dedicated;
    EXT(glCreateMemoryObjectsEXT)(1, &r->memory);
    EXT(glMemoryObjectParameterivEXT)(r->memory, GL_DEDICATED_MEMORY_OBJECT_EXT, &dedicated);
    EXT(glImportMemoryFdEXT)(r->memory, resource.memory_size, GL_HANDLE_TYPE_OPAQUE_FD_EXT, (GLint)resource.handle);
    if (!check("the import of memory"))
        return false;
    *record = (xh_share_record){0};

    if (is_buffer) {
        const GLsizeiptr size = (GLsizeiptr)resource.buffer.size - READER_SPARE_BYTES;
        glCreateBuffers(1, &r->buffer);
        EXT(glNamedBufferStorageMemEXT)(r->buffer, size, r->memory, resource.offset);
    } else {
        create_texture(r, &resource);
    }
    return check("the resource's storage");
}

void reader_drop(reader *r)
{
    glFinish();
    glDeleteBuffers(1, &r->buffer);
    glDeleteTextures(1, &r->texture);
    EXT(glDeleteMemoryObjectsEXT)(1, &r->memory);
    r->buffer = r->texture = r->memory = 0;
}

/* NVIDIA's driver answers a second direct read from a copy of its own, which misses the other API's writes. */
static void read_buffer(const reader *r, void *bytes, GLsizeiptr size)
{
    GLuint staging = 0;
    glCreateBuffers(1, &staging);
    glNamedBufferStorage(staging, size, NULL, GL_CLIENT_STORAGE_BIT | GL_MAP_READ_BIT);
    glCopyNamedBufferSubData(r->buffer, staging, 0, 0, size);
    glGetNamedBufferSubData(staging, 0, size, bytes);
    glDeleteBuffers(1, &staging);
}

/* On NVIDIA's driver, a read behind a wait that another thread has yet to signal hangs or gives stale bytes. */
static void wait_outside_driver(void)
{
    GLsync sync = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    while (glClientWaitSync(sync, GL_SYNC_FLUSH_COMMANDS_BIT, 0) == GL_TIMEOUT_EXPIRED)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    glDeleteSync(sync);
}

bool reader_read(reader *r, uint32_t mip, void *bytes, size_t size)
{
    wait_outside_driver();
    glPixelStorei(GL_PACK_ALIGNMENT, 1);
    if (r->buffer != 0)
        read_buffer(r, bytes, (GLsizeiptr)size);
    else
        glGetTextureImage(r->texture, (GLint)mip, r->format.channels, r->format.type, (GLsizei)size, bytes);
    return check("the read");
}

/* GL_EXT_semaphore_fd alone takes only binary semaphores. */
bool reader_takes_fences(const reader *r)
{
    (void)r;
    return has_extension("GL_EXT_semaphore_fd") && has_extension("GL_NV_timeline_semaphore");
}

bool reader_import_fence(reader *r, xh_share_record *record)
{
    const GLint type = GL_SEMAPHORE_TYPE_TIMELINE_NV;
    EXT(glCreateSemaphoresNV)(1, &r->semaphore);
    EXT(glSemaphoreParameterivNV)(r->semaphore, GL_SEMAPHORE_TYPE_NV, &type);
    EXT(glImportSemaphoreFdEXT)(r->semaphore, GL_HANDLE_TYPE_OPAQUE_FD_EXT, (GLint)record->handle);
    if (!check("the import of the fence"))
        return false;
    *record = (xh_share_record){0};
    return true;
}

/* A wait and a signal take the same arguments, and both name the resource that changes hands. */
static bool hand_over(reader *r, PFNGLWAITSEMAPHOREEXTPROC operation, GLuint64 value)
{
    EXT(glSemaphoreParameterui64vEXT)(r->semaphore, GL_TIMELINE_SEMAPHORE_VALUE_NV, &value);
    operation(r->semaphore, r->buffer != 0, &r->buffer, r->texture != 0, &r->texture, &shared_layout);
    glFlush();
    return check("the hand-over");
}

bool reader_wait(reader *r, uint64_t value)
{
    return hand_over(r, EXT(glWaitSemaphoreEXT), value);
}

bool reader_signal(reader *r, uint64_t value)
{
    return hand_over(r, EXT(glSignalSemaphoreEXT), value);
}
