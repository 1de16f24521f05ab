/* D3D12's shared resources and handles. Wine's D3D12 is vkd3d, whose Vulkan allocations are steered into sections. */
#include "stand_in_parts.h"

enum {
    HEAP_FLAG_CREATE_NOT_RESIDENT = 0x800,
    HEAP_FLAG_CREATE_NOT_ZEROED = 0x1000,
    RESOURCE_FLAG_USE_TIGHT_ALIGNMENT = 0x400,
};

/* The private data of a shared resource is its section, which its memory owns. */
static const GUID section_key = {0x5d1c7a42, 0x90be, 0x4f13, {0x8a, 0x61, 0x2e, 0xc4, 0x07, 0xd9, 0x3b, 0x55}};

static ID3D12DeviceVtbl wine;

/* A shared resource that this thread is creating or opening. */
typedef struct creation {
    section shared; /* empty for a new one, until vkd3d says how large it is */
    resource_shape shape;
    bool has_memory;
} creation;

static DWORD current_creation;

static VkResult VKAPI_CALL create_image(VkDevice device, const VkImageCreateInfo *info,
                                        const VkAllocationCallbacks *callbacks, VkImage *image)
{
    creation *current = TlsGetValue(current_creation);
    if (current)
        current->shape = shape_of_image(info);
    return WINE(vkCreateImage)(device, info, callbacks, image);
}

static VkResult VKAPI_CALL allocate_memory(VkDevice device, const VkMemoryAllocateInfo *info,
                                           const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory)
{
    creation *current = TlsGetValue(current_creation);
    if (!current)
        return WINE(vkAllocateMemory)(device, info, callbacks, memory);
    if (!current->shared.header) {
        current->shared = create_section(SECTION_D3D12_RESOURCE, info->allocationSize);
        current->shared.header->memory_type = info->memoryTypeIndex;
        current->shared.header->dedicated = current->shape;
    }
    current->has_memory = true;
    return allocate_on_section(device, info, (tracked){.shared = current->shared}, memory);
}

const hook vkd3d_hooks[] = {
    HOOK(vkCreateImage, create_image),
    HOOK(vkAllocateMemory, allocate_memory),
    HOOK(vkFreeMemory, free_memory),
    {0},
};

/* It takes over `opened`, which is empty for a new resource. */
static HRESULT create_on_section(ID3D12Device *device, section opened, const D3D12_RESOURCE_DESC *desc,
                                 D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE *clear, REFIID iid, void **object)
{
    const D3D12_HEAP_PROPERTIES heap = {.Type = D3D12_HEAP_TYPE_DEFAULT};
    creation current = {.shared = opened};
    ID3D12Resource *resource = NULL;
    TlsSetValue(current_creation, &current);
    HRESULT result = wine.CreateCommittedResource(device, &heap, D3D12_HEAP_FLAG_SHARED, desc, state, clear,
                                                  &IID_ID3D12Resource, (void **)&resource);
    TlsSetValue(current_creation, NULL);
    if (!current.has_memory)
        close_section(&opened);
    if (FAILED(result))
        return result;
    assert_true(current.has_memory);
    if (!opened.header)
        current.shared.header->d3d12 = *desc;
    result = resource->lpVtbl->SetPrivateData(resource, &section_key, sizeof current.shared, &current.shared);
    if (SUCCEEDED(result))
        result = resource->lpVtbl->QueryInterface(resource, iid, object);
    d3d12_release(resource);
    return result;
}

static bool can_be_shared(const D3D12_HEAP_PROPERTIES *heap, uint32_t heap_flags, const D3D12_RESOURCE_DESC *desc)
{
    const uint32_t flags = (uint32_t)desc->Flags;
    const bool is_plain_colour = desc->Dimension != D3D12_RESOURCE_DIMENSION_BUFFER && desc->SampleDesc.Count == 1 &&
                                 (flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL) == 0;
    const uint32_t class_flags =
        D3D12_HEAP_FLAG_DENY_BUFFERS | D3D12_HEAP_FLAG_DENY_RT_DS_TEXTURES | D3D12_HEAP_FLAG_DENY_NON_RT_DS_TEXTURES;
    return require(heap->Type == D3D12_HEAP_TYPE_DEFAULT ||
                       (heap->Type == D3D12_HEAP_TYPE_CUSTOM &&
                        heap->CPUPageProperty == D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE),
                   "shared memory is out of the CPU's reach") &&
           require((heap_flags & (class_flags | HEAP_FLAG_CREATE_NOT_RESIDENT | HEAP_FLAG_CREATE_NOT_ZEROED)) == 0,
                   "a shared resource is resident and zeroed, and has no heap class") &&
           require(desc->Alignment % D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT == 0 &&
                       (flags & RESOURCE_FLAG_USE_TIGHT_ALIGNMENT) == 0,
                   "a shared resource has the default alignment") &&
           require(desc->Dimension == D3D12_RESOURCE_DIMENSION_BUFFER || desc->Layout == D3D12_TEXTURE_LAYOUT_UNKNOWN,
                   "a shared texture has the driver's own layout") &&
           require(is_plain_colour || (flags & D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS) == 0,
                   "simultaneous access is for single-sample colour textures");
}

static HRESULT STDMETHODCALLTYPE create_committed(ID3D12Device *device, const D3D12_HEAP_PROPERTIES *heap,
                                                  D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC *desc,
                                                  D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE *clear,
                                                  REFIID iid, void **resource)
{
    if ((flags & D3D12_HEAP_FLAG_SHARED) == 0)
        return wine.CreateCommittedResource(device, heap, flags, desc, state, clear, iid, resource);
    if (!can_be_shared(heap, (uint32_t)flags, desc))
        return E_INVALIDARG;
    return create_on_section(device, (section){0}, desc, state, clear, iid, resource);
}

static HRESULT STDMETHODCALLTYPE create_heap(ID3D12Device *device, const D3D12_HEAP_DESC *desc, REFIID iid, void **heap)
{
    if (!require((desc->Flags & D3D12_HEAP_FLAG_SHARED) == 0, "a shared resource is committed, never placed"))
        return E_INVALIDARG;
    return wine.CreateHeap(device, desc, iid, heap);
}

static HRESULT STDMETHODCALLTYPE create_handle(ID3D12Device *device, ID3D12DeviceChild *object,
                                               const SECURITY_ATTRIBUTES *security, DWORD access, LPCWSTR name,
                                               HANDLE *handle)
{
    (void)device, (void)security;
    section shared = {0};
    UINT size = sizeof shared;
    if (section_of_fence(object))
        shared = *section_of_fence(object);
    else
        object->lpVtbl->GetPrivateData(object, &section_key, &size, &shared);
    if (!require(shared.header != NULL, "only what was created as shared gets a handle") ||
        !require(access == GENERIC_ALL, "a handle's access is GENERIC_ALL") ||
        !require(!name, "a handle has no name, which could clash"))
        return E_INVALIDARG;
    *handle = new_handle(&shared);
    return S_OK;
}

static HRESULT STDMETHODCALLTYPE open_handle(ID3D12Device *device, HANDLE handle, REFIID iid, void **object)
{
    const section shared = open_section(handle, UINT32_MAX);
    if (!shared.header)
        return E_HANDLE;
    if (shared.header->kind == SECTION_D3D12_FENCE)
        return wrap_fence(device, shared, iid, object);
    if (require((shared.header->kind & (SECTION_D3D12_RESOURCE | SECTION_D3D11_TEXTURE)) != 0,
                "D3D12 opens only NT handles of what Direct3D created") &&
        require(!shared.header->has_keyed_mutex, "D3D12 cannot take a keyed mutex"))
        return create_on_section(device, shared, &shared.header->d3d12, D3D12_RESOURCE_STATE_COMMON, NULL, iid, object);
    close_section(&shared);
    return E_INVALIDARG;
}

static HRESULT STDMETHODCALLTYPE open_name(ID3D12Device *device, const WCHAR *name, DWORD access, HANDLE *handle)
{
    (void)device;
    const section named = {find_by_name(name)};
    if (!require(access == GENERIC_ALL, "a handle's access is GENERIC_ALL") || !named.handle)
        return E_INVALIDARG;
    *handle = new_handle(&named);
    return S_OK;
}

/* vkd3d_instance_create_info, of vkd3d.h. */
typedef struct instance_info {
    int type;
    const void *next;
    PFN_vkVoidFunction signal_event, create_thread, join_thread;
    size_t wchar_size;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    const char *const *extensions;
    uint32_t extension_count;
} instance_info;

typedef HRESULT (*create_instance_function)(const instance_info *info, void **instance);
static create_instance_function wine_create_instance;

static HRESULT create_instance(const instance_info *info, void **instance)
{
    instance_info own = *info;
    own.get_instance_proc_addr = vkd3d_instance_function;
    return wine_create_instance(&own, instance);
}

LUID install_d3d12(void)
{
    current_creation = TlsAlloc();
    wine_create_instance = (create_instance_function)patch_import(
        GetModuleHandleA("d3d12.dll"), "wined3d.dll", "vkd3d_create_instance", (PFN_vkVoidFunction)create_instance);
    /* All devices have one table of methods. */
    d3d12_device *first = d3d12_open(NULL);
    assert_non_null(first);
    const ID3D12DeviceVtbl *methods = first->device->lpVtbl;
    wine = *methods;
    PATCH(methods->CreateCommittedResource, create_committed);
    PATCH(methods->CreateHeap, create_heap);
    PATCH(methods->CreateSharedHandle, create_handle);
    PATCH(methods->OpenSharedHandle, open_handle);
    PATCH(methods->OpenSharedHandleByName, open_name);
    install_d3d12_fences(first);
    LUID luid;
    methods->GetAdapterLuid(first->device, &luid);
    d3d12_close(first);
    return luid;
}
