#include "server/system.h"

#include <stdatomic.h>

#include "base/os/win32.h"
#include "server/sockets.h"

#include <psapi.h>

void hx_process_prepare_to_serve(void) {}

uint64_t hx_resident_memory(void) {
    PROCESS_MEMORY_COUNTERS counters;
    return GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters) ? counters.WorkingSetSize : 0;
}

static void start_sockets(void) {
    static atomic_bool is_started;
    WSADATA about;
    if (!is_started)
        is_started = WSAStartup(MAKEWORD(2, 2), &about) == 0;
}

const char *hx_socket_look_up(const char *host, const char *service, const struct addrinfo *hints,
                              struct addrinfo **addresses) {
    start_sockets();
    /* An empty name would mean all of this machine's addresses. */
    int code = *host ? getaddrinfo(host, service, hints, addresses) : WSAHOST_NOT_FOUND;
    return code ? hx_socket_reason(code) : NULL;
}

int hx_socket_open(int family, int type) {
    start_sockets();
    SOCKET opened = WSASocketW(family, type, 0, NULL, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    if (opened == INVALID_SOCKET)
        return -1;
    ioctlsocket(opened, FIONBIO, &(u_long){1});
    return (int)opened;
}

void hx_socket_close(int socket) {
    closesocket(socket);
}

int hx_socket_failure(void) {
    return WSAGetLastError();
}

const char *hx_socket_reason(int code) {
    switch (code) {
    case WSAEADDRINUSE:
        return "Address already in use";
    case WSAEADDRNOTAVAIL:
        return "Cannot assign requested address";
    case WSAEACCES:
        return "Permission denied, or the port is reserved";
    case WSAEAFNOSUPPORT:
        return "Address family not supported";
    case WSAEMFILE:
    case WSAENOBUFS:
        return "Too many open sockets";
    case WSAHOST_NOT_FOUND:
    case WSANO_DATA:
    case WSATRY_AGAIN:
        return "Name not known";
    default:
        return "Windows' network refused";
    }
}

static atomic_int termination_bell;

/* Service wrappers stop a program with Ctrl-C or Ctrl-Break. */
static BOOL WINAPI handle_termination(DWORD event) {
    static atomic_bool has_rung;
    if (event == CTRL_LOGOFF_EVENT || atomic_exchange(&has_rung, true))
        return FALSE;
    hx_bell_ring(termination_bell);
    /* For a closed window or a shutdown, returning would end the process at once. Windows allows a few seconds. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

void hx_bell_ring_on_termination(int bell) {
    termination_bell = bell;
    SetConsoleCtrlHandler(handle_termination, TRUE);
}
