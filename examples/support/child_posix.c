#include "child.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool child_start(child *c, const char *const *arguments)
{
    *c = (child){0};
    /* A program for another processor starts through the emulator that XH_EMULATOR names. */
    char program[PATH_MAX] = "";
    const char *all[11] = {getenv("XH_EMULATOR"), program};
    for (int i = 0; i < 8 && arguments[i]; i++)
        all[i + 2] = arguments[i];
    const char *const *command = all[0] ? all : all + 1;
    int ends[2];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    const pid_t id = fork();
    if (id == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execvp(command[0], (char *const *)command);
        _exit(127);
    }
    close(ends[1]);
    if (id < 0)
        close(ends[0]);
    else
        *c = (child){.id = (uint32_t)id, .output = fdopen(ends[0], "r")};
    return c->output != NULL;
}

bool child_freeze(const child *c, bool frozen)
{
    int status = 0;
    return kill((pid_t)c->id, frozen ? SIGSTOP : SIGCONT) == 0 &&
           (!frozen || (waitpid((pid_t)c->id, &status, WUNTRACED) > 0 && WIFSTOPPED(status)));
}

bool child_kill(child *c)
{
    if (!c->output)
        return false;
    int status = 0;
    kill((pid_t)c->id, SIGKILL);
    waitpid((pid_t)c->id, &status, 0);
    fclose(c->output);
    *c = (child){0};
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

uint32_t own_process_id(void)
{
    return (uint32_t)getpid();
}
