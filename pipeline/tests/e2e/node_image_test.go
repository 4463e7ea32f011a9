package e2e

import (
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// ownIdentity are the results that only an image's guest has.
var ownIdentity = []string{"ok the node has this build's packages", "ok it made a machine id of its own", "ok sshd serves a host key that was made at this boot"}

func TestANodeImageOfStandInsBoots(t *testing.T) {
	s := standInNode(t)
	s.edit("stack.yaml", "components:", "images: {kinds: node, node_packages: numactl}\ncomponents:")
	s.build()
	s.exits(2, "verify", "--node-image").says("has no node image", "gdrstack image --kind node")
	made := s.images(1)[0]
	result{t: t, stdout: s.read(made.SBOM)}.says("pkg:deb/debian/numactl@", "/site-node-nv550-", "pkg:deb/site/site-driver-nv550-")
	s.wantStandInsBooted(s.verifies(0, "--node-image").has(ownIdentity...))
}

func TestANodeImageIsReproducibleAndInspected(t *testing.T) {
	testenv.NeedFull(t)
	s := standInNode(t)
	// munge makes a key as it installs, and its unit fails with none.
	s.edit("stack.yaml", "components:", "images: {kinds: node, node_packages: munge}\ncomponents:")
	s.build()
	first := s.images(1)[0]
	pull(t, "oci-archive:"+s.path(first.Path)).run(t.TempDir(), `cat /etc/warewulf/excludes; /etc/warewulf/image_exit.sh
echo "left: [$(find /etc/ssh /etc/munge -name '*key*'; cat /etc/machine-id; find /etc -name '*gdrstack*')]"
lsinitramfs /boot/initrd.img-* | grep -E '/(nvme|mlx5_core|nvidia)\.ko' | sed 's,.*/,,' | sort | xargs echo modules:`).
		says("/boot/\nleft: []\nmodules: mlx5_core.ko nvme.ko\n")

	// An equal digest also shows that none of these settings is inside.
	s.usePrivateSettings()
	if second := s.images(1, "--layout")[0]; second.Digest != first.Digest {
		t.Errorf("the image was %s, and is now %s", first.Digest, second.Digest)
	}

	s.edit("stack.yaml", "node_packages: munge", "node_packages: [dropbear, linux-image-"+olderKernel+"]")
	s.exits(1, "image").says("it holds an ssh host key (/etc/dropbear/", "it must hold the kernel")

	// With no lock, the driver package keeps its version.
	s.edit("stack.yaml", "NVreg_EnableStreamMemOPs=1", "NVreg_EnableStreamMemOPs=0")
	s.build()
	s.verifies(1, "--node-image").has("FAIL the node has this build's packages.*site-driver-", "FAIL the option NVreg_EnableStreamMemOPs=0", "ok no unit failed")
}

func TestTheRealNodeImageBoots(t *testing.T) {
	s := realSite(t, "specs/stacks/reference.yaml")
	s.build()
	s.images(1, "--kind", "node")
	s.verifies(0, "--node-image").has(ownIdentity...).has("ok no unit failed", "ok at boot, nvidia: loaded", "ok at boot, nvidia_uvm: loaded",
		"ok at boot, nvidia_fs: loaded", "ok "+handshake, "ok doctor finds nothing", "ok a Fortran program runs on 2 ranks")
}
