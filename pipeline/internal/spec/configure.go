package spec

import (
	"cmp"
	"regexp"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// Flags are the arguments of configure or cmake: Words, and features to switch on or off.
type Flags []Flag

// A Flag is an argument, a feature to switch, or flags under a condition.
type Flag struct {
	Pos   diag.Pos
	Given yamlfile.Given

	Text   cond.Template `yaml:"text,short"`
	With   string        `yaml:"with" help:"Gives --with-NAME where the condition holds, and --without-NAME elsewhere"`
	At     cond.Template `yaml:"at" help:"Makes it --with-NAME=AT"`
	Enable string        `yaml:"enable" help:"Gives --enable-NAME or --disable-NAME"`
	Define string        `yaml:"define" help:"Gives -DNAME=ON or -DNAME=OFF"`

	When cond.Expr `yaml:"when" help:"A condition; for with and enable the default is their NAME"`
	Then Flags     `yaml:"then" help:"Arguments for when the condition holds"`
	Else Flags     `yaml:"else" help:"Arguments for when it does not"`
}

// Words spells out each feature as its two arguments.
func (flags Flags) Words() Words {
	words := make(Words, len(flags))
	for i, flag := range flags {
		words[i] = Item[cond.Template]{Pos: flag.Pos, Text: flag.Text, When: flag.When, Then: flag.Then.Words(), Else: flag.Else.Words()}
		if on, off := flag.arguments(); on != "" {
			words[i].Text = on
			words[i].Else = append(Words{{Pos: flag.Pos, Text: off}}, words[i].Else...)
		}
	}
	return words
}

// arguments returns what switches the flag's feature on and off, if it has one.
func (f *Flag) arguments() (on, off cond.Template) {
	switch {
	case f.With != "":
		on = cond.Template("--with-" + f.With)
		if f.At != "" {
			on += "=" + f.At
		}
		return on, cond.Template("--without-" + f.With)
	case f.Enable != "":
		return cond.Template("--enable-" + f.Enable), cond.Template("--disable-" + f.Enable)
	case f.Define != "":
		return cond.Template("-D" + f.Define + "=ON"), cond.Template("-D" + f.Define + "=OFF")
	}
	return "", ""
}

// complete checks the flag's keys, and gives a feature its default condition.
func (f *Flag) complete(errs *diag.List) {
	given := 0
	for _, text := range []string{string(f.Text), f.With, f.Enable, f.Define} {
		given += min(len(text), 1)
	}
	if given > 1 {
		errs.Add(f.Pos, "an argument has only one of text, with, enable and define").WithFix("make each an item of its own")
	}
	if f.At != "" && f.With == "" {
		errs.Add(f.Given["at"], "at belongs to with").WithFix("add with: NAME, or give the whole argument under then")
	}
	feature := cmp.Or(f.With, f.Enable, f.Define)
	if feature != "" && !isFeatureName(feature) {
		errs.Add(f.Pos, "%q is not the name of a feature", feature).
			WithFix("give the name alone, as gdrcopy for --with-gdrcopy")
		return
	}
	if feature == "" || !f.When.IsZero() {
		return
	}
	if f.Define != "" || !cond.IsName(VarName(feature)) {
		errs.Add(f.Pos, "nothing says when %s is on", feature).WithFix("add a when")
		return
	}
	f.When, _ = cond.Parse(VarName(feature)) // a name alone is a condition
	f.Given["when"] = cmp.Or(f.Given["with"], f.Given["enable"])
}

var isFeatureName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:+-]*$`).MatchString
