package doctor

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec/vers"
)

// checkIBGDA says how NVSHMEM's GPU-initiated transport would reach the adapter, where it is installed or asked for.
func (c *checker) checkIBGDA() {
	const check = "ibgda"
	known := c.Known.IBGDA
	var transports []string
	for _, pattern := range known.Transports {
		transports = append(transports, c.Glob(pattern)...)
	}
	asked := slices.Contains([]string{"1", "true", "yes"}, strings.ToLower(c.Getenv(known.Variable)))
	if c.Driver == "" || c.countAdapters(known.AdapterDriver) == 0 || len(transports) == 0 && !asked {
		return
	}
	neither := fmt.Sprintf("%s is not loaded and the driver lacks its option", known.Module)
	fix := fmt.Sprintf("set modules.options.%s to %s in the stack, upgrade %s and reboot; or load %s",
		c.Known.Driver.Module, known.Options, c.driverPackageName(), known.Module)
	old := slices.IndexFunc(transports, func(transport string) bool { return !c.hasIBGDAFallback(path.Dir(transport)) })
	switch parameters := c.Text(known.Parameters); {
	case known.InForce.MatchString(parameters):
		c.add(check, OK, "the driver's option lets the GPU drive the adapter")
	case c.Loaded(known.Module):
		c.add(check, OK, "with the CPU's help, through %s", known.Module)
	case parameters == "":
		c.add(check, Skipped, "%s cannot be read", known.Parameters)
	case old >= 0:
		c.add(check, Warning, "%s, so the transport in %s cannot start", neither, path.Dir(transports[old])).fix("%s", fix)
	case asked:
		c.add(check, Warning, "%s is set, but %s, so NVSHMEM needs the CPU's help, and before %s cannot start it",
			known.Variable, neither, known.FallbackFrom).fix("%s", fix)
	default:
		c.add(check, OK, "only with the CPU's help, since %s", neither).fix("%s", fix)
	}
}

func (c *checker) hasIBGDAFallback(dir string) bool {
	library := path.Join(dir, c.Known.IBGDA.Library)
	return slices.ContainsFunc(c.Glob(library+"*.*"), func(file string) bool {
		return vers.Compare(strings.TrimPrefix(file, library), c.Known.IBGDA.FallbackFrom) >= 0
	})
}
