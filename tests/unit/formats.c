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

static uint32_t block_bytes_in(const char *name)
{
    if (starts_with(name, "BC"))
        return name[2] == '1' || name[2] == '4' ? 8 : 16;
    return starts_with(name, "D24") ? 4 : bits_in(name) / 8;
}

static void each_format_has_the_facts_that_its_name_gives(void **state)
{
    (void)state;
    for (xh_format format = XH_FORMAT_UNKNOWN + 1; format < XH_FORMAT_COUNT; format++) {
        const xh_format_info *info = xh_get_format_info(format);
        assert_non_null(info);
        assert_int_equal(info->block_bytes, block_bytes_in(info->name));
        assert_int_equal(info->block_side, starts_with(info->name, "BC") ? 4 : 1);
        assert_int_equal(info->has_depth, info->name[0] == 'D');
        assert_int_equal(info->has_stencil, strstr(info->name, "_S8") != NULL);
    }
    assert_null(xh_get_format_info(XH_FORMAT_UNKNOWN));
    assert_null(xh_get_format_info(XH_FORMAT_COUNT));
    assert_null(xh_get_format_info((xh_format)-1));
}

static void the_native_twins_have_the_same_size_and_encoding(void **state)
{
    (void)state;
#define NAMES(portable, vulkan, dxgi, ...) {XH_FORMAT_##portable, {#portable, #vulkan, #dxgi}},
    static const struct {
        xh_format format;
        const char *names[3];
    } rows[] = {XH_FORMAT_TABLE(NAMES)};
    static const char *const encodings[] = {"SNORM", "UINT", "SINT", "SRGB"};
    assert_int_equal(COUNT_OF(rows), XH_FORMAT_COUNT - 1);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const xh_format_info *info = xh_get_format_info(rows[i].format);
        assert_string_equal(info->name, rows[i].names[0]);
        for (size_t api = 1; api < 3; api++) {
            assert_int_equal(block_bytes_in(rows[i].names[api]), info->block_bytes);
            for (size_t e = 0; e < COUNT_OF(encodings); e++)
                assert_int_equal(!strstr(rows[i].names[api], encodings[e]), !strstr(info->name, encodings[e]));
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
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_has_the_facts_that_its_name_gives),
        cmocka_unit_test(the_native_twins_have_the_same_size_and_encoding),
        cmocka_unit_test(values_that_records_store_never_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
