package consulapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/consul-init/consul-init/internal/host/secret"
)

var (
	// ErrNoAnswer means that the context ended first.
	ErrNoAnswer = errors.New("no answer in time")
	// ErrGarbled means that something answered, but not as Consul does.
	ErrGarbled = errors.New("the reply is not Consul's")
)

// StatusError is an HTTP reply other than success.
type StatusError struct {
	Code int
	// Text is the start of the body, on one line and without the token.
	Text string
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP status %d (%s)", e.Code, e.Text) }

// Denied reports whether ACLs refused the request.
func Denied(err error) bool {
	status, answered := errors.AsType[*StatusError](err)
	return answered && status.Code == http.StatusForbidden
}

// AskedTooLate is true if a question ran out of time after too short a silence to blame anybody for.
func AskedTooLate(asked time.Time, err error) bool {
	const shortSilence = time.Second
	return errors.Is(err, ErrNoAnswer) && time.Since(asked) <= shortSilence
}

// sanitizedError has a text that is safe to show, and keeps the cause for errors.Is.
type sanitizedError struct {
	text  string
	cause error
}

func (e sanitizedError) Error() string { return e.text }
func (e sanitizedError) Unwrap() error { return e.cause }

// sanitize makes an error safe to show, though it may quote what the other end sent.
func sanitize(ctx context.Context, err error, token secret.Text) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) {
		return ErrNoAnswer
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return sanitizedError{text: oneLine(err.Error(), token), cause: err}
}

// oneLine returns the start of a peer's text, without the token, line breaks or control characters.
func oneLine(text string, token secret.Text) string {
	if token.IsSet() {
		text = strings.ReplaceAll(text, token.Reveal(), secret.Redacted)
	}
	isSeparator := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	words := strings.FieldsFunc(fmt.Sprintf("%.1000s", text), isSeparator)
	return fmt.Sprintf("%.200s", strings.Join(words, " "))
}

func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

// redactToken sanitizes a session's error once more, with the token that the call sent.
func redactToken(ctx context.Context, token secret.Text, err error) error {
	if sanitized, ok := errors.AsType[sanitizedError](err); ok {
		return sanitize(ctx, sanitized.cause, token)
	}
	return err
}
