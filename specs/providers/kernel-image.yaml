format: 1
input: kernel-image
providers:
  - name: distro
    summary: The kernel that a prebuilt module requires, and that verify boots
    proof: {level: real, note: Debian}
    when: distro_format == deb
    packages: linux-image-${kernel}
    vars:
      image_relation: linux-image-${kernel} | linux-image-${kernel}-unsigned | linux-image-unsigned-${kernel}
      # Ubuntu keeps the RDMA drivers here. Debian has no such package.
      image_extras: linux-modules-extra-${kernel}
      headers_relation: linux-headers-${kernel}

  - name: distro-rpm
    summary: The same, on EL
    when: distro_format == rpm
    repos:
      - name: kernel-vault-baseos
        when: kernel_el and distro_release >= 8
        url: ${distro_vault}/${kernel_el}/BaseOS/${arch_machine}/os/
        optional: true
    packages: kernel-uname-r = ${kernel}
    vars:
      image_relation: kernel-uname-r (= ${kernel})
      image_extras: kernel-modules-uname-r (= ${kernel})
      headers_relation: kernel-devel-uname-r (= ${kernel})
