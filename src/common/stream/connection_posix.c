/* Connections on Linux. Each user has a private folder, in which a listener keeps two files: a socket, and an entry
 * with its name. It holds a lock on the entry, so whoever can take that lock knows that the files are left over. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C library's switch */
#endif

#include "common/stream/connection.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/util/arithmetic.h"
#include "common/util/error.h"

/* No variable of the environment has a say, as two programs that differ in it would never meet. */
#define FOLDER_FORMAT "/dev/shm/crossheap-%u"

enum {
    WAKE_BYTES = 1,       /* a packet of this size only wakes its reader */
    MOST_WAKES = 64,      /* that one call reads, so that a flood cannot keep it busy */
    CLAIM_ATTEMPTS = 200, /* a millisecond apart: a listing holds the lock of a left-over entry for a moment */
};

typedef struct file_name {
    char text[32];
} file_name;

typedef union handle_buffer {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(XH_MAX_PACKET_HANDLES * sizeof(int))];
} handle_buffer;

static xh_result fail_call(const char *call)
{
    return XH_FAIL(XH_ERROR_SYSTEM, "%s failed with errno %d", call, errno);
}

/* Waiters. */

static xh_result watch(const xh_waiter *waiter, int fd)
{
    struct epoll_event event = {.events = EPOLLIN};
    return epoll_ctl((int)waiter->handle, EPOLL_CTL_ADD, fd, &event) == 0 ? XH_OK : fail_call("epoll_ctl");
}

/* Closing alone would leave it watched while a forked child has a copy. */
static void close_watched(const xh_waiter *waiter, int fd)
{
    (void)(epoll_ctl)((int)waiter->handle, EPOLL_CTL_DEL, fd, NULL);
    close(fd);
}

xh_result xh_open_waiter(xh_waiter *waiter)
{
    *waiter = (xh_waiter){.handle = epoll_create1(EPOLL_CLOEXEC), .timer = -1};
    if (waiter->handle < 0)
        return fail_call("epoll_create1");
    waiter->is_open = true;
    waiter->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    const xh_result result = waiter->timer >= 0 ? watch(waiter, (int)waiter->timer) : fail_call("timerfd_create");
    if (result != XH_OK)
        xh_close_waiter(waiter);
    return result;
}

void xh_close_waiter(xh_waiter *waiter)
{
    if (waiter->is_open && waiter->timer >= 0)
        close((int)waiter->timer);
    if (waiter->is_open)
        close((int)waiter->handle);
    *waiter = (xh_waiter){0};
}

static struct timespec to_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / XH_NS_PER_SECOND), .tv_nsec = (long)(ns % XH_NS_PER_SECOND)};
}

void xh_set_alarm(const xh_waiter *waiter, uint64_t delay_ns)
{
    /* To the system, zero means never. */
    const struct itimerspec alarm = {.it_value = to_timespec(delay_ns == UINT64_MAX ? 0 : xh_max(delay_ns, 1))};
    (void)timerfd_settime((int)waiter->timer, 0, &alarm, NULL);
}

void xh_wait_on(const xh_waiter *waiter, uint64_t timeout_ns)
{
    struct pollfd entry = {.fd = (int)waiter->handle, .events = POLLIN};
    const struct timespec timeout = to_timespec(timeout_ns);
    (void)ppoll(&entry, 1, &timeout, NULL);
}

bool xh_may_have_news(const xh_waiter *waiter)
{
    struct epoll_event event;
    return epoll_wait((int)waiter->handle, &event, 1, 0) != 0;
}

/* The folder. */

/* XH_ERROR_NO_PEER, with no message, if there is none and `creates` is off. */
static xh_result open_folder(bool creates, int *folder)
{
    char path[64];
    (void)snprintf(path, sizeof path, FOLDER_FORMAT, (unsigned)geteuid());
    if (creates && mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return XH_FAIL(XH_ERROR_SYSTEM, "creating %s failed with errno %d", path, errno);
    *folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (*folder < 0 && errno == ENOENT && !creates)
        return XH_ERROR_NO_PEER;
    if (*folder < 0)
        return XH_FAIL(XH_ERROR_SYSTEM, "opening the folder %s failed with errno %d", path, errno);
    struct stat status;
    xh_result result = fstat(*folder, &status) == 0 ? XH_OK : fail_call("fstat");
    if (result == XH_OK && (status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0))
        result = XH_FAIL(XH_ERROR_SYSTEM, "%s must belong to this user, and be closed to all others", path);
    if (result != XH_OK)
        close(*folder);
    return result;
}

static file_name name_file(uint64_t key, const char *suffix)
{
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 ".%s", key, suffix);
    return name;
}

static struct sockaddr_un address_of(uint64_t key)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, FOLDER_FORMAT "/%s", (unsigned)geteuid(),
                   name_file(key, "socket").text);
    return address;
}

/* Fails too for an entry that was removed between its opening and now. */
static bool lock_entry(int entry)
{
    struct stat status;
    return flock(entry, LOCK_EX | LOCK_NB) == 0 && fstat(entry, &status) == 0 && status.st_nlink > 0;
}

/* Needs the entry's lock. */
static void remove_files(int folder, uint64_t key)
{
    (void)unlinkat(folder, name_file(key, "socket").text, 0);
    (void)unlinkat(folder, name_file(key, "entry").text, 0);
}

/* False if no live listener has this key. It removes what a dead one has left. */
static bool read_entry(int folder, uint64_t key, xh_sender_info *info)
{
    const int entry = openat(folder, name_file(key, "entry").text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (entry < 0)
        return false;
    const bool is_left_over = lock_entry(entry);
    if (is_left_over)
        remove_files(folder, key);
    const bool is_whole = !is_left_over && pread(entry, info, sizeof *info, 0) == (ssize_t)sizeof *info;
    close(entry);
    info->name[XH_MAX_STREAM_NAME] = '\0';
    return is_whole && xh_key_of_name(info->name) == key;
}

xh_result xh_visit_listeners(xh_listener_visitor *visit, void *context)
{
    int folder = -1;
    xh_result result = open_folder(false, &folder);
    if (result != XH_OK)
        return result == XH_ERROR_NO_PEER ? XH_OK : result;
    DIR *files = fdopendir(folder);
    if (files == NULL) {
        result = fail_call("fdopendir");
        close(folder);
        return result;
    }
    for (const struct dirent *file = readdir(files); file != NULL; file = readdir(files)) {
        const uint64_t key = strtoull(file->d_name, NULL, 16);
        xh_sender_info info;
        if (strcmp(file->d_name, name_file(key, "entry").text) == 0 && read_entry(folder, key, &info))
            visit(context, &info);
    }
    closedir(files);
    return XH_OK;
}

/* Listeners. */

static xh_result claim_name(xh_listener *listener, const char *name)
{
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        const int entry = openat((int)listener->entry, name_file(listener->key, "entry").text,
                                 O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (entry < 0)
            return fail_call("creating a sender's entry");
        if (lock_entry(entry)) {
            listener->claim = entry;
            return XH_OK;
        }
        close(entry);
        (void)nanosleep(&(struct timespec){.tv_nsec = XH_NS_PER_MS}, NULL);
    }
    return XH_FAIL(XH_ERROR_IN_USE, "desc.name is \"%s\", which another sender has", name);
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static xh_result start_listening(xh_listener *listener, const char *name)
{
    (void)unlinkat((int)listener->entry, name_file(listener->key, "socket").text, 0);
    const struct sockaddr_un address = address_of(listener->key);
    const int fd = new_socket();
    listener->handle = fd;
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0)
        return fail_call("creating a sender's socket");
    xh_sender_info info = {.process_id = (uint32_t)getpid()};
    memcpy(info.name, name, strlen(name));
    if (pwrite((int)listener->claim, &info, sizeof info, 0) != (ssize_t)sizeof info)
        return fail_call("writing a sender's entry");
    return watch(listener->waiter, fd);
}

xh_result xh_listen(const char *name, const xh_waiter *waiter, xh_listener *listener)
{
    *listener = (xh_listener){0};
    int folder = -1;
    xh_result result = open_folder(true, &folder);
    if (result != XH_OK)
        return result;
    *listener = (xh_listener){true, xh_key_of_name(name), waiter, .handle = -1, .claim = -1, .entry = folder};
    result = claim_name(listener, name);
    if (result == XH_OK)
        result = start_listening(listener, name);
    if (result != XH_OK)
        xh_close_listener(listener);
    return result;
}

void xh_close_listener(xh_listener *listener)
{
    if (!listener->is_open)
        return;
    if (listener->handle >= 0)
        close_watched(listener->waiter, (int)listener->handle);
    if (listener->claim >= 0) {
        remove_files((int)listener->entry, listener->key);
        close((int)listener->claim);
    }
    close((int)listener->entry);
    *listener = (xh_listener){0};
}

/* Connections. */

/* Takes over a connected socket. The folder keeps other users out, but not root, so the peer is checked too. */
static xh_result adopt_socket(int fd, const xh_waiter *waiter, xh_connection *connection)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    xh_result result = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? XH_OK : fail_call("getsockopt");
    if (result == XH_OK)
        result = peer.uid == geteuid() ? watch(waiter, fd) : XH_ERROR_NO_PEER;
    if (result == XH_OK)
        *connection = (xh_connection){true, (uint32_t)peer.pid, waiter, .handle = fd};
    else
        close(fd);
    return result;
}

xh_result xh_accept(xh_listener *listener, xh_connection *connection)
{
    *connection = (xh_connection){0};
    const int fd = accept4((int)listener->handle, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return errno == EAGAIN || errno == ECONNABORTED ? XH_ERROR_NO_PEER : fail_call("accept4");
    return adopt_socket(fd, listener->waiter, connection);
}

xh_result xh_connect(const char *name, const xh_waiter *waiter, xh_connection *connection)
{
    *connection = (xh_connection){0};
    int folder = -1;
    xh_result result = open_folder(false, &folder);
    if (result != XH_OK)
        return result;
    const uint64_t key = xh_key_of_name(name);
    const struct sockaddr_un address = address_of(key);
    const int fd = new_socket();
    if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0) {
        close(folder);
        return adopt_socket(fd, waiter, connection);
    }
    const bool is_refused = errno == ECONNREFUSED;
    result = is_refused || errno == ENOENT || errno == EAGAIN ? XH_ERROR_NO_PEER : fail_call("connecting to a sender");
    xh_sender_info unused;
    if (is_refused)
        (void)read_entry(folder, key, &unused);
    if (fd >= 0)
        close(fd);
    close(folder);
    return result;
}

void xh_disconnect(xh_connection *connection)
{
    if (connection->is_open) {
        /* The peer must hear of it even if a forked child has a copy. */
        (void)shutdown((int)connection->handle, SHUT_RDWR);
        close_watched(connection->waiter, (int)connection->handle);
    }
    *connection = (xh_connection){0};
}

xh_result xh_send_packet(const xh_connection *connection, const xh_packet *packet)
{
    struct iovec bytes = {.iov_base = (void *)packet->bytes, .iov_len = packet->size};
    struct msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1};
    handle_buffer control = {.bytes = {0}};
    if (packet->handle_count > 0) {
        const size_t size = packet->handle_count * sizeof(int);
        control.alignment =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        for (uint32_t i = 0; i < packet->handle_count; i++)
            memcpy(control.bytes + CMSG_LEN(i * sizeof(int)), &(int){(int)packet->handles[i]}, sizeof(int));
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(size);
    }
    if (sendmsg((int)connection->handle, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0)
        return XH_OK;
    if (errno == EAGAIN)
        return XH_FAIL(XH_ERROR_TIMEOUT, "the peer has left too many messages unread");
    if (errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN)
        return XH_FAIL(XH_ERROR_PEER_LOST, "the peer has gone");
    return fail_call("sendmsg");
}

static xh_result take_handles(struct msghdr *message, xh_packet *packet)
{
    const struct cmsghdr *part = CMSG_FIRSTHDR(message);
    int fds[XH_MAX_PACKET_HANDLES];
    size_t count = 0;
    if (part != NULL && part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS) {
        count = (size_t)xh_min((part->cmsg_len - CMSG_LEN(0)) / sizeof(int), XH_MAX_PACKET_HANDLES);
        memcpy(fds, (const char *)part + CMSG_LEN(0), count * sizeof(int));
    }
    const bool is_whole = (message->msg_flags & (MSG_TRUNC | MSG_CTRUNC)) == 0;
    for (size_t i = 0; i < count; i++) {
        if (is_whole)
            packet->handles[packet->handle_count++] = fds[i];
        else
            close(fds[i]);
    }
    if (is_whole)
        return XH_OK;
    if ((message->msg_flags & MSG_TRUNC) == 0 && count < XH_MAX_PACKET_HANDLES)
        return XH_FAIL(XH_ERROR_SYSTEM, "a message is lost, as this process has too many descriptors open");
    return XH_FAIL(XH_ERROR_INVALID_RECORD, "a message has more than %d bytes or %d handles", XH_MAX_PACKET_BYTES,
                   XH_MAX_PACKET_HANDLES);
}

xh_result xh_receive_packet(xh_connection *connection, xh_packet *packet)
{
    packet->size = packet->handle_count = 0;
    for (int round = 0; round < MOST_WAKES; round++) {
        handle_buffer control;
        struct iovec bytes = {.iov_base = packet->bytes, .iov_len = sizeof packet->bytes};
        struct msghdr message = {
            .msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control.bytes, .msg_controllen = sizeof control};
        const ssize_t size = recvmsg((int)connection->handle, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        /* A peer that closed with packets unread is reported once, ahead of what it sent. */
        if (size < 0 && errno == ECONNRESET)
            continue;
        if (size < 0)
            return errno == EAGAIN ? XH_ERROR_TIMEOUT : fail_call("recvmsg");
        const xh_result result = take_handles(&message, packet);
        if (result == XH_OK && size == 0 && packet->handle_count == 0)
            return XH_FAIL(XH_ERROR_PEER_LOST, "the peer has gone");
        if (result != XH_OK || size != WAKE_BYTES || packet->handle_count > 0) {
            packet->size = (uint32_t)size;
            return result;
        }
    }
    return XH_ERROR_TIMEOUT;
}

void xh_wake_peer(const xh_connection *connection)
{
    /* It fails only if the peer is gone, or has so much to read that it is awake already. */
    (void)send((int)connection->handle, "", WAKE_BYTES, MSG_DONTWAIT | MSG_NOSIGNAL);
}
