//! Host names as URLs and logs write them.

/// Drops the port from `host`. The colons of an IPv6 address in brackets start no port.
#[inline]
pub fn without_port(host: &[u8]) -> &[u8] {
    let port = memchr::memrchr(b':', host).filter(|_| !host.ends_with(b"]"));
    &host[..port.unwrap_or(host.len())]
}
