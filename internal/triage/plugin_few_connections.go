package triage

import (
	"wireproof/internal/blame"
	"wireproof/internal/settings"
)

// fewConnections follows up damage that keeps to few of the connections.
type fewConnections struct{}

func (fewConnections) Name() string { return "few-connections" }

const sparedPort = "spared-port"

func (fewConnections) Overlays() []string { return []string{"damaged-ports", sparedPort} }

func (fewConnections) Propose(f Failure) []Overlay {
	ports := f.FewPorts()
	if ports == nil || f.Test.Bidir {
		return nil
	}
	on := func(name string, first, last int) Overlay {
		overlay := f.With(name, Ports, func(t *settings.Test) { t.ClientPort, t.Parallel = first, last-first+1 })
		overlay.Narrows = true
		return overlay
	}
	// The damaged ports alone: the worst, and those in a row with it.
	worst := blame.WorstPort(f.Ports)
	first, last := worst, worst
	for f.Ports[first-1] > 0 {
		first--
	}
	for f.Ports[last+1] > 0 {
		last++
	}
	damaged := on("damaged-ports", first, last)
	damaged.Factor = Connections

	// Two single connections that differ in nothing but the port.
	clean := f.Test.ClientPort + f.Test.Parallel - 1
	for f.Ports[clean] > 0 {
		clean--
	}
	spared := on(sparedPort, clean, clean)
	spared.Control, spared.Cleared = new(on("", worst, worst).Test), f.onlySomePorts()
	return []Overlay{damaged, spared}
}
