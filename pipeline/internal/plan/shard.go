package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

// A Shard is one of Count parts of a plan, counted from 1. The zero value is the whole.
type Shard struct{ Index, Count int }

// maxShards is the size of the largest matrix that GitHub Actions runs.
const maxShards = 256

// ParseShard reads I/N, or nothing.
func ParseShard(text string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}
	index, count, _ := strings.Cut(text, "/")
	i, errI := strconv.Atoi(index)
	n, errN := strconv.Atoi(count)
	if errI != nil || errN != nil || i < 1 || i > n || n > maxShards {
		return Shard{}, diag.Usage("%q is not a shard", text).WithFix("write I/N, with I from 1 to N and N at most %d, such as 2/4", maxShards)
	}
	return Shard{i, n}, nil
}

func (s Shard) String() string { return strconv.Itoa(s.Index) + "/" + strconv.Itoa(s.Count) }

// Seconds is the job's rough cost on one core.
func (j *Job) Seconds() int { return cmp.Or(j.Spec.Seconds, 30) }

// BusyShards returns those of count shards that have one of the jobs.
func (p *Plan) BusyShards(jobs []*Job, count int) ([]Shard, error) {
	if count < 1 || count > maxShards {
		return nil, diag.Usage("there cannot be %d shards", count).WithFix("use from 1 to %d", maxShards)
	}
	var shards []Shard
	for i, has := range split(p.Jobs, count) {
		if slices.ContainsFunc(jobs, func(job *Job) bool { return has[job] }) {
			shards = append(shards, Shard{i + 1, count})
		}
	}
	return shards, nil
}

// split balances jobs over shards. It takes each job that nothing uses, with its
// dependencies, the costliest first, and puts it where the shard's total ends up
// lowest. Dependencies that a shard already has cost nothing. The result depends
// only on the set of jobs.
func split(jobs []*Job, count int) []map[*Job]bool {
	used := map[*Job]bool{}
	for _, job := range jobs {
		for _, use := range job.Uses {
			used[use.Job] = true
		}
	}
	type chain struct {
		id      string
		jobs    []*Job
		seconds int
	}
	var chains []chain
	for _, job := range jobs {
		if !used[job] {
			closure := Closure(job)
			chains = append(chains, chain{job.ID, closure, missingSeconds(closure, nil)})
		}
	}
	slices.SortFunc(chains, func(a, b chain) int { return cmp.Or(b.seconds-a.seconds, strings.Compare(a.id, b.id)) })

	has, load := make([]map[*Job]bool, count), make([]int, count)
	for i := range has {
		has[i] = map[*Job]bool{}
	}
	for _, c := range chains {
		best, bestLoad := 0, -1
		for i := range has {
			if after := load[i] + missingSeconds(c.jobs, has[i]); bestLoad < 0 || after < bestLoad {
				best, bestLoad = i, after
			}
		}
		load[best] = bestLoad
		for _, job := range c.jobs {
			has[best][job] = true
		}
	}
	return has
}

func missingSeconds(jobs []*Job, has map[*Job]bool) int {
	seconds := 0
	for _, job := range jobs {
		if !has[job] {
			seconds += job.Seconds()
		}
	}
	return seconds
}
