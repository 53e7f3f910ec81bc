package settings

import (
	"fmt"
	"strings"

	"wireproof/internal/event"
)

const maxName, maxLabels = 253, 8 << 10

// CheckName refuses a --name that is too long.
func CheckName(name string) error {
	if len(name) > maxName {
		return fmt.Errorf("--name has %d bytes, past the limit of %d", len(name), maxName)
	}
	return nil
}

// ParseLabels takes the values of --label.
func ParseLabels(pairs []string) (event.Labels, error) {
	labels := event.Labels{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--label %q is not KEY=VALUE", pair)
		}
		labels[key] = value
	}
	return labels, CheckLabels(labels)
}

// CheckLabels refuses a node's labels if they are too long.
func CheckLabels(labels event.Labels) error {
	size := 0
	for key, value := range labels {
		size += len(key + "=" + value)
	}
	if size > maxLabels {
		return fmt.Errorf("the labels have %d bytes, past the limit of %d", size, maxLabels)
	}
	return nil
}
