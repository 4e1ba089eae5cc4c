//! Holds times to `jiff`'s own parser and printer.

use jiff::civil::date;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ToSpan};

use super::*;

fn read(text: &str) -> Option<Moment> {
    Moment::parse(text.as_bytes(), date(2026, 3, 4))
}

fn label(zone: Option<&str>, text: &str, width: &str) -> String {
    let (clock, room) = (Clock::new(zone).unwrap(), &mut Label::default());
    let shown = clock.shown(read(text).unwrap());
    let length = clock.label(shown, Bucket::parse(width).unwrap(), room).unwrap();
    String::from_utf8(room[..length].into()).unwrap()
}

#[test]
fn every_spelling_gives_its_instant_and_is_written_again_as_it_was() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut packed = Vec::new();
    for _ in 0..5000 {
        let instant = Timestamp::new(
            random.i64(-9_000_000_000..99_000_000_000),
            random.i32(0..1_000_000_000),
        )
        .unwrap();
        let offset = Offset::from_seconds(900 * random.i32(-48..56)).unwrap();
        let layouts = ["%FT%T%.9f%:z", "%F %T%.9f %z", "%d/%b/%Y:%T%.9f %z", "%d/%b/%Y %T%.9f%z"];
        let layout = random.choice(layouts).unwrap();
        let text = instant.to_zoned_datetime(TimeZone::fixed(offset)).strftime(layout).to_string();
        let time = read(&text).unwrap();
        let nanos = i128::from(time.at_offset(0).civil) * 1_000_000_000 + i128::from(time.nanos);
        assert_eq!(nanos, instant.as_nanosecond(), "{text}");
        assert_eq!(written_offset(text.as_bytes()), Some(offset.seconds()), "{text}");
        assert_eq!(PackedMoment::new(time).to_string(), text);
        packed.push((PackedMoment::new(time).0, instant));
    }
    packed.sort();
    assert!(packed.is_sorted_by_key(|(_, instant)| *instant));
}

#[test]
fn short_and_odd_spellings_are_kept_too() {
    for text in [
        "2026-03-03",
        "2026-03-03Z",
        "2026-03-03T14",
        "2026-03-03t14:05z",
        "2026-03-03 14:05:01,120",
        "2016-12-31T23:59:60Z",
        "2026-03-03T14:05:01-00:00",
        "2026-03-03 14:05:01+01",
        "0000-01-01",
        "2026-03-03 14:05:01 UTC",
        "9999-12-31 23:59:59.999999999-23:59",
        "03/Mar/2026",
        "Mar  3 14:05:01",
        "Mar 3 14:05:01.5",
        "Mar 03 14:05:01",
        "Dec 25 14:05:01",
    ] {
        assert_eq!(PackedMoment::new(read(text).unwrap()).to_string(), text);
    }
}

#[test]
fn what_only_resembles_a_time_is_none() {
    for text in [
        "",
        "-",
        "14:05",
        "2026",
        "2026-03",
        "2026-02-30",
        "2026-03-03T24:00",
        "2026-03-03T14:5",
        "2026-03-03-0001",
        "2026-03-03T14:05:01 CET",
        "2026-03-03T14:05:01.",
        "03/03/2026",
        "Mar 3",
        "Feb 30 10:00:00",
        "99999999",
        "0123456789",
        "-1772546700",
        "1772546700x",
        "100000000000000000000",
    ] {
        assert_eq!(read(text), None, "{text}");
    }
}

#[test]
fn the_size_of_a_count_tells_its_unit() {
    for (text, civil, nanos) in [
        ("100000000", 100_000_000, 0),
        ("99999999999.5", 99_999_999_999, 500_000_000),
        ("100000000000", 100_000_000, 0),
        ("1772546700123", 1_772_546_700, 123_000_000),
        ("1772546700123456.7", 1_772_546_700, 123_456_700),
        ("99999999999999999999", 99_999_999_999, 999_999_999),
    ] {
        assert_eq!(
            read(text).map(|it| (it.civil, it.nanos, it.offset)),
            Some((civil, nanos, Some(0)))
        );
    }
}

#[test]
fn a_time_without_a_year_is_never_after_the_last_day() {
    for (text, year) in
        [("Mar  4 23:00:00", 2026), ("Mar  5 00:00:00", 2025), ("Feb 29 00:00:00", 2024)]
    {
        assert_eq!(read(text).unwrap().to_civil().unwrap().year(), year, "{text}");
    }
}

#[test]
fn a_bucket_starts_on_the_clock_and_tells_a_repeated_hour_apart() {
    let berlin = Some("Europe/Berlin");
    for (zone, text, width, expected) in [
        (None, "2026-03-03T14:09:59+05:45", "5m", "2026-03-03T14:05:00"),
        (None, "1969-12-31T23:59:59", "1d", "1969-12-31T00:00:00"),
        (Some("+05:45"), "2026-03-03T23:00:00Z", "1d", "2026-03-04T00:00:00"),
        (berlin, "2026-10-25T00:30:00Z", "1h", "2026-10-25T02:00:00+02:00"),
        (berlin, "2026-10-25T01:30:00Z", "1h", "2026-10-25T02:00:00+01:00"),
        (berlin, "2026-10-25T02:30:00Z", "1h", "2026-10-25T03:00:00"),
        (berlin, "2026-10-25T01:30:00Z", "1d", "2026-10-25T00:00:00"),
        (berlin, "2026-10-25 02:30:00", "1h", "2026-10-25T02:00:00"),
    ] {
        assert_eq!(label(zone, text, width), expected, "{text}");
    }
}

#[test]
fn a_label_is_the_time_in_its_zone() {
    let mut instant = Timestamp::from_second(1_760_000_000).unwrap();
    for name in ["America/St_Johns", "Australia/Lord_Howe", "utc"].repeat(400) {
        instant += 79_999.seconds();
        let expected =
            instant.to_zoned_datetime(TimeZone::get(name).unwrap()).strftime("%FT%T").to_string();
        assert_eq!(label(Some(name), &instant.to_string(), "1s")[..19], expected);
    }
    assert!(
        ["Mars/Olympus", "", "CEST", "+25:00", "Etc/Unknown"]
            .iter()
            .all(|it| Clock::new(Some(it)).is_none())
    );
}
