#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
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
#define mmap(...) (fails() ? MAP_FAILED : count_mapping(mmap(__VA_ARGS__)))
#define munmap(...) (the_system.mappings -= munmap(__VA_ARGS__) == 0)
#define close(fd) (close(fd) != 0 ? the_system.bad_closes++ : 0)

#include "common/share/handles_posix.c" /* NOLINT(bugprone-suspicious-include) */
