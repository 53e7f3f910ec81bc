package fleet

// NameOf is the name of the node that is started at an ssh destination.
func NameOf(host string) string { return destination(host).name() }
