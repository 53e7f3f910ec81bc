package triage

import (
	"wireproof/internal/settings"
)

// route takes other source ports, which ECMP and link bundles send another way.
type route struct{}

func (route) Name() string { return "route" }

func (route) Overlays() []string { return []string{"other-ports"} }

func (route) Propose(f Failure) []Overlay {
	overlay := f.With("other-ports", Ports, func(t *settings.Test) { *t = onQuietPorts(*t) })
	overlay.Cleared = f.onlySomePorts()
	// If a share of all ports is bad, then so are some of any others.
	overlay.Narrows = f.FewPorts() != nil || !pinned(f.Test)
	return []Overlay{overlay}
}

func (f Failure) onlySomePorts() string {
	return "happens only on some source ports, such as " + listedPorts(f.Ports)
}
