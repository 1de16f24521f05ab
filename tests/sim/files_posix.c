#include "files.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* It ends the file, in a page of its own. */
#define LABEL_BYTES 4096

int sim_create_file(sim_label label)
{
    const int file = memfd_create("simulated", MFD_CLOEXEC);
    label.file_size = (label.size + 2 * LABEL_BYTES - 1) / LABEL_BYTES * LABEL_BYTES;
    if (file < 0 || ftruncate(file, (off_t)label.file_size) != 0 ||
        pwrite(file, &label, sizeof label, (off_t)label.file_size - LABEL_BYTES) != sizeof label)
        abort();
    return file;
}

bool sim_read_label(int file, uint32_t kind, sim_label *label)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_size >= LABEL_BYTES &&
           pread(file, label, sizeof *label, status.st_size - LABEL_BYTES) == sizeof *label && label->kind == kind;
}

void *sim_map_file(int file, uint64_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED)
        abort();
    return bytes;
}

void sim_unmap_file(void *bytes, uint64_t size)
{
    munmap(bytes, size);
}

int sim_duplicate_file(int file)
{
    return fcntl(file, F_DUPFD_CLOEXEC, 0);
}

void sim_close_file(int file)
{
    close(file);
}

int sim_create_sync_file(void)
{
    const int file = eventfd(0, EFD_CLOEXEC);
    if (file < 0)
        abort();
    return file;
}

void sim_signal_sync_file(int file)
{
    if (eventfd_write(file, 1) != 0)
        abort();
}

bool sim_has_signalled(int file)
{
    return poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, 0) == 1;
}
