# What the driver's user space and daemons need of a stack.
format: 1
rules:
  - id: driver-part-proprietary
    components: &parts [nvidia-driver, nvidia-fabricmanager, nvidia-imex]
    when: flavor == proprietary
    grade: firm
    reason: ${component} goes with the modules of nvidia-open, and this cell's nodes run the proprietary ones
    fix: remove ${component}, or build the proprietary cells in a stack of their own
    source: &manual docs/modules.md
  - id: driver-part-no-kernel
    components: *parts
    when: not kernel
    grade: firm
    reason: ${component} reaches a node together with the modules of its kernel, and this block has no kernel
    fix: add kernel to the block
    source: *manual
  - id: driver-part-old-driver
    components: *parts
    when: driver < 515.43.04
    grade: firm
    reason: ${component} goes with the open kernel modules, which begin with driver 515.43.04, and this cell has ${driver}
    fix: use a newer driver, or remove ${component}
    source: the tags of NVIDIA/open-gpu-kernel-modules
  - id: driver-without-modules
    components: nvidia-driver
    when: not with_nvidia_open
    grade: firm
    reason: nvidia-driver replaces the vendor's driver on a node, and the stack builds no modules to go with it
    fix: add nvidia-open to components
    source: *manual
  - id: driver-from-two-places
    components: nvidia-driver
    when: providers_node_driver and providers_node_driver != stack
    grade: firm
    reason: "nvidia-driver gives nodes their driver, and providers says node-driver: ${providers_node_driver}"
    fix: remove node-driver from providers, or nvidia-driver from components
    source: *manual
  - id: daemon-without-driver
    components: [nvidia-fabricmanager, nvidia-imex]
    when: not with_nvidia_driver
    grade: firm
    reason: ${component} works only with the user space of exactly its release, and the stack does not build that
    fix: add nvidia-open and nvidia-driver to components, or take ${component} from the driver's vendor
    source: NVIDIA's Fabric Manager User Guide; dstackai/dstack#2348
  - id: imex-old-driver
    components: nvidia-imex
    when: driver < 550
    grade: firm
    reason: IMEX begins with driver 550, and this cell has ${driver}
    fix: use a newer driver, or remove nvidia-imex
    source: NVIDIA/gpu-driver-container, ubuntu24.04/precompiled
