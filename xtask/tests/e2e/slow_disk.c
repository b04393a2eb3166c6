// Loaded into an engine with LD_PRELOAD. While the file in SLOW_DISK_FLAG exists, each call that names a path waits,
// and makes the folder in SLOW_DISK_PROOF to show that it did.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

// <sys/stat.h> would also declare the functions that are replaced below.
int mkdir(const char *path, unsigned mode);

static void wait_for_the_disk(void) {
  const char *flag = getenv("SLOW_DISK_FLAG");
  while (flag && access(flag, F_OK) == 0) {
    mkdir(getenv("SLOW_DISK_PROOF"), 0700);
    usleep(20000);
  }
}

// The engine's children, such as Serena and git, get a disk that works.
__attribute__((constructor)) static void spare_children(void) { unsetenv("LD_PRELOAD"); }

// None of these takes more than five arguments, and each argument and result fits a register.
#define SLOW(name)                                                                  \
  long slow_##name(long a, long b, long c, long d, long e) __asm__(#name);          \
  long slow_##name(long a, long b, long c, long d, long e) {                        \
    wait_for_the_disk();                                                            \
    return ((long (*)(long, long, long, long, long))dlsym(RTLD_NEXT, #name))(a, b, c, d, e); \
  }

SLOW(open64)
SLOW(opendir)
SLOW(realpath)
SLOW(stat64)
SLOW(statx)
