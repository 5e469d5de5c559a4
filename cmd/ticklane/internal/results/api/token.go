package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// LeastSecret is the length of a hash, below which RFC 7518 allows no key.
	LeastSecret = 32
	// maxUser leaves room for an ID after the prefix.
	maxUser = 128
	// clockSlack is how far another machine's clock may be off, such as that of whoever makes tokens.
	clockSlack = time.Minute
	// An expiry after lastYear is a time in milliseconds.
	lastYear = 9999
)

var tokens = jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSlack))

// verify returns the user whom a token names.
func verify(token, secret string) (caller, error) {
	var claims jwt.RegisteredClaims
	_, err := tokens.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return []byte(secret), nil })
	mistyped, notText := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case notText:
		err = fmt.Errorf("%s must be a string", mistyped.Field)
	case err != nil:
	case !time.Now().Before(claims.ExpiresAt.Time): // the slack is only for its beginning
		err = jwt.ErrTokenExpired
	case claims.ExpiresAt.Year() > lastYear:
		err = errors.New("exp counts seconds, not milliseconds")
	case claims.Subject == "" || len(prefixEscaper.Replace(claims.Subject)) > maxUser:
		err = fmt.Errorf("sub must name the owner, in at most %d bytes, of which a colon or a %% takes three", maxUser)
	default:
		return caller{user, claims.Subject, claims.ExpiresAt.Time}, nil
	}
	return caller{}, refuse(http.StatusUnauthorized, "the token is refused: %w", err)
}

// prefixEscaper keeps one owner's prefix from being the start of another's.
var prefixEscaper = strings.NewReplacer("%", "%25", ":", "%3A")

// stored returns the ID under which a user's rule is stored. One that has the prefix keeps it, so that an ID can be given as it was listed.
func (c caller) stored(id string) string {
	prefix := prefixEscaper.Replace(c.owner) + ":"
	return prefix + strings.TrimPrefix(id, prefix)
}

// ids returns those of the rules that the caller may mean. The app may have given a user's rule an ID without the prefix.
func (c caller) ids(id string) []string {
	if c.role != user {
		return []string{id}
	}
	return slices.Compact([]string{c.stored(id), id})
}
