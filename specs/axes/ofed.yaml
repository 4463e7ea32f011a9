# A value is inbox, or a kind and a version. The kinds are those of the values below.
# mlnx: the MLNX_OFED release inside a DOCA release. For mlnx-<version>, listed
# here or not, ofed_mlnx is that version.
# Source: the release manifests of Mellanox/doca-driver-build.
format: 1
axis: ofed
values:
  inbox: {}
  mlnx-4.9-7.1.0.0: {}
  mlnx-5.4-3.7.5.0: {}
  mlnx-5.8-7.0.6.1: {}
  mlnx-23.10-3.2.1.1: {}
  mlnx-24.10-3.2.5.0: {}
  doca-2.9.1: {mlnx: 24.10-1.1.4.0}
  doca-2.9.3: {mlnx: 24.10-3.2.5.0}
  doca-3.1.0: {mlnx: 25.07-0.9.7.0}
  doca-3.2.2: {mlnx: 25.10-2.4.1.0}
