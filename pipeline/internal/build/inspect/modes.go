package inspect

import "io/fs"

// Modes finds setuid, setgid, world-writable and special files.
func Modes(tree *Tree) (findings []Finding) {
	for _, entry := range tree.Entries {
		var fault string
		switch mode := entry.Mode; {
		case entry.IsLink():
			continue
		case !mode.IsRegular() && !mode.IsDir():
			fault = "is a device, a pipe or a socket; remove it after installing"
		case mode.IsRegular() && mode&(fs.ModeSetuid|fs.ModeSetgid) != 0:
			fault = "would run with root's rights for any user; clear that with chmod ug-s"
		case mode&0o002 != 0:
			fault = "can be changed by any user; clear that with chmod o-w"
		default:
			continue
		}
		findings = append(findings, Finding{"mode", entry.Path, fault})
	}
	return findings
}
