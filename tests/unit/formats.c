/* The format table against what each format's name says. */
#include "common/util/format_table.h"
#include "support/test.h"

#include <crossheap/format.h>

#include <ctype.h>

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Adds up a name such as RGB10A2 or R16G16: each number gives the bits of the channels before it. */
static uint32_t bits_in(const char *name)
{
    uint32_t bits = 0;
    while (isalpha((unsigned char)*name)) {
        const size_t channels = strcspn(name, "0123456789");
        char *end = NULL;
        bits += (uint32_t)(channels * strtoul(name + channels, &end, 10));
        name = end;
    }
    return bits;
}

static bool has(const char *name, const char *part)
{
    return strstr(name, part) != NULL;
}

static uint32_t block_bytes_in(const char *name)
{
    if (starts_with(name, "BC"))
        return name[2] == '1' || name[2] == '4' ? 8 : 16;
    if (starts_with(name, "ETC2") || starts_with(name, "EAC"))
        return has(name, "A8") || has(name, "G11") ? 16 : 8;
    if (starts_with(name, "ASTC") || starts_with(name, "PVRTC"))
        return name[0] == 'A' ? 16 : 8;
    if (has(name, "D24"))
        return 4;
    return bits_in(name) / 8;
}

typedef struct row {
    const char *name;
    xh_format_info info;
} row;

#define NATIVE(native, layout) {#native, {XH_LAYOUT_##layout}},
#define NUMBERED(native, value, layout) {#native, {XH_LAYOUT_##layout}},
#define MOBILE(portable, vulkan, layout) {#portable, {XH_LAYOUT_##layout}}, {#vulkan, {XH_LAYOUT_##layout}},
#define BOTH(portable, vulkan, dxgi, typeless, layout)                                                                 \
    {#portable, {XH_LAYOUT_##layout}}, {#vulkan, {XH_LAYOUT_##layout}},

static void check_block(const char *name, const xh_format_info *info)
{
    unsigned long block[3] = {1, 1, 1};
    if (starts_with(name, "ASTC_")) {
        char *at = NULL;
        block[0] = strtoul(name + strlen("ASTC_"), &at, 10);
        for (size_t axis = 1; *at != '_'; axis++)
            block[axis] = strtoul(at + 1, &at, 10);
    } else if (info->is_compressed) {
        block[0] = has(name, "2BPP") ? 8 : 4;
        block[1] = 4;
    } else if (has(name, "_422_") && info->plane_count == 1) {
        block[0] = 2;
    }
    assert_int_equal(info->block_width, block[0]);
    assert_int_equal(info->block_side, block[0]);
    assert_int_equal(info->block_height, block[1]);
    assert_int_equal(info->block_depth, block[2]);
}

static void check_planes(const char *name, const xh_format_info *info)
{
    const bool is_two_plane = has(name, "2PLANE") || has(name, "_S8");
    assert_int_equal(info->plane_count, has(name, "3PLANE") ? 3 : is_two_plane ? 2 : 1);
    assert_int_equal(info->planes[0].block_bytes, info->block_bytes);
    for (uint32_t i = 1; i < info->plane_count; i++) {
        assert_int_equal(info->planes[i].block_bytes,
                         info->has_stencil ? 1 : info->block_bytes * (is_two_plane ? 2 : 1));
        assert_int_equal(info->planes[i].width_divisor, has(name, "_42") ? 2 : 1);
        assert_int_equal(info->planes[i].height_divisor, has(name, "_420") ? 2 : 1);
    }
}

static void each_portable_and_vulkan_format_has_the_facts_that_its_name_gives(void **state)
{
    (void)state;
    static const row rows[] = {XH_FORMAT_TABLE(BOTH, MOBILE, NATIVE, NUMBERED, XH_SKIP_ROW)};
    for (const row *each = rows; each < rows + COUNT_OF(rows); each++) {
        const char *name = each->name;
        if (starts_with(name, "NV12") || starts_with(name, "P010"))
            continue;
        assert_int_equal(each->info.block_bytes, block_bytes_in(name));
        assert_int_equal(each->info.is_compressed, has(name, "BC") || has(name, "TC") || has(name, "EAC"));
        assert_int_equal(each->info.has_depth, name[0] == 'D' || has(name, "_D24"));
        assert_int_equal(each->info.has_stencil, has(name, "S8_UINT"));
        check_block(name, &each->info);
        check_planes(name, &each->info);
    }
    assert_null(xh_get_format_info(XH_FORMAT_UNKNOWN));
    assert_null(xh_get_format_info(XH_FORMAT_COUNT));
    assert_null(xh_get_format_info((xh_format)-1));
}

#define NAMES(portable, vulkan, dxgi, typeless, layout) {XH_FORMAT_##portable, {#portable, #vulkan, #dxgi}},
#define MOBILE_NAMES(portable, vulkan, layout) {XH_FORMAT_##portable, {#portable, #vulkan, #vulkan}},

static void the_native_twins_have_the_same_size_and_encoding(void **state)
{
    (void)state;
    static const struct {
        xh_format format;
        const char *names[3];
    } rows[] = {XH_FORMAT_TABLE(NAMES, MOBILE_NAMES, XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW)};
    static const char *const encodings[] = {"SNORM", "UINT", "SINT", "SRGB"};
    assert_int_equal(COUNT_OF(rows), XH_FORMAT_COUNT - 1);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const xh_format_info *info = xh_get_format_info(rows[i].format);
        assert_string_equal(info->name, rows[i].names[0]);
        for (size_t api = 1; api < 3; api++) {
            if (info->plane_count == 1 || info->has_stencil)
                assert_int_equal(block_bytes_in(rows[i].names[api]), info->block_bytes);
            for (size_t e = 0; e < COUNT_OF(encodings); e++)
                assert_int_equal(has(rows[i].names[api], encodings[e]), has(info->name, encodings[e]));
            for (size_t j = 0; j < i; j++)
                assert_string_not_equal(rows[i].names[api], rows[j].names[api]);
        }
    }
}

static void values_that_records_store_never_change(void **state)
{
    (void)state;
    assert_int_equal(XH_FORMAT_RGBA8_UNORM, 9);
    assert_int_equal(XH_FORMAT_D16_UNORM, 44);
    assert_int_equal(XH_FORMAT_BC7_SRGB, 61);
    assert_int_equal(XH_FORMAT_NV12, 66);
    assert_int_equal(XH_FORMAT_ASTC_12X12_SRGB, 105);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_portable_and_vulkan_format_has_the_facts_that_its_name_gives),
        cmocka_unit_test(the_native_twins_have_the_same_size_and_encoding),
        cmocka_unit_test(values_that_records_store_never_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
