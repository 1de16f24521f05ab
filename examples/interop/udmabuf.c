#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C library's switch */
#endif

#include "udmabuf.h"

#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

int udmabuf_create(const void *bytes, size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const int device = open("/dev/udmabuf", O_RDWR | O_CLOEXEC);
    if (device < 0) {
        perror("/dev/udmabuf");
        return -1;
    }
    const int memory = memfd_create("frame", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct udmabuf_create request = {(__u32)memory, UDMABUF_FLAGS_CLOEXEC, 0, (size + page - 1) / page * page};
    int dma_buf = -1;
    if (memory >= 0 && ftruncate(memory, (off_t)request.size) == 0 && write(memory, bytes, size) == (ssize_t)size &&
        fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        dma_buf = ioctl(device, UDMABUF_CREATE, &request);
    if (dma_buf < 0)
        perror("creating a udmabuf");
    if (memory >= 0)
        close(memory);
    close(device);
    return dma_buf;
}
