/* Errors and log lines stay one line of whole characters, whatever an allocation is called. */
#include "common/util/error.h"
#include "sim/vulkan.h"
#include "support/test.h"

static void assert_one_line_of_utf8(const char *text)
{
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        const uint8_t lead = *at++;
        assert_true((lead >= 0x20 && lead < 0x7F) || (lead >= 0xC2 && lead <= 0xF4));
        for (int more = (lead >= 0xC2) + (lead >= 0xE0) + (lead >= 0xF0); more > 0; more--)
            assert_int_equal(*at++ & 0xC0, 0x80);
    }
}

static void remember_line(void *context, xh_log_level level, const char *message)
{
    (void)level;
    char *lines = context;
    const size_t used = strlen(lines);
    snprintf(lines + used, 4096 - used, "%s", message);
}

/* `shown` must stand both in an error about the allocation and in the report of its leak. */
static void check_name(const char *name, const char *shown)
{
    char log[4096] = "";
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    xh_allocator *allocator = sim_vk_allocator(gpu, &(xh_allocator_settings){.context = log, .log = remember_line});
    const xh_allocation_desc desc = {.name = name};
    xh_allocation *allocation = NULL;
    assert_ok(xh_create_buffer(allocator, &(xh_buffer_desc){KIB}, &desc, &allocation));
    assert_string_equal(xh_get_info(allocation).name, name);
    assert_fails(xh_write(allocation, 0, "x", 1), XH_ERROR_NOT_MAPPABLE, shown);
    assert_one_line_of_utf8(xh_last_error());

    /* However long the name, the cause is not pushed out. */
    assert_fails(xh_allocate(allocator, &(xh_requirements){KIB, 48}, &desc, &allocation), XH_ERROR_INVALID_ARGUMENT,
                 "alignment");
    assert_one_line_of_utf8(xh_last_error());

    assert_int_equal(xh_destroy_allocator(allocator), 1);
    assert_contains(log, shown);
    assert_one_line_of_utf8(log);
    sim_vk_destroy(gpu);
}

static void printable_names_are_shown_as_they_are(void **state)
{
    (void)state;
    static const char *const names[] = {"%s%n%d%%", "<b>\"quoted\" \\ & 'so on'</b>",
                                        "\xE5\x9C\xB0\xE5\xBD\xA2 \xF0\x9F\x8C\x8B \xC3\xA9"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check_name(names[i], names[i]);
}

static void control_characters_and_stray_bytes_break_no_line(void **state)
{
    (void)state;
    check_name("two\nlines\r\tthree\x1B[2J\x7F", "lines");
    check_name("latin \xE9 then \xFF\xFE and \x80 the rest", "the rest");
}

static void a_long_name_is_cut_between_characters(void **state)
{
    (void)state;
    for (size_t shift = 0; shift < 4; shift++) {
        char name[3000] = "long---";
        size_t length = 4 + shift;
        for (; length + 5 < sizeof name; length += 4)
            memcpy(name + length, "\xF0\x9F\x8C\x8B", 5);
        check_name(name, "long");
    }
}

static void a_message_can_quote_the_one_before(void **state)
{
    (void)state;
    xh_set_error("inner %d", 1);
    xh_set_error("outer: %s", xh_last_error());
    assert_string_equal(xh_last_error(), "outer: inner 1");
    for (int i = 0; i < 12; i++)
        xh_set_error("%s\xC3\xA9%s", xh_last_error(), xh_last_error());
    assert_in_range(strlen(xh_last_error()), XH_MESSAGE_SIZE - 8, XH_MESSAGE_SIZE - 1);
    assert_one_line_of_utf8(xh_last_error());
}

static void every_result_has_a_name_of_its_own(void **state)
{
    (void)state;
    for (xh_result result = XH_OK; result <= XH_ERROR_VERSION_MISMATCH; result++) {
        assert_string_not_equal(xh_result_name(result), "XH_ERROR_UNKNOWN");
        for (xh_result other = XH_OK; other < result; other++)
            assert_string_not_equal(xh_result_name(result), xh_result_name(other));
    }
    assert_string_equal(xh_result_name(XH_ERROR_OVER_BUDGET), "XH_ERROR_OVER_BUDGET");
    assert_string_equal(xh_result_name((xh_result)-1), "XH_ERROR_UNKNOWN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printable_names_are_shown_as_they_are),
        cmocka_unit_test(control_characters_and_stray_bytes_break_no_line),
        cmocka_unit_test(a_long_name_is_cut_between_characters),
        cmocka_unit_test(a_message_can_quote_the_one_before),
        cmocka_unit_test(every_result_has_a_name_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
