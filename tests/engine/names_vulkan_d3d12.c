/* Names reach the native objects. The simulated drivers show what arrived; the validation layer shows its use. */
#include "sim/d3d12.h"

#include "defrag/support/run.h"
#include "sim/vulkan.h"

typedef struct object_name {
    VkObjectType type;
    uint64_t handle;
    char text[1100];
} object_name;

static object_name given[128];
static size_t given_count;

static VKAPI_ATTR VkResult VKAPI_CALL set_object_name(VkDevice device, const VkDebugUtilsObjectNameInfoEXT *info)
{
    (void)device;
    assert_true(given_count < COUNT_OF(given));
    object_name *name = &given[given_count++];
    *name = (object_name){info->objectType, info->objectHandle};
    snprintf(name->text, sizeof name->text, "%s", info->pObjectName);
    return VK_SUCCESS;
}

static const char *vulkan_name(VkObjectType type, uint64_t handle)
{
    for (size_t i = given_count; i-- > 0;) {
        if (given[i].type == type && given[i].handle == handle)
            return given[i].text;
    }
    return "";
}

static const char *d3d12_name(const void *object)
{
    static char text[SIM_D3D12_NAME_SIZE];
    for (size_t i = 0; i < SIM_D3D12_NAME_SIZE; i++)
        text[i] = (char)sim_d3d12_name(object)[i];
    return text;
}

static bool is_vulkan(const xh_allocator *allocator)
{
    return xh_get_device_info(allocator)->api == XH_API_VULKAN;
}

static const char *resource_name(const xh_allocator *allocator, const xh_allocation *allocation)
{
    if (!is_vulkan(allocator))
        return d3d12_name(xh_d3d12_resource(allocation));
    return xh_get_info(allocation).kind == XH_KIND_BUFFER
               ? vulkan_name(VK_OBJECT_TYPE_BUFFER, (uint64_t)xh_vk_buffer(allocation))
               : vulkan_name(VK_OBJECT_TYPE_IMAGE, (uint64_t)xh_vk_image(allocation));
}

static const char *memory_name(const xh_allocator *allocator, const xh_allocation *allocation)
{
    return is_vulkan(allocator) ? vulkan_name(VK_OBJECT_TYPE_DEVICE_MEMORY, (uint64_t)xh_vk_memory(allocation))
                                : d3d12_name(xh_d3d12_heap(allocation));
}

/* The allocators free what the test leaves. */
static void on_both_apis(void (*test)(xh_allocator *allocator), bool no_native_names)
{
    const xh_allocator_settings settings = {.block_size = 4 * MIB, .no_native_names = no_native_names};
    given_count = 0;
    sim_vk *vulkan = sim_vk_open((sim_vk_model)0);
    sim_vk_override(vulkan, "vkSetDebugUtilsObjectNameEXT", (PFN_vkVoidFunction)set_object_name);
    sim_d3d12 *d3d12 = sim_d3d12_open(SIM_D3D12_TIER_2);
    xh_allocator *allocators[] = {sim_vk_allocator(vulkan, &settings), sim_d3d12_allocator(d3d12, &settings)};
    for (size_t i = 0; i < COUNT_OF(allocators); i++) {
        test(allocators[i]);
        (void)xh_destroy_allocator(allocators[i]);
    }
    sim_vk_destroy(vulkan);
    sim_d3d12_destroy(d3d12);
}

#define ON_BOTH_APIS(name, no_native_names)                                                                            \
    static void name##_on(xh_allocator *allocator);                                                                    \
    static void name(fixture *r)                                                                                       \
    {                                                                                                                  \
        (void)r;                                                                                                       \
        on_both_apis(name##_on, no_native_names);                                                                      \
    }                                                                                                                  \
    static void name##_on(xh_allocator *allocator)

static xh_allocation *new_buffer(xh_allocator *allocator, const xh_allocation_desc *desc)
{
    xh_allocation *buffer = NULL;
    assert_ok(xh_create_buffer(allocator, &(xh_buffer_desc){KIB}, desc, &buffer));
    return buffer;
}

ON_BOTH_APIS(an_allocation_names_what_it_has_to_itself, false)
{
    /* The first one creates a block, and the second takes the fast path. */
    assert_string_equal(resource_name(allocator, new_buffer(allocator, DESC(.name = "first"))), "first");
    xh_allocation *second = new_buffer(allocator, DESC(.name = "second"));
    assert_string_equal(resource_name(allocator, second), "second");
    assert_string_equal(memory_name(allocator, second), "");
    xh_allocation *slice = new_buffer(allocator, DESC(.placement = XH_PLACEMENT_SLICE, .name = "slice"));
    assert_ok(xh_set_name(slice, "still a slice"));
    assert_string_equal(resource_name(allocator, slice), "");

    xh_allocation *texture = NULL, *memory = NULL, *alias = NULL;
    assert_ok(xh_create_texture(allocator, &(xh_texture_desc){64, 64, .format = XH_FORMAT_RGBA8_UNORM},
                                DESC(.placement = XH_PLACEMENT_DEDICATED, .name = "sky"), &texture));
    assert_string_equal(resource_name(allocator, texture), "sky");
    assert_ok(xh_allocate(allocator, &(xh_requirements){MIB, .contents = XH_CONTENTS_BUFFERS},
                          DESC(.placement = XH_PLACEMENT_DEDICATED, .name = "arena"), &memory));
    assert_ok(xh_alias_buffer(memory, 0, &(xh_buffer_desc){KIB}, &alias));
    assert_ok(xh_set_name(alias, "alias"));
    assert_string_equal(resource_name(allocator, alias), "alias");
    assert_string_equal(memory_name(allocator, memory), "arena");
}

ON_BOTH_APIS(a_new_name_replaces_the_old_one, false)
{
    xh_allocation *buffer = new_buffer(allocator, NULL);
    assert_string_equal(resource_name(allocator, buffer), "");
    static const char *const names[] = {"one", "another", NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_ok(xh_set_name(buffer, names[i]));
        assert_string_equal(resource_name(allocator, buffer), names[i] != NULL ? names[i] : "");
    }
}

static void remake_and_rename(void *context, xh_move *move)
{
    (void)context;
    assert_ok(xh_remake_resource(move));
    assert_ok(xh_set_name(move->allocation, "moved"));
}

ON_BOTH_APIS(a_moved_resource_gets_the_latest_name, false)
{
    allocation_set buffers = create_buffer_set(allocator, 24, 512 * KIB, DESC(.name = "unmoved"));
    thin_out(&buffers, 3);
    assert_true(defragment(allocator, NULL, remake_and_rename, NULL).moves > 0);
    for (size_t i = 0; i < buffers.count; i++) {
        if (buffers.items[i] != NULL)
            assert_string_equal(resource_name(allocator, buffers.items[i]), xh_get_info(buffers.items[i]).name);
    }
    free_set(&buffers);
}

ON_BOTH_APIS(any_text_arrives_valid, false)
{
    xh_allocation *buffer = new_buffer(allocator, DESC(.name = "%s\xC3\xA9\xE5\xB1\xB1\xF0\x9F\x8C\x8D\xFF\xE5"));
    static const uint32_t characters[] = {'%', 's', 0xE9, 0x5C71, 0x1F30D, '?', '?', 0};
    if (is_vulkan(allocator))
        assert_string_equal(resource_name(allocator, buffer), "%s\xC3\xA9\xE5\xB1\xB1\xF0\x9F\x8C\x8D??");
    else
        assert_memory_equal(sim_d3d12_name(xh_d3d12_resource(buffer)), characters, sizeof characters);

    char name[3001] = "";
    for (size_t i = 0; i + 1 < sizeof name; i++)
        name[i] = "\xC3\xA9"[i % 2];
    assert_ok(xh_set_name(buffer, name));
    assert_string_equal(xh_get_info(buffer).name, name);
    if (is_vulkan(allocator))
        assert_int_equal(strlen(resource_name(allocator, buffer)), 1022);
}

ON_BOTH_APIS(a_wrapped_resource_keeps_its_owners_name, false)
{
    xh_allocation *owner = new_buffer(allocator, DESC(.name = "theirs"));
    xh_allocation *wrapped = NULL;
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = KIB,
                                     .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    assert_ok(is_vulkan(allocator) ? xh_vk_wrap_buffer(allocator, xh_vk_buffer(owner), &info, "ours", &wrapped)
                                   : xh_d3d12_wrap_resource(allocator, xh_d3d12_resource(owner), "ours", &wrapped));
    assert_ok(xh_set_name(wrapped, "ours again"));
    assert_string_equal(resource_name(allocator, owner), "theirs");
}

ON_BOTH_APIS(native_names_can_be_turned_off, true)
{
    xh_allocation *buffer = new_buffer(allocator, DESC(.name = "one"));
    assert_ok(xh_set_name(buffer, "another"));
    assert_string_equal(resource_name(allocator, buffer), "");
}

/* Gives null where the loader does, and otherwise counts the calls. */
static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL spy_on_names(VkInstance instance, const char *name)
{
    const PFN_vkVoidFunction function = vkGetInstanceProcAddr(instance, name);
    const bool is_watched = function != NULL && strcmp(name, "vkSetDebugUtilsObjectNameEXT") == 0;
    return is_watched ? (PFN_vkVoidFunction)set_object_name : function;
}

static void without_debug_utils_vulkan_is_not_called(fixture *r)
{
    (void)r;
    vulkan_device *device = vulkan_open(NULL);
    assert_non_null(device);
    xh_vk_allocator_desc desc = vulkan_allocator_desc(device);
    desc.get_instance_proc_addr = spy_on_names;
    xh_allocator *allocator = NULL;
    assert_ok(xh_vk_create_allocator(&desc, &allocator));
    given_count = 0;
    xh_free(new_buffer(allocator, DESC(.name = "terrain")));
    assert_int_equal(given_count, 0);
    assert_int_equal(xh_destroy_allocator(allocator), 0);
    vulkan_close(device);
}

/* Gives VK_TRUE, so that the layer keeps the faulty call from the driver. */
static VKAPI_ATTR VkBool32 VKAPI_CALL find_terrain(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                   VkDebugUtilsMessageTypeFlagsEXT types,
                                                   const VkDebugUtilsMessengerCallbackDataEXT *data, void *is_found)
{
    (void)severity, (void)types;
    *(bool *)is_found |= strstr(data->pMessage, "terrain") != NULL;
    return VK_TRUE;
}

static void a_validation_message_shows_the_name(fixture *r)
{
    const vulkan_device *d = r->vulkan;
    skip_unless(d->messenger != VK_NULL_HANDLE, "this build runs without the validation layer");
    bool is_found = false;
    const VkDebugUtilsMessengerCreateInfoEXT info = {VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                     .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                     .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                     .pfnUserCallback = find_terrain, .pUserData = &is_found};
    const PFN_vkVoidFunction create = vkGetInstanceProcAddr(d->instance, "vkCreateDebugUtilsMessengerEXT");
    const PFN_vkVoidFunction destroy = vkGetInstanceProcAddr(d->instance, "vkDestroyDebugUtilsMessengerEXT");
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    assert_int_equal(((PFN_vkCreateDebugUtilsMessengerEXT)create)(d->instance, &info, NULL, &messenger), VK_SUCCESS);
    xh_allocation *buffer = new_buffer(r->allocator, DESC(.name = "terrain"));
    const uint32_t messages_before = vulkan_validation_messages();
    (void)d->vk.vkBindBufferMemory(d->device, xh_vk_buffer(buffer), xh_vk_memory(buffer), 0); /* for a second time */
    r->validation_messages += vulkan_validation_messages() - messages_before;
    ((PFN_vkDestroyDebugUtilsMessengerEXT)destroy)(d->instance, messenger, NULL);
    xh_free(buffer);
    assert_true(is_found);
}

FIXTURE_MAIN(VULKAN_TEST(an_allocation_names_what_it_has_to_itself), VULKAN_TEST(a_new_name_replaces_the_old_one),
             VULKAN_TEST(a_moved_resource_gets_the_latest_name), VULKAN_TEST(any_text_arrives_valid),
             VULKAN_TEST(a_wrapped_resource_keeps_its_owners_name), VULKAN_TEST(native_names_can_be_turned_off),
             VULKAN_TEST(without_debug_utils_vulkan_is_not_called), VULKAN_TEST(a_validation_message_shows_the_name))
