package kerberos

import (
	"errors"
	"fmt"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

var errStaleKeytab = errors.New("stale keytab: its key is not the KDC's current one; export the keytab again")

// A refusalError is a Kerberos error message from a KDC or a server.
type refusalError struct{ messages.KRBError }

func (r refusalError) Error() string {
	switch r.ErrorCode {
	case errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN:
		return "unknown principal: the KDC has no such user; check the name, its letter case and the realm"
	case errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN:
		return "unknown principal: the KDC has no such service; check the service's principal, and reach the server by the host name in it"
	case errorcode.KDC_ERR_PREAUTH_FAILED:
		return errStaleKeytab.Error()
	case errorcode.KDC_ERR_NEVER_VALID:
		return "the KDC finds the ticket's life too short: raise ticket_lifetime in krb5.conf, and check the clocks"
	case errorcode.KRB_AP_ERR_SKEW, errorcode.KRB_AP_ERR_TKT_NYV:
		return fmt.Sprintf("clock skew: this machine's clock differs from the other side's by %s; synchronise the clocks",
			time.Since(r.STime).Abs().Round(time.Second))
	case errorcode.KDC_ERR_ETYPE_NOSUPP:
		return "unsupported cipher: the KDC has no AES key in common with this client; give both principals AES keys"
	case errorcode.KDC_ERR_CLIENT_REVOKED, errorcode.KDC_ERR_NAME_EXP, errorcode.KDC_ERR_KEY_EXPIRED:
		return "the account is locked or expired, or its password is: ask the realm's administrator to restore it"
	case errorcode.KRB_AP_ERR_TKT_EXPIRED:
		return "the ticket has expired: check the clocks, and run kinit if a ticket cache is in use"
	}
	return fmt.Sprintf("refused with %s %.200q", errorcode.Lookup(r.ErrorCode), r.EText)
}

// refusedWith returns the refusal in err if it has the given code.
func refusedWith(err error, code int32) (refusalError, bool) {
	var r refusalError
	ok := errors.As(err, &r) && r.ErrorCode == code
	return r, ok
}
