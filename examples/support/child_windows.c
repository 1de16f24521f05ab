#include "child.h"

#include <fcntl.h>
#include <io.h>
#include <string.h>
#include <windows.h>

enum {
    KILLED = 0x4B494C4C, /* as an exit code */
};

bool child_start(child *c, const char *const *arguments)
{
    *c = (child){0};
    char program[MAX_PATH], command[1024] = "child";
    for (int i = 0; i < 8 && arguments[i]; i++)
        snprintf(command + strlen(command), sizeof command - strlen(command), " %s", arguments[i]);
    HANDLE from = NULL, to = NULL;
    if (!GetModuleFileNameA(NULL, program, sizeof program) || !CreatePipe(&from, &to, NULL, 0))
        return false;
    SetHandleInformation(to, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    STARTUPINFOA startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdOutput = to,
                            .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION process;
    const bool has_started = CreateProcessA(program, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &process);
    CloseHandle(to);
    if (!has_started) {
        CloseHandle(from);
        return false;
    }
    CloseHandle(process.hThread);
    HANDLE job = CreateJobObjectA(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job, process.hProcess);
    *c = (child){process.dwProcessId, (intptr_t)process.hProcess, (intptr_t)job,
                 _fdopen(_open_osfhandle((intptr_t)from, _O_RDONLY | _O_TEXT), "r")};
    return c->output != NULL;
}

bool child_freeze(const child *c, bool frozen)
{
    typedef LONG NTAPI change_process(HANDLE);
    change_process *change = (change_process *)(void (*)(void))GetProcAddress(
        GetModuleHandleA("ntdll.dll"), frozen ? "NtSuspendProcess" : "NtResumeProcess");
    return change && change((HANDLE)c->process) == 0;
}

bool child_kill(child *c)
{
    if (!c->output)
        return false;
    DWORD code = 0;
    TerminateProcess((HANDLE)c->process, KILLED);
    WaitForSingleObject((HANDLE)c->process, INFINITE);
    GetExitCodeProcess((HANDLE)c->process, &code);
    CloseHandle((HANDLE)c->process);
    CloseHandle((HANDLE)c->job);
    fclose(c->output);
    *c = (child){0};
    return code == KILLED;
}

uint32_t own_process_id(void)
{
    return GetCurrentProcessId();
}
