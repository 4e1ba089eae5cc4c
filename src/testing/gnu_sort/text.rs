//! Generates awkward lines. Their fields come from a small pool, so that keys often tie or nearly do.

use fastrand::Rng;

use super::flags::Flags;
use super::pick;

/// The pieces that each kind of field is built from, separated by `|`.
const KINDS: [&[u8]; 8] = [
    b"0|0|1|2|9|10|00|-|.|.|,|+| |5|99999999999999999999",
    b"1|0|20|1.5|-1|-0|.5|1024|K|k|M|m|G|T|P|E|e|Z|Y|R|Q|.",
    b"1|0|-|+|.|e|E-|e4932|e-4950|0x|0X1|p|f|inf|INFINITY|nan|-nan|(1)|\x0b|1.0000000000000000001|1844674407370955161|6|7",
    b"jan|JAN|Feb|mar|apr|May|jun|jul|aug|sep|oct|nov|DEC|ja|x| |\t|1",
    b"a|b|A|.|.|..|~|-|_|0|00|1|2|10|09|.tar|.gz|.a1|.~|rc|\xe9",
    b"a|a|b|B|A|z|Z|_|[|`|{|0| |\t|-|\x7f|\xc3\xa9",
    b"\0|\0|\x01|\x01|\x02|\xff|\xfe|\x80|\r|\n|a|\x1f| ",
    b"a|b| |\t|  |,|:|.|1",
];

fn field(random: &mut Rng, kind: &[u8]) -> Vec<u8> {
    let pieces: Vec<_> = kind.split(|&byte| byte == b'|').collect();
    let mut field = Vec::new();
    for _ in 0..pick(random, &[0, 1, 1, 2, 2, 3, 3, 4, 6]) {
        let times = if random.u8(..100) == 0 { pick(random, &[12, 99, 100, 101, 300]) } else { 1 };
        field.extend(pick(random, &pieces).repeat(times));
    }
    field
}

pub fn texts(random: &mut Rng, count: usize, flags: &Flags) -> impl Iterator<Item = Vec<u8>> {
    let kinds = [(); 3].map(|()| pick(random, &KINDS));
    let kinds = &kinds[..random.usize(1..=kinds.len())];
    let mut stock = Vec::new();
    for _ in 0..pick(random, &[3, 10, 60]) {
        let kind = pick(random, kinds);
        stock.push(field(random, kind));
    }
    (0..count).map(move |_| {
        let mut text = Vec::new();
        for _ in 0..pick(random, &[0, 1, 2, 5, 12, 12, 30, 30, 90]) {
            for index in 0..random.u8(1..5) {
                match flags.separator {
                    _ if index == 0 && random.u8(..6) > 0 => {}
                    Some(separator) if random.u8(..8) > 0 => text.push(separator),
                    _ => text.extend(pick(random, &[" ", " ", " ", "\t", "  ", " \t"]).bytes()),
                }
                text.extend(&stock[random.usize(..stock.len())]);
            }
            text.push(flags.terminator);
        }
        text.truncate(text.len().saturating_sub(usize::from(random.u8(..5) == 0)));
        text
    })
}
