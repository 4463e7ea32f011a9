// Makes the driver's device nodes, for nvidia-modprobe and for NVML under root.
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { NVIDIA_MAJOR = 195, CONTROL_MINOR = 255 };

static inline unsigned parameter(const char *wanted, unsigned value) {
  char line[256], name[64];
  unsigned found;
  FILE *params = fopen("/proc/driver/nvidia/params", "r");
  while (params && fgets(line, sizeof line, params))
    if (sscanf(line, "%63[^:]: %u", name, &found) == 2 && !strcmp(name, wanted)) value = found;
  if (params) fclose(params);
  return value;
}

static inline int make_node(const char *path, dev_t device, mode_t mode, uid_t owner, gid_t group) {
  struct stat old;
  if (stat(path, &old) || !S_ISCHR(old.st_mode) || old.st_rdev != device) {
    unlink(path);
    if (mknod(path, S_IFCHR, device)) return 0;
  }
  return !chmod(path, mode) && !chown(path, owner, group);
}

// The module's options say whether its nodes are made, and for whom.
static inline int make_nvidia_node(int minor) {
  char path[32] = "/dev/nvidiactl";
  if (minor != CONTROL_MINOR) snprintf(path, sizeof path, "/dev/nvidia%d", minor);
  return !parameter("ModifyDeviceFiles", 1) || make_node(path, makedev(NVIDIA_MAJOR, minor), parameter("DeviceFileMode", 0666),
                                                         parameter("DeviceFileUID", 0), parameter("DeviceFileGID", 0));
}
