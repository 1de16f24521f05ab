/* Shared pages on Windows: a section in the paging file, which cannot shrink. */
#include "common/stream/pages.h"

#include <windows.h>

#include "common/util/error.h"

xh_result xh_create_pages(uint64_t size, xh_pages *pages)
{
    *pages = (xh_pages){0};
    HANDLE section =
        CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, (DWORD)(size >> 32), (DWORD)size, NULL);
    if (section == NULL)
        return XH_FAIL(XH_ERROR_SYSTEM, "CreateFileMapping failed with error %lu", GetLastError());
    const xh_result result = xh_open_pages((xh_os_handle)section, size, pages);
    if (result != XH_OK) {
        CloseHandle(section);
        return result;
    }
    pages->has_handle = true;
    pages->handle = (xh_os_handle)section;
    return XH_OK;
}

xh_result xh_open_pages(xh_os_handle handle, uint64_t size, xh_pages *pages)
{
    *pages = (xh_pages){.data = MapViewOfFile((HANDLE)handle, FILE_MAP_WRITE, 0, 0, (SIZE_T)size)};
    if (pages->data != NULL) {
        pages->size = size;
        return XH_OK;
    }
    const unsigned long code = GetLastError();
    const bool is_wrong = code == ERROR_INVALID_HANDLE || code == ERROR_ACCESS_DENIED;
    return XH_FAIL(is_wrong ? XH_ERROR_INVALID_HANDLE : XH_ERROR_SYSTEM,
                   "mapping %" PRIu64 " bytes of shared pages failed with error %lu", size, code);
}

void xh_close_pages(xh_pages *pages)
{
    if (pages->data != NULL)
        UnmapViewOfFile(pages->data);
    if (pages->has_handle)
        CloseHandle((HANDLE)pages->handle);
    *pages = (xh_pages){0};
}
