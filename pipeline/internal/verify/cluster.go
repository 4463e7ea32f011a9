package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/verify/boot"
)

// A clusterTest is a group of the cluster's checks, filled in for one job or for the node itself.
type clusterTest struct {
	packages []string
	// build runs before the disk is made.
	build   string
	probes  []jobProbe
	packets int
}

// clusterTests returns those that apply. It records a skip for a group that the node lacks the component of.
func (b bootedNode) clusterTests() (tests []clusterTest, err error) {
	add := func(group clusterGroup, job *render.Job, load string) {
		if !group.When.Holds(job.Values) {
			return
		}
		dir := fmt.Sprintf("/var/tmp/cluster-%d", len(tests))
		test := clusterTest{packages: job.Packages(group.Packages), probes: probesOf(job, group.Checks), packets: group.Packets}
		test.build = fmt.Sprintf("(\nmkdir -p %[1]s\ncd %[1]s\nprintf '%%s\\n' %[2]s >load\nset +u\n. ./load\n%[3]s\n)", dir, shell.Quote(load), job.Shell(group.Build))
		for i := range test.probes {
			test.probes[i].prelude = "cd " + dir
		}
		tests, err = append(tests, test), errors.Join(err, job.Err())
	}
	for _, group := range b.guests.cluster.Groups {
		before := len(tests)
		if group.Component == "" {
			add(group, b.job, "")
		}
		for _, built := range b.group {
			if built.IsUserSpace() && built.Family() == group.Component {
				add(group, built.inputs.Job, b.loadModule(built))
			}
		}
		if len(tests) == before && group.Absent != "" {
			for _, check := range group.Checks {
				b.skip(check.Name, group.Absent)
			}
		}
	}
	return tests, err
}

// testCluster boots two nodes on one cable, and runs programs between them over RDMA.
func (b bootedNode) testCluster(ctx context.Context) error {
	cluster := b.guests.cluster
	tests, err := b.clusterTests()
	if err != nil {
		return err
	}
	packages, lines := b.job.Packages(cluster.Packages), []string{b.shell(cluster.Prepare)}
	for _, test := range tests {
		packages, lines = append(packages, test.packages...), append(lines, test.build)
	}
	opt, err := b.systemOptions(ctx, len(pair{}))
	if err != nil {
		return err
	}
	opt.Programs = nil
	return b.withDisk(ctx, packages, lines, func(disk boot.Disk) error {
		b.session.Notice("booting two of " + b.offered.Package + " in QEMU")
		nodes, stop, err := b.startPair(ctx, disk, opt)
		defer stop()
		if err != nil {
			return err
		}
		if joined, err := nodes.join(); !joined {
			return err
		}
		for _, test := range tests {
			for _, p := range test.probes {
				if err := nodes.run(p, test.packets); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// A pair is the cluster's nodes. The first starts each program.
type pair [2]guest

// startPair boots both at once. stop is for after an error too.
func (b bootedNode) startPair(ctx context.Context, disk boot.Disk, opt boot.SystemOptions) (nodes pair, stop func(), err error) {
	var stops [len(nodes)]func()
	stop = func() {
		for _, stop := range stops {
			if stop != nil {
				stop()
			}
		}
	}
	var ends [len(nodes)]*os.File
	if ends[0], ends[1], err = boot.NewCable(); err != nil {
		return nodes, stop, err
	}
	var errs [len(nodes)]error
	var booting sync.WaitGroup
	for i, end := range ends {
		defer end.Close()
		var console *os.File
		if console, errs[i] = b.openConsole(fmt.Sprintf("-node%d", i+1)); errs[i] != nil {
			continue
		}
		opt := opt
		opt.Cable, opt.Number = end, i+1
		nodes[i] = guest{bootedNode: b, ownConsole: b.console}
		booting.Go(func() { nodes[i].System, stops[i], errs[i] = b.bootTo(ctx, disk, opt, console) })
	}
	booting.Wait()
	b.console = nodes[0].ownConsole
	if errs[0] == nil && errs[1] != nil {
		b.console = nodes[1].ownConsole
	}
	return nodes, stop, cmp.Or(errs[:]...)
}

// join gives each node its address and its adapter, and reports whether both have them.
func (nodes pair) join() (bool, error) {
	cluster := nodes[0].guests.cluster
	first := nodes[0]
	if why, err := first.read(first.shell(cluster.NoAdapter)); err != nil {
		return false, err
	} else if why != "" {
		first.skip("two nodes talk over RDMA", why)
		return false, nil
	}
	for i, g := range nodes {
		probe := render.Probe{Name: fmt.Sprintf("node%d has a network and an adapter", i+1), Script: g.shell(cluster.Join)}
		if passed, err := g.passes(jobProbe{probe: probe, prelude: fmt.Sprintf("NUMBER=%d", i+1)}, boot.Timeout); !passed {
			return false, err
		}
	}
	return true, nil
}

// packets returns how many each node's adapter has sent.
func (nodes pair) packets() (sent [len(pair{})]int, err error) {
	for i, g := range nodes {
		text, err := g.read(g.shell(g.guests.cluster.Counter))
		if err != nil {
			return sent, err
		}
		sent[i], _ = strconv.Atoi(text) // a counter that cannot be read does not rise
	}
	return sent, nil
}

// run runs a probe, during which each adapter must send so many packets.
func (nodes pair) run(p jobProbe, wanted int) error {
	before, err := nodes.packets()
	if err != nil {
		return err
	}
	first := nodes[0]
	why, output, err := first.judge(p, boot.Timeout)
	if err != nil {
		return err
	}
	after, err := nodes.packets()
	if err != nil {
		return err
	}
	one, other := after[0]-before[0], after[1]-before[1]
	sent := fmt.Sprintf("the adapters sent %d and %d packets", one, other)
	if why == "" && min(one, other) < wanted {
		why = fmt.Sprintf("its data did not go over RDMA: %s, and it needs %d of each", sent, wanted)
	}
	result := first.probeResult(p, why, output)
	result.Detail = cmp.Or(why, sent)
	first.record(result)
	return nil
}
