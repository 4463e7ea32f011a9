package boot

import (
	"fmt"

	"gdrstack/pipeline/internal/base/shell"
)

// UnpackImage returns shell that sets an image's files aside for MakeDisk, as CopyRoot does a container's.
// The layers are paths below dir.
func UnpackImage(dir string, layers []string) string {
	return fmt.Sprintf(`mkdir -p %[1]s
for layer in %[3]s; do
  tar -C %[1]s -xpf %[2]s/"$layer" --numeric-owner --xattrs --xattrs-include=security.capability
  find %[1]s -name '.wh.*' | while read -r mark; do rm -rf "$mark" "${mark%%/*}/${mark##*/.wh.}"; done
done
`, rootCopy, shell.Quote(dir), shell.Join(layers...)) + addHarness
}

// InRoot returns shell that runs a script with the programs and the files of the root that was set aside.
func InRoot(script string) string { return shell.Join("chroot", rootCopy, "/bin/bash", "-ec", script) }

// BootFilesOfRoot returns shell that has MakeDisk take the kernel and the initramfs which a script names in that root.
func BootFilesOfRoot(script string) string {
	named := InRoot(script + "\n" + `echo "$BOOT_IMAGE $BOOT_INITRAMFS"`)
	return fmt.Sprintf(`named=$(%s)
BOOT_IMAGE=%[2]s${named%% *} BOOT_INITRAMFS=%[2]s${named#* }`, named, rootCopy)
}

// toolsDir holds the files that AddTools gives a guest.
const toolsDir = guestDir + "/tools"

// SetToolsAside is shell that puts on the disk, where nothing finds them yet, those of the container's programs and libraries which the root lacks.
var SetToolsAside = fmt.Sprintf(`mkdir -p %[1]s%[2]s
find /usr /etc/alternatives -xdev ! -type d | while read -r file; do
  [ -e "%[1]s$file" ] || [ -L "%[1]s$file" ] || echo ".$file"
done | tar -C / -cf - -T - | tar -C %[1]s%[2]s -xpf -`, rootCopy, toolsDir)

// AddTools is shell for a guest. It links the files of SetToolsAside into their places.
const AddTools = "cp -al " + toolsDir + "/. / && ldconfig"
