#include "common/stats/json_writer.h"

#include "common/util/error.h"
#include "common/util/host.h"

/* Stands before the text, so that the text can outlive its source. */
typedef struct text_header {
    xh_host_allocator host;
} text_header;

static char *allocate_text(const xh_host_allocator *host, size_t capacity)
{
    text_header *header = NULL;
    if (capacity <= SIZE_MAX / 2)
        header = host->allocate(host->context, sizeof(*header) + capacity);
    if (header == NULL)
        return NULL;
    header->host = *host;
    return (char *)(header + 1);
}

void xh_json_free(char *text)
{
    if (text == NULL)
        return;
    text_header *header = (text_header *)(void *)text - 1;
    const xh_host_allocator host = header->host;
    xh_host_free(&host, header);
}

xh_json xh_json_start(const xh_host_allocator *host, size_t expected_length)
{
    return (xh_json){.host = *host, .text = allocate_text(host, expected_length), .capacity = expected_length};
}

static XH_NEVER_INLINE void grow(xh_json *json, size_t more)
{
    json->capacity = more <= SIZE_MAX / 4 ? json->capacity + json->capacity / 2 + more : SIZE_MAX;
    char *larger = allocate_text(&json->host, json->capacity);
    if (larger != NULL)
        memcpy(larger, json->text, json->length);
    xh_json_free(json->text);
    json->text = larger;
}

static char *reserve(xh_json *json, size_t size)
{
    if (json->text != NULL && size > json->capacity - json->length)
        grow(json, size);
    return json->text != NULL ? json->text + json->length : NULL;
}

xh_result xh_json_finish(xh_json *json, char **text)
{
    char *end = reserve(json, sizeof("\n"));
    *text = json->text;
    if (end == NULL)
        return XH_FAIL(XH_ERROR_OUT_OF_HOST_MEMORY, "out of host memory for a dump of %zu bytes", json->capacity);
    memcpy(end, "\n", sizeof("\n"));
    return XH_OK;
}

static char *put_new_line(char *at, uint32_t depth)
{
    *at++ = '\n';
    memset(at, ' ', depth);
    return at + depth;
}

char *xh_json_begin_value(xh_json *json, size_t size)
{
    char *at = reserve(json, size + json->depth + sizeof(",\n"));
    if (at == NULL || json->is_after_key || json->depth == 0)
        return at;
    if (json->needs_comma)
        *at++ = ',';
    return put_new_line(at, json->depth);
}

void xh_json_end_value(xh_json *json, const char *end)
{
    json->length = (size_t)(end - json->text);
    json->needs_comma = true;
    json->is_after_key = false;
}

static void write_raw(xh_json *json, const char *key, const char *value)
{
    xh_json_key(json, key);
    char *at = xh_json_begin_value(json, strlen(value));
    if (at != NULL)
        xh_json_end_value(json, xh_put(at, value));
}

static void write_quoted(xh_json *json, const char *first, const char *second, const char *closing)
{
    const size_t size = 1 + (strlen(first) + strlen(second)) * XH_JSON_MAX_ESCAPE + strlen(closing);
    char *at = xh_json_begin_value(json, size);
    if (at != NULL)
        xh_json_end_value(json, xh_put(xh_put_escaped(xh_put_escaped(xh_put(at, "\""), first), second), closing));
}

void xh_json_key(xh_json *json, const char *key)
{
    if (key == NULL)
        return;
    write_quoted(json, key, "", "\": ");
    json->is_after_key = true;
}

void xh_json_open(xh_json *json, const char *key, char bracket)
{
    write_raw(json, key, (const char[]){bracket, '\0'});
    json->depth++;
    json->needs_comma = false;
}

void xh_json_close(xh_json *json, char bracket)
{
    json->depth--;
    char *at = reserve(json, json->depth + 2);
    if (at == NULL)
        return;
    if (json->needs_comma)
        at = put_new_line(at, json->depth);
    *at++ = bracket;
    xh_json_end_value(json, at);
}

void xh_json_number(xh_json *json, const char *key, uint64_t value)
{
    xh_json_key(json, key);
    char *at = xh_json_begin_value(json, XH_JSON_MAX_NUMBER);
    if (at != NULL)
        xh_json_end_value(json, xh_put_number(at, value));
}

void xh_json_bool(xh_json *json, const char *key, bool value)
{
    write_raw(json, key, value ? "true" : "false");
}

void xh_json_string(xh_json *json, const char *key, const char *text)
{
    xh_json_key(json, key);
    xh_json_joined(json, text, "");
}

void xh_json_joined(xh_json *json, const char *first, const char *second)
{
    write_quoted(json, first, second, "\"");
}

char *xh_put_number(char *at, uint64_t value)
{
    size_t digits = 1;
    for (uint64_t power = 10; digits < XH_JSON_MAX_NUMBER && value >= power; power *= 10)
        digits++;
    for (size_t i = digits; i-- > 0; value /= 10)
        at[i] = (char)('0' + value % 10);
    return at + digits;
}

char *xh_put_hex(char *at, uint64_t value, uint32_t digits)
{
    for (uint32_t i = digits; i-- > 0; value >>= 4)
        at[i] = "0123456789ABCDEF"[value & 0xF];
    return at + digits;
}

char *xh_put_escaped(char *at, const char *text)
{
    for (const unsigned char *next = (const unsigned char *)text; *next != '\0'; next++) {
        if (*next < ' ') {
            at = xh_put_hex(xh_put(at, "\\u"), *next, 4);
        } else if (*next < 0x80) {
            if (*next == '"' || *next == '\\')
                *at++ = '\\';
            *at++ = (char)*next;
        } else {
            const size_t length = xh_utf8_length(next);
            if (length == 0) {
                at = xh_put(at, "\\uFFFD");
                continue;
            }
            memcpy(at, next, length);
            at += length;
            next += length - 1;
        }
    }
    return at;
}
