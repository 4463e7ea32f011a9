package pipeline_test

import (
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func Example() {
	stack, err := pipeline.Load("../specs/stacks/quickstart.yaml")
	if err != nil {
		log.Fatal(err)
	}
	plan, err := stack.Plan()
	if err != nil {
		log.Fatal(err)
	}
	for _, job := range plan.Jobs {
		fmt.Println(job.Component, job.Version, "for CUDA", job.Axes["cuda"])
	}
	// Output:
	// cuda-runtime 12.2 for CUDA 12.2
	// ucx 1.13.1 for CUDA 12.2
}

func TestARefusedPlanComesBackWithItsError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "stack.yaml")
	testenv.WriteFile(t, file, "format: 1\nname: site\nmatrix: {distro: rocky9, cuda: 13.0, driver: 550.163.01}\ncomponents: {ucx: 1.20.0}\n")
	stack, err := pipeline.Load(file)
	testenv.Must(t, err)
	plan, err := stack.Plan()
	if !pipeline.IsInputError(err) || len(plan.Jobs) != 0 || len(plan.Refused) != 1 || plan.Refused[0].Fix == "" {
		t.Errorf("plan %+v, error %v", plan, err)
	}
	cache := filepath.Join(t.TempDir(), "cache")
	if _, err := stack.Build(t.Context(), pipeline.BuildOptions{Out: t.TempDir(), Cache: cache, Engines: []string{"embedded"}}); !pipeline.IsInputError(err) {
		t.Errorf("the build gave %v", err)
	}
}

func TestEngineTLSIsChecked(t *testing.T) {
	stack, err := pipeline.Load("../specs/stacks/quickstart.yaml")
	testenv.Must(t, err)
	_, err = stack.Lock(t.Context(), pipeline.LockOptions{
		Cache: t.TempDir(), Engines: []string{"unix://" + filepath.Join(t.TempDir(), "socket")}, TLS: pipeline.TLS{CA: "ca.pem"},
	})
	if !pipeline.IsInputError(err) || !strings.Contains(err.Error(), "tcp://") {
		t.Errorf("TLS for a unix socket gave %v", err)
	}
}
