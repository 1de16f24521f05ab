/* Writes JSON into one growing text. After a failed host allocation every call does nothing, until xh_json_finish. */
#ifndef XH_COMMON_JSON_WRITER_H
#define XH_COMMON_JSON_WRITER_H

#include <string.h>

#include "crossheap/base.h"

typedef struct xh_json {
    xh_host_allocator host;
    char *text; /* null once an allocation has failed */
    size_t length;
    size_t capacity;
    uint32_t depth;
    bool needs_comma;
    bool is_after_key;
} xh_json;

#define XH_JSON_MAX_NUMBER 20
#define XH_JSON_MAX_ESCAPE 6 /* bytes written for one byte of text */

xh_json xh_json_start(const xh_host_allocator *host, size_t expected_length);
xh_result xh_json_finish(xh_json *json, char **text);
void xh_json_free(char *text);

/* A member of an object is a key and then a value; with a null key, the calls below write a value alone. */
void xh_json_key(xh_json *json, const char *key);
void xh_json_open(xh_json *json, const char *key, char bracket);
void xh_json_close(xh_json *json, char bracket);
void xh_json_number(xh_json *json, const char *key, uint64_t value);
void xh_json_bool(xh_json *json, const char *key, bool value);
void xh_json_string(xh_json *json, const char *key, const char *text);

/* A string made of two texts, as a value. */
void xh_json_joined(xh_json *json, const char *first, const char *second);

/* For the bulk of a dump: room for a value of up to `size` bytes, or null. Fill it with the xh_put calls, each of which
 * gives the next byte, and pass the last result to xh_json_end_value. */
char *xh_json_begin_value(xh_json *json, size_t size);
void xh_json_end_value(xh_json *json, const char *end);

char *xh_put_number(char *at, uint64_t value);
char *xh_put_hex(char *at, uint64_t value, uint32_t digits);
/* Without the quotes. Bytes that are no UTF-8 become U+FFFD. */
char *xh_put_escaped(char *at, const char *text);

/* For a literal, the compiler makes a few moves of this. */
static inline char *xh_put(char *at, const char *text)
{
    const size_t length = strlen(text);
    memcpy(at, text, length); /* NOLINT(bugprone-not-null-terminated-result): more follows */
    return at + length;
}

#endif
