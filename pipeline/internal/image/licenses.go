package image

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

// missingLicenses finds the licences that the stack's packages have and the image lacks.
func (b *imageBuild) missingLicenses(root *installedRoot) []string {
	var missing []string
	for _, file := range root.owned {
		isLicense := strings.Contains(file.name, "/share/licenses/") || strings.HasPrefix(file.name, "usr/share/doc/"+file.pkg+"/")
		if b.jobOf[file.pkg] != nil && isLicense && root.files.entries[file.name] == nil {
			missing = append(missing, "/"+file.name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("it lacks a licence (%s), which must go with what it covers", diag.SomeInLine(missing, 2))}
}

// limitedProducts names what the image holds, beside the stack's own limited components, that not everyone may be given.
func (b *imageBuild) limitedProducts(root *installedRoot) (products []string) {
	own := map[string]bool{}
	for _, file := range root.owned {
		if job := b.jobOf[file.pkg]; job != nil && job.LimitsRedistribution() {
			own[file.name] = true
		}
	}
	names := root.files.names()
	for _, file := range b.plan.Catalog.Images {
		for _, product := range file.LimitsRedistribution {
			i := slices.IndexFunc(names, func(name string) bool {
				return !own[name] && !root.files.isDir(name) && slices.ContainsFunc(product.Value, func(glob string) bool {
					matches, _ := path.Match(glob, path.Base(name))
					return matches
				})
			})
			if i >= 0 {
				products = append(products, fmt.Sprintf("%s (/%s)", product.Key, names[i]))
			}
		}
	}
	return products
}
