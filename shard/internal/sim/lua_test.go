package sim

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/ticklane/ticklane/coordinator/resp"
)

// An interpreter runs the real scripts. It serves one run at a time.
type interpreter struct {
	state    *lua.LState
	compiled map[string]*lua.LFunction
	// edit changes a script's source, to plant a bug.
	edit *strings.Replacer

	call    func(args []string) any
	allowed func(command string) bool
}

func newInterpreter(edits ...string) *interpreter {
	in := &interpreter{state: lua.NewState(), compiled: map[string]*lua.LFunction{}, edit: strings.NewReplacer(edits...)}
	returning := func(f func(*lua.LState) lua.LValue) lua.LGFunction {
		return func(l *lua.LState) int {
			l.Push(f(l))
			return 1
		}
	}
	call := func(l *lua.LState) any {
		args := make([]string, l.GetTop())
		for i := range args {
			args[i] = l.Get(i + 1).String()
		}
		return in.call(args)
	}
	in.state.SetGlobal("redis", in.state.SetFuncs(in.state.NewTable(), map[string]lua.LGFunction{
		"pcall": returning(func(l *lua.LState) lua.LValue { return in.toLua(call(l)) }),
		"call": returning(func(l *lua.LState) lua.LValue {
			reply := call(l)
			if _, failed := reply.(serverError); failed {
				l.Error(in.toLua(reply), 0)
			}
			return in.toLua(reply)
		}),
		"error_reply":   returning(func(l *lua.LState) lua.LValue { return in.toLua(serverError(l.ToString(1))) }),
		"acl_check_cmd": returning(func(l *lua.LState) lua.LValue { return lua.LBool(in.allowed(l.ToString(1))) }),
		"sha1hex": returning(func(l *lua.LState) lua.LValue {
			sum := sha1.Sum([]byte(l.ToString(1)))
			return lua.LString(hex.EncodeToString(sum[:]))
		}),
	}))
	return in
}

// A scriptError is a fault of the script itself.
type scriptError string

func (in *interpreter) run(script *resp.Script, keys, args []string) any {
	l := in.state
	if in.compiled[script.Name] == nil {
		f, err := l.LoadString(in.edit.Replace(script.Source))
		if err != nil {
			panic(err)
		}
		in.compiled[script.Name] = f
	}
	l.SetGlobal("KEYS", in.toLua(list(keys)))
	l.SetGlobal("ARGV", in.toLua(list(args)))
	err := l.CallByParam(lua.P{Fn: in.compiled[script.Name], NRet: 1, Protect: true})
	if failure, ok := errors.AsType[*lua.ApiError](err); ok {
		if failure.Object.Type() != lua.LTTable {
			return scriptError(script.Name + ": " + err.Error())
		}
		return fromLua(failure.Object)
	}
	defer l.Pop(1)
	return fromLua(l.Get(-1))
}

func (in *interpreter) toLua(reply any) lua.LValue {
	switch v := reply.(type) {
	case string:
		return lua.LString(v)
	case int64:
		return lua.LNumber(v)
	case serverError:
		table := in.state.CreateTable(0, 1)
		table.RawSetString("err", lua.LString(v))
		return table
	case []any:
		table := in.state.CreateTable(len(v), 0)
		for i, item := range v {
			table.RawSetInt(i+1, in.toLua(item))
		}
		return table
	}
	return lua.LFalse
}

func fromLua(value lua.LValue) any {
	switch v := value.(type) {
	case lua.LString:
		return string(v)
	case lua.LNumber:
		return int64(v)
	case *lua.LTable:
		if text, failed := v.RawGetString("err").(lua.LString); failed {
			return serverError(text)
		}
		items := []any{}
		for i := 1; v.RawGetInt(i) != lua.LNil; i++ {
			items = append(items, fromLua(v.RawGetInt(i)))
		}
		return items
	}
	return nil
}
