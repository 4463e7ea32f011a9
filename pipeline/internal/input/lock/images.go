package lock

import (
	"slices"

	"gdrstack/pipeline/internal/base/diag"
)

// ImagesInput is the input of an image's own base, and of the system packages that an image adds.
// Which those are shows only in a finished build, so most runs cannot tell whether such a pin is still needed.
const ImagesInput = "images"

// DropImagePins makes Save leave out the images' pins that match, unless the run uses them. It returns them.
func (l *Ledger) DropImagePins(match func(Pin) bool) (dropped []Pin) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, pin := range l.old.Pins {
		if _, used := l.pins[pin.id()]; pin.Input == ImagesInput && !used && match(pin) {
			dropped = append(dropped, pin)
			l.dropped = append(l.dropped, pin.id())
			l.changes = append(l.changes, pin.Label()+": no longer pinned")
		}
	}
	return dropped
}

// SaveImagePins puts the images' pins that the run used into the lock on disk, in place of
// those with the same labels. It leaves the rest as it is, the format included.
func (l *Ledger) SaveImagePins() (changed bool, err error) {
	added := slices.DeleteFunc(l.Pins(), func(pin Pin) bool {
		_, found := l.Find(pin)
		return found || pin.Input != ImagesInput
	})
	if len(added) == 0 {
		return false, nil
	}
	// Images take long, and another command may have written the lock meanwhile.
	file, err := Read(l.path)
	if err != nil || file == nil {
		return false, err
	}
	for _, pin := range added {
		file.Pins = append(slices.DeleteFunc(file.Pins, func(old Pin) bool { return old.Label() == pin.Label() }), pin)
	}
	return file.Write(l.path)
}

// Unlocked returns the error for a request that the lock lacks, in a run that may not add it.
func (l *Ledger) Unlocked(request Pin) error {
	if request.Input != ImagesInput || !l.Exists() {
		return l.Stale(l.Missing(request))
	}
	return diag.At(diag.Pos{File: l.path}, "the lock is out of date:%s", diag.Below([]string{l.Missing(request)})).
		WithFix("run gdrstack image without --locked, and commit the lock")
}
