//! IP addresses as logs write them, and the step that gives their network.

use std::fmt::Write;
use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

use super::normaliser::KeyWriter;
use super::steps::Unfit;
use crate::format::list::position;

/// Reads a step such as `/24`.
pub fn parse_prefix(text: &str) -> Option<u8> {
    position(text.strip_prefix('/')?).filter(|&bits| bits <= 128).map(|bits| bits as u8)
}

/// Reads an address that may have brackets, a port or an interface. One such as `::ffff:192.0.2.1` is taken as IPv4.
pub fn address(text: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(text.trim_ascii()).ok()?;
    let with_port = || text.parse().ok().map(|it: SocketAddr| it.ip());
    let bare =
        || text.trim_start_matches('[').split(['%', ']']).next()?.parse().ok().map(IpAddr::V6);
    text.parse().ok().or_else(with_port).or_else(bare).map(|it| it.to_canonical())
}

pub fn write(text: &[u8], prefix: u8, writer: &mut KeyWriter) -> Result<(), Unfit> {
    let address = address(text).ok_or(Unfit::NoAddress)?;
    let network = IpNet::new(address, prefix).map_err(|_| Unfit::ShortAddress)?;
    match network.network() {
        // The standard formatter takes several times as long as all else that a job does for a record.
        IpAddr::V4(start) => start.octets().into_iter().zip(b".../").for_each(|(octet, &mark)| {
            writer.push(itoa::Buffer::new().format(octet).as_bytes());
            writer.push(&[mark]);
        }),
        // Writing to a `KeyWriter` never fails.
        IpAddr::V6(start) => _ = write!(writer, "{start}/"),
    }
    writer.push(itoa::Buffer::new().format(prefix).as_bytes());
    Ok(())
}
