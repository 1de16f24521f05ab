/* One buffer or texture on two devices, in two APIs or in two processes. fence.h hands it back and forth.
 *
 * Create it with xh_allocation_desc.shared. The creator and each importer then hold an allocation of their own, and
 * free them in any order: the memory lives until the last of them, and the last handle, is gone. */
#ifndef CROSSHEAP_SHARE_H
#define CROSSHEAP_SHARE_H

#include "allocation.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A file descriptor, or on Windows a HANDLE. */
typedef intptr_t xh_os_handle;

/* Records store these values, so new ones are only ever appended. */
typedef enum xh_handle_type {
    XH_HANDLE_NONE = 0,       /* an empty or closed record */
    XH_HANDLE_OPAQUE_FD,      /* memory of Vulkan or vkd3d on Linux */
    XH_HANDLE_DMA_BUF,        /* a buffer, bare memory, or a texture that `dma_buf` lays out */
    XH_HANDLE_OPAQUE_WIN32,   /* memory of Vulkan on Windows */
    XH_HANDLE_D3D12_RESOURCE, /* a committed resource */
    XH_HANDLE_D3D12_HEAP,     /* imported by Vulkan only */
    XH_HANDLE_D3D11_TEXTURE,  /* an NT handle; imported only */
    XH_HANDLE_TIMELINE_FD,    /* this and the next three are fences: a timeline semaphore on Linux */
    XH_HANDLE_TIMELINE_WIN32, /* a timeline semaphore on Windows */
    XH_HANDLE_D3D12_FENCE,
    XH_HANDLE_CPU_FENCE, /* a value in shared host memory */
    /* From IDXGIResource::GetSharedHandle; imported by Vulkan only. It is valid in every process, is never closed, and
     * does not keep the texture alive. */
    XH_HANDLE_D3D11_TEXTURE_KMT,
} xh_handle_type;

/* What tells devices apart, as in VkPhysicalDeviceIDProperties. A part that is not known is all zero. */
typedef struct xh_device_id {
    uint8_t device_uuid[16];
    uint8_t driver_uuid[16];
    uint8_t luid[8];
} xh_device_id;

#define XH_MAX_VIEW_FORMATS 16

/* The rest of a VkImageCreateInfo or VkBufferCreateInfo, which an opaque import must repeat. If `usage` is 0, all of it
 * follows from the portable description. */
typedef struct xh_vulkan_facts {
    uint32_t flags;
    uint32_t usage;
    uint32_t format;
    uint32_t tiling;
    uint32_t queue_families; /* bit i for family i, with concurrent sharing; 0 for exclusive */
    uint32_t stencil_usage;  /* of a VkImageStencilUsageCreateInfo, or 0 */
    uint32_t view_format_count;
    uint32_t view_formats[XH_MAX_VIEW_FORMATS];
} xh_vulkan_facts;

/* The rest of a texture's D3D12_RESOURCE_DESC. If `format` is 0, it follows from the portable description. */
typedef struct xh_d3d12_facts {
    uint32_t format;
    uint32_t flags;
} xh_d3d12_facts;

#define XH_MAX_DMA_BUF_PLANES 4

/* The layout of a texture in a dma-buf, with all its planes in the record's one handle. See dma_buf.h. */
typedef struct xh_dma_buf_facts {
    uint32_t fourcc;
    uint32_t plane_count; /* 0 in any other record */
    uint64_t modifier;
    uint32_t offsets[XH_MAX_DMA_BUF_PLANES];
    uint32_t pitches[XH_MAX_DMA_BUF_PLANES];
} xh_dma_buf_facts;

/* An OS handle and all that an importer must match. xh_export fills it in; for a handle that another program made, fill
 * it in yourself. A fence's record has only the first three fields. */
typedef struct xh_share_record {
    xh_handle_type handle_type;
    xh_os_handle handle;
    xh_device_id device; /* opaque and timeline handles need both UUIDs, Direct3D's the LUID */
    xh_kind kind;
    uint64_t memory_size; /* of the whole memory object; may be 0 for a Direct3D resource or a dma-buf */
    uint64_t offset;      /* of the resource in it; crossheap's own exports start at 0 */
    uint32_t memory_type; /* Vulkan's index; read for opaque handles only */
    bool dedicated;       /* the memory was allocated for this resource by name, which OpenGL and CUDA must be told */
    bool castable;        /* a typeless or mutable format: views may have another than texture.format */
    xh_buffer_desc buffer;
    xh_texture_desc texture;
    xh_vulkan_facts vulkan;
    xh_d3d12_facts d3d12;
    xh_dma_buf_facts dma_buf;
    /* The D3D11 texture has a keyed mutex, which xh_acquire then takes and xh_release gives up. It needs Vulkan with
     * VK_KHR_win32_keyed_mutex. */
    bool keyed_mutex;
    /* In place of `handle`: the name that a Direct3D resource's NT handle was created with. It has no byte form. */
    const wchar_t *name;
} xh_share_record;

/* The identity of an allocator's device, to match it in another API. All zero for null. Never fails. Any thread. */
XH_API xh_device_id xh_get_device_id(xh_allocator *allocator);

/* Fills in a record with a new handle, which the caller closes with xh_close_record or gives to an API that consumes
 * it. XH_ERROR_NOT_SHARED unless the allocation was created as shared: an imported one cannot be exported again. After
 * a failure the record is empty. Programs that this one starts do not inherit the handle. Any thread, as often as
 * needed. */
XH_API xh_result xh_export(xh_allocation *allocation, xh_share_record *record);

/* Creates the record's resource on the record's memory, with its contents. It only borrows the handle: close the record
 * afterwards, whatever the result. The caller frees the allocation with xh_free. `desc` may be null; its name, user
 * data, access and mapping count. All is checked before the driver sees the handle:
 *   XH_ERROR_DEVICE_MISMATCH     it comes from another device or driver
 *   XH_ERROR_UNSUPPORTED         this allocator cannot take this handle type, or an extension is off
 *   XH_ERROR_INVALID_RECORD      the record contradicts itself, the device or the resource
 *   XH_ERROR_OUT_OF_RANGE        the resource reaches past the end of the memory
 *   XH_ERROR_NO_SUITABLE_MEMORY  the resource cannot live in this memory's type
 *   XH_ERROR_INVALID_HANDLE      the handle is closed, or the driver refuses it
 * A texture in a dma-buf or with a keyed mutex starts out released. Any thread. */
XH_API xh_result xh_import(xh_allocator *allocator, const xh_share_record *record, const xh_allocation_desc *desc,
                           xh_allocation **allocation);

/* Closes the record's handle and empties the record. Null and empty records are ignored. Never fails. Any thread. */
XH_API void xh_close_record(xh_share_record *record);

/* xh_export, xh_import and xh_close_record in one call, with their errors. The view gets the allocation's name, and is
 * mappable if the allocation is. The caller frees it with xh_free. Any thread. */
XH_API xh_result xh_share(xh_allocation *allocation, xh_allocator *importer, xh_allocation **view);

/* Creates a texture that both allocators see, on the side that the platform demands: D3D12 if one of them is, else the
 * first that can. Either may write it first, with no xh_acquire before. `desc` may be null, and is taken as shared. The
 * caller frees both results. Fails as xh_create_texture and xh_share do, and then leaves neither. Any thread. */
XH_API xh_result xh_create_texture_pair(xh_allocator *first, xh_allocator *second, const xh_texture_desc *texture,
                                        const xh_allocation_desc *desc, xh_allocation **in_first,
                                        xh_allocation **in_second);

typedef struct xh_share_support {
    bool first_can_create;  /* and the second can import it */
    bool second_can_create; /* and the first can import it */
    bool gpu_fence;         /* they can share a fence that the GPU waits for; otherwise hand-overs wait on the CPU */
} xh_share_support;

/* XH_OK if the two allocators can share such a texture in at least one direction. Otherwise the error that the attempt
 * would give, with the reason in xh_last_error(). It allocates no device memory. `support` may be null. Any thread. */
XH_API xh_result xh_can_share_texture(xh_allocator *first, xh_allocator *second, const xh_texture_desc *texture,
                                      xh_share_support *support);

/* The same for a buffer. */
XH_API xh_result xh_can_share_buffer(xh_allocator *first, xh_allocator *second, const xh_buffer_desc *buffer,
                                     xh_share_support *support);

/* Other processes. docs/wire-formats.md lays out the byte form. */

/* Room for the byte form of any record. */
#define XH_MAX_RECORD_BYTES 512

/* Writes the byte form of all but the handle, and its length to `size`. XH_ERROR_INVALID_RECORD for a record that
 * contradicts itself. Any thread. */
XH_API xh_result xh_encode_record(const xh_share_record *record, uint8_t bytes[XH_MAX_RECORD_BYTES], size_t *size);

/* Reads a byte form, and joins it with a handle that came by another way. The handle stays the caller's: through the
 * record on success. XH_ERROR_INVALID_RECORD if the bytes are truncated, corrupt or contradict themselves;
 * XH_ERROR_NEWER_VERSION if a later crossheap wrote them. After a failure the record is empty. Any thread. */
XH_API xh_result xh_decode_record(const void *bytes, size_t size, xh_os_handle handle, xh_share_record *record);

/* The way to another process. The caller opens the connection, and closes it with xh_close_channel. */
typedef struct xh_channel {
    xh_os_handle connection; /* a connected Unix socket of any type; on Windows a pipe that is not overlapped */
    /* To send on Windows: the receiver, with PROCESS_DUP_HANDLE. Default: the process that opened the pipe's other
     * end, so give it for a receiver that inherited that end, as from CreatePipe. */
    xh_os_handle process;
    uint64_t timeout_ns; /* for each call; or XH_NO_WAIT, XH_WAIT_FOREVER. Default: 10 seconds */
} xh_channel;

/* Sends a record with a duplicate of its handle; the original stays the caller's. XH_ERROR_SYSTEM if the peer is gone;
 * XH_ERROR_TIMEOUT if the connection stays full; XH_ERROR_INVALID_HANDLE if a handle is closed, or on Windows if
 * neither `process` is given nor the pipe has FILE_READ_ATTRIBUTES. A pipe without that right, or with a buffer below
 * 528 bytes, cannot time out and blocks instead. XH_ERROR_UNSUPPORTED for a KMT handle or a name, which need no
 * duplicate: send those with your own data. One sender at a time on a channel. */
XH_API xh_result xh_send_record(const xh_channel *channel, const xh_share_record *record);

/* Receives a record, which the caller closes with xh_close_record. Fails as xh_decode_record does; with
 * XH_ERROR_TIMEOUT if nothing came, after which it may be called again; with XH_ERROR_SYSTEM if the peer is gone. After
 * a failure no handle is left open. If the process has no descriptor to spare, XH_ERROR_SYSTEM leaves the record on the
 * channel. XH_ERROR_INVALID_HANDLE if no handle came with it, or on Windows if the handle went to another process.
 * One receiver at a time on a channel. */
XH_API xh_result xh_receive_record(const xh_channel *channel, xh_share_record *record);

/* Closes the connection and sets it to -1. It first closes the handles of the records that have not been received,
 * which on Windows are in this process already and would keep their memory alive. `process` stays the caller's. Null,
 * and a connection of 0 or less, are ignored. Never fails. No other thread may be using the channel. */
XH_API void xh_close_channel(xh_channel *channel);

/* Names of Vulkan extensions, in static storage. Enable those of them that the driver lists. */
typedef struct xh_extension_list {
    const char *const *names;
    uint32_t count;
} xh_extension_list;

#ifdef __cplusplus
}
#endif

#endif
