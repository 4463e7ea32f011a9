// Usage: nvidia-modprobe [-u] [-c MINOR]...
#include <getopt.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "devices.h"

// The real program reads the devices' own configuration space, where a faked switch does not show.
static int has_hardware(void) {
  glob_t devices;
  int found = 0;
  if (glob("/sys/bus/pci/devices/*/config", 0, NULL, &devices)) return 0;
  for (size_t i = 0; i < devices.gl_pathc; i++) {
    FILE *config = fopen(devices.gl_pathv[i], "r");
    if (!config) continue;
    found |= fgetc(config) == 0xde && fgetc(config) == 0x10;
    fclose(config);
  }
  return found;
}

static int load(const char *module) {
  char state[64], *no_environment[] = {NULL};
  snprintf(state, sizeof state, "/sys/module/%s/initstate", module);
  if (access(state, F_OK) && has_hardware()) {
    if (!fork()) _exit(setuid(0) || execle("/sbin/modprobe", "modprobe", module, NULL, no_environment));
    wait(NULL);
  }
  return !access(state, F_OK);
}

static int make_uvm_nodes(int minor) {
  char line[128], name[64];
  int major;
  FILE *devices = fopen("/proc/devices", "r");
  while (devices && fgets(line, sizeof line, devices))
    if (sscanf(line, "%d %63s", &major, name) == 2 && !strcmp(name, "nvidia-uvm"))
      return make_node("/dev/nvidia-uvm", makedev(major, minor), 0666, 0, 0) &&
             make_node("/dev/nvidia-uvm-tools", makedev(major, minor + 1), 0666, 0, 0);
  return 0;
}

int main(int argc, char **argv) {
  static const struct option options[] = {
      {"create-nvidia-device-file", 1, NULL, 'c'}, {"unified-memory", 0, NULL, 'u'}, {"version", 0, NULL, 'v'}, {NULL, 0, NULL, 0}};
  int minors[argc], count = 0, uvm = 0;
  for (int option; (option = getopt_long(argc, argv, "c:uv", options, NULL)) != -1;) {
    if (option == 'c') minors[count++] = atoi(optarg + (*optarg == '='));
    else if (option == 'u') uvm = 1;
    else if (option == 'v') return puts("nvidia-modprobe:  version " RELEASE) < 0;
    else return 1;
  }
  if (!load(uvm ? "nvidia_uvm" : "nvidia")) return 1;
  for (int i = 0; i < count; i++)
    if (!(uvm ? make_uvm_nodes : make_nvidia_node)(minors[i])) return 1;
  return 0;
}
