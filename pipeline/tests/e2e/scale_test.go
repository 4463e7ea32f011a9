package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// smallDeb returns a deb of under 4 KiB. pkgfmt.Write would take minutes for as many as are needed here.
func smallDeb(b *testing.B, control string) []byte {
	file := []byte("!<arch>\ndebian-binary   0           0     0     100644  4         `\n2.0\n")
	for _, member := range [][2]string{{"control.tar", "./control"}, {"data.tar", "./file"}} {
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		testenv.Must(b, writer.WriteHeader(&tar.Header{Name: member[1], Mode: 0o644, Size: int64(len(control))}))
		_, err := io.WriteString(writer, control)
		testenv.Must(b, errors.Join(err, writer.Close()))
		file = append(fmt.Appendf(file, "%-16s0           0     0     100644  %-10d`\n", member[0], archive.Len()), archive.Bytes()...)
	}
	return file
}

// largeSite has a repository, testing, with count packages and their SBOMs: 25 releases of each of many libraries,
// and of a program for each. A program requires its own release of its library.
func largeSite(b *testing.B, count int) *site {
	s := newSite(b, "")
	var inputs []repo.Input
	for i := range count {
		family, version := i/50, fmt.Sprint("1.0-", i%25+1)
		name, depends := fmt.Sprint("lib", family), "libc6 (>= 2.34), zlib1g"
		if i%50 >= 25 {
			name, depends = fmt.Sprint("tool", family), fmt.Sprintf("%s, lib%d (= %s)", depends, family, version)
		}
		file := name + "_" + version + "_amd64.deb"
		s.write("debs/"+file, string(smallDeb(b, fmt.Sprintf(
			"Package: %s\nVersion: %s\nArchitecture: amd64\nMaintainer: Test team <test@example.org>\nDepends: %s\nDescription: A test package\n",
			name, version, depends))))
		s.write("testing/attest/os1/"+file+".cdx.json", "{}")
		inputs = append(inputs, repo.Input{Path: s.path("debs", file), Distro: "os1"})
	}
	key, err := sign.Load(s.key, nil)
	testenv.Must(b, err)
	_, err = repo.InDir(s.path("testing")).Add(b.Context(), inputs, repo.Options{Key: key, Name: "site"})
	testenv.Must(b, err)
	return s
}

// promoteAll promotes every program, which brings every library, and returns the command's processor time.
func promoteAll(b *testing.B, s *site, count int) (user, system float64) {
	cmd := s.command("repo", "promote", "--from", "testing", "--repo", "stable", "tool*")
	output, err := cmd.CombinedOutput()
	if err != nil || bytes.Count(output, []byte("+ ")) != count {
		b.Fatalf("%v: %s", err, output[max(0, len(output)-1000):])
	}
	return cmd.ProcessState.UserTime().Seconds(), cmd.ProcessState.SystemTime().Seconds()
}

// serveMany lets 50 clients fetch what a new node does, and returns the server's peak memory in MiB. They come
// three times, each after a change, so that all of them find that the catalog has to be read.
func serveMany(b *testing.B, s *site) float64 {
	server := s.command("repo", "serve", "--repo", "stable", "--listen", "127.0.0.1:0", "--json")
	stdout, err := server.StdoutPipe()
	testenv.Must(b, errors.Join(err, server.Start()))
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	var serving struct{ URL string }
	testenv.Must(b, json.NewDecoder(stdout).Decode(&serving))
	for round := range 3 {
		s.write("extra.deb", string(smallDeb(b, fmt.Sprintf("Package: extra\nVersion: %d\nArchitecture: amd64\nDescription: A test package\n", round))))
		s.run("repo", "add", "--repo", "stable", "--distro", "os1", "extra.deb")
		var clients errgroup.Group
		for range 50 {
			clients.Go(func() error {
				for _, name := range []string{"", "site-os1.sources", "apt/dists/os1/InRelease", "apt/dists/os1/main/binary-amd64/Packages.gz", "apt/pool/os1/lib0_1.0-1_amd64.deb"} {
					response, err := http.Get(serving.URL + "/" + name)
					if err != nil {
						return err
					}
					_, err = io.Copy(io.Discard, response.Body)
					if err = errors.Join(err, response.Body.Close()); err != nil || response.StatusCode != http.StatusOK {
						return errors.Join(err, fmt.Errorf("/%s: %s", name, response.Status))
					}
				}
				return nil
			})
		}
		testenv.Must(b, clients.Wait())
	}
	_, line, _ := strings.Cut(readFile(b, fmt.Sprintf("/proc/%d/status", server.Process.Pid)), "VmHWM:")
	var peak float64
	_, err = fmt.Sscan(line, &peak)
	testenv.Must(b, err)
	return peak / 1024
}

// The targets are at most 15 for promote-ratio, and under 300 MB for serve-peak-MiB.
func BenchmarkLargeRepository(b *testing.B) {
	for b.Loop() {
		smallUser, smallSystem := promoteAll(b, largeSite(b, 5_000), 5_000)
		s := largeSite(b, 50_000)
		user, system := promoteAll(b, s, 50_000)
		b.ReportMetric(smallUser+smallSystem, "promote-5k-cpu-s")
		b.ReportMetric(user+system, "promote-50k-cpu-s")
		b.ReportMetric((user+system)/(smallUser+smallSystem), "promote-ratio")
		b.ReportMetric(user/smallUser, "promote-user-ratio")
		b.ReportMetric(serveMany(b, s), "serve-peak-MiB")
	}
}
