/* File descriptors, shared pages and Unix sockets on Linux. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C library's switch */
#endif

#include "common/share/handles.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/arithmetic.h"
#include "common/util/error.h"

enum {
    CONTROL_BYTES = 256, /* also holds what a socket may add of its own, such as credentials */
};

static xh_result fail(const char *call)
{
    const int code = errno;
    if (code == EBADF || code == ENOTSOCK)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "%s: the handle is closed or of the wrong kind (errno %d)", call, code);
    return XH_FAIL(XH_ERROR_SYSTEM, "%s failed with errno %d", call, code);
}

/* A value that no descriptor can have must not be cut down to one that is open. */
static int descriptor(xh_os_handle handle)
{
    return handle >= 0 && handle <= INT_MAX ? (int)handle : -1;
}

xh_result xh_duplicate_handle(xh_os_handle handle, xh_os_handle *copy)
{
    *copy = fcntl(descriptor(handle), F_DUPFD_CLOEXEC, 0);
    return *copy >= 0 ? XH_OK : fail("dup");
}

bool xh_reopen_handle(xh_os_handle handle, xh_os_handle *copy)
{
    const int fd = descriptor(handle);
    const int flags = fcntl(fd, F_GET_SEALS) >= 0 ? fcntl(fd, F_GETFL) : -1;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    *copy = flags >= 0 ? open(path, (flags & O_ACCMODE) | O_CLOEXEC) : -1;
    return *copy >= 0;
}

void xh_close_handle(xh_os_handle handle)
{
    close(descriptor(handle));
}

xh_result xh_adopt_handle(xh_os_handle handle)
{
    if (fcntl(descriptor(handle), F_SETFD, FD_CLOEXEC) == 0)
        return XH_OK;
    const xh_result result = fail("setting FD_CLOEXEC");
    xh_close_handle(handle);
    return result;
}

bool xh_identify_handle(xh_os_handle handle, xh_handle_identity *identity)
{
    struct stat status;
    *identity = (xh_handle_identity){0};
    if (fstat(descriptor(handle), &status) != 0)
        return errno != EBADF;
    *identity = (xh_handle_identity){.device = status.st_dev, .node = status.st_ino, .is_known = true};
    return true;
}

uint64_t xh_handle_size(xh_os_handle handle)
{
    const off_t size = lseek(descriptor(handle), 0, SEEK_END);
    lseek(descriptor(handle), 0, SEEK_SET);
    return size > 0 ? (uint64_t)size : 0;
}

xh_result xh_create_shared_page(xh_os_handle *handle)
{
    const int fd = memfd_create("crossheap fence", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return fail("memfd_create");
    /* A page that one side could shrink would crash the other. */
    if (ftruncate(fd, XH_SHARED_PAGE_SIZE) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
        const xh_result result = fail("sizing a shared page");
        close(fd);
        return result;
    }
    *handle = fd;
    return XH_OK;
}

xh_result xh_map_shared_page(xh_os_handle handle, void **page)
{
    const int fd = descriptor(handle);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail("fstat of record.handle");
    const int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 && errno != EINVAL)
        return fail("fcntl of record.handle");
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || status.st_size != XH_SHARED_PAGE_SIZE)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "record.handle is not that of a fence on the CPU");
    void *mapped = mmap(NULL, XH_SHARED_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return fail("mmap");
    *page = mapped;
    return XH_OK;
}

void xh_unmap_shared_page(void *page)
{
    munmap(page, XH_SHARED_PAGE_SIZE);
}

void xh_wait_for_word(xh_atomic_u32 *word, uint32_t expected, uint64_t timeout_ns, uint32_t round)
{
    (void)round;
    /* A peer may die between its store and its wake. */
    const struct timespec timeout = {.tv_nsec = (long)xh_min(timeout_ns, XH_NS_PER_SECOND - 1)};
    syscall(SYS_futex, &word->value, FUTEX_WAIT, expected, &timeout, NULL, 0);
}

void xh_wake_word(xh_atomic_u32 *word)
{
    syscall(SYS_futex, &word->value, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* After a call on the socket failed: XH_OK once it is worth trying again. */
static xh_result wait_for_socket(int socket, short event, uint64_t deadline_ns, const char *call)
{
    if (errno != EAGAIN && errno != EINTR)
        return fail(call);
    const uint64_t left_ns = xh_time_until(deadline_ns);
    if (left_ns == 0)
        return XH_FAIL(XH_ERROR_TIMEOUT, "%s: the peer did not answer within channel.timeout_ns", call);
    struct pollfd entry = {.fd = socket, .events = event};
    poll(&entry, 1, (int)xh_min(left_ns / XH_NS_PER_MS + 1, INT_MAX));
    return XH_OK;
}

typedef union control_buffer {
    struct cmsghdr alignment;
    char bytes[CONTROL_BYTES];
} control_buffer;

xh_result xh_send_message(const xh_channel *channel, const uint8_t *bytes, xh_os_handle handle, uint64_t deadline_ns)
{
    const int socket = descriptor(channel->connection);
    const int fd = descriptor(handle);
    control_buffer control = {.bytes = {0}};
    struct iovec rest = {.iov_base = (void *)bytes, .iov_len = XH_MAX_RECORD_BYTES};
    struct msghdr message = {
        .msg_iov = &rest, .msg_iovlen = 1, .msg_control = control.bytes, .msg_controllen = CMSG_SPACE(sizeof fd)};
    control.alignment =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof fd);

    xh_result result = XH_OK;
    while (result == XH_OK && rest.iov_len > 0) {
        const ssize_t sent = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0) {
            result = wait_for_socket(socket, POLLOUT, deadline_ns, "sendmsg");
            continue;
        }
        rest.iov_base = (uint8_t *)rest.iov_base + sent;
        rest.iov_len -= (size_t)sent;
        message.msg_control = NULL;
        message.msg_controllen = 0;
    }
    return result;
}

/* Keeps the first descriptor of a message in *kept, closes any others, and gives how many there were. */
static uint32_t keep_first_descriptor(struct msghdr *message, int *kept)
{
    uint32_t count = 0;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part != NULL; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int), count++) {
            int fd = -1;
            memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
            if (*kept < 0)
                *kept = fd;
            else
                close(fd);
        }
    }
    return count;
}

/* The kernel drops a descriptor for which the process has no room, and the record with it would be lost. */
static xh_result check_room_for_descriptor(int socket)
{
    const int spare = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (spare < 0)
        return fail("finding room for a descriptor from channel.connection");
    close(spare);
    return XH_OK;
}

xh_result xh_receive_message(const xh_channel *channel, uint8_t *bytes, xh_os_handle *handle, uint64_t deadline_ns)
{
    const int socket = descriptor(channel->connection);
    int fd = -1;
    uint32_t fd_count = 0;
    size_t size = 0;
    bool was_dropped = false;
    xh_result result = check_room_for_descriptor(socket);
    while (result == XH_OK && size < XH_MAX_RECORD_BYTES) {
        control_buffer control;
        struct iovec rest = {.iov_base = bytes + size, .iov_len = XH_MAX_RECORD_BYTES - size};
        struct msghdr message = {
            .msg_iov = &rest, .msg_iovlen = 1, .msg_control = control.bytes, .msg_controllen = sizeof control};
        const ssize_t received = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        if (received < 0) {
            result = wait_for_socket(socket, POLLIN, deadline_ns, "recvmsg");
            continue;
        }
        fd_count += keep_first_descriptor(&message, &fd);
        was_dropped |= (message.msg_flags & MSG_CTRUNC) != 0;
        size += (size_t)received;
        if (received == 0)
            result = XH_FAIL(XH_ERROR_SYSTEM, "the peer has closed channel.connection");
    }
    if (result != XH_OK && size > 0)
        result = XH_FAIL(XH_ERROR_INVALID_RECORD, "the record is truncated: %zu bytes came", size);
    else if (result == XH_OK && fd_count == 0 && was_dropped)
        result = XH_FAIL(XH_ERROR_SYSTEM, "the record is lost, as the system dropped its descriptor");
    else if (result == XH_OK && fd_count != 1)
        result = XH_FAIL(XH_ERROR_INVALID_HANDLE, "%" PRIu32 " descriptors came with the record, not one", fd_count);
    if (result == XH_OK)
        *handle = fd;
    else if (fd >= 0)
        close(fd);
    return result;
}

/* The kernel closes the descriptors that are still in a socket. */
void xh_close_connection(xh_os_handle connection)
{
    xh_close_handle(connection);
}
