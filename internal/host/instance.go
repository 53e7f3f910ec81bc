package host

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/lazy"
)

// thisInstance does not change while the process runs.
var thisInstance = sync.OnceValue(func() event.Instance { return readInstance(os.DirFS("/")) })

var (
	// EC2 puts an instance's ID in its asset tag.
	ec2ID = lazy.Regexp(`^i-[0-9a-f]{8,17}$`)
	// placeholder matches what firmware and cloud-init write where they know nothing.
	placeholder = lazy.Regexp(`(?i)^(iid-.*|nocloud|none|unknown|default string|not specified|` +
		`to be filled.*|system (manufacturer|product name))$`)
)

// readInstance takes what the firmware's tables and cloud-init have left in a root file system.
func readInstance(root fs.FS) event.Instance {
	known := func(text string) string { return placeholder().ReplaceAllString(strings.TrimSpace(text), "") }
	read := func(path string) string {
		text, _ := fs.ReadFile(root, path)
		return known(string(text))
	}
	var cloudInit struct {
		V1 struct {
			ID   string `json:"instance_id"`
			Zone string `json:"availability_zone"`
		} `json:"v1"`
	}
	_ = json.Unmarshal([]byte(read("run/cloud-init/instance-data.json")), &cloudInit) // most hosts have none
	const dmi = "sys/class/dmi/id/"
	return event.Instance{
		// Files under /run and /sys are of this boot. One on the disk may have come with the image.
		ID: cmp.Or(ec2ID().FindString(read(dmi+"board_asset_tag")), known(cloudInit.V1.ID),
			read("run/cloud-init/.instance-id")),
		Zone:    known(cloudInit.V1.Zone),
		Product: strings.TrimSpace(read(dmi+"sys_vendor") + " " + read(dmi+"product_name")),
	}
}
