#include "common/stats/json_writer.h"

#include <inttypes.h>

#include "support/counting_host.h"
#include "support/random.h"
#include "support/test.h"

static void check_number(uint64_t value)
{
    char expected[32];
    char actual[32];
    (void)snprintf(expected, sizeof(expected), "%" PRIu64, value);
    *xh_put_number(actual, value) = '\0';
    assert_string_equal(actual, expected);
}

static void numbers_are_as_printf_writes_them(void **state)
{
    (void)state;
    uint64_t power = 1;
    for (int digits = 1; digits <= XH_JSON_MAX_NUMBER; digits++, power *= 10) {
        check_number(power - 1);
        check_number(power);
    }
    check_number(UINT64_MAX);
    rng random = {1};
    for (uint32_t i = 0; i < 10000; i++)
        check_number(rng_next(&random) >> (i % 64));
}

static void text_is_escaped_and_bad_bytes_are_replaced(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a\"b\\c/", "a\\\"b\\\\c/"},
        {"\x01\n\x1F \x7F", "\\u0001\\u000A\\u001F \x7F"},
        {"\xC2\x80\xE0\xA0\x80\xED\x9F\xBF", "\xC2\x80\xE0\xA0\x80\xED\x9F\xBF"},
        {"\xF0\x90\x80\x80\xF4\x8F\xBF\xBF", "\xF0\x90\x80\x80\xF4\x8F\xBF\xBF"},
        {"caf\xE9\"", "caf\\uFFFD\\\""},                      /* Latin-1 */
        {"\xC1\xBF", "\\uFFFD\\uFFFD"},                       /* overlong */
        {"\xE0\x9F\xBF", "\\uFFFD\\uFFFD\\uFFFD"},            /* overlong */
        {"\xF0\x8F\xBF\xBF", "\\uFFFD\\uFFFD\\uFFFD\\uFFFD"}, /* overlong */
        {"\xED\xA0\x80", "\\uFFFD\\uFFFD\\uFFFD"},            /* a surrogate */
        {"\xF4\x90\x80\x80", "\\uFFFD\\uFFFD\\uFFFD\\uFFFD"}, /* past U+10FFFF */
        {"\xF0\x9F\x98", "\\uFFFD\\uFFFD\\uFFFD"},            /* cut short */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char actual[128];
        *xh_put_escaped(actual, cases[i][0]) = '\0';
        assert_string_equal(actual, cases[i][1]);
    }
}

static xh_result write_sample(counting_host *host, char **text)
{
    const xh_host_allocator allocator = counting_host_allocator(host);
    xh_json json = xh_json_start(&allocator, 1);
    xh_json_open(&json, NULL, '{');
    xh_json_open(&json, "empty", '[');
    xh_json_close(&json, ']');
    xh_json_open(&json, "list", '[');
    xh_json_number(&json, NULL, 7);
    xh_json_bool(&json, NULL, false);
    xh_json_close(&json, ']');
    xh_json_string(&json, "text", "\t\t\t\t\t\t\t\t");
    xh_json_close(&json, '}');
    return xh_json_finish(&json, text);
}

static void the_text_grows_and_any_failed_growth_is_clean(void **state)
{
    (void)state;
    counting_host host = {0};
    char *text = NULL;
    assert_ok(write_sample(&host, &text));
    assert_string_equal(text, "{\n \"empty\": [],\n \"list\": [\n  7,\n  false\n ],\n"
                              " \"text\": \"\\u0009\\u0009\\u0009\\u0009\\u0009\\u0009\\u0009\\u0009\"\n}\n");
    xh_json_free(text);
    const int64_t calls = host.calls;
    assert_true(calls > 2);
    for (int64_t skipped = 0; skipped < calls; skipped++) {
        counting_host_refuse(&host, skipped, 1);
        assert_fails(write_sample(&host, &text), XH_ERROR_OUT_OF_HOST_MEMORY, "dump");
        assert_null(text);
        assert_int_equal(host.live, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_as_printf_writes_them),
        cmocka_unit_test(text_is_escaped_and_bad_bytes_are_replaced),
        cmocka_unit_test(the_text_grows_and_any_failed_growth_is_clean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
