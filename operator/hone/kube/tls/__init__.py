"""TLS for the gateway and the API: issuing a certificate, checking one, and keeping the one in use fresh."""
