package dagger

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// An id is a handle to an object, good for one session.
type id string

// A chain is a path of fields from the root of the API, each on the one before.
type chain []field

type field struct {
	name string
	args []argument
}

// An argument's value is already GraphQL.
type argument struct {
	name, value string
}

// arg relies on these types being written alike in JSON and in GraphQL.
func arg[T ~string | int | bool | []string](name string, value T) argument {
	text, _ := json.Marshal(value)
	return argument{name: name, value: string(text)}
}

func from(name string, args ...argument) chain { return chain(nil).then(name, args...) }

func (c chain) then(name string, args ...argument) chain {
	return append(slices.Clip(c), field{name: name, args: args})
}

func (f field) String() string {
	if len(f.args) == 0 {
		return f.name
	}
	args := make([]string, len(f.args))
	for i, a := range f.args {
		args[i] = a.name + ":" + a.value
	}
	return f.name + "(" + strings.Join(args, ",") + ")"
}

// selecting returns the chain with the given fields selected at its end.
func (c chain) selecting(fields string) string {
	for _, f := range slices.Backward(c) {
		fields = f.String() + "{" + fields + "}"
	}
	return fields
}

// query selects fields at the end of a chain, and decodes them into result.
func query[T any](ctx context.Context, t transport, path chain, fields string) (result T, err error) {
	data, err := t.post(ctx, "{"+path.selecting(fields)+"}")
	if err != nil {
		return result, err
	}
	for _, f := range path {
		var object map[string]json.RawMessage
		if err := json.Unmarshal(data, &object); err != nil || object[f.name] == nil {
			return result, fmt.Errorf("the answer from Dagger lacks %s", f.name)
		}
		data = object[f.name]
	}
	err = json.Unmarshal(data, &result)
	return result, err
}

// idOf names an object, which may not have been made yet.
func idOf(ctx context.Context, t transport, object chain) (id, error) {
	result, err := query[struct{ ID id }](ctx, t, object, "id")
	return result.ID, err
}

// syncedID has the engine make an object, and names it.
func syncedID(ctx context.Context, t transport, object chain) (id, error) {
	result, err := query[struct{ Sync id }](ctx, t, object, "sync")
	return result.Sync, err
}
