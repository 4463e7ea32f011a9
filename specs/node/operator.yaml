# The precompiled driver image for NVIDIA's GPU Operator. Its scripts are in operator/.
format: 1

# How the Operator ends a tag: the ID and the VERSION_ID of the node's os-release. It drops the minor
# release for Rocky, and for RHEL from 10. The first whose condition holds is taken.
system:
  - {when: "distro_family in (debian, ubuntu)", then: "${distro_family}${distro_release}"}
  - {when: distro_family == amazon, then: "amzn${distro_release}"}
  - {when: "distro_vendor in (rocky, centos)", then: "${distro_vendor}${distro_release}"}
  - {when: distro_vendor == rhel and distro_release >= 10, then: "rhel${distro_release}"}
  # A node is taken to be of its kernel's minor release. A UEK names none.
  - when: distro_vendor == rhel
    then: {when: kernel_el, then: "rhel${kernel_el}", else: "rhel${distro_minor}"}
  - when: distro_vendor == alma
    then: {when: kernel_el, then: "almalinux${kernel_el}", else: "almalinux${distro_minor}"}
  - when: distro_vendor == oracle
    then: {when: kernel_el, then: "ol${kernel_el}", else: "ol${distro_minor}"}

# What to do about a stack that can have no such image.
without_driver: list nvidia-open, with prebuilt modules, and nvidia-driver under components

# The pod runs this by its name.
program: /usr/local/bin/nvidia-driver
# What it calls, beside the base root's shell tools.
packages: [kmod, util-linux, mount, findutils]

# The container toolkit must not put the node's driver into this container.
env: [NVIDIA_VISIBLE_DEVICES=void]
