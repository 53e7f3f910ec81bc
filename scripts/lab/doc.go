// Package lab builds networks out of Linux namespaces, and runs the real binary on them.
//
// Its cases are tests with the build tag "lab", and need root:
//
//	go test -tags lab ./scripts/lab -run Veth
//
// A case makes hosts and routers, joins them, breaks something, and asserts on events:
//
//	l := New(t)
//	alpha, router, beta := l.Host("alpha"), l.Router("router"), l.Host("beta")
//	l.Chain(alpha, router, beta)
//	l.Route()
//	router.Filter("forward", "meta length > 1400", Overwrite)
//	beta.Receive()
//	p := alpha.Wireproof("send", beta.IP, "-n 1M").Exits(1)
//	p.Want(p.Summary().Pairs[0].Receiver.Name == "beta")
//
// Wherever a function takes words, it joins them with spaces into one line for sh or nft.
// No namespace has a way out of the lab, and all of them end with the case.
package lab
