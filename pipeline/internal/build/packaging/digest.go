package packaging

import (
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt"
)

var fileKinds = map[pkgfmt.FileKind]digest.FileKind{
	pkgfmt.Regular: digest.Regular, pkgfmt.Config: digest.Config, pkgfmt.Symlink: digest.Symlink, pkgfmt.Dir: digest.Dir,
}

// HashedPackage returns the frozen form of a package. It has no Suggests or Obsoletes, so p must have none:
// only gdrstack's own packages suggest any, and a job's get their Obsoletes once the release is counted.
func HashedPackage(p pkgfmt.Package) digest.Package {
	return digest.Package{
		Name: p.Name, Version: p.Version, Release: p.Release, Arch: p.Arch,
		Summary: p.Summary, Description: p.Description, License: p.License, Homepage: p.Homepage, Maintainer: p.Maintainer,
		Files: HashedFiles(p.Files), Scripts: HashedScripts(p.Scripts),
		Depends: HashedRelations(p.Depends), Recommends: HashedRelations(p.Recommends),
		Provides: HashedRelations(p.Provides), Conflicts: HashedRelations(p.Conflicts), Replaces: HashedRelations(p.Replaces),
	}
}

// HashedFiles returns the frozen form of files.
func HashedFiles(files []pkgfmt.File) []digest.File {
	return digest.Map(files, func(f pkgfmt.File) digest.File {
		return digest.File{Path: f.Path, Kind: fileKinds[f.Kind], Mode: uint32(f.Mode), Source: f.Source, Content: f.Content, Target: f.Target}
	})
}

// HashedRelations returns the frozen form of relations.
func HashedRelations(relations []pkgfmt.Relation) []digest.Relation {
	return digest.Map(relations, func(r pkgfmt.Relation) digest.Relation {
		return digest.Relation{Name: r.Name, Op: r.Op, Version: r.Version, Or: HashedRelations(r.Or)}
	})
}

// HashedScripts returns the frozen form of scripts.
func HashedScripts(s pkgfmt.Scripts) digest.Scripts {
	return digest.Scripts{
		PreInstall: s.PreInstall, PostInstall: s.PostInstall,
		PreRemove: s.PreRemove, PostRemove: s.PostRemove, PostTransaction: s.PostTransaction, Configure: s.Configure,
	}
}
