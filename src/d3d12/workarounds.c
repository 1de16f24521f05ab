/* The one table of runtimes and adapters. docs/d3d12.md repeats it for users. */
#include "d3d12/workarounds.h"

#include <string.h>

#include "common/allocation/handle.h"
#include "common/util/arithmetic.h"

#define VERSION(major, minor) ((uint64_t)(major) << 32 | (minor))
#define DRIVER(a, b, c, d) ((uint64_t)(a) << 48 | (uint64_t)(b) << 32 | (uint64_t)(c) << 16 | (d))

#define VKD3D XH_D3D12_RUNTIME_VKD3D
#define PROTON XH_D3D12_RUNTIME_VKD3D_PROTON
#define AMD 0x1002
#define INTEL 0x8086

/* A row holds from its version on, until a release is seen to do without it. An unknown version needs every row.
 * Functions are those of libs/vkd3d/command.c in vkd3d 1.2 and in vkd3d-proton 3.1. */
static const struct runtime_row {
    xh_d3d12_runtime runtime;
    uint64_t since;
    xh_workaround workaround;
} runtime_rows[] = {
    /* vk_image_subresource_layers_from_d3d12 takes the index of a stencil plane for that of a layer. 2.1 reports the
     * plane in GetCopyableFootprints, and still writes past the texture. */
    {VKD3D, 0, XH_NO_PLANE_COPIES},
    /* vk_image_buffer_copy_from_d3d12 hands the box to Vulkan as it is. */
    {VKD3D, 0, XH_BOXES_IN_TEXELS},
    {PROTON, 0, XH_BOXES_IN_TEXELS},
    /* d3d12_command_queue_ExecuteCommandLists is a vkQueueSubmit with no barrier. */
    {VKD3D, 0, XH_ORDER_LISTS},
    /* d3d12_command_queue_Wait uses up the binary semaphore of one Signal, and the fence worker can apply two signals
     * of one fence in the wrong order, which leaves it at the lower value for good. */
    {VKD3D, 0, XH_ONE_USE_PER_SIGNAL},
    /* vk_barrier_parameters_from_d3d12_resource_state gives COMMON the host's stage alone. */
    {VKD3D, 0, XH_COMMON_MEANS_HOST},
    /* Only d3d12_command_list_ResourceBarrier changes an image's layout. */
    {VKD3D, 0, XH_NO_TEXTURE_PROMOTION},
    /* d3d12_command_list_DiscardResource is a stub that prints a line. */
    {VKD3D, 0, XH_NO_DISCARD},
    /* d3d12_command_list_ResourceBarrier skips them, with a line printed. It does not check a resource's heap. */
    {VKD3D, 0, XH_NO_ALIASING_BARRIERS},
    /* vkd3d.h of 2.1, at vkd3d_acquire_vk_queue: work may be kept in an internal queue. 1.2 submits it at once. */
    {VKD3D, VERSION(1, 3), XH_FLUSH_BEFORE_VULKAN},
};

/* These are faults of Windows drivers. Dawn's are in SetupBackendDeviceToggles of PhysicalDeviceD3D12.cpp, and its
 * families in gpu_info.json. Dawn commits the 2D textures that are targets or copy destinations; here every texture
 * can be the latter. */
static const struct adapter_row {
    const char *what;
    uint32_t vendor;
    uint8_t families[12]; /* the high bytes of the device IDs; none for all */
    const char *name;     /* a part of it; null for all */
    uint64_t fixed_in;    /* a driver version; 0 for none */
    xh_workaround workaround;
} adapter_rows[] = {
    /* Dawn, for crbug.com/1237175 and crbug.com/dawn/1628. */
    {"Intel Gen9.5 or Gen11: 2D textures are committed", INTEL,
     .families = {0x31, 0x3E, 0x5A, 0x59, 0x87, 0x9B, 0x8A, 0x45, 0x4E, 0x98}, .workaround = XH_COMMIT_2D_TEXTURES},
    /* Dawn, for crbug.com/dawn/2032. */
    {"AMD before driver 32.0.13031.8021: 2D textures are committed", AMD, .fixed_in = DRIVER(32, 0, 13031, 8021),
     .workaround = XH_COMMIT_2D_TEXTURES},
    /* Dawn, for crbug.com/dawn/484. */
    {"Intel Gen9 or Gen11: committed textures are zeroed", INTEL,
     .families = {0x19, 0x31, 0x3E, 0x5A, 0x59, 0x87, 0x9B, 0x8A, 0x45, 0x4E, 0x98},
     .workaround = XH_ZERO_COMMITTED_TEXTURES},
    /* wgpu, at suballocation_supported in wgpu-hal/src/dx12/adapter.rs, for its issue 3552. */
    {"Intel Iris Xe: all resources are committed", INTEL, .name = "Iris(R) Xe", .workaround = XH_COMMIT_EVERYTHING},
};

uint32_t xh_d3d12_runtime_workarounds(const xh_d3d12_runtime_info *runtime)
{
    const uint64_t version = VERSION(runtime->major, runtime->minor);
    uint32_t workarounds = 0;
    for (const struct runtime_row *row = runtime_rows; row < runtime_rows + XH_COUNT_OF(runtime_rows); row++) {
        if (row->runtime == runtime->kind && (version == 0 || version >= row->since))
            workarounds |= (uint32_t)row->workaround;
    }
    return workarounds;
}

static bool is_in_family(const struct adapter_row *row, uint32_t device)
{
    const int family = (int)(device >> 8 & 0xFF);
    return row->families[0] == 0 || (family != 0 && memchr(row->families, family, sizeof row->families) != NULL);
}

static bool has_in_name(const xh_dxgi_adapter_desc *adapter, const char *part)
{
    char ascii[XH_COUNT_OF(adapter->Description) + 1] = {0};
    for (size_t i = 0; i < XH_COUNT_OF(adapter->Description); i++)
        ascii[i] = (char)xh_min(adapter->Description[i], 0x7F);
    return part == NULL || strstr(ascii, part) != NULL;
}

uint32_t xh_d3d12_adapter_workarounds(xh_allocator *allocator, const xh_dxgi_adapter_desc *adapter,
                                      uint64_t driver_version)
{
    uint32_t workarounds = 0;
    for (const struct adapter_row *row = adapter_rows; row < adapter_rows + XH_COUNT_OF(adapter_rows); row++) {
        if (row->vendor != adapter->VendorId || !is_in_family(row, adapter->DeviceId) ||
            !has_in_name(adapter, row->name) || (row->fixed_in != 0 && driver_version >= row->fixed_in))
            continue;
        workarounds |= (uint32_t)row->workaround;
        xh_log(allocator, XH_LOG_INFO, "driver workaround for %s", row->what);
    }
    return workarounds;
}
