#include "d3d12/names.h"

#define FIRST_SUPPLEMENTARY 0x10000U
#define HIGH_SURROGATE 0xD800U
#define LOW_SURROGATE 0xDC00U

/* The C library's conversions depend on the locale. No character has more units in UTF-16 than bytes in UTF-8. */
static void widen(xh_d3d12_character *wide, const unsigned char *text)
{
    while (*text != '\0') {
        const size_t length = *text < 0x80 ? 1 : xh_utf8_length(text);
        uint32_t code = length == 1 ? *text : *text & (0x7FU >> length);
        for (size_t i = 1; i < length; i++)
            code = code << 6 | (text[i] & 0x3FU);
        text += length;
        if (code >= FIRST_SUPPLEMENTARY && sizeof *wide == sizeof(uint16_t)) {
            *wide++ = (xh_d3d12_character)(HIGH_SURROGATE + ((code - FIRST_SUPPLEMENTARY) >> 10));
            code = LOW_SURROGATE + (code & 0x3FFU);
        }
        *wide++ = (xh_d3d12_character)code;
    }
    *wide = 0;
}

void xh_d3d12_name_object(xh_allocator *allocator, xh_kind kind, uint64_t object, const char *name)
{
    (void)allocator;
    _Alignas(WCHAR) xh_d3d12_character wide[XH_NATIVE_NAME_SIZE];
    widen(wide, (const unsigned char *)name);
    if (kind == XH_KIND_MEMORY)
        (void)ID3D12Heap_SetName(XH_D3D12_HANDLE(ID3D12Heap, object), (const WCHAR *)wide);
    else
        (void)ID3D12Resource_SetName(XH_D3D12_HANDLE(ID3D12Resource, object), (const WCHAR *)wide);
}
