// NVML as far as it gets with no GPU: the handshake with the module, in the real one's layout.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "devices.h"

enum { NOT_LOADED = 9, MISMATCH = 18, NO_GPU = 28, UNKNOWN = 999 };

struct handshake {
  unsigned command, understood;
  char release[64];
};

int nvmlInit_v2(void) {
  struct handshake handshake = {.release = RELEASE};
  if (!geteuid() && !access("/sys/module/nvidia/initstate", F_OK)) make_nvidia_node(CONTROL_MINOR);
  else if (system("/usr/bin/nvidia-modprobe -c 255 2>/dev/null") < 0) return UNKNOWN;
  int control = open("/dev/nvidiactl", O_RDWR);
  if (control < 0) return NOT_LOADED;
  int refused = ioctl(control, _IOWR('F', 210, struct handshake), &handshake);
  close(control);
  if (refused) return MISMATCH;
  return atoi(RELEASE) >= 550 ? NO_GPU : UNKNOWN;
}

const char *nvmlErrorString(int error) {
  switch (error) {
  case NOT_LOADED: return "Driver Not Loaded";
  case MISMATCH: return "Driver/library version mismatch";
  case NO_GPU: return "No supported GPUs were found";
  default: return "Unknown Error";
  }
}

int nvmlSystemGetNVMLVersion(char *version, unsigned length) { return snprintf(version, length, "12.%s", RELEASE) < 0; }
