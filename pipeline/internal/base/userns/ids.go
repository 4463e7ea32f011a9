// Package userns makes an ordinary user the root of a user namespace. What root owns there,
// the user owns outside, and every other owner is one of the user's subordinate ids.
package userns

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/user"

	"gdrstack/pipeline/internal/base/diag"
)

const (
	// neededIDs covers a distro's accounts, of which nobody, 65534, is the last.
	neededIDs = 65535
	// usualIDs is the size of the range that useradd gives, and firstID the start of its first one.
	usualIDs, firstID = 65536, 100000
)

// An account is the user who asks for the namespace.
type account struct {
	name     string
	uid, gid int
}

// An idKind is user ids or group ids.
type idKind struct {
	// file lists the subordinate ranges, and program maps them.
	file, program string
	// usermod is the flag that adds a range, and getsubids holds those that ask for them.
	usermod   string
	getsubids []string
}

var (
	userIDs  = idKind{"/etc/subuid", "newuidmap", "--add-subuids", nil}
	groupIDs = idKind{"/etc/subgid", "newgidmap", "--add-subgids", []string{"-g"}}
)

// ranges returns the account's subordinate ids, and everyone's that the file lists.
func (k idKind) ranges(a account) (own, all []user.SubID) {
	all, _ = user.ParseSubIDFile(k.file) // with no file, nobody has any
	own = slices.DeleteFunc(slices.Clone(all), func(r user.SubID) bool { return r.Name != a.name && r.Name != strconv.Itoa(a.uid) })
	if len(own) > 0 {
		return own, all
	}
	// A directory service such as FreeIPA keeps them in no file.
	listed, _ := exec.Command("getsubids", append(slices.Clone(k.getsubids), a.name)...).Output()
	for line := range strings.Lines(string(listed)) {
		var r user.SubID
		if _, err := fmt.Sscanf(line, "%d: %s %d %d", new(int), &r.Name, &r.SubID, &r.Count); err == nil {
			own = append(own, r)
		}
	}
	return own, all
}

// mapping returns the arguments of newuidmap or newgidmap that make id root and give the ranges
// to the ids from 1 on, and the number of ids so mapped.
func mapping(id int, ranges []user.SubID) (args []string, count int64) {
	// The kernel refuses a map that names an id twice.
	var used []user.SubID
	for _, r := range append([]user.SubID{{SubID: int64(id), Count: 1}}, ranges...) {
		overlaps := func(u user.SubID) bool { return r.SubID < u.SubID+u.Count && u.SubID < r.SubID+r.Count }
		if r.Count > 0 && !slices.ContainsFunc(used, overlaps) {
			used = append(used, r)
			args = append(args, fmt.Sprint(count), fmt.Sprint(r.SubID), fmt.Sprint(r.Count))
			count += r.Count
		}
	}
	return args, count
}

// mappings returns the command lines, less the process's id, that map the account's users and groups.
func (a account) mappings() (commands [][]string, err error) {
	var lacking, flags []string
	for _, ids := range []struct {
		idKind
		own int
	}{{userIDs, a.uid}, {groupIDs, a.gid}} {
		own, all := ids.ranges(a)
		args, count := mapping(ids.own, own)
		commands = append(commands, append([]string{ids.program}, args...))
		if count >= neededIDs {
			continue
		}
		free := int64(firstID)
		for _, r := range all {
			free = max(free, r.SubID+r.Count)
		}
		lacking = append(lacking, fmt.Sprintf("%d in %s", count-1, ids.file))
		flags = append(flags, fmt.Sprintf("%s %d-%d", ids.usermod, free, free+usualIDs-1))
	}
	if len(lacking) > 0 {
		return nil, diag.Usage("needs %d subordinate ids, and %s has %s", usualIDs, a.name, strings.Join(lacking, " and ")).
			WithFix("ask an admin to run: usermod %s %s", strings.Join(flags, " "), a.name)
	}
	return commands, nil
}
