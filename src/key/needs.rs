//! What a job needs of one input, which decides how its records are keyed.

#[derive(Clone, Copy, PartialEq)]
pub struct Needs {
    /// Whether keys are counted or summed. Only then may a record have several keys.
    pub counts: bool,
    /// Whether keys may come in any order with their counts and totals, since the job needs no single record.
    pub takes_counts: bool,
    /// Whether keys are ranked, so that no term of a sum may be negative.
    pub ranks: bool,
    /// Whether the answer tells the file and line of each key.
    pub locates: bool,
    /// Whether the input only tells which keys there are. Filters do not apply to it.
    pub is_set: bool,
    /// Whether the records themselves are printed.
    pub prints: bool,
    /// Whether records without a key are printed too.
    pub keeps_keyless: bool,
    /// Whether no keys are compared, so that a key is just what the job prints of a record.
    pub selects: bool,
    /// Whether the records without a key form a group, and so are treated like the others.
    pub groups_keyless: bool,
    /// Whether records are joined with those of another input, under one header that is made before any is read.
    pub joins: bool,
}

impl Needs {
    /// `first` needs only the keys, in input order.
    pub const ORDERED: Self = Self {
        counts: false,
        takes_counts: false,
        ranks: false,
        locates: false,
        is_set: false,
        prints: false,
        keeps_keyless: false,
        selects: false,
        groups_keyless: false,
        joins: false,
    };
    /// `first --position` also needs the file and line of each key.
    pub const LOCATED: Self = Self { locates: true, ..Self::ORDERED };
    /// `count` and `summarize` add up keys.
    pub const COUNTED: Self = Self { counts: true, ..Self::ORDERED };
    /// `count` needs no more than the count of each key, unless it keeps positions. Most summaries add only totals.
    pub const UNPLACED: Self = Self { takes_counts: true, ..Self::COUNTED };
    /// `top` adds up keys and ranks them.
    pub const RANKED: Self = Self { ranks: true, ..Self::UNPLACED };
    /// `intersect` and `subtract` take a set from each input after the first.
    pub const SET: Self = Self { is_set: true, ..Self::ORDERED };
    /// `intersect` prints records that have a key.
    pub const MATCHED: Self = Self { prints: true, ..Self::ORDERED };
    /// `dedup` and `subtract` print records with or without a key.
    pub const PRINTED: Self = Self { prints: true, keeps_keyless: true, ..Self::ORDERED };
    /// `join` prints the records of its second input beside those of the first.
    pub const PARTNERS: Self = Self { is_set: true, ..Self::MATCHED };
    /// `shuffle` prints all records, or some of each group.
    pub const SHUFFLED: Self = Self { groups_keyless: true, ..Self::PRINTED };
    /// `select` prints records, and takes no key from them.
    pub const SELECTED: Self = Self { prints: true, selects: true, ..Self::ORDERED };
    /// `select -f` prints fields, of which some may be absent.
    pub const PROJECTED: Self = Self { selects: true, ..Self::ORDERED };

    /// Whether records are identified by their numbers. Empty lines then count as records, and order matters.
    pub fn numbers_records(self) -> bool {
        self.prints || self.is_set || self.selects
    }
}
