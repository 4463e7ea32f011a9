package daggermodule

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// failVariable makes the recorder's gdrstack exit with 1.
const failVariable = "RECORDER_FAILS"

// A chain is the fields that lead from the root of the API to an object.
type chain []*ast.Field

func (c chain) all(name string) chain {
	return slices.DeleteFunc(slices.Clone(c), func(field *ast.Field) bool { return field.Name != name })
}

// pairs maps one argument to another, for each field of a name.
func (c chain) pairs(name, key, value string) map[string]string {
	pairs := map[string]string{}
	for _, field := range c.all(name) {
		pairs[text(field, key)] = text(field, value)
	}
	return pairs
}

// exec returns the last command, or nil.
func (c chain) exec() *ast.Field {
	if execs := c.all("withExec"); len(execs) > 0 {
		return execs[len(execs)-1]
	}
	return nil
}

func text(field *ast.Field, name string) string {
	if argument := field.Arguments.ForName(name); argument != nil {
		return argument.Value.Raw
	}
	return ""
}

func words(field *ast.Field, name string) (list []string) {
	for _, child := range field.Arguments.ForName(name).Value.Children {
		list = append(list, child.Value.Raw)
	}
	return list
}

// A recorder stands where Dagger's session would. It validates queries and notes what they would run.
type recorder struct {
	t       *testing.T
	schemas []*ast.Schema

	mutex   sync.Mutex
	queries int
	// objects have their index as their ID.
	objects []chain
	// ran has, for each call, the container that it had run, or nil.
	ran []chain
}

// object takes an ID that the recorder did not make as one that the test gave to a function.
func (r *recorder) object(id string) chain {
	if i, err := strconv.Atoi(id); err == nil {
		return r.objects[i]
	}
	return chain{{Name: "given", Alias: id}}
}

// given returns the name that the test gave to an object, or "" for one that the module made.
func (r *recorder) given(id string) string {
	if object := r.object(id); len(object) == 1 && object[0].Name == "given" {
		return object[0].Alias
	}
	return ""
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if request.URL.Path == "/next" {
		r.ran = append(r.ran, nil)
		return
	}
	var body struct{ Query string }
	if err := json.NewDecoder(request.Body).Decode(&body); err != nil {
		r.t.Error(err)
	}
	r.queries++
	for _, schema := range r.schemas {
		if _, errs := gqlparser.LoadQueryWithRules(schema, body.Query, nil); errs != nil {
			r.t.Errorf("%v in %s", errs, body.Query)
		}
	}
	document, err := parser.ParseQuery(&ast.Source{Input: body.Query})
	if err != nil {
		r.t.Error(err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if data, ok := r.answer(nil, document.Operations[0].SelectionSet[0]); ok {
		_, _ = fmt.Fprintf(w, `{"data":%s}`, data)
	} else {
		_, _ = fmt.Fprint(w, `{"errors":[{"message":"exit code: 1","extensions":{"_type":"EXEC_ERROR","exitCode":1}}]}`)
	}
}

// answer follows a query, in which the SDK selects one field at each level. It is false if a command fails.
func (r *recorder) answer(parent chain, selection ast.Selection) (data string, ok bool) {
	field, isField := selection.(*ast.Field)
	if !isField {
		return r.answer(parent, selection.(*ast.InlineFragment).SelectionSet[0])
	}
	switch {
	case field.Name == "node":
		data, ok = r.answer(r.object(text(field, "id")), field.SelectionSet[0])
	case len(field.SelectionSet) > 0:
		data, ok = r.answer(append(slices.Clip(parent), field), field.SelectionSet[0])
	default:
		data, ok = r.leaf(parent, field.Name)
	}
	return fmt.Sprintf("{%q:%s}", field.Name, data), ok
}

func (r *recorder) leaf(object chain, name string) (value string, ok bool) {
	_, fails := object.pairs("withEnvVariable", "name", "value")[failVariable]
	if name != "id" {
		r.ran[len(r.ran)-1] = object
		if fails && text(object.exec(), "expect") != "ANY" {
			return "", false
		}
	}
	switch {
	case name == "id" || name == "sync":
		r.objects = append(r.objects, object)
		return strconv.Quote(strconv.Itoa(len(r.objects) - 1)), true
	case name == "exitCode" && fails:
		return "1", true
	case name == "exitCode":
		return "0", true
	}
	return strconv.Quote("the " + name), true
}

// after describes the fields that follow the last command.
func (c chain) after() string {
	var fields []string
	for _, field := range c[slices.Index(c, c.exec())+1:] {
		var values []string
		for _, argument := range field.Arguments {
			values = append(values, argument.Value.String())
		}
		fields = append(fields, field.Name+"("+strings.Join(values, " ")+")")
	}
	return strings.Join(fields, " ")
}
