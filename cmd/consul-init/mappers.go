package main

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// mappers read the flags whose tag has a type.
func mappers() []kong.Option {
	return []kong.Option{
		kong.NamedMapper("peers", kong.MapperFunc(decodePeers)),
		kong.NamedMapper("count-or-auto", kong.MapperFunc(decodeCountOrAuto)),
		kong.NamedMapper("positive", kong.MapperFunc(decodePositive)),
	}
}

// decodePeers splits a value at commas, up to a program, whose arguments may hold some.
func decodePeers(ctx *kong.DecodeContext, target reflect.Value) error {
	var rest string
	if err := ctx.Scan.PopValueInto("peer", &rest); err != nil {
		return err
	}
	for rest != "" {
		entry := rest
		if strings.HasPrefix(strings.TrimSpace(rest), discover.ProgramPrefix) {
			rest = ""
		} else {
			entry, rest, _ = strings.Cut(rest, ",")
		}
		target.Set(reflect.Append(target, reflect.ValueOf(entry)))
	}
	return nil
}

// decodeCountOrAuto fills a *int, and leaves it nil for auto.
func decodeCountOrAuto(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("value", &text); err != nil {
		return err
	}
	if text == "auto" {
		target.SetZero()
		return nil
	}
	count, err := strconv.Atoi(text)
	if err != nil {
		return fmt.Errorf("expected a count or auto, but got %q", text)
	}
	target.Set(reflect.ValueOf(&count))
	return nil
}

// decodePositive fills a count or a duration. It refuses zero, which the packages would take for the default.
func decodePositive(ctx *kong.DecodeContext, target reflect.Value) error {
	usual := kong.NewRegistry().RegisterDefaults().ForValue(target)
	if err := usual.Decode(ctx, target); err != nil {
		return err
	}
	if target.Int() <= 0 {
		return exit.Errorf(exit.Usage, "Give a value above zero.", "--%s cannot be %v", ctx.Value.Name, target.Interface())
	}
	return nil
}
