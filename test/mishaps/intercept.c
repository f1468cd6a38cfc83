// Preloaded into a test's process. Before each call that changes a file or folder, it asks a hook whether to go on.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// Returns 0, or the errno that the call is to fail with.
int (*hook)(const char *call, const char *path);
// The hook hears only of paths that start with this.
char watched[PATH_MAX];
// What the hook itself does is not intercepted.
static __thread int is_in_hook;

// `path` counts from the folder `fd`. Without a path, the file is `fd` itself.
static int fails(const char *call, int fd, const char *path) {
    char link[32], whole[2 * PATH_MAX] = "";
    if (!hook || is_in_hook) return 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (fd >= 0 && readlink(link, whole, PATH_MAX) > 0 && path) strcat(whole, "/");
    if (path) strncat(whole, path, PATH_MAX - 2);
    if (strncmp(whole, watched, strlen(watched))) return 0;
    is_in_hook = 1;
    int error = hook(call, whole);
    is_in_hook = 0;
    if (error) errno = error;
    return error;
}

#define INTERCEPT(type, name, parameters, arguments, fd, path)    \
    type name parameters {                                        \
        if (fails(#name, fd, path)) return -1;                    \
        return ((type(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
    }

INTERCEPT(int, mkdir, (const char *path, mode_t mode), (path, mode), -1, path)
INTERCEPT(int, rmdir, (const char *path), (path), -1, path)
INTERCEPT(int, rename, (const char *from, const char *to), (from, to), -1, to)
INTERCEPT(int, remove, (const char *path), (path), -1, path)
INTERCEPT(int, unlink, (const char *path), (path), -1, path)
INTERCEPT(int, unlinkat, (int fd, const char *path, int flags), (fd, path, flags), fd, path)
INTERCEPT(int, chmod, (const char *path, mode_t mode), (path, mode), -1, path)
INTERCEPT(int, fchmod, (int fd, mode_t mode), (fd, mode), fd, NULL)
INTERCEPT(int, flock, (int fd, int operation), (fd, operation), fd, NULL)
INTERCEPT(int, fsync, (int fd), (fd), fd, NULL)
INTERCEPT(ssize_t, write, (int fd, const void *bytes, size_t count), (fd, bytes, count), fd, NULL)
INTERCEPT(ssize_t, pwrite, (int fd, const void *bytes, size_t count, off_t at), (fd, bytes, count, at), fd, NULL)
INTERCEPT(ssize_t, pwrite64, (int fd, const void *bytes, size_t count, off64_t at), (fd, bytes, count, at), fd, NULL)
