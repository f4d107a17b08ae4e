package plain

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Value adds tables for the JSON form of any value: one for each list of
// objects in it, and one for the rest.
func (p *Page) Value(title string, v any) {
	data, err := json.Marshal(v)
	if err != nil {
		data, _ = json.Marshal(err.Error()) // a string always encodes
	}
	if p.list(title, data) {
		return
	}
	members := membersOf(data)
	if members == nil {
		members = []member{{"", data}}
	}
	members = slices.DeleteFunc(members, func(m member) bool { return p.list(title+" "+m.name, m.value) })
	p.Table(strings.ToUpper(title), "")
	for _, m := range members {
		p.Row(m.name, cell(m.value))
	}
}

// list adds a table for data if that is a list of objects, or an empty one.
func (p *Page) list(title string, data []byte) bool {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil || slices.ContainsFunc(items, func(item json.RawMessage) bool { return item[0] != '{' }) {
		return false
	}
	var columns []string
	var rows [][]any
	for _, item := range items {
		row := slices.Repeat([]any{""}, len(columns))
		for _, m := range membersOf(item) {
			if !slices.Contains(columns, m.name) {
				columns, row = append(columns, m.name), append(row, "")
			}
			row[slices.Index(columns, m.name)] = cell(m.value)
		}
		rows = append(rows, row)
	}
	head := []any{strings.ToUpper(title)}
	for _, name := range columns[min(1, len(columns)):] {
		head = append(head, strings.ToUpper(name))
	}
	p.Table(head...)
	for _, row := range rows {
		p.Row(row...)
	}
	return true
}

type member struct {
	name  string
	value json.RawMessage
}

// membersOf returns an object's members in their order, which a map would lose.
func membersOf(data []byte) (members []member) {
	dec := json.NewDecoder(bytes.NewReader(data))
	if first, _ := dec.Token(); first != json.Delim('{') {
		return nil
	}
	for dec.More() {
		var m member
		key, _ := dec.Token()
		if m.name, _ = key.(string); dec.Decode(&m.value) != nil {
			break
		}
		members = append(members, m)
	}
	return members
}

func cell(data json.RawMessage) string {
	var v any
	_ = json.Unmarshal(data, &v) // it came from Marshal
	switch v := v.(type) {
	case nil:
		return "-"
	case string:
		return v
	case float64:
		if bytes.ContainsAny(data, ".e") {
			return strconv.FormatFloat(v, 'g', 5, 64)
		}
	}
	return string(data)
}
