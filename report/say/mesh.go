package say

import (
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/printable"
)

// A mesh's fixed sentences.
const (
	PairUntested  = "the mesh was stopped before this pair was tested"
	MeshStopped   = "The mesh was told to stop, and ended early."
	DumpsStayed   = "Some dumps stayed on the nodes, as each node's pairs get only a share of --max-dump-bytes here."
	NobodyDialled = "No node was dialled, so each address counts as a node."
)

// Abridged cuts a long list, such as one with a line for each node, and counts the rest.
func Abridged(lines []string) []string {
	const limit = 10
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("And %d more.", len(lines)-limit))
}

// PairsLeftOut notes the pairs that --rounds skipped.
func PairsLeftOut(leftOut, all int) string {
	return fmt.Sprintf("This sample left out %d of the %d directed pairs.", leftOut, all)
}

// TooFewNodes is the reason when --expect is not met.
func TooFewNodes(expected, found int) string {
	return fmt.Sprintf("%d nodes were expected and %d found", expected, found)
}

// CannotBeIntact warns of a reason before the test.
func CannotBeIntact(reason string) string { return "The result cannot be intact: " + reason + "." }

// Absent notes a node that takes no part.
func Absent(reason string) string { return "Absent: " + reason + "." }

// SameNode notes a second address of one process.
func SameNode(address string, node event.Node) string {
	return fmt.Sprintf("%s is %v again, and is left out.", address, node)
}

// CoordinatorPathDamaged is the reason when a node's own channel had damage.
func CoordinatorPathDamaged(node event.Node, messages int64) string {
	return fmt.Sprintf("messages between the coordinator and %v were damaged, %d in all; "+
		"that path is no pair of the mesh, so test it with: %s",
		node, messages, printable.Command("wireproof", "send", node.Address, "--bidir"))
}
