//! Sizes such as `512M`, `1.5G` and `25%`, and counts.

use crate::context::LEAST_MEMORY;
use crate::sys::limits;

/// Parses a number of bytes, with or without a unit.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let (number, unit) = split(text);
    let unit = unit.to_ascii_lowercase();
    let binary_prefix = unit.strip_suffix("ib").filter(|prefix| !prefix.is_empty());
    let power = match binary_prefix.or(unit.strip_suffix('b')).unwrap_or(&unit) {
        "" => 0,
        "k" => 1,
        "m" => 2,
        "g" => 3,
        "t" => 4,
        _ => return Err(HOW_TO_WRITE.into()),
    };
    scale(number, 1024f64.powi(power))
}

pub fn parse_memory(text: &str) -> Result<u64, String> {
    let bytes = match split(text) {
        (number, "") if number.parse::<f64>().is_ok() => {
            return Err(format!("it needs a unit, as in {number}M or {number}G"));
        }
        (number, "%") if number.parse().is_ok_and(|percent: f64| percent > 100.0) => {
            return Err("use at most 100%".into());
        }
        (number, "%") => scale(number, limits::memory() as f64 / 100.0)?,
        _ => parse_size(text)?,
    };
    if bytes < LEAST_MEMORY {
        return Err("it is too small; use 16M or more".into());
    }
    Ok(bytes)
}

const HOW_TO_WRITE: &str = "write a number and a unit (K, M, G or T), as in 512M or 1.5G";

fn split(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()))
}

fn scale(number: &str, unit: f64) -> Result<u64, String> {
    match number.parse::<f64>().map_err(|_| HOW_TO_WRITE)? * unit {
        bytes if bytes < i64::MAX as f64 => Ok(bytes as u64),
        _ => Err("it is too large; use less than 8388608T".into()),
    }
}

/// Parses a count. A number that overflows becomes `u64::MAX`, since no input is that large.
pub fn parse_count(text: &str) -> Result<u64, &'static str> {
    match text.parse::<u64>() {
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => Ok(u64::MAX),
        parsed => parsed.map_err(|_| "write a whole number, 0 or more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_binary_however_they_are_spelled() {
        for text in ["1536M", "1.5G", "1.5g", "1.5GB", "1.5GiB", "1572864K", "1610612736B"] {
            assert_eq!(parse_memory(text), Ok(3 << 29), "{text}");
        }
        assert_eq!(parse_size("1000"), Ok(1000));
        assert_eq!(parse_memory("50%").unwrap() / 1024, limits::memory() / 2048);
    }

    #[test]
    fn a_bad_size_says_what_to_write() {
        for (text, advice) in [
            ("512", "512M"),
            ("15M", "16M"),
            ("0%", "16M"),
            ("101%", "100%"),
            ("99999999999T", "too large"),
            ("", "a number and a unit"),
            ("G", "a number and a unit"),
            ("-1G", "a number and a unit"),
            ("1,5G", "a number and a unit"),
            ("1iB", "a number and a unit"),
            ("1e9M", "a number and a unit"),
        ] {
            assert!(parse_memory(text).unwrap_err().contains(advice), "{text}");
        }
    }
}
