package engine

import "context"

type jobKey struct{}

// WithJob says which job the steps that run under ctx belong to, for engines that show their steps.
func WithJob(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, jobKey{}, id)
}

// Title names a step for a person, with its job if it has one.
func Title(ctx context.Context, step Step) string {
	if id, ok := ctx.Value(jobKey{}).(string); ok {
		return id + ": " + step.Name
	}
	return step.Name
}
