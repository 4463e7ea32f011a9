package main

import (
	"path/filepath"
	"time"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/pkgfmt"
)

// A convention is what differs between the systems that use a format.
type convention struct {
	zshDir, licenseFile           string
	depends, recommends, suggests []string
}

// The embedded engine runs runc, and for an ordinary user newuidmap and nsenter. mmdebstrap and the keyring make
// a Debian root, which an EL host takes from an image. ssh is for sftp://, and QEMU for booted nodes and emulation.
var conventions = map[pkgfmt.Format]convention{
	pkgfmt.Deb: {
		zshDir: "/usr/share/zsh/vendor-completions", licenseFile: "/usr/share/doc/gdrstack/copyright",
		depends:    []string{"ca-certificates", "debian-archive-keyring", "mmdebstrap", "runc"},
		recommends: []string{"uidmap"},
		suggests:   []string{"openssh-client", "qemu-system-arm", "qemu-system-x86", "qemu-user-static"},
	},
	pkgfmt.RPM: {
		zshDir: "/usr/share/zsh/site-functions", licenseFile: "/usr/share/licenses/gdrstack/LICENSE",
		depends:    []string{"/bin/sh", "ca-certificates", "runc"},
		recommends: []string{"shadow-utils", "util-linux"},
		suggests:   []string{"openssh-clients", "qemu-kvm"},
	},
}

// pack writes the tarball, the deb and the rpm of one binary.
func (c contents) pack(binary, arch string, date time.Time, out string) ([]pkgfmt.Written, error) {
	// The tarball has the rpm's paths, which are also those that programs search below /usr/local.
	name := "gdrstack-" + buildinfo.Version + "-linux-" + arch + ".tar.gz"
	tarball, err := pkgfmt.WriteTar([]pkgfmt.Package{c.describe(binary, arch, pkgfmt.RPM)}, "/usr", pkgfmt.Options{Time: date}, filepath.Join(out, name))
	if err != nil {
		return nil, err
	}
	files := []pkgfmt.Written{tarball}
	for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM} {
		file, err := pkgfmt.Write(c.describe(binary, arch, format), pkgfmt.Options{Format: format, Time: date}, out)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (c contents) describe(binary, arch string, format pkgfmt.Format) pkgfmt.Package {
	system := conventions[format]
	return pkgfmt.Package{
		Name: "gdrstack", Version: buildinfo.Version, Release: "1", Arch: arch, License: "Apache-2.0",
		Summary: "Builds the GPUDirect stack into signed apt and yum repositories",
		Description: "From one YAML file, gdrstack builds NVIDIA's driver, UCX, Open MPI, NCCL and\n" +
			"the rest of the GPUDirect stack in containers, for each distro, kernel and\n" +
			"CUDA release that a site runs.",
		Depends: relations(system.depends), Recommends: relations(system.recommends), Suggests: relations(system.suggests),
		Files: append([]pkgfmt.File{
			{Path: "/usr/bin/gdrstack", Source: binary, Mode: 0o755},
			{Path: filepath.Dir(system.licenseFile), Kind: pkgfmt.Dir},
			{Path: system.licenseFile, Source: "LICENSE"},
			{Path: "/usr/share/bash-completion/completions/gdrstack", Content: c.completions["bash"]},
			{Path: "/usr/share/fish/vendor_completions.d/gdrstack.fish", Content: c.completions["fish"]},
			{Path: system.zshDir + "/_gdrstack", Content: c.completions["zsh"]},
		}, c.manPages...),
	}
}

func relations(names []string) (list []pkgfmt.Relation) {
	for _, name := range names {
		list = append(list, pkgfmt.Relation{Name: name})
	}
	return list
}
