package build

import (
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt"
)

var fileKinds = map[pkgfmt.FileKind]digest.FileKind{
	pkgfmt.Regular: digest.Regular, pkgfmt.Config: digest.Config, pkgfmt.Symlink: digest.Symlink, pkgfmt.Dir: digest.Dir,
}

func hashedPackage(p pkgfmt.Package) digest.Package {
	return digest.Package{
		Name: p.Name, Version: p.Version, Release: p.Release, Arch: p.Arch,
		Summary: p.Summary, Description: p.Description, License: p.License, Homepage: p.Homepage, Maintainer: p.Maintainer,
		Files: hashedFiles(p.Files), Scripts: hashedScripts(p.Scripts),
		Depends: hashedRelations(p.Depends), Recommends: hashedRelations(p.Recommends),
		Provides: hashedRelations(p.Provides), Conflicts: hashedRelations(p.Conflicts), Replaces: hashedRelations(p.Replaces),
	}
}

func hashedFiles(files []pkgfmt.File) []digest.File {
	return digest.Map(files, func(f pkgfmt.File) digest.File {
		return digest.File{Path: f.Path, Kind: fileKinds[f.Kind], Mode: uint32(f.Mode), Source: f.Source, Content: f.Content, Target: f.Target}
	})
}

func hashedRelations(relations []pkgfmt.Relation) []digest.Relation {
	return digest.Map(relations, func(r pkgfmt.Relation) digest.Relation {
		return digest.Relation{Name: r.Name, Op: r.Op, Version: r.Version, Or: hashedRelations(r.Or)}
	})
}

func hashedScripts(s pkgfmt.Scripts) digest.Scripts {
	return digest.Scripts{
		PreInstall: s.PreInstall, PostInstall: s.PostInstall,
		PreRemove: s.PreRemove, PostRemove: s.PostRemove, PostTransaction: s.PostTransaction,
	}
}
