//! The list of a condition with `in` or `!in`: values and networks.

use std::net::IpAddr;

use ipnet::IpNet;

use super::number::Number;
use crate::format::{FieldType, list};
use crate::key::field::network;
use crate::message::display::Excerpt;

#[derive(Clone)]
pub struct ValueList {
    /// The values, in ascending order.
    values: Vec<Box<[u8]>>,
    /// The networks, in ascending order and with none within another.
    networks: Vec<IpNet>,
    /// Whether the list has networks, and besides those only addresses.
    is_of_networks: bool,
}

impl ValueList {
    /// Reads the list for a field that holds `kind`, or says what is wrong with it.
    pub fn parse(text: &str, kind: FieldType) -> Result<Self, String> {
        let items =
            Vec::from_iter(list::items(text).iter().map(|item| item.trim_ascii().to_owned()));
        let is_within = |text: &str, pairs: [&str; 3]| {
            text.len() > 1
                && pairs
                    .iter()
                    .any(|pair| text.starts_with(&pair[..1]) && text.ends_with(&pair[1..]))
        };
        if is_within(text, ["()", "[]", "{}"])
            || items.iter().all(|it| is_within(it, ["''", "\"\"", "``"]))
        {
            return Err(
                "its list takes no brackets or quotes, only commas between the values".into()
            );
        }
        let mut networks = Vec::new();
        for item in &items {
            let shown = Excerpt(item.as_bytes());
            let is_number = Number::parse(item.as_bytes()).is_some() || item == "-";
            if matches!(kind, FieldType::Number | FieldType::Size) && !is_number {
                return Err(format!(
                    "{shown} is not a number; write plain digits, with commas between them"
                ));
            }
            match item.parse::<IpNet>() {
                Ok(network) => networks.push(network),
                Err(_) if resembles_a_network(item) => {
                    return Err(format!(
                        "{shown} is not a network; write one such as 192.0.2.0/24"
                    ));
                }
                Err(_) => {}
            }
        }
        let addresses = items.iter().filter_map(|item| item.parse::<IpAddr>().ok());
        if !networks.is_empty() {
            networks.extend(addresses.map(IpNet::from));
        }
        let is_of_networks = networks.len() == items.len();
        let mut values =
            Vec::from_iter(items.into_iter().map(|item| item.into_bytes().into_boxed_slice()));
        values.sort_unstable();
        let mut networks = IpNet::aggregate(&networks);
        networks.sort_unstable();
        Ok(Self { values, networks, is_of_networks })
    }

    /// Returns whether the list has `field`, or `None` if it does not and only an address could be in it.
    pub fn has(&self, field: &[u8]) -> Option<bool> {
        let is_a_value = self.values.binary_search_by(|value| value.iter().cmp(field)).is_ok();
        if is_a_value || self.networks.is_empty() {
            return Some(is_a_value);
        }
        let Some(address) = network::address(field) else {
            return (!self.is_of_networks).then_some(false);
        };
        let before = self.networks.partition_point(|network| network.network() <= address);
        Some(self.networks[..before].last().is_some_and(|network| network.contains(&address)))
    }
}

/// Whether `item` is like `10.0.0.0/33` or `10.1.2/24`. A path after an address, or a date, is not.
fn resembles_a_network(item: &str) -> bool {
    item.split_once('/').is_some_and(|(address, prefix)| {
        let is_dotted = address.matches('.').count() > 1
            && address.bytes().all(|it| it == b'.' || it.is_ascii_digit());
        (is_dotted || address.parse::<IpAddr>().is_ok())
            && prefix.starts_with(|it: char| it.is_ascii_digit())
    })
}
