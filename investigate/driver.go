package investigate

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/run"
)

// Driver is a Series whose runs go over links, so that it can choose their flows and trace them.
type Driver struct {
	*Series
	// DatagramsDamaged says that some of those which go beside TCP's retransmissions were.
	DatagramsDamaged atomic.Bool

	// These are a cluster's. hosts has the index into members of each address that was reached.
	job     run.Job
	members []fleet.Member
	hosts   map[string]int
	release func()

	linking sync.Mutex
	links   []*Link
	labels  map[event.Node]map[string]string
}

// OpenLink begins a series from a runner to the job's receiver. The caller must call Finish.
func OpenLink(runner fleet.Runner, end run.End, job run.Job, plan Plan) (*Driver, *Link) {
	d := &Driver{Series: New(runner, end, plan), release: func() {}}
	link := d.newLink(runner, job)
	link.run = func(ctx context.Context, job run.Job, seen func(*event.Mismatch)) (Outcome, error) {
		return d.run(ctx, runner, job, job.Test.Bitrate, seen)
	}
	return d, link
}

func (d *Driver) newLink(runner fleet.Runner, job run.Job) *Link {
	d.linking.Lock()
	defer d.linking.Unlock()
	link := &Link{driver: d, runner: runner, job: job, ports: newPorts(runner, job.Test.ClientPort)}
	d.links = append(d.links, link)
	return link
}

func (d *Driver) addLabels(hosts []event.Host) {
	d.linking.Lock()
	defer d.linking.Unlock()
	if d.labels == nil {
		d.labels = map[event.Node]map[string]string{}
	}
	for _, host := range hosts {
		d.labels[host.Node] = host.Labels
	}
}

// Labels has those of the nodes that have been tested.
func (d *Driver) Labels() map[event.Node]map[string]string {
	d.linking.Lock()
	defer d.linking.Unlock()
	return maps.Clone(d.labels)
}

// Finish closes the tracers, lets go of any nodes, and sums up. A failure is an error only if nothing could be tested.
func (d *Driver) Finish(failure error) (*event.Summary, error) {
	defer d.release()
	var damaged atomic.Int64
	var closing sync.WaitGroup
	for _, link := range d.links {
		if link.tracer != nil {
			closing.Go(func() { damaged.Add(link.tracer.Close()) })
		}
	}
	closing.Wait()
	for _, node := range d.members {
		closing.Go(func() { damaged.Add(node.Remote.Close()) })
	}
	closing.Wait()
	sofar := d.Summary()
	if failure != nil && sofar.Connections == 0 && sofar.Mismatches == 0 {
		return nil, failure
	} else if failure != nil {
		d.AddReason(failure.Error())
	}
	if damaged.Load() > 0 && sofar.Mismatches == 0 {
		d.AddReason(run.ControlDamaged(damaged.Load()))
	}
	s := d.Summary()
	s.Seed = event.Hex64(d.plan.Test.Seed)
	if s.Mismatches > s.Dumps {
		s.Notes = []string{"Every mismatch is counted, but only the first ones are dumped and listed."}
	}
	return s, nil
}
