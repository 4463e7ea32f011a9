package stock

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

// offeredList names, under the node-driver input's relations, the packages whose versions are the releases on offer.
const offeredList = "offered"

// CheckDrivers refuses a driver that nodes are to get from a vendor who does not offer its release.
// It asks about the drivers that the lock has not seen, or with all set about every one. For one that is
// locked it only warns: nodes have that driver, and still need modules for their next kernel.
func CheckDrivers(ctx context.Context, session *provision.Session, p *plan.Plan, all bool) error {
	var errs diag.List
	asked, answers := map[spec.Axes]bool{}, map[string][]string{}
	for _, cell := range p.Cells {
		axes := cell.Axes.Only(spec.TargetAxes.With(spec.DriverAxis))
		i := slices.IndexFunc(cell.Jobs, func(job *plan.Job) bool { return job.Spec.Module != nil && job.Axes[spec.DriverAxis] != "" })
		if i < 0 || asked[axes] || !all && isLocked(session.Project.Lock, axes) {
			continue
		}
		asked[axes] = true
		job := render.New(cell.Jobs[i], p.Catalog).OnNode(p.Stack)
		names := job.Words(p.Catalog.Relations(spec.NodeDriverInput, offeredList))
		if err := job.Err(); err != nil {
			return err
		}
		if len(names) == 0 {
			continue
		}
		driver, target := axes[spec.DriverAxis], plan.Target(axes)
		question := target + " " + strings.Join(names, " ")
		offered, answered := answers[question]
		if !answered {
			var err error
			offered, err = releases(ctx, session, job, names)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			// The nodes may well reach sources that this machine does not.
			if err != nil {
				session.Notice(fmt.Sprintf("warning: cannot tell which drivers nodes of %s are offered: %v", target, err))
			}
			answers[question] = offered
		}
		if len(offered) == 0 || slices.Contains(offered, driver) {
			continue
		}
		problem := diag.At(driverPos(p.Stack, driver), "nodes of %s cannot get driver %s: their sources (node-driver: %s) offer %s",
			target, driver, job.Providers[0].Provider.Name, strings.Join(offered, ", ")).
			WithFix("choose one of those, have the stack build the driver's user space too, or name another node-driver under providers")
		if isLocked(session.Project.Lock, axes) {
			session.Notice(spec.WarningText(problem))
		} else {
			errs = append(errs, problem)
		}
	}
	return errs.Err()
}

// isLocked reports whether a lock has counted a release of something for this driver and target.
func isLocked(file *lock.File, axes spec.Axes) bool {
	if file == nil {
		return false
	}
	form := regexp.MustCompile(`-(nv)?` + regexp.QuoteMeta(axes[spec.DriverAxis]) + `(-.*)?` +
		regexp.QuoteMeta("-"+axes[spec.DistroAxis]+"-"+axes[spec.ArchAxis]) + `$`)
	return slices.ContainsFunc(slices.Collect(maps.Keys(file.Releases)), form.MatchString)
}

func driverPos(stack *spec.Stack, driver string) diag.Pos {
	for _, block := range stack.Matrix {
		for _, value := range block.Driver {
			if value.Value == driver {
				return value.Pos
			}
		}
	}
	return stack.Pos
}

// releases asks a node's package manager for the versions of some packages, and returns them oldest first.
func releases(ctx context.Context, session *provision.Session, job *render.Job, names []string) (offered []string, err error) {
	session.Notice("looking up the drivers on offer for " + plan.Target(job.Axes))
	var log strings.Builder
	system, err := session.Runner.Base(ctx, job.Axes, &log)
	if err != nil {
		return nil, container.WithLog(err, &log)
	}
	sources := container.Sources{Repos: job.Providers[0].Repos, Vars: job.Values, Stock: true}
	command, err := session.Runner.Online(ctx, system, sources, &log, system.Manager.Versions(names...)+" >"+render.OutDir+"/versions")
	if err != nil {
		return nil, err
	}
	err = session.Runner.RunInTemp(ctx, system, "list drivers", command, &log, func(out *os.Root) error {
		text, err := out.ReadFile("versions")
		for full := range strings.FieldsSeq(string(text)) {
			_, version, _ := pkgfmt.SplitVersion(full)
			offered = append(offered, version)
		}
		return err
	})
	if err == nil && len(offered) == 0 {
		err = fmt.Errorf("no source here has %s", strings.Join(names, " or "))
	}
	slices.SortFunc(offered, vers.Compare)
	return slices.Compact(offered), container.WithLog(err, &log)
}
