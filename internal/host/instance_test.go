package host

import (
	"testing"
	"testing/fstest"

	"wireproof/internal/event"
)

func TestAnInstanceIsWhatItsOwnFilesSay(t *testing.T) {
	const dmi, data = "sys/class/dmi/id/", "run/cloud-init/instance-data.json"
	for want, files := range map[event.Instance]map[string]string{
		{ID: "i-0123456789abcdef0", Product: "Amazon EC2 m7i.large"}: {
			dmi + "board_asset_tag": "i-0123456789abcdef0\n", dmi + "sys_vendor": "Amazon EC2\n",
			dmi + "product_name": "m7i.large\n", data: "{",
		},
		{ID: "42", Zone: "west-b"}: {
			dmi + "board_asset_tag": "tag 7\n", data: `{"v1": {"instance_id": "42", "availability_zone": "west-b"}}`,
		},
		{}: {
			dmi + "sys_vendor": "To Be Filled By O.E.M.\n", "var/lib/cloud/data/instance-id": "of-the-image\n",
			data: `{"v1": {"instance_id": "iid-datasource-none", "availability_zone": null}}`,
		},
	} {
		root := fstest.MapFS{}
		for path, text := range files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := readInstance(root); got != want {
			t.Errorf("got %+v, not %+v", got, want)
		}
	}
}
