/* Linux's calls on dma-bufs and sync files, for the simulated ones of files.h. A program gets them by compiling the
 * library's kernel_fences_posix.c again with ioctl and poll redirected. For one thread. */
#ifndef SIM_KERNEL_H
#define SIM_KERNEL_H

#include <poll.h>
#include <stdbool.h>

int sim_ioctl(int file, unsigned long request, void *argument);
/* Of one descriptor. */
int sim_poll(struct pollfd *entry, nfds_t count, int timeout_ms);

/* Forgets all implicit fences. A kernel before 6.0 cannot move them into or out of a dma-buf. */
void sim_restart_kernel(bool is_before_6_0);

/* As a driver with implicit synchronisation would. It borrows the sync file, which replaces the buffer's fence. */
void sim_set_implicit_fence(int dma_buf, int sync_file);
bool sim_is_dma_buf_idle(int dma_buf);

#endif
