#include "consumers.h"

#define EGL_NO_X11
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>

#include <dlfcn.h>
#include <unistd.h>

static EGLDisplay open_egl(void)
{
    static EGLDisplay display;
    if (display)
        return display;
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    assert_true(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API));
    assert_contains(eglQueryString(display, EGL_EXTENSIONS), "EGL_EXT_image_dma_buf_import");
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    assert_true(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
    return display;
}

/* Plane by plane, as video players do. */
void read_with_egl(const picture_shape *shape, const xh_dma_buf *picture, uint8_t *packed)
{
    EGLDisplay display = open_egl();
    for (uint32_t i = 0; i < shape->plane_count; i++) {
        const plane_shape *plane = &shape->planes[i];
        const EGLAttrib attributes[][2] = {{EGL_WIDTH, plane->width},
                                           {EGL_HEIGHT, plane->height},
                                           {EGL_LINUX_DRM_FOURCC_EXT, plane->fourcc},
                                           {EGL_DMA_BUF_PLANE0_FD_EXT, picture->planes[i].fd},
                                           {EGL_DMA_BUF_PLANE0_OFFSET_EXT, picture->planes[i].offset},
                                           {EGL_DMA_BUF_PLANE0_PITCH_EXT, picture->planes[i].pitch},
                                           {EGL_NONE}};
        EGLImage image = eglCreateImage(display, EGL_NO_CONTEXT, EGL_LINUX_DMA_BUF_EXT, NULL, (const void *)attributes);
        assert_non_null(image);
        GLuint texture = 0;
        glGenTextures(1, &texture);
        glBindTexture(GL_TEXTURE_2D, texture);
        ((PFNGLEGLIMAGETARGETTEXTURE2DOESPROC)eglGetProcAddress("glEGLImageTargetTexture2DOES"))(GL_TEXTURE_2D, image);
        const GLenum channels = shape->plane_count == 1 ? GL_RGBA : i == 0 ? GL_RED : GL_RG;
        const bool is_deep = shape->planes[0].texel_bytes == 2;
        glGetTexImage(GL_TEXTURE_2D, 0, channels, is_deep ? GL_UNSIGNED_SHORT : GL_UNSIGNED_BYTE, packed);
        assert_int_equal(glGetError(), GL_NO_ERROR);
        glDeleteTextures(1, &texture);
        eglDestroyImage(display, image);
        packed += row_size(plane) * plane->height;
    }
}

/* GStreamer is loaded by hand, so that building the tests needs none of its headers. */
static void (*gstreamer_function(const char *name))(void)
{
    static const char *const libraries[] = {"libgstapp-1.0.so.0", "libgstvideo-1.0.so.0", "libgstallocators-1.0.so.0"};
    void *address = NULL;
    for (size_t i = 0; i < COUNT_OF(libraries) && !address; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY);
        assert_non_null(library);
        address = dlsym(library, name);
    }
    assert_non_null(address);
    void (*function)(void);
    memcpy(&function, &address, sizeof function);
    return function;
}

#define GST(result, name, ...) ((result(*)(__VA_ARGS__))gstreamer_function(#name))

static const char *name_of(const picture_shape *shape)
{
    return shape == &rgba8 ? "RGBA" : shape == &nv12 ? "NV12" : "P010_10LE";
}

static void *wrap_for_gstreamer(const picture_shape *shape, const xh_dma_buf *picture)
{
    const int fd = dup(picture->planes[0].fd);
    void *buffer = GST(void *, gst_buffer_new, void)();
    void *memory = GST(void *, gst_dmabuf_allocator_alloc, void *, int,
                       size_t)(GST(void *, gst_dmabuf_allocator_new, void)(), fd, (size_t)lseek(fd, 0, SEEK_END));
    GST(void, gst_buffer_append_memory, void *, void *)(buffer, memory);
    const size_t offsets[4] = {picture->planes[0].offset, picture->planes[1].offset};
    const int strides[4] = {(int)picture->planes[0].pitch, (int)picture->planes[1].pitch};
    const int format = GST(int, gst_video_format_from_string, const char *)(name_of(shape));
    assert_non_null(
        GST(void *, gst_buffer_add_video_meta_full, void *, int, int, unsigned, unsigned, unsigned, const size_t *,
            const int *)(buffer, 0, format, PICTURE_WIDTH, PICTURE_HEIGHT, shape->plane_count, offsets, strides));
    return buffer;
}

/* The pipeline converts to another format with the same samples, and back, so its elements read every row. */
void read_with_gstreamer(const picture_shape *shape, const xh_dma_buf *picture, uint8_t *packed)
{
    enum {
        STATE_NULL = 1,
        STATE_PLAYING = 4
    };
    GST(void, gst_init, void *, void *)(NULL, NULL);
    const char *other = shape == &rgba8 ? "BGRA" : shape == &nv12 ? "I420" : "I420_10LE";
    const char *convert = "videoconvert dither=none chroma-mode=none";
    char text[512];
    snprintf(text, sizeof text,
             "appsrc name=in caps=video/x-raw,format=%s,width=%d,height=%d,framerate=0/1 ! %s ! video/x-raw,format=%s "
             "! %s ! video/x-raw,format=%s ! appsink name=out sync=false",
             name_of(shape), PICTURE_WIDTH, PICTURE_HEIGHT, convert, other, convert, name_of(shape));
    void *pipeline = GST(void *, gst_parse_launch, const char *, void *)(text, NULL);
    assert_non_null(pipeline);
    void *in = GST(void *, gst_bin_get_by_name, void *, const char *)(pipeline, "in");
    void *out = GST(void *, gst_bin_get_by_name, void *, const char *)(pipeline, "out");
    assert_true(in && out);
    GST(int, gst_element_set_state, void *, int)(pipeline, STATE_PLAYING);
    assert_int_equal(GST(int, gst_app_src_push_buffer, void *, void *)(in, wrap_for_gstreamer(shape, picture)), 0);
    void *sample = GST(void *, gst_app_sink_try_pull_sample, void *, uint64_t)(out, UINT64_C(60000000000));
    assert_non_null(sample);
    void *buffer = GST(void *, gst_sample_get_buffer, void *)(sample);
    const size_t size = packed_size(shape);
    assert_int_equal(GST(size_t, gst_buffer_extract, void *, size_t, void *, size_t)(buffer, 0, packed, size), size);
    GST(void, gst_mini_object_unref, void *)(sample);
    GST(int, gst_element_set_state, void *, int)(pipeline, STATE_NULL);
    void *objects[] = {in, out, pipeline};
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        GST(void, gst_object_unref, void *)(objects[i]);
}
