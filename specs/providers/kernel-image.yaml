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
    proof: stand-in
    when: distro_format == rpm and not kernel_variant and not (kernel ~ *uek* and arch == amd64)
    repos: &vault
      - name: kernel-vault-baseos
        when: kernel_el and distro_vault
        url: ${distro_vault}/${kernel_el}/BaseOS/${arch_machine}/os/
        unlisted:
          when: kernel_variant
          then:
            - ["kernel-${kernel_variant}-core-${kernel_plain}.rpm", "kernel-${kernel_variant}-modules-${kernel_plain}.rpm"]
            - kernel-${kernel_variant}-modules-core-${kernel_plain}.rpm
          else: ["kernel-core-${kernel}.rpm", "kernel-modules-${kernel}.rpm", "kernel-modules-core-${kernel}.rpm"]
        optional: true
    # Else dnf would answer a module's need of a symbol in kernel-modules with the newest kernel's.
    packages:
      - ["kernel-uname-r = ${kernel}", {when: kernel_el >= 8, then: "kernel-modules-uname-r = ${kernel}"}]
      # Amazon keeps drm here, without which nvidia.ko does not load.
      - {when: distro_family == amazon, then: "kernel*-modules-extra-${kernel}"}
    vars: &rpm-names
      image_relation: kernel-uname-r (= ${kernel})
      image_extras: kernel-modules-uname-r (= ${kernel})
      headers_relation: kernel-devel-uname-r (= ${kernel})

  - name: flavour
    summary: The same, for a flavour of EL's kernel such as +64k
    when: distro_format == rpm and kernel_variant
    repos: *vault
    packages: ["kernel-uname-r = ${kernel}", "kernel-${kernel_variant}-modules-uname-r = ${kernel}"]
    vars:
      <<: *rpm-names
      image_extras: kernel-${kernel_variant}-modules-uname-r (= ${kernel})

  # On arm64 it has EL's names too.
  - name: distro-uek
    summary: The same, for Oracle's own kernel
    when: kernel ~ *uek* and arch == amd64
    packages: ["kernel-uek-uname-r = ${kernel}", {when: kernel >= 5.15, then: "kernel-uek-modules-${kernel}"}]
    vars:
      image_relation: kernel-uek-uname-r (= ${kernel})
      image_extras: kernel-uek-modules-uname-r (= ${kernel})
      headers_relation: kernel-uek-devel-uname-r (= ${kernel})

relations:
  # What a node installs together with dkms. From EL 9 that requires any kernel-devel-matched, and dnf would take
  # the newest. It brings a kernel that has no driver, and only some of its own modules, and that boots by default.
  with-dkms: &matched
    when: kernel_el >= 9 and not kernel_variant ~ rt*
    then: {when: kernel_variant, then: "kernel-${kernel_variant}-devel-matched-${kernel_plain}", else: "kernel-devel-matched-${kernel}"}

  # Globs for the packages of any input that bring dkms to a node.
  dkms-packages: "*-dkms"

  # What DKMS needs of a kernel beside its headers. On EL it finds them through a link in the image's package.
  for-dkms:
    when: distro_format == rpm
    then:
      - {when: kernel ~ *uek* and arch == amd64, then: "kernel-uek-uname-r = ${kernel}", else: "kernel-uname-r = ${kernel}"}
      - *matched
