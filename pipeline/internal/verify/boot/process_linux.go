package boot

import "syscall"

// dieWithParent ends a guest even when gdrstack is killed.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
