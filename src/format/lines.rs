//! Plain lines and words, whose fields lie between blanks or delimiters.

use super::positional::PositionalFields;
use super::rules::{Boundary, RecordFileType, SyntaxRules};

pub const LINES_RULES: SyntaxRules = SyntaxRules {
    name: "",
    argument: None,
    help: "",
    boundary: Boundary::Line,
    refuse_delimiter: |_| None,
    is_structured: false,
    has_holes: false,
    has_positions: true,
    is_self_describing: false,
    decodes_fields: false,
    has_unicode_escapes: false,
    can_be_joined: true,
    request_path: None,
    file_type: RecordFileType::Unknown,
    parser: PositionalFields::parser,
};

pub const WORDS_RULES: SyntaxRules = SyntaxRules {
    name: "words",
    argument: None,
    help: "Take each word for a line: each run of bytes that are not ASCII whitespace",
    boundary: Boundary::Word,
    refuse_delimiter: |_| None,
    is_structured: false,
    has_holes: false,
    has_positions: true,
    is_self_describing: false,
    decodes_fields: false,
    has_unicode_escapes: false,
    can_be_joined: false,
    request_path: None,
    file_type: RecordFileType::Unknown,
    parser: PositionalFields::parser,
};
