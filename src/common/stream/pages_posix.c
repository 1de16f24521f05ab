/* Shared pages on Linux: a sealed memfd. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C library's switch */
#endif

#include "common/stream/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/error.h"

static xh_result fail_on_pages(const char *call)
{
    return XH_FAIL(XH_ERROR_SYSTEM, "%s failed for shared pages with errno %d", call, errno);
}

static xh_result map_pages(int fd, uint64_t size, xh_pages *pages)
{
    void *data = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return fail_on_pages("mmap");
    *pages = (xh_pages){.data = data, .size = size};
    return XH_OK;
}

xh_result xh_create_pages(uint64_t size, xh_pages *pages)
{
    *pages = (xh_pages){0};
    const int fd = memfd_create("crossheap stream", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return fail_on_pages("memfd_create");
    /* If one side could shrink them, the other would crash when it touched them. */
    const bool is_sized = ftruncate(fd, (off_t)size) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0;
    const xh_result result = is_sized ? map_pages(fd, size, pages) : fail_on_pages("ftruncate or fcntl");
    if (result != XH_OK) {
        close(fd);
        return result;
    }
    pages->has_handle = true;
    pages->handle = fd;
    return XH_OK;
}

xh_result xh_open_pages(xh_os_handle handle, uint64_t size, xh_pages *pages)
{
    *pages = (xh_pages){0};
    /* The seal first: until it is there, the size may change. */
    const int seals = fcntl((int)handle, F_GET_SEALS);
    struct stat status;
    if ((seals < 0 && errno != EINVAL) || fstat((int)handle, &status) != 0)
        return fail_on_pages("fcntl or fstat");
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || (uint64_t)status.st_size < size)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "the handle is not that of %" PRIu64 " bytes of sealed pages", size);
    return map_pages((int)handle, size, pages);
}

void xh_close_pages(xh_pages *pages)
{
    if (pages->data != NULL)
        munmap(pages->data, (size_t)pages->size);
    if (pages->has_handle)
        close((int)pages->handle);
    *pages = (xh_pages){0};
}
