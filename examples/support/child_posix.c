#include "child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool child_start(child *c, const char *const *arguments)
{
    *c = (child){0};
    const char *all[10] = {"child"};
    for (int i = 0; i < 8 && arguments[i]; i++)
        all[i + 1] = arguments[i];
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    const pid_t id = fork();
    if (id == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execv("/proc/self/exe", (char *const *)all);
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
