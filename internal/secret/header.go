package secret

import (
	"regexp"
	"strings"
)

// Header returns a --header line as it may be shown.
func Header(line string) string {
	name, _, _ := strings.Cut(strings.TrimSpace(line), ":")
	return name + ": " + Withheld
}

// OfHeaders returns the values that the named headers have in a request, and those that data gives them by
// name. The second kind is for a receiver, to which a gateway need not pass the headers on.
func OfHeaders(names []string, request map[string][]string, data []byte) (values Values) {
	for _, name := range names {
		values = append(values, request[name]...)
		quoted := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `"?: ?\[?"?([ !#-~]+)`)
		for _, match := range quoted.FindAllSubmatch(data, 4) {
			values = append(values, string(match[1][:min(len(match[1]), longestHeader)]))
		}
	}
	return values
}

// longestHeader is what gateways admit by default.
const longestHeader = 8 << 10
