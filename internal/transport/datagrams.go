package transport

// ForDatagrams leaves out the options that only TCP has.
func (o Options) ForDatagrams() Options {
	return Options{Device: o.Device, Tuning: Tuning{Window: o.Window, TrafficClass: o.TrafficClass}}
}
