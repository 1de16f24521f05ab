#include "system.h"

#include "sim/kernel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* A new descriptor is the lowest that is free, so a test's own stay well below this. */
#define HIGHEST_DESCRIPTOR 48

int64_t open_handle_count(void)
{
    int64_t count = 0;
    for (int fd = 0; fd <= HIGHEST_DESCRIPTOR; fd++)
        count += fcntl(fd, F_GETFD) != -1;
    return count;
}

system_calls the_system;

static bool fails(void)
{
    if (!system_refuses())
        return false;
    errno = ENOMEM;
    return true;
}

static void *count_mapping(void *address)
{
    the_system.mappings += address != MAP_FAILED;
    return address;
}

#define fcntl(...) (fails() ? -1 : fcntl(__VA_ARGS__))
#define fstat(...) (fails() ? -1 : fstat(__VA_ARGS__))
#define ftruncate(...) (fails() ? -1 : ftruncate(__VA_ARGS__))
#define lseek(...) (fails() ? -1 : lseek(__VA_ARGS__))
#define memfd_create(...) (fails() ? -1 : memfd_create(__VA_ARGS__))
#define poll(...) (fails() ? -1 : poll(__VA_ARGS__))
#define recvmsg(...) (fails() ? -1 : recvmsg(__VA_ARGS__))
#define sendmsg(...) (fails() ? -1 : sendmsg(__VA_ARGS__))
#define syscall(...) (fails() ? -1 : syscall(__VA_ARGS__))
#define accept4(...) (fails() ? -1 : accept4(__VA_ARGS__))
#define bind(...) (fails() ? -1 : bind(__VA_ARGS__))
#define connect(...) (fails() ? -1 : connect(__VA_ARGS__))
#define epoll_create1(...) (fails() ? -1 : epoll_create1(__VA_ARGS__))
#define epoll_ctl(...) (fails() ? -1 : epoll_ctl(__VA_ARGS__))
#define getsockopt(...) (fails() ? -1 : getsockopt(__VA_ARGS__))
#define listen(...) (fails() ? -1 : listen(__VA_ARGS__))
#define mkdir(...) (fails() ? -1 : mkdir(__VA_ARGS__))
#define open(...) (fails() ? -1 : open(__VA_ARGS__))
#define openat(...) (fails() ? -1 : openat(__VA_ARGS__))
#define pwrite(...) (fails() ? -1 : pwrite(__VA_ARGS__))
#define socket(...) (fails() ? -1 : socket(__VA_ARGS__))
#define timerfd_create(...) (fails() ? -1 : timerfd_create(__VA_ARGS__))
#define fdopendir(fd) (fails() ? NULL : fdopendir(fd))
#define mmap(...) (fails() ? MAP_FAILED : count_mapping(mmap(__VA_ARGS__)))
#define munmap(...) (the_system.mappings -= munmap(__VA_ARGS__) == 0)
#define close(fd) (close(fd) != 0 ? the_system.bad_closes++ : 0)

#include "common/share/handles_posix.c"     /* NOLINT(bugprone-suspicious-include) */
#include "common/stream/connection_posix.c" /* NOLINT(bugprone-suspicious-include) */
#include "common/stream/pages_posix.c"      /* NOLINT(bugprone-suspicious-include) */

#undef poll
#define poll(...) (fails() ? -1 : sim_poll(__VA_ARGS__))
#define ioctl(...) (fails() ? -1 : sim_ioctl(__VA_ARGS__))

#include "common/share/kernel_fences_posix.c" /* NOLINT(bugprone-suspicious-include) */
