# The driver's user space where nodes get it from a vendor. They are pinned against a newer release there.
format: 1
watch: node-driver
feeds:
  - &debian
    name: debian
    when: node_driver == distro and distro_family == debian
    kind: apt
    mirror: debian
    suites: ["${distro_codename}", "${distro_codename}-updates"]
    component: non-free
    match: &deb ^(?:libcuda1|libnvidia-compute(?:-\d+(?:-server)?)?)_(\d{3,4}(?:\.\d+){1,2})-

  - <<: *debian
    name: debian-security
    sibling: -security
    suites: ${distro_codename}-security

  - name: ubuntu
    when: node_driver == distro and distro_family == ubuntu
    kind: apt
    mirror: ubuntu
    url: {when: arch == amd64, then: "http://archive.ubuntu.com/ubuntu", else: "http://ports.ubuntu.com/ubuntu-ports"}
    suites: ["${distro_codename}", "${distro_codename}-updates", "${distro_codename}-security"]
    component: restricted
    match: *deb

  - name: nvidia-apt
    when: node_driver == nvidia and distro_format == deb
    kind: apt
    url: &nvidia https://developer.download.nvidia.com/compute/cuda/repos/${distro_nvidia}/${arch_nvidia}/
    suites: ./
    match: *deb

  - name: nvidia-yum
    when: node_driver == nvidia and distro_format == rpm
    kind: yum
    url: *nvidia
    match: ^nvidia-driver-cuda-libs-(\d{3,4}(?:\.\d+){1,2})-
