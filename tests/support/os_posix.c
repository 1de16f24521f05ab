#include "os.h"

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

uint32_t count_open_handles(void)
{
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    uint32_t count = 0;
    while (readdir(folder) != NULL)
        count++;
    closedir(folder);
    return count;
}

bool is_open(xh_os_handle handle)
{
    return fcntl((int)handle, F_GETFD) >= 0;
}

bool is_inherited(xh_os_handle handle)
{
    return (fcntl((int)handle, F_GETFD) & FD_CLOEXEC) == 0;
}

void close_handle(xh_os_handle handle)
{
    assert_int_equal(close((int)handle), 0);
}

xh_os_handle open_other_handle(void)
{
    const int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    assert_true(fd >= 0);
    return fd;
}

void open_channels(xh_channel *first, xh_channel *second)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    *first = (xh_channel){.connection = ends[0]};
    *second = (xh_channel){.connection = ends[1]};
}

void send_bytes(const xh_channel *channel, const void *bytes, size_t size)
{
    assert_int_equal(write((int)channel->connection, bytes, size), size);
}

peer start_peer(const char *role)
{
    peer started = {0};
    xh_channel theirs;
    open_channels(&started.channel, &theirs);
    assert_int_equal(fcntl((int)theirs.connection, F_SETFD, 0), 0);
    char address[16];
    snprintf(address, sizeof address, "%d", (int)theirs.connection);
    /* An emulated program cannot start another of its kind, except through the emulator. */
    char program[4096] = {0};
    assert_true(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    const char *with_emulator[] = {getenv("XH_EMULATOR"), program, "--peer", role, address, NULL};
    const char **arguments = with_emulator[0] ? with_emulator : with_emulator + 1;
    pid_t process = 0;
    assert_int_equal(posix_spawnp(&process, arguments[0], NULL, NULL, (char *const *)arguments, environ), 0);
    close_handle(theirs.connection);
    started.process = process;
    return started;
}

xh_channel connect_to_parent(const char *address)
{
    return (xh_channel){.connection = strtol(address, NULL, 10)};
}

int finish_peer(peer *other)
{
    int status = 0;
    assert_int_equal(waitpid((pid_t)other->process, &status, 0), other->process);
    close_handle(other->channel.connection);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
