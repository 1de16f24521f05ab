#include "system.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

void print_system(void)
{
    struct utsname system = {0};
    uname(&system);
    printf("%s %s %s", system.sysname, system.release, system.machine);
}

unsigned long process_id(void)
{
    return (unsigned long)getpid();
}

void merge_error_output(void)
{
    dup2(STDOUT_FILENO, STDERR_FILENO);
}
