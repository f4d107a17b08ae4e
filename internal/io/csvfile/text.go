package csvfile

import (
	"regexp"
	"strings"
)

// converted matches what a spreadsheet may take for a formula, a number, a truth value or a date.
var converted = regexp.MustCompile(`(?i)^([^\pL_]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d)`)

// Text returns s as a field that a spreadsheet shows as text, whatever separator it expects.
func Text(s string) string {
	if converted.MatchString(s) {
		s = "'" + s
	}
	if strings.ContainsAny(s, ",;\t|\"\r\n") { // encoding/csv quotes only for its own separator
		s = `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
	}
	return s
}

// ParseText removes from a field the apostrophe that [Text] may have added.
func ParseText(field string) string {
	if s, ok := strings.CutPrefix(field, "'"); ok && converted.MatchString(s) {
		return s
	}
	return field
}
